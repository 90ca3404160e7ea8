/** The editor with a long session, and with many. */
import assert from 'node:assert/strict';
import { mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { sessionsFolder } from '../../../../tools/lib/sessions/folder';
import { workspaceAt } from '../../../../tools/lib/workspace/workspace';
import { Panel } from '../../../editor/support/panel';
import { eventually } from '../../../support/eventually';
import { longTranscript } from '../../starts';
import { shortTranscript } from '../history';
import { occurrences, times } from '../subject';
import { Clicks, item, shows, tab, type View } from './window';

/** Above 20 MB, the editor shows no code lenses. */
const transcript: View = {
  of: 'entries of 1 KB',
  usual: 2000,
  passes: 1,
  async prepare(editor, size) {
    const { box, page } = editor;
    const built = longTranscript('long', size, 'test/scripted');
    built.finish();
    built.add({ type: 'settings', title: 'Long story' });
    built.save(box.workspace);
    const panel = new Panel(editor);
    const inEditor = (text: string | RegExp) => page.locator('.editor-instance .view-line', { hasText: text });
    return async (time) => {
      const clicks = new Clicks(editor, time);
      const fromMenu = async (row: string, name: string, outcome) => {
        await panel.open('Long story');
        await shows(panel.rows(row));
        await clicks.step(name, () => panel.menu(row, name), outcome);
      };
      await clicks.onSession('Open Session', 'Long story', panel.rows('Done.'));
      box.model.script = () => ({ text: 'The answer.' });
      await clicks.step('A message, until its reply', () => panel.send('One more thing'), panel.rows('The answer.'));
      await clicks.command('Find in Session', panel.view.getByLabel('Find in the transcript'));
      const find = (text: string) => () => panel.view.getByLabel('Find in the transcript').fill(text);
      await clicks.step(
        'Find in Session, one match',
        find('file7.txt'),
        panel.view.getByText('1 of 1', { exact: true }),
      );
      await clicks.step('Find in Session, every result', find('compute'), panel.view.getByText(/^\d{3,} of \d+/));
      await panel.rows().first().press('End');
      await shows(panel.rows('The answer.'));
      const lane = editor.webview.getByRole('region', { name: 'Long story' });
      await clicks.command('Show Timeline', lane.getByRole('button', { name: /scripted/ }));
      await fromMenu('The answer.', 'See What the Model Was Shown', inEditor(/System.prompt/));

      await panel.open('Long story');
      await panel.button('Export to Markdown').click();
      await eventually(async () => (await editor.input.inputValue()).endsWith('.md'));
      await clicks.enter('Export Session to Markdown', tab(editor, 'logos-long.md'));
      assert.ok(occurrences(box.read('logos-long.md'), 'read_file') >= built.state.lastCall);

      const lens = page.locator('.codelens-decoration a:visible', { hasText: 'Open Session (idle)' });
      await clicks.onSession('Open Raw Transcript', 'Long story', lens, 'Open Raw Transcript, until it is checked');
      await editor.quickOpen(':7:2');
      await editor.input.press('Enter');
      await clicks.step(
        'Its hover',
        () => editor.command('Show or Focus Hover'),
        page.locator('.monaco-hover', { hasText: 'Result of c1' }),
      );
      await page.keyboard.press('Escape');
      await clicks.step('Its Go to Definition', () => page.keyboard.press('F12'), editor.statusBar.getByText('Ln 5,'));
      await editor.quickOpen();
      await clicks.step('Its outline', () => editor.input.fill('@'), item(editor, 'Turn 1'));
      await page.keyboard.press('Escape');

      await fromMenu('The answer.', 'Open the Raw Line', inEditor(/"seq":\d{4,}/));
      await fromMenu('One more thing', 'Undo Changes After This', editor.notification('no changes to undo'));
      await editor.command('Notifications: Clear All Notifications');
      await fromMenu('The answer.', 'Fork from Here', panel.button(/Forked at entry/));
      await panel.closeAll();
      await fromMenu('One more thing', 'Edit and Send Again', panel.button(/Forked at entry/));
      await clicks.onSession('Fork Session', 'long', tab(editor, '(fork)'));
    };
  },
};

const sessions: View = {
  of: 'sessions',
  usual: 100,
  passes: 1,
  async prepare(editor, size) {
    const { box, page, dialog } = editor;
    const other = join(box.folder, 'other');
    mkdirSync(other);
    for (const index of times(size)) {
      const built = shortTranscript(`s${index}`);
      built.input(`Remember number${index}.`);
      built.finish();
      built.save(workspaceAt(other, box.home));
    }
    return async (time) => {
      const clicks = new Clicks(editor, time);
      await new Panel(editor).closeAll();
      await editor.command('Logos: Attach Sessions of a Moved Folder');
      await editor.pick(other);
      await shows(dialog);
      await clicks.step(
        'Attach Sessions, until they are listed',
        () => editor.press(dialog, 'Move'),
        editor.row('Sessions', 'Task s'),
      );
      await clicks.command('Open Session', item(editor, 'Task s'), 'Open Session, its list');
      await page.keyboard.press('Escape');
      await clicks.command('Search Sessions', item(editor, 'Task s'), 'Search Sessions, its list');
      await time('Search Sessions, through all that was said', async () => {
        await editor.input.fill('number77.');
        await shows(item(editor, 'Remember number77.'));
        await eventually(async () => (await page.locator('.quick-input-progress.active').count()) === 0);
      });
      await page.keyboard.press('Escape');
      box.model.script = () => ({ text: [new Promise(() => undefined)] });
      await clicks.step(
        'A new session, until its row shows',
        () => box.start('Just begun'),
        editor.row('Sessions', /Just begun.*running/),
      );
      await clicks.command('Stop All Sessions', editor.row('Sessions', /Just begun.*stopped/));
      await editor.menu(editor.row('Sessions', 'Just begun'), 'Rename Session');
      await clicks.step(
        'Rename Session',
        () => editor.answer('new name', 'Renamed'),
        editor.row('Sessions', 'Renamed'),
      );
      await clicks.command('Show Disk Use', page.getByText(/Disk use: .* sessions/));
      await editor.input.fill('Task s');
      await page
        .locator('.quick-input-check-all')
        .or(page.locator('.quick-input-header .monaco-checkbox'))
        .first()
        .click();
      await editor.press(page.locator('.quick-input-widget'), 'OK');
      await shows(dialog.getByText(`Delete ${size.toLocaleString('en')} sessions?`));
      await time('Deleting them all', async () => {
        await editor.press(dialog, 'Delete');
        await eventually(async () => (await editor.rows('Sessions', 'Task s').count()) === 0);
        await eventually(() => !readdirSync(sessionsFolder(box.workspace)).some((name) => /^s\d/.test(name)));
      });
    };
  },
};

export const sessionViews = [transcript, sessions];
