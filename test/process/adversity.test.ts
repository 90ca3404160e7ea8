import { execFileSync } from 'node:child_process';
import { chmodSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { getBlob } from '../../router/journal/blobs';
import { tool } from '../../router/peer/tool';
import { statePaths } from '../../router/protocol/state-dir';
import { runningIds } from '../../router/supervisor/processes';
import { programPath } from '../support/echo';
import { gate } from '../support/gates';
import { eventually } from '../support/sandbox';
import { call } from '../support/scripted-model';
import { TranscriptBuilder } from '../support/transcripts';
import { midCommand, useSandbox } from '../support/use-sandbox';

/** A limit on the size of files fails a write just as a full disk does, and needs no root. */
const limitFiles = (pid, bytes) => execFileSync('prlimit', ['--pid', String(pid), `--fsize=${bytes}:unlimited`]);
const onLinux = test.runIf(process.platform === 'linux');

onLinux('a command that ends on a full disk keeps its output, and a message says what it waits for', async () => {
  const { box, id, command, harness } = await midCommand();
  const runner = box.pid(runningIds(box.stateDir).find((name) => name.startsWith('job')));
  limitFiles(runner, 1);
  command.release();
  limitFiles(box.pid(harness), 1);
  const next = box.launch('run', 'And then?', '--session', id);
  await eventually(() => next.output.stderr.includes('disk is full'), 'the reason');
  limitFiles(runner, 'unlimited');
  limitFiles(box.pid(harness), 'unlimited');
  expect((await next.done).code).toBe(0);
  expect(box.entries(id, 'result')[0].text).toMatch(/build began\s+build ended/);
});

onLinux('a large result that finds the disk full is kept until it fits', async () => {
  const box = await useSandbox({ script: [call('deploy')] });
  await box.bus();
  const [began, finish] = [gate(), gate()];
  const log = 'deployed\n'.repeat(100_000);
  const run = () => {
    began.open();
    return finish.opened.then(() => log);
  };
  await box.peer({ id: 'deployer', provides: [tool({ name: 'deploy', description: '', input: z.object({}), run })] });
  const id = await box.start('Go', { yes: true });
  await began.opened;
  limitFiles(box.pid(`session:${id}`), log.length / 2);
  finish.open();
  await eventually(async () => (await box.status(id)).state !== 'running');
  expect((await box.status(id)).reason).toContain('disk is full');
  limitFiles(box.pid(`session:${id}`), 'unlimited');
  await box.reaches(id, 'idle');
  expect((await getBlob(box.paths(id).blobs, box.entries(id, 'result')[0].full)).toString()).toBe(log);
});

onLinux('in a read-only workspace a session reads, and is told what it could not read or write', async () => {
  const script = [
    call('search', { pattern: 'needle' }),
    call('write_file', { path: 'new.txt', content: '' }),
    call('edit_file', { path: 'a.txt', old_text: 'needle', new_text: 'pin' }),
  ];
  const box = await useSandbox({ files: { 'a.txt': 'needle', 'locked.txt': 'needle' }, script });
  execFileSync('sh', ['-c', 'chmod 0 locked.txt && chmod a-w a.txt .'], { cwd: box.root });
  box.onDispose(() => chmodSync(box.root, 0o700));
  // Root may read and write anything, unless it gives up that right.
  const drop = process.getuid() === 0 ? ['setpriv', '--bounding-set=-dac_override,-dac_read_search'] : [];
  const { done } = box.spawn('env', [...drop, process.execPath, join(box.runtime, 'logos.js'), 'run', 'Go']);
  expect(await done).toMatchObject({ code: 0 });
  expect(box.model.results()).toEqual([
    expect.stringMatching(/^a\.txt:1:needle\n.*could not be read/),
    expect.stringMatching(/new\.txt cannot be written.*read-only/),
    expect.stringContaining('a.txt is marked read-only'),
  ]);
});

test('a session runs on a machine that has no file watches left', async () => {
  const env = { NODE_OPTIONS: `--require ${JSON.stringify(programPath('no-watches.cjs'))}` };
  const box = await useSandbox({ env, script: [call('shell', { command: 'echo hello' })] });
  expect(await box.logos('run', 'Go', '--yes')).toMatchObject({ code: 0, stdout: expect.stringContaining('Done.') });
  expect(box.model.results()).toEqual([expect.stringMatching(/^hello/)]);
});

test('Stop works while a built-in tool cannot start', async () => {
  const { box, id } = await midCommand();
  writeFileSync(statePaths.calls(box.stateDir, 'files'), 'not a journal\n');
  await box.kill('files');
  expect((await box.logos('stop', id)).code).toBe(0);
  expect((await box.status(id)).state).toBe('stopped');
});

test('a compaction whose stored prompt is missing fails its turn, and the next turn goes on', async () => {
  const box = await useSandbox();
  const builder = new TranscriptBuilder();
  builder.input('Go');
  builder.round('text');
  builder.request({ keepFrom: builder.state.seq + 1, prompt: '0'.repeat(64) });
  builder.save(box.workspace);
  expect(await box.logos('resume', builder.id)).toMatchObject({ code: 1, stderr: expect.stringContaining('missing') });
  expect((await box.logos('resume', builder.id)).code).toBe(0);
});

test('odd skill folders and paths do not keep a session from its model', async () => {
  const files = { '.claude': 'a file', '.agents/skills/bold/SKILL.md': '---\ndescription: *urgent*\n---\nBody.' };
  const box = await useSandbox({ files, script: [call('read_file', { path: 'a/'.repeat(20_000) })] });
  expect(await box.logos('run', 'Go')).toMatchObject({ code: 0 });
  expect(box.model.requests[0].messages[0].content).toMatch(/- bold: .*\*urgent\*/);
});
