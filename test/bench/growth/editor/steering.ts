/** The commands that steer sessions and put them away. */
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { Panel } from '../../../editor/support/panel';
import { eventually } from '../../../support/eventually';
import { call } from '../../../support/scripted-model';
import { shortTranscript } from '../history';
import { times } from '../subject';
import { Clicks, item, shows, type View } from './window';

const endless = () => ({ text: [new Promise(() => undefined)] });

const oneOfMany: View = {
  of: 'sessions',
  usual: 100,
  passes: 1,
  async prepare(editor, size) {
    const { box, page, dialog } = editor;
    for (const index of times(size)) shortTranscript(`other${index}`).save(box.workspace);
    return async (time) => {
      const clicks = new Clicks(editor, time);
      const row = (state = '') => editor.row('Sessions', new RegExp(`Steer me.*${state}`));
      const idle = row().and(page.getByLabel('Steer me, idle'));
      await new Panel(editor).closeAll();
      box.model.script = (_, round) => call('shell', { command: `touch asked${round}` });
      const id = await box.start('Steer me');
      await shows(row('asked0'));
      await clicks.action(row(), 'Deny', row('asked1'));
      box.model.script = endless;
      await clicks.action(row(), 'Approve', row('running'));
      await eventually(() => existsSync(`${box.root}/asked1`));
      assert.ok(!existsSync(`${box.root}/asked0`));
      await clicks.action(row(), 'Stop', row('stopped'));
      box.model.script = () => ({ text: 'Done.' });
      await clicks.action(row(), 'Resume', idle, 'Resume, until the turn ends');

      await time('Archive Session', async () => {
        await editor.act(row(), 'Archive Session');
        await eventually(async () => !(await row().isVisible()));
      });
      await clicks.command('Unarchive Session', item(editor, 'Steer me'), 'Unarchive Session, its list');
      await clicks.enter('Unarchive Session', idle);
      await time('Copy Session ID', async () => {
        await editor.menu(row(), 'Copy Session ID');
        await eventually(async () => (await page.evaluate(() => navigator.clipboard.readText())) === id);
      });
      await editor.menu(row(), 'Delete Session');
      await shows(dialog);
      await time('Delete Session', async () => {
        await editor.press(dialog, 'Delete');
        await eventually(async () => !existsSync(box.paths(id).folder) && !(await row().isVisible()));
      });
    };
  },
};

const stalled: View = {
  of: 'stalled session',
  usual: 1,
  passes: 1,
  async prepare(editor, size) {
    const { box, statusBar } = editor;
    return async (time) => {
      const clicks = new Clicks(editor, time);
      box.model.script = endless;
      const ids = await Promise.all(times(size).map(() => box.start('Stall')));
      for (const id of ids) await box.kill(`session:${id}`);
      await shows(statusBar.getByText(`Logos: ${size} need`));
      await clicks.command('Resume All Sessions', statusBar.getByText(`Logos: ${size} running`));
      await editor.command('Logos: Stop All Sessions');
      for (const id of ids) await box.reaches(id, 'stopped');
    };
  },
};

const selection: View = {
  of: 'lines selected',
  usual: 200,
  passes: 1,
  async prepare(editor, size) {
    const { box, page } = editor;
    box.write('selected.txt', times(size).join(' is the number of this line\n'));
    return async (time) => {
      const clicks = new Clicks(editor, time);
      const panel = new Panel(editor);
      await panel.closeAll();
      await editor.openFile('selected.txt');
      await page.locator('.editor-instance .view-line').first().click();
      await page.keyboard.press('ControlOrMeta+a');
      await shows(editor.statusBar.getByText('selected)'));
      await clicks.command('Add Selection to Logos', panel.button(`Remove selected.txt:1-${size}`));
      await panel.closeAll();
      await clicks.command('Focus the Message Box', panel.box.and(panel.view.locator(':focus')));
      await panel.closeAll();
    };
  },
};

export const steering = [oneOfMany, stalled, selection];
