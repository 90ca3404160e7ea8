import { readdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { poolFolder } from '../../router/journal/blob-pool';
import { runningIds } from '../../router/supervisor/processes';
import { deleteSessions, diskUse } from '../../tools/lib/sessions/disk';
import { createSession, sessionIds, sessionsFolder } from '../../tools/lib/sessions/folder';
import { forkSession } from '../../tools/lib/sessions/fork';
import { bytesUnder } from '../support/disk';
import { eventually } from '../support/sandbox';
import { call } from '../support/scripted-model';
import { midCommand, useSandbox } from '../support/use-sandbox';

const lines = (count) => Array.from({ length: count }, (_, n) => `line ${n} holds the value ${n ** 2}\n`).join('');
const edit = (n) => call('edit_file', { path: 'big.txt', old_text: `line ${n} holds`, new_text: `line ${n} keeps` });
const stored = (box) => bytesUnder(sessionsFolder(box.workspace));

test('edits, reads and appends cost what they change, sessions share contents, and deleting frees them', async () => {
  const big = lines(30_000);
  const append = call('shell', { command: `node -e "fs.appendFileSync('big.txt', 'more')"` });
  const edits = Array.from({ length: 20 }, (_, n) => edit(n * 40));
  const box = await useSandbox({
    files: { 'big.txt': big },
    script: [call('read_file', { path: 'big.txt' }), ...edits, append, append, append],
  });
  const first = await box.run();
  expect(box.entries(first, 'result').filter(({ isError }) => isError)).toEqual([]);
  expect(stored(box)).toBeLessThan(1.5 * big.length);
  const edited = box.read('big.txt');

  box.model.script = [edit(29_000)];
  const second = await box.run();
  const { total, bySession } = await diskUse(box.workspace, [first, second]);
  expect(total).toBeLessThan(1.5 * big.length);
  expect(bySession.get(second)).toBeGreaterThan(big.length);

  const [early, late] = [
    await forkSession(box.workspace, first, 2),
    await forkSession(box.workspace, first, box.entries(first).length),
  ];
  expect((await box.logos('delete', first, '--yes')).code).toBe(0);
  expect((await box.logos('undo', second, '--yes')).code).toBe(0);
  expect(box.read('big.txt') === edited).toBe(true);
  const [{ seq }] = box.entries(late, 'result').slice(1);
  expect((await box.logos('undo', late, '--only', `${seq}`, '--yes')).code).toBe(0);
  expect(box.read('big.txt') === edited.replace('line 0 keeps', 'line 0 holds')).toBe(true);

  // As a delete leaves it when it is killed after its first step.
  renameSync(box.paths(late).folder, `${box.paths(late).folder}.deleted`);
  expect((await box.logos('delete', second, '--yes')).code).toBe(0);
  expect(readdirSync(sessionsFolder(box.workspace))).toEqual([early]);
  expect(stored(box)).toBeLessThan(10_000);
  expect(readdirSync(poolFolder(box.stateDir))).toEqual(['similar.index']);
});

test('delete asks first, stops a session at work, and takes its sub-sessions but no other', async () => {
  const { box, id } = await midCommand();
  const child = createSession(box.workspace, `${id}-c9-1`, { session: id, call: 'c9' });
  const other = createSession(box.workspace);
  expect(await box.logos('delete', id)).toMatchObject({ code: 3, stdout: expect.stringContaining(child) });
  expect((await box.logos('delete', other, 'nonsense', '--yes')).code).toBe(1);
  const env = { ...box.env, LOGOS_SESSION: id };
  const byCommand = box.spawn(process.execPath, [join(box.runtime, 'logos.js'), 'delete', other, '--yes'], { env });
  expect((await byCommand.done).code).toBe(1);
  expect(sessionIds(box.workspace)).toHaveLength(3);

  expect(await box.logos('delete', id, '--yes')).toMatchObject({ code: 0, stdout: `Deleted ${id}, ${child}.\n` });
  expect(sessionIds(box.workspace)).toEqual([other]);
});

test("deleting a session ends its background jobs, and no other session's", async () => {
  const box = await useSandbox({
    script: [call('shell', { command: 'node -e "setInterval(Date, 1000)"', timeout_seconds: 0.01 })],
  });
  const [deleted, kept] = [await box.run(), await box.run()];
  await deleteSessions(box.workspace, [deleted]);
  const { job } = box.entries(kept, 'result')[0].details;
  expect(runningIds(box.stateDir).filter((id) => id.startsWith('job:'))).toEqual([`job:${job}`]);
  expect(readdirSync(join(box.stateDir, 'jobs'))).toEqual([job]);
});

test('edits that are killed as they are stored, beside the delete of the session that they share with, can be undone', async () => {
  const big = lines(30_000);
  const box = await useSandbox({ files: { 'big.txt': big }, script: [edit(1), edit(2)] });
  const first = await box.run();
  const before = box.read('big.txt');
  box.model.script = Array.from({ length: 6 }, (_, n) => edit(10 + n));
  const id = await box.start();
  for (const sent of [1, 4]) {
    await eventually(() => box.entries(id, 'dispatch').length >= sent);
    await Promise.all([box.kill('files'), sent === 1 && deleteSessions(box.workspace, [first])]);
  }
  await box.reaches(id, 'idle');
  expect(box.read('big.txt').match(/keeps/g)).toHaveLength(8);
  expect((await box.logos('undo', id, '--yes')).code).toBe(0);
  expect(box.read('big.txt') === before).toBe(true);
});
