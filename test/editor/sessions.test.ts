import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { beforeEach, expect, test } from 'vitest';
import { createSession, sessionIds } from '../../tools/lib/sessions/folder';
import { eventually } from '../support/sandbox';
import { call } from '../support/scripted-model';
import { useEditor } from './support/editor';
import { byPrompt, heldCommand, removeSessions } from './support/tasks';

const [lint, docs, watch] = ['lint', 'docs', 'watch'].map(heldCommand);
const edit = (path: string) => call('edit_file', { path, old_text: 'old', new_text: 'new' });
const editor = await useEditor({
  files: { 'a.txt': 'old\n', 'b.txt': 'old\n' },
  script: byPrompt({
    'Warm up': [heldCommand('warm').reply],
    'Lint the project': [lint.reply],
    'Build the docs': [docs.reply],
    'Watch the tests': [watch.reply],
    'Say hello': [call('shell', { command: 'echo "[x](command:workbench.action.quit) $(true) [" > hello.txt' })],
    'Explain the cache': [{ text: 'It evicts by "least recent" use.' }],
    'Rename things': [
      { calls: ['a.txt', 'b.txt'].map((path) => ['read_file', { path }]) },
      edit('a.txt'),
      edit('b.txt'),
      call('shell', { command: 'touch published' }),
    ],
  }),
});
const { box, page } = editor;
const labels = () => editor.rows('Sessions').locator('.label-name').allInnerTexts();
const badge = page
  .locator('.activitybar .action-item', { has: page.locator('[aria-label^="Logos"]') })
  .locator('.badge');
await editor.openSidebar();
await editor.row('Capabilities', 'ready').waitFor();
// It is said once, for the first session that runs.
await box.start('Warm up', { yes: true });
await editor.notification('keep working after you close this window').waitFor();
beforeEach(async () => {
  await removeSessions(box);
  await editor.view('Sessions').locator('.welcome-view').waitFor();
  await editor.command('Notifications: Clear All Notifications');
});

test('sessions that need the person come first, with a badge, a count and a notification that approves', async () => {
  const id = await box.start('Say hello');
  await box.reaches(id, 'waiting');
  await box.start('Watch the tests', { yes: true });
  await watch.started(box);
  await box.run('Explain the cache');
  await expect.poll(labels).toEqual(['Say hello', 'Watch the tests', 'Explain the cache']);
  await expect.poll(() => badge.innerText()).toBe('1');
  await editor.statusBar.getByText('Logos: 1 needs you, 1 running').waitFor();

  const notification = editor.notification('"Say hello" needs approval');
  expect(await notification.locator('.notification-list-item-message a').count()).toBe(0);
  expect((await notification.innerText()).replaceAll('\u200b', '')).toContain('$(true)');
  await editor.screenshot('needs approval');
  await editor.press(notification, 'Approve');
  await box.reaches(id, 'idle');
  expect(box.read('hello.txt')).toContain('[x]');
});

test("a bus that the window started passes none of the editor's own variables on to commands", async () => {
  const { text } = await (await box.bus()).peer.call('shell', { command: 'env' });
  expect(text).toContain('remote-cli');
  expect(text).not.toMatch(/^VSCODE_(CWD|ESM_ENTRYPOINT|NLS_CONFIG)=/m);
});

test('Approve in the palette shows the whole call first, and Deny refuses it', async () => {
  const id = await box.start('Say hello again');
  await box.reaches(id, 'waiting');
  await editor.command('Logos: Approve');
  await editor.pick('Say hello again');
  expect(await editor.dialog.innerText()).toContain('> hello.txt');
  await editor.press(editor.dialog, 'Cancel');
  await editor.act(editor.row('Sessions', 'Say hello again'), 'Deny');
  await box.reaches(id, 'idle');
  expect(box.entries(id, 'result')).toMatchObject([{ code: 'Denied' }]);
});

