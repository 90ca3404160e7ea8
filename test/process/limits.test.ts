import { truncateSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { tool } from '../../router/peer/tool';
import { runningIds } from '../../router/supervisor/processes';
import { createSession } from '../../tools/lib/sessions/folder';
import { call } from '../support/scripted-model';
import { useSandbox } from '../support/use-sandbox';

const MiB = 1024 * 1024;
const nested = (levels: number) => (levels === 0 ? {} : { properties: nested(levels - 1) });

test('input past a limit is refused by name, and ends no process, under a cap on memory', async () => {
  const box = await useSandbox({ env: { NODE_OPTIONS: '--max-old-space-size=192' }, files: { 'huge.txt': '' } });
  const { peer } = await box.bus();
  const pids = () => ['router', 'supervisor', 'files', 'shell', 'model'].map((id) => box.pid(id));
  const before = pids();
  const claim = (more) => {
    const spec = { name: 'big', description: '', effect: 'read', input: z.object({}), run: () => '', ...more };
    return box.peer({ id: 'claimant', provides: [tool(spec)] });
  };

  await expect(box.start('x'.repeat(4_000_001))).rejects.toThrow(/4,000,000/);
  const piped = box.launch('run', '-');
  piped.child.stdin.write('x'.repeat(4_000_001));
  expect(await piped.done).toMatchObject({ code: 1, stderr: expect.stringMatching(/^logos: A message may have/) });
  await expect(claim({ description: 'x'.repeat(4 * MiB) })).rejects.toThrow(/4 MiB/);
  await expect(claim({ schema: { type: 'object', ...nested(65) } })).rejects.toThrow(/64 levels/);
  await expect(peer.call('shell', { command: `echo ${'x'.repeat(120_000)}` })).rejects.toThrow(/[\d,]{5}/);
  truncateSync(join(box.root, 'huge.txt'), 32 * MiB + 1);
  await expect(peer.call('read_file', { path: 'huge.txt' })).rejects.toThrow(/32/);
  box.write('lines.txt', `first\n${'\n'.repeat(16 * MiB)}`);
  const edit = (old_text, new_text) =>
    peer.call('edit_file', { path: 'lines.txt', old_text, new_text, replace_all: true });
  await expect(edit('\n', ' ')).rejects.toThrow(/100,000 times/);
  await expect(edit('first', 'x'.repeat(17 * MiB))).rejects.toThrow(/would have 34 MB/);
  expect((await peer.call('read_file', { path: 'lines.txt', limit: 1 })).text).toContain('of 16777217.');

  box.write('table.csv', `first\r\nsecond\r\n${'another row\r\n'.repeat(MiB)}`);
  box.model.script = [
    call('read_file', { path: 'table.csv', limit: 2 }),
    call('shell', { command: `node -e "fs.writeFileSync('table.csv', 'F', { flag: 'r+' })"` }),
    call('edit_file', { path: 'table.csv', old_text: 'second', new_text: 'next' }),
  ];
  await box.run();
  expect(box.model.results().at(-1)).toBe('Edited table.csv.');

  const talker = await box.peer({ id: 'talker' });
  talker.publish({ text: 'x'.repeat(64 * 1024) });
  talker.publish({ text: 'short' });
  await expect
    .poll(() => box.events().filter(({ id, type }) => id === 'talker' && type === 'state'))
    .toMatchObject([{ state: { text: 'short' } }]);

  const { transcript } = box.paths(createSession(box.workspace));
  truncateSync(transcript, 300 * MiB);
  expect(await box.logos('verify', transcript)).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/Line 2.*128 MiB/),
  });
  expect(pids()).toEqual(before);
  await expect.poll(() => runningIds(box.stateDir).filter((id) => id.startsWith('session:'))).toEqual([]);
});
