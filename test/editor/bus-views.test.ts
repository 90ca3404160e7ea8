import { writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { makeFolder } from '../../router/base/stored';
import { tool } from '../../router/peer/tool';
import { statePaths } from '../../router/protocol/state-dir';
import { startProgram } from '../../tools/lib/contracts/supervisor';
import { eventually } from '../support/sandbox';
import { useEditor } from './support/editor';
import { heldCommand } from './support/tasks';

const LONG = 50_000;
const build = heldCommand('build');
const editor = await useEditor({
  files: { 'note.txt': 'a needle\n' },
  viewport: { width: 1400, height: 1200 },
  script: [build.reply],
  // A long stream, with a receipt at its very start.
  prepare({ stateDir }) {
    const claimant = { id: 'ancient', pid: 1 };
    const events = [
      { type: 'epoch', format: 1, pid: 1, version: '0.0.1' },
      { type: 'rejected', capability: 'old name', claimant, holder: null, reason: 'schema', message: 'Rename it.' },
      { type: 'online', id: 'chatty', node: { id: 'chatty', role: 'harness', pid: 2 ** 30, instance: 'a' } },
      ...Array.from({ length: LONG }, () => ({ type: 'state', id: 'chatty', state: {} })),
    ];
    makeFolder(stateDir);
    const lines = events.map((event, index) => `${JSON.stringify({ epoch: 1, seq: index + 1, at: 1e12, ...event })}\n`);
    writeFileSync(statePaths.events(stateDir), lines.join(''));
    return undefined;
  },
});
const { box, page } = editor;
const named = (name: string, answer = name) =>
  tool({ name, description: '', effect: 'read', input: z.object({}), run: () => answer });
const provider = (id: string, state = '') => editor.row('Capabilities', new RegExp(`^${id}${state}`));
await editor.openSidebar();
await provider('files', 'ready').waitFor();

test('a long stream shows its latest events and all of its receipts, and a filter reaches its start', async () => {
  await editor.row('Broadcasts', /online[2-9]\.\d+/).waitFor();
  await editor.row('Receipts', /old name.*bad schema.*ancient/).waitFor();
  await editor.act(editor.view('Broadcasts'), 'Filter Broadcasts...');
  await editor.answer('all of these words', 'Ancient rejected');
  await expect
    .poll(() => editor.rows('Broadcasts').allInnerTexts())
    .toEqual([expect.stringMatching(/^ancient rejected\s*1\.2\s/)]);
  await editor.act(editor.view('Broadcasts'), 'Clear Broadcast Filter');
});

test('paused broadcasts hold still through a burst of 10,000, and then show its end in order', async () => {
  const peer = await box.peer({ id: 'burst', provides: [named('noise')] });
  await editor.row('Broadcasts', 'burst online').waitFor();
  await editor.act(editor.view('Broadcasts'), 'Pause Broadcasts');
  await editor.view('Broadcasts').getByText('paused, 0 new').waitFor();
  const before = await editor.rows('Broadcasts').allInnerTexts();
  for (let n = 1; n <= 10_000; n++) peer.publish({ n });
  await editor.view('Broadcasts').getByText('paused, 10,000 new events').waitFor();
  expect(await editor.rows('Broadcasts').allInnerTexts()).toEqual(before);

  await editor.act(editor.view('Broadcasts'), 'Filter Broadcasts...');
  await editor.answer('all of these words', '1.16');
  await editor.row('Broadcasts', /chatty state1\.16/).waitFor();
  await editor.act(editor.view('Broadcasts'), 'Clear Broadcast Filter');
  await editor.view('Broadcasts').getByText('paused, 10,000 new events').waitFor();

  await editor.act(editor.view('Broadcasts'), 'Follow Broadcasts');
  await editor.row('Broadcasts', '10,000 state changes').click();
  await editor.row('Broadcasts', 'n: 10000').waitFor();
  const numbers = (await editor.rows('Broadcasts', 'n: ').allInnerTexts()).map((text) =>
    Number(/\d\.(\d+)/.exec(text)[1]),
  );
  expect(numbers).toEqual(numbers.map((_, index) => numbers[0] - index));
  await peer.leave();
});

test('a capability can be called, and shows its schema, effect, calls and latency', async () => {
  await provider('files').click();
  const row = editor.row('Capabilities', /^read_fileread/);
  await editor.act(row, 'Call...');
  await expect.poll(() => editor.input.inputValue()).toBe('{"path":""}');
  await editor.answer('Call read_file', '{"path":"note.txt"}');
  await expect.poll(() => editor.documentText()).toContain('a needle');
  await row.click();
  await expect
    .poll(() => editor.documentText())
    .toMatch(/Effect: read\nCalls: 1, of which 0 failed\nLatency: [\d.]+ ms.*Schema:.*path:/s);
  await editor.screenshot('capability');
  await provider('files').click();
});

test('a provider is restarted, stopped and started, and what depends on it says what it waits for', async () => {
  const peer = await box.peer({ id: 'indexer', provides: [named('index')], requires: { search: '*' } });
  await provider('indexer', 'ready').waitFor();
  const actions = provider('indexer').locator('.actions a.action-label');
  expect(await actions.evaluateAll((all) => all.map((action) => action.ariaLabel))).toEqual(['Stop Provider']);
  const pid = box.pid('files');
  await editor.act(provider('files', 'ready'), 'Restart');
  const restarted = await eventually(() => box.pid('files') !== pid && box.pid('files'));
  await editor.act(provider('files', `ready.*pid ${restarted}`), 'Stop Provider');
  expect(await editor.dialog.innerText()).toContain('• indexer');
  await editor.press(editor.dialog, 'Stop');
  await provider('indexer', 'waiting · needs search').waitFor();
  await editor.screenshot('stopped provider');
  await editor.act(editor.view('Sessions'), 'Show Timeline');
  await editor.webview.getByRole('region', { name: 'router' }).waitFor();
  expect(box.pid('files')).toBeUndefined();
  await editor.act(provider('files', 'stopped'), 'Start');
  await provider('indexer', 'ready').waitFor();
  await peer.leave();
});

test('a program that cannot start says so, and its log is one click away', async () => {
  await (await box.bus()).peer.request(startProgram, { id: 'broken', program: 'missing' });
  await editor.act(provider('broken', 'restarting'), 'Show Log');
  await expect.poll(() => editor.documentText()).toContain('Cannot find module');
  await (await box.bus()).peer.call('supervisor.stop', { id: 'broken' });
});

test('a receipt leads to the holder, and hands the name over', async () => {
  await box.peer({ id: 'first', provides: [named('weather', 'rain')] });
  await box.peer({ id: 'second', provides: [named('weather', 'sun')], onConflict: 'wait' });
  const receipt = editor.row('Receipts', 'weather');
  await editor.act(receipt, 'Go to Holder');
  await expect.poll(() => provider('first').getAttribute('aria-selected')).toBe('true');
  await editor.act(receipt, 'Hand the Name Over...');
  await editor.press(editor.dialog, 'Hand Over');
  await editor.row('Receipts', /weather.*handed over/).waitFor();
  expect(await (await box.bus()).peer.call('weather')).toBe('sun');
});

test('the timeline shows a death on its own lane, and the call that lived through it', async () => {
  const id = await box.start('<img src=x> Build it', { yes: true });
  await build.started(box);
  await editor.act(editor.view('Sessions'), 'Show Timeline');
  const lane = (name: string) => editor.webview.getByRole('region', { name, exact: true });
  await lane('shell')
    .getByRole('button', { name: /^echo run.*: no result yet/ })
    .waitFor();
  await box.kill(`session:${id}`);
  await lane('<img src=x> Build it').getByRole('img', { name: /died/ }).waitFor();
  await box.steer(id, { type: 'resume' });
  await lane('<img src=x> Build it')
    .getByRole('img', { name: /took over/ })
    .waitFor();
  build.release(box);
  const recovered = lane('shell').getByRole('button', { name: /^echo run.*: recovered/ });
  await recovered.waitFor();
  expect(await lane('shell').getByRole('img').count()).toBe(0);
  await editor.screenshot('timeline');
  await editor.press(editor.webview, '10 min');
  await recovered.click();
  await page.locator('.tab.active', { hasText: 'Build it' }).waitFor();
  await editor.act(editor.view('Sessions'), 'Show Timeline');
  await editor.webview.getByRole('button', { name: '10 min', pressed: true }).waitFor();
});

test('a bus that was taken down is said to be so, with no death, and starts at a click', async () => {
  await box.logos('down');
  await editor.row('Broadcasts', 'shut down').waitFor();
  await editor.press(editor.view('Capabilities'), 'Start the Bus');
  await provider('files', 'ready').waitFor();
  await editor.act(editor.view('Sessions'), 'Show Timeline');
  const lanes = editor.webview.getByRole('region', { name: /^(router|model|supervisor)$/ });
  await expect.poll(() => lanes.locator('.life').count()).toBeGreaterThanOrEqual(6);
  expect(await lanes.locator('.death').count()).toBe(0);
});
