import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, expect, test } from 'vitest';
import * as z from 'zod';
import { tool } from '../../router/peer/tool';
import { runningIds } from '../../router/supervisor/processes';
import { listSessions } from '../../tools/lib/sessions/list';
import { eventually } from '../support/sandbox';
import { call } from '../support/scripted-model';
import { useEditor } from './support/editor';
import { byPrompt, heldCommand } from './support/tasks';

const [build, deploy, migrate, backup] = ['build', 'deploy', 'migrate', 'backup'].map(heldCommand);
const editor = await useEditor({
  files: { 'greet.txt': 'Helo\n' },
  script: byPrompt({
    'Fix the greeting': [
      call('read_file', { path: 'greet.txt' }),
      call('edit_file', { path: 'greet.txt', old_text: 'Helo', new_text: 'Hello' }),
      build.reply,
      { text: 'The greeting is fixed.' },
    ],
    Deploy: [deploy.reply, { text: 'It is deployed.' }],
    Migrate: [migrate.reply],
    'Back up': [backup.reply],
  }),
});
const { box, page } = editor;

// What can be seen only once, in a window that has not used Logos yet.
await editor.command('Logos: Search Sessions');
await page.getByPlaceholder('Search sessions').press('Escape');
const wroteAtActivation = existsSync(box.stateDir);
await editor.openSidebar();
await editor.view('Receipts').getByText('Nothing has been refused').waitFor();
await editor.view('Sessions').locator('.welcome-view').getByRole('button', { name: 'New Session' }).waitFor();
await editor.screenshot('empty sidebar');
beforeEach(() => editor.openSidebar());

test('activation starts no process and writes nothing, and opening the sidebar starts the bus', async () => {
  expect(wroteAtActivation).toBe(false);
  for (const id of ['files', 'shell', 'model', 'router']) {
    await editor.row('Capabilities', new RegExp(`^${id}ready.*pid ${await eventually(() => box.pid(id))}`)).waitFor();
  }
  await editor.row('Broadcasts', /online|state change/).waitFor();
});

test('a task is given and approved, stalls at a kill, and Resume collects its command, which ran once', async () => {
  await editor.act(editor.view('Sessions').locator('.pane-header'), 'New Session');
  await editor.webview.getByText('What should Logos do?').waitFor();
  await editor.webview.getByLabel('Message', { exact: true }).fill('Fix the greeting');
  await page.keyboard.press('Enter');
  const row = editor.row('Sessions', /Fix the greeting.*needs approval/);
  await row.waitFor();
  expect(box.read('greet.txt')).toBe('Hello\n');
  expect(existsSync(join(box.root, 'build.runs'))).toBe(false);
  await editor.act(row, 'Approve');
  await build.started(box);

  const { id } = (await listSessions(box.workspace)).find(({ title }) => title === 'Fix the greeting');
  await box.kill(`session:${id}`);
  const killedAt = performance.now();
  const stalled = editor.row('Sessions', /Fix the greeting.*stalled/);
  await eventually(() => stalled.isVisible());
  console.log(`Shown as stalled after ${Math.round(performance.now() - killedAt)} ms`);
  await editor.screenshot('stalled');
  build.release(box);
  await editor.act(stalled, 'Resume');
  await editor.webview.getByText('The greeting is fixed.').first().waitFor();
  expect(box.model.results().at(-1)).toContain(build.output);
  expect(build.runs(box)).toBe(1);
});

test('a turn goes on through a reload, and the window joins the bus again', async () => {
  const id = await box.start('Deploy', { yes: true });
  await deploy.started(box);
  await editor.row('Sessions', 'Deploy').click();
  await editor.webview.getByText('deploy.runs').first().waitFor();
  await editor.reload();
  await editor.row('Sessions', /Deploy.*running/).waitFor();
  deploy.release(box);
  await editor.webview.getByText('It is deployed.').first().waitFor();
  expect(box.entries(id, 'takeover')).toEqual([]);
});

test('a second provider of a name gets a receipt, which outlives a reboot, as a stalled session does', async () => {
  const provides = [tool({ name: 'search', description: '', effect: 'read', input: z.object({}), run: () => '' })];
  for (const _ of [1, 2]) await expect(box.peer({ id: 'rival', provides })).rejects.toThrow('held by files');
  await editor.row('Receipts', /search ×2.*rival/).waitFor();
  const holder = box.pid('files');
  const id = await box.start('Migrate', { yes: true });
  await migrate.started(box);

  await box.killAll();
  await editor.reload();
  // The editor drops a click on a row that it is redrawing, as it does while the bus comes back.
  await editor.row('Capabilities', /editor window.*ready/).waitFor();
  await eventually(async () => {
    await editor.row('Receipts', /search ×2.*rival/).click();
    return editor.page
      .locator('.tab', { hasText: 'Receipt' })
      .waitFor({ timeout: 3000 })
      .then(
        () => true,
        () => false,
      );
  }, 'the receipt to open');
  await expect.poll(() => editor.documentText()).toContain('Capability: search');
  const shown = await editor.documentText();
  for (const field of [`Claimant: rival (pid ${process.pid})`, `Holder: files (pid ${holder})`, 'Reason: conflict']) {
    expect(shown).toContain(field);
  }
  expect(shown).toMatch(/Time: .*\d:\d\d:\d\d/);
  await editor.screenshot('receipt');

  migrate.release(box);
  await editor.act(editor.row('Sessions', /Migrate.*stalled/), 'Resume');
  await eventually(() => box.entries(id, 'takeover').length > 0);
  expect(migrate.runs(box)).toBe(1);
  await box.steer(id, { type: 'stop' });
});

test("a command outlives a SIGKILL of the extension host, and one of the editor's whole process group", async () => {
  const id = await box.start('Back up', { yes: true });
  await backup.started(box);
  const { peer } = await box.bus();
  const pids = () =>
    runningIds(box.stateDir)
      .filter((id) => !id.includes(':'))
      .map((id) => box.pid(id));
  const before = pids();
  const windows = () => peer.table.nodes.filter((node) => node.id.startsWith('editor:'));
  for (const { pid } of await eventually(() => windows().length > 0 && windows())) process.kill(pid, 'SIGKILL');
  await editor.server.kill();
  await eventually(() => windows().length === 0);

  backup.release(box);
  await box.reaches(id, 'idle');
  expect(box.model.results().at(-1)).toContain(backup.output);
  expect([backup.runs(box), box.entries(id, 'takeover'), pids()]).toEqual([1, [], before]);
});
