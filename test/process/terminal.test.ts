import { once } from 'node:events';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ledgerLines } from '../support/echo';
import { heldCommand } from '../support/gates';
import { eventually } from '../support/sandbox';
import { inTerminal } from '../support/terminal';
import { TranscriptBuilder } from '../support/transcripts';
import { useSandbox } from '../support/use-sandbox';

test('a "y" that was typed before the question approves nothing, and Ctrl-C then stops the turn', async () => {
  const box = await useSandbox();
  const command = heldCommand(box, 'build');
  command.release();
  box.model.script = [{ calls: [command.call] }];
  const { child, output, done } = inTerminal(box, 'run', 'Go');
  child.stdin.write('y\n');
  await eventually(() => output.stdout.includes('Allow'), 'the question');
  child.stdin.write('\x03');
  const { stderr } = await done;
  expect(stderr).toMatch(/^Session (\w+)\nSession \1 has stopped\.\nTo go on: logos resume \1\n$/);
  expect(ledgerLines(box)).toEqual([]);
});

test('an empty session id is an unknown session, and a new session is never announced as idle first', async () => {
  const box = await useSandbox();
  expect((await box.logos('run', 'Go', '--session', '')).stderr).toContain('There is no session ""');
  const id = await box.run();
  const first = () => box.events().find((event) => event.type === 'state' && event.id === `session:${id}`);
  expect((await eventually(first)).state).toEqual({ state: 'running' });
});

test('show keeps no more in memory than its reader is ready for', async () => {
  const box = await useSandbox();
  const builder = new TranscriptBuilder();
  builder.input('Go');
  for (let round = 0; round < 200; round++) builder.round('line\n'.repeat(10_000));
  builder.save(box.workspace);
  const probe = `let most=0;setInterval(()=>{most=Math.max(most,process.stdout.writableLength)},1).unref();process.on('exit',()=>console.error(most))`;
  const args = [`--import=data:text/javascript,${probe}`, join(box.runtime, 'logos.js'), 'show', builder.id];
  const { child, done } = box.spawn(process.execPath, args);
  await once(child.stdout, 'data');
  child.stdout.pause();
  await box.logos('verify', builder.id);
  child.stdout.resume();
  const { stdout, stderr } = await done;
  expect(stdout.length).toBeGreaterThan(10_000_000);
  expect(Number(stderr)).toBeLessThan(1_000_000);
});

test("the command reads its arguments on the desktop editor's runtime as it does on Node", async () => {
  const box = await useSandbox();
  const electron = `--import=data:text/javascript,process.versions.electron='39.0.0'`;
  const { done } = box.spawn(process.execPath, [electron, join(box.runtime, 'logos.js'), 'sessions', '--json']);
  expect(await done).toEqual({ code: 0, stdout: '[]\n', stderr: '' });
});