test('Resume All resumes what has stalled, and Stop All stops everything', async () => {
  const ids = [await box.start('Lint the project', { yes: true }), await box.start('Build the docs', { yes: true })];
  await Promise.all([lint.started(box), docs.started(box)]);
  await box.kill(`session:${ids[0]}`);
  await editor.notification('"Lint the project" has stalled').getByRole('button', { name: 'Resume' }).waitFor();
  await box.kill(`session:${ids[1]}`);
  await expect.poll(() => badge.innerText()).toBe('2');
  await editor.act(editor.view('Sessions'), 'Resume All Sessions');
  await editor.statusBar.getByText('Logos: 2 running').waitFor();
  await editor.command('Logos: Stop All Sessions');
  await expect.poll(() => editor.rows('Sessions', 'stopped').count()).toBe(2);
  expect([lint.runs(box), docs.runs(box)]).toEqual([1, 1]);
});

test('search finds a session by what was said in it', async () => {
  await box.run('Explain the cache');
  await box.run('Explain something else');
  await editor.act(editor.view('Sessions'), 'Search Sessions');
  await page.getByPlaceholder('Search sessions').fill('"LEAST recent"');
  await expect.poll(() => page.locator('.quick-input-list .monaco-list-row').count()).toBe(1);
  await editor.pick('It evicts by');
  await page.locator('.tab.active', { hasText: 'Explain the cache' }).waitFor();
});

test('undo lists what it cannot undo, and asks before it touches a later change', async () => {
  await box.run('Rename things');
  box.write('b.txt', 'mine\n');
  await editor.menu(editor.row('Sessions', 'Rename things'), 'Undo Changes');
  expect(await editor.dialog.innerText()).toMatch(
    /a\.txt\s+Changed again.*\s+• b\.txt, line 1, changed since by you[\s\S]*- mine[\s\S]*Cannot be undone:\s+• touch published/,
  );
  await editor.screenshot('undo');
  await editor.press(editor.dialog, 'Undo the Rest');
  await expect.poll(() => box.read('a.txt')).toBe('old\n');
  expect(box.read('b.txt')).toBe('mine\n');
});

test('a session is renamed, archived, and deleted with its sub-session only after confirmation', async () => {
  const id = await box.run('Plan the release');
  const child = createSession(box.workspace, undefined, { session: id, call: 'c1' });
  await editor.menu(editor.row('Sessions', 'Plan the release'), 'Rename Session');
  await editor.answer('new name', 'Release <b>2</b>');
  const row = editor.row('Sessions', 'Release <b>2</b>');
  await row.locator('.monaco-tl-twistie.collapsible').click();
  expect(await editor.row('Sessions', 'New session').getAttribute('aria-level')).toBe('2');

  await editor.act(row, 'Archive Session');
  await row.waitFor({ state: 'detached' });
  await editor.command('Logos: Show Disk Use');
  await page.getByText(/Disk use: [\d.]+ kB in 2 sessions/).waitFor();
  await editor.input.fill('Release');
  await editor.pick(/Release <b>2<\/b>.*kB.*archived/);
  await editor.press(page.locator('.quick-input-widget'), 'OK');
  await editor.dialog.getByText('Delete 2 sessions?').waitFor();
  expect(existsSync(box.paths(id).transcript)).toBe(true);
  await editor.press(editor.dialog, 'Delete');
  await expect.poll(() => [id, child].filter((gone) => existsSync(box.paths(gone).folder))).toEqual([]);
});

test('a damaged session is forked from its last good entry, and left as it is', async () => {
  const id = await box.run('Explain the damage');
  await eventually(() => !box.pid(`session:${id}`));
  const lines = readFileSync(box.paths(id).transcript, 'utf8').split('\n');
  const damaged = lines.with(4, '\0\0\0').join('\n');
  writeFileSync(box.paths(id).transcript, damaged);
  const before = sessionIds(box.workspace);
  await editor.reload();
  await editor.act(editor.row('Sessions', /Explain the damage.*damaged.*Line 5/), 'Fork Session');
  await editor.row('Sessions', 'Explain the damage (fork)').waitFor();
  const fork = sessionIds(box.workspace).find((other) => !before.includes(other));
  expect(box.entries(fork, 'session')[0].forkedFrom).toEqual({ session: id, seq: 4 });
  await editor.menu(editor.row('Sessions', /damaged.*Line 5/), 'Archive Session');
  await editor.row('Sessions', 'Archived').waitFor();
  expect(readFileSync(box.paths(id).transcript, 'utf8')).toBe(damaged);
});
