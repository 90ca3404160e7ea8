import { EventEmitter, once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { eventually } from '../support/sandbox';
import { call } from '../support/scripted-model';
import { useEditor } from './support/editor';
import { Panel } from './support/panel';

const POEM = Array.from({ length: 20 }, (_, line) => `line ${line + 1}.\r\n`).join('');

const editor = await useEditor({
  settings: { 'files.autoSave': 'off' },
  files: {
    'docs/poem.txt': POEM,
    'schema.sql': 'create table orders;\n',
    'api.txt': 'one\ntwo\nthree\n',
    'colours.txt': 'red\n',
    'doomed.txt': 'keep me\n',
    'badge.txt': 'plain\n',
    'busy.txt': '0\n',
    'draft.txt': POEM,
    'tally.txt': 'one\ntwo\nthree\n',
    'memo.txt': 'a\nb\nc\nd\ne\n',
  },
});
const { box, page } = editor;

const read = (path: string, more = {}) => call('read_file', { path, ...more });
const edit = (path: string, old_text: string, new_text: string) => call('edit_file', { path, old_text, new_text });
const exists = (path: string) => existsSync(join(box.root, path));

async function choose(title: string, action: string) {
  await editor.command(`Logos: ${action}`);
  await editor.pick(title);
}

async function confirm() {
  await editor.dialog.getByRole('button', { name: 'Undo', exact: true }).click();
}

test('changed files open as diffs, in which one hunk or a whole file can be reverted', async () => {
  box.model.script = [
    read('docs/poem.txt'),
    edit('docs/poem.txt', 'line 2.', 'second'),
    edit('docs/poem.txt', 'line 18.', 'eighteenth'),
    call('write_file', { path: 'new.txt', content: 'fresh\n' }),
  ];
  await box.run('Rewrite the poem');
  await choose('Rewrite the poem', 'Review Changes');
  await editor.row('Changes', /poem\.txt.*docs · modified/).waitFor();
  await page.locator('.tab.active', { hasText: 'poem.txt (Before ↔ Now)' }).waitFor();

  await page.locator('.editor.modified .view-line', { hasText: 'second' }).click();
  await editor.screenshot('review diff');
  await page.getByRole('button', { name: 'Revert Block' }).first().click();
  await page.locator('.tab.dirty').waitFor();
  await editor.command('File: Save All');
  await eventually(() => box.read('docs/poem.txt') === POEM.replace('line 18.', 'eighteenth'));

  await page.locator('.editor-actions').getByRole('button', { name: 'Revert File' }).click();
  await confirm();
  await editor.row('Changes', 'poem.txt').waitFor({ state: 'hidden' });
  expect(box.read('docs/poem.txt')).toBe(POEM);
  expect(exists('new.txt')).toBe(true);

  await editor.act(editor.row('Changes', /new\.txt.*added/), 'Revert File');
  await confirm();
  await editor.view('Changes').getByText('No file differs').waitFor();
  expect(exists('new.txt')).toBe(false);
});

test('files that changed while a command ran are listed as such, and restored one by one', async () => {
  box.model.script = [
    call('shell', { command: 'rm doomed.txt; echo blue > colours.txt' }),
    call('write_file', { path: 'log.txt', content: 'tidied\n' }),
  ];
  await box.run('Tidy up');
  await choose('Tidy up', 'Review Changes');
  await editor.row('Changes', /Changed while running.*rm doomed\.txt/).waitFor();
  await editor.act(editor.view('Changes').locator('.pane-header'), 'Open All Changes');
  await page.locator('.multiDiffEntry .view-line', { hasText: 'blue' }).waitFor();
  await editor.screenshot('review all');

  const doomed = editor.row('Changes', /doomed\.txt.*deleted/);
  await doomed.click();
  await page.locator('.tab.active', { hasText: 'doomed.txt (Before ↔ Deleted)' }).waitFor();
  await page.locator('.editor.original .view-line', { hasText: /keep.me/ }).waitFor();
  await editor.act(doomed, 'Restore File');
  await confirm();
  await doomed.waitFor({ state: 'hidden' });
  await page.locator('.tab', { hasText: 'doomed.txt' }).waitFor({ state: 'hidden' });
  expect([box.read('doomed.txt'), box.read('colours.txt'), box.read('log.txt')]).toEqual([
    'keep me\n',
    'blue\n',
    'tidied\n',
  ]);
  await editor.act(editor.view('Changes').locator('.pane-header'), 'Close Changes');
  await editor.view('Changes').waitFor({ state: 'hidden' });
});

test('a moved file is one change, whose hunks are kept or reverted, and the review survives a reload', async () => {
  box.model.script = [
    call('move_file', { from: 'draft.txt', to: 'final.txt' }),
    edit('final.txt', 'line 3.', 'third'),
    edit('final.txt', 'line 9.', 'ninth'),
  ];
  await box.run('Finish the draft');
  box.write('final.txt', box.read('final.txt').replace('line 6.', 'mine'));
  await choose('Finish the draft', 'Review Changes');
  await editor.row('Changes', /final\.txt.*moved from draft\.txt · \+2 −2/).waitFor();
  const lens = (name: string) => page.locator('.editor.modified .codelens-decoration a', { hasText: name });
  await expect.poll(() => lens('Keep').count()).toBe(3);
  await lens('Keep').nth(1).click();
  await editor.row('Changes', '1 of 3 kept').waitFor();
  await lens('Kept').waitFor();
  await editor.screenshot('review hunks');

  await editor.reload();
  await editor.row('Changes', '1 of 3 kept').waitFor();
  await page.locator('.editor.original .view-line', { hasText: /line.9\./ }).waitFor();
  await expect.poll(() => lens('Revert').count()).toBe(3);
  await lens('Revert').last().click();
  await editor.row('Changes', '1 of 2 kept').waitFor();
  expect(box.read('final.txt')).toBe(POEM.replace('line 3.', 'third').replace('line 6.', 'mine'));

  await editor.act(editor.row('Changes', 'final.txt'), 'Revert File');
  await confirm();
  await editor.view('Changes').getByText('No file differs').waitFor();
  expect([exists('final.txt'), box.read('draft.txt')]).toEqual([false, POEM.replace('line 6.', 'mine')]);
});

test('of two commands that changed one file, Revert File takes back the one whose diff is open', async () => {
  box.model.script = ['s/one/ONE/', 's/three/THREE/'].map((rule) =>
    call('shell', { command: `sed -i.bak ${rule} tally.txt; rm tally.txt.bak` }),
  );
  await box.run('Shout twice');
  await choose('Shout twice', 'Review Changes');
  await editor.act(editor.view('Changes').locator('.pane-header'), 'Open All Changes');
  for (const old of [/^one$/, /^three$/])
    await page.locator('.multiDiffEntry .editor.original .view-line', { hasText: old }).waitFor({ state: 'attached' });
  await editor.rows('Changes', 'tally.txt').last().click();
  await page.locator('.tab.active', { hasText: 'tally.txt (Before ↔ Now)' }).waitFor();
  await page.locator('.editor-actions').getByRole('button', { name: 'Revert File' }).click();
  await confirm();
  await eventually(() => box.read('tally.txt') === 'ONE\ntwo\nthree\n');
});

test("a turn's Review opens its diff, hunks are kept and reverted at the cursor, and undo can include commands", async () => {
  box.write('verse.txt', POEM);
  box.model.script = [
    edit('verse.txt', 'line 2.', 'second'),
    edit('verse.txt', 'line 10.', 'tenth'),
    edit('verse.txt', 'line 18.', 'eighteenth'),
    call('shell', { command: 'echo made > made.txt' }),
  ];
  await box.run('Polish the verse');
  const panel = new Panel(editor);
  await panel.open('Polish the verse');
  await panel.button('Review').click();
  await editor.row('Changes', 'verse.txt').click();
  const atCursor = async (word: string, command: string) => {
    await page.locator('.editor.modified .view-line', { hasText: word }).click();
    await editor.command(`Logos: ${command}`);
  };
  await atCursor('second', 'Keep Hunk');
  await editor.row('Changes', '1 of 3 kept').waitFor();
  await atCursor('tenth', 'Revert Hunk');
  await editor.row('Changes', '1 of 2 kept').waitFor();
  await editor.command('Logos: Keep All Changes');
  await expect.poll(() => page.locator('.editor.modified .codelens-decoration a', { hasText: 'Kept' }).count()).toBe(2);
  await editor.screenshot('review turn');

  await choose('Polish the verse', 'Undo Changes');
  await editor.dialog.getByRole('button', { name: 'Include Commands' }).click();
  await editor.dialog.getByText('2 files').waitFor();
  await confirm();
  await eventually(() => !exists('made.txt') && box.read('verse.txt') === POEM);
  await panel.closeAll();
});

test('undo offers to save a file first, previews each overlap, and overwrites only the chosen one', async () => {
  box.model.script = [edit('memo.txt', 'a\n', 'A\n'), edit('memo.txt', 'e\n', 'E\n')];
  await box.run('Edit the memo');
  box.write('memo.txt', 'A\nb\nmine\nd\nE!\n');
  await editor.openFile('memo.txt');
  await page.locator('.editor-instance .view-line', { hasText: /^A$/ }).click();
  await page.keyboard.press('Home');
  await page.keyboard.type('my ');
  await page.locator('.tab.dirty').waitFor();
  await choose('Edit the memo', 'Undo Changes');
  await editor.press(editor.dialog, 'Save and Continue');
  await expect.poll(() => editor.dialog.innerText()).toMatch(/- my A\s+\+ a/);
  await editor.screenshot('review overlaps');
  await editor.press(editor.dialog, 'Choose…');
  await editor.pick('line 5');
  await editor.screenshot('review choose');
  await page.locator('.quick-input-widget').getByRole('button', { name: 'OK' }).click();
  await eventually(() => box.read('memo.txt') === 'my A\nb\nmine\nd\ne\n');
});

test('the read set marks a file once what was shown of it has changed', async () => {
  box.model.script = [read('schema.sql'), read('api.txt', { offset: 1, limit: 2 })];
  await box.run('Study the schema');
  await choose('Study the schema', 'Show Read Set');
  await editor.row('Read Set', /api\.txt.*lines 1–2/).waitFor();
  expect(await editor.rows('Read Set', 'stale').count()).toBe(0);

  box.write('api.txt', 'one\ntwo\nthree\nfour\n');
  box.write('schema.sql', 'create table invoices;\n');
  const stale = editor.row('Read Set', /schema\.sql.*stale/);
  await expect.poll(() => editor.tooltip(stale)).toContain('+create table invoices;');
  expect(await editor.rows('Read Set', 'stale').count()).toBe(1);
  await editor.screenshot('review read set');
});

test('the Explorer marks the files that a session has changed for as long as it runs', async () => {
  const gate = new EventEmitter();
  box.model.script = [read('badge.txt'), edit('badge.txt', 'plain', 'marked'), { text: [once(gate, 'open'), 'Done.'] }];
  await editor.command('View: Show Explorer');
  await box.start('Mark it');
  const marked = page.locator('.explorer-item[aria-label*="Changed by the running session “Mark it”"]');
  await marked.waitFor();
  expect(await marked.allInnerTexts()).toEqual(['badge.txt']);
  await editor.screenshot('review badge');
  gate.emit('open');
  await marked.waitFor({ state: 'hidden' });
});

test('repeated contention is shown to the person, who can stop a writer', async () => {
  box.model.script = (_request, round) => {
    if (round === 0) return read('busy.txt');
    if (round > 3) return { text: [new Promise(() => undefined)] };
    box.write('busy.txt', `${round}\n`);
    return call('write_file', { path: 'busy.txt', content: `attempt ${round}\n` });
  };
  const id = await box.start('Keep trying');
  const warning = editor.notification('busy.txt keeps changing under “Keep trying”');
  await warning.waitFor();
  await editor.screenshot('review contention');
  await warning.getByRole('button', { name: 'Stop a Session…' }).click();
  await editor.pick('Keep trying');
  await box.reaches(id, 'stopped');
});
