/** Undo and review by path, and after the person or a program has rearranged what the session left. */
import { lstatSync, mkdirSync, readdirSync, renameSync, rmSync, symlinkSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { MemoryWorkspace } from '../support/memory-workspace';
import { Sandbox } from '../support/sandbox';
import { call } from '../support/scripted-model';

let box: Sandbox;
beforeAll(async () => {
  box = await Sandbox.create();
});
afterAll(() => box.dispose());

const at = (path: string) => join(box.root, path);
const edit = (path: string, old_text: string, new_text: string) => call('edit_file', { path, old_text, new_text });

function run(...script) {
  box.model.script = script;
  return box.run();
}

test('a path may be a folder, and a mistyped one is an error', async () => {
  const id = await run(...['src/a.txt', 'src2/b.txt'].map((path) => call('write_file', { path, content: 'new' })));
  expect(await box.logos('undo', id, 'scr', '--yes')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('scr'),
  });
  await box.logos('undo', id, 'src', '--yes');
  expect(JSON.parse((await box.logos('diff', id, '.', '--json')).stdout)).toMatchObject([{ path: 'src2/b.txt' }]);
});

test('a folder or a file in the way is in the preview, and holds up nothing else', async () => {
  for (const path of ['way/full', 'way/empty', 'way/folder/file']) box.write(path, path);
  const id = await run(
    ...['full', 'empty', 'folder/file'].map((name, to) => call('move_file', { from: `way/${name}`, to: `way/${to}` })),
  );
  box.write('way/full/mine', 'mine');
  mkdirSync(at('way/empty/too'), { recursive: true });
  rmSync(at('way/folder'), { recursive: true, force: true });
  box.write('way/folder', 'mine');

  const { code, stdout } = await box.logos('undo', id, '--yes', '--overlap', 'skip');
  expect([code, stdout.match(/(?<=^blocked +)\S+/gm).sort()]).toEqual([0, ['way/0', 'way/2']]);
  expect(readdirSync(at('way')).sort()).toEqual(['0', '2', 'empty', 'folder', 'full']);
  expect(['way/empty', 'way/full/mine', 'way/folder'].map((path) => box.read(path))).toEqual([
    'way/empty',
    'mine',
    'mine',
  ]);
});

test.skipIf(process.platform === 'win32')(
  'a file that was moved and linked to is undone, and the link stays',
  async () => {
    box.write('link.txt', 'linked and old\n');
    const id = await run(edit('link.txt', 'old', 'new'));
    renameSync(at('link.txt'), at('target.txt'));
    symlinkSync('target.txt', at('link.txt'));
    await box.logos('undo', id, '--yes');
    expect([lstatSync(at('link.txt')).isSymbolicLink(), box.read('target.txt')]).toEqual([true, 'linked and old\n']);
  },
);

test('a patch that moves a file and rewrites it is one change', async () => {
  box.write('from.txt', 'before\n');
  const input = '*** Begin Patch\n*** Update File: from.txt\n*** Move to: to.txt\n@@\n-before\n+after\n*** End Patch';
  const id = await run(call('apply_patch', { input }));
  expect((await box.logos('undo', id, 'to.txt', '--yes')).stdout).toContain('to.txt → from.txt');
  expect(box.read('from.txt')).toBe('before\n');
});

test('a command is undone by the number under which it is listed', async () => {
  const id = await run(call('shell', { command: 'echo made > made.txt' }));
  const [, seq] = (await box.logos('undo', id, '--yes')).stdout.match(/cannot undo \[(\d+)\]/);
  expect((await box.logos('undo', id, '--only', seq, '--yes')).stdout).toMatch(/remove +made.txt/);
  expect(readdirSync(box.root)).not.toContain('made.txt');
});

test('an undo that fails tells the person why, and not in the words for the model', async () => {
  box.write('grown.txt', 'old\n');
  const id = await run(edit('grown.txt', 'old', 'new'));
  truncateSync(at('grown.txt'), 65 * 1024 * 1024);
  const { code, stderr } = await box.logos('undo', id, '--yes', '--overlap', 'overwrite');
  expect([code, stderr]).toEqual([1, expect.stringMatching(/^logos: (?!The person).*grown.txt/)]);
});

test.each([
  ['\n', '\r\n'],
  ['\r\n', '\n'],
])('to convert all line ends from %j to %j overlaps nothing', async (old, end) => {
  const text = (letters: string, ending: string) => [...letters].join(ending);
  const world = new MemoryWorkspace({ f: text('abcdefg', old) });
  world.edit('s', { f: text('aBcdefG', old) });
  world.byHand({ f: text('aBcXefG', end) });
  const only = await world.undo('s');
  expect(world.files().f).toBe(text('abcXefg', end));
  await world.undo('s', { only });
  expect(world.files().f).toBe(text('aBcXefG', end));

  world.edit('t', { f: text('aBcXefG', old) });
  await world.undo('t');
  expect(world.files().f).toBe(text('aBcXefG', end));
});
