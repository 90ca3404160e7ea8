/** The table of stored files in the manual is held against a home that has really been used. */
import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join, relative, sep } from 'node:path';
import picomatch from 'picomatch';
import { expect, test } from 'vitest';
import { runningIds } from '../../router/supervisor/processes';
import { workspaceFile } from '../../tools/lib/workspace/workspace';
import { heldCommand } from '../support/gates';
import { call } from '../support/scripted-model';
import { shardService } from '../support/shards';
import { useSandbox } from '../support/use-sandbox';

const [, section] = readFileSync('docs/transcript.md', 'utf8').split(/## Stored files|## Contents/);
const rows = [...section.matchAll(/^\| (`.*)/gm)].map(([, row]) => {
  const [paths, , , version] = row.split('|').map((cell) => cell.trim());
  return { covers: picomatch(paths.replaceAll('`', '').split(', '), { dot: true }), version };
});

const filesIn = (folder: string) =>
  readdirSync(folder, { recursive: true })
    .map((name) => join(folder, name))
    .filter((path) => statSync(path, { throwIfNoEntry: false })?.isFile());

test('every file that Logos stores has its version in the manual, and a newer folder is refused untouched', async () => {
  const box = await useSandbox({ files: { 'long.txt': 'A line.\n'.repeat(100) } });
  const command = heldCommand(box, 'server');
  box.model.script = [
    call('read_file', { path: 'long.txt' }),
    call('write_file', { path: 'new/folder.txt', content: 'text' }),
    call('shell', { ...(command.call[1] as object), timeout_seconds: 0.01 }),
  ];
  const shards = await shardService(box);
  await Promise.all([
    box.run(),
    box.logos('rules', '--add', 'make'),
    (await box.bus()).peer.call('write_file', { path: 'outside.txt', content: 'text' }),
    ...['a', 'b', 'c'].map((key) => shards.create(key, 'x'.repeat(500_000))),
  ]);
  await box.logos('sessions');

  const nameOf = (path: string) =>
    (path.startsWith(box.stateDir) ? relative(box.stateDir, path) : join('$LOGOS_HOME', relative(box.home, path)))
      .split(sep)
      .join('/');
  const stored = filesIn(box.home).map((path) => ({ path, row: rows.find(({ covers }) => covers(nameOf(path))) }));
  expect(stored.filter(({ row }) => !row)).toEqual([]);
  expect(new Set(stored.map(({ row }) => row)).size).toBeGreaterThan(15);
  for (const { path, row } of stored) {
    if (row.version === 'own') expect(readFileSync(path, 'utf8'), path).toMatch(/"format":\d/);
  }

  command.release();
  await box.killAll();
  writeFileSync(workspaceFile(box.stateDir), '{"format":99}');
  const contents = () => filesIn(box.stateDir).map((path) => [path, statSync(path).ctimeMs]);
  const before = contents();
  const commands = [['up'], ['down'], ['sessions'], ['rules', '--add', 'ls']];
  for (const outcome of await Promise.all(commands.map((words) => box.logos(...words)))) {
    expect(outcome).toMatchObject({ code: 1, stderr: expect.stringContaining('newer Logos') });
  }
  expect(contents()).toEqual(before);
  expect(runningIds(box.stateDir)).toEqual([]);
});
