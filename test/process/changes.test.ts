import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { readSetOf } from '../../tools/lib/contracts/files';
import { Sandbox } from '../support/sandbox';
import { call } from '../support/scripted-model';

let box: Sandbox;
beforeAll(async () => {
  box = await Sandbox.create();
});
afterAll(() => box.dispose());

const numbered = (count: number, end = '\n') =>
  Array.from({ length: count }, (_, line) => `line ${line + 1}.${end}`).join('');
const edit = (path: string, old_text: string, new_text: string) => call('edit_file', { path, old_text, new_text });
const exists = (path: string) => existsSync(join(box.root, path));
const diff = async (id: string, ...args: string[]) =>
  JSON.parse((await box.logos('diff', id, '--json', ...args)).stdout);

function run(title: string, ...script) {
  box.model.script = script;
  return box.run(title);
}

test("a parent's diff and undo include its children, and its model is told", async () => {
  box.model.script = ({ messages }, round) => {
    const task = messages[1].content;
    const tasks = ['left', 'right'].map((name) => ({ task: name, paths: [`${name}.txt`] }));
    const first = task.startsWith('Split')
      ? call('delegate', { tasks })
      : call('write_file', { path: `${task}.txt`, content: task });
    return round === 0 ? first : { text: 'Done.' };
  };
  const id = await box.run('Split it');
  expect(await diff(id)).toMatchObject([
    { path: 'left.txt', status: 'added', hunks: [{ by: 'the sub-session “left”' }] },
    { path: 'right.txt', status: 'added', hunks: [{ by: 'the sub-session “right”' }] },
  ]);
  const { stdout } = await box.logos('undo', id, '--yes');
  expect([exists('left.txt'), exists('right.txt')]).toEqual([false, false]);
  await box.logos('run', 'And now?', '--session', id);
  expect(JSON.stringify(box.model.requests.at(-1).messages.slice(-3))).toMatch(/took back.*left.txt.*child sessions/);
  expect((await box.logos('undo', id, '--only', stdout.match(/--only (\d+)/)[1], '--yes')).stdout).toContain('Redone.');
  expect([box.read('left.txt'), box.read('right.txt')]).toEqual(['left', 'right']);
});

test('the diff is a patch of what remains, whose hunks are kept, reverted and overwritten by id', async () => {
  const poem = numbered(40, '\r\n');
  box.write('poem/old.txt', poem);
  const id = await run(
    'Rework the poem',
    call('move_file', { from: 'poem/old.txt', to: 'poem/new.txt' }),
    ...[3, 20, 30, 38].map((line) => edit('poem/new.txt', `line ${line}.`, `changed ${line}`)),
  );
  box.write('poem/new.txt', box.read('poem/new.txt').replace('line 12.', 'mine'));
  const { stdout: patch } = await box.logos('diff', id);
  expect(patch).not.toContain('mine');
  const apply = (...args: string[]) =>
    execFileSync('git', ['-c', 'core.autocrlf=false', 'apply', '--whitespace=nowarn', ...args], {
      cwd: box.root,
      input: patch,
    });
  apply('--reverse');
  expect(box.read('poem/old.txt')).toBe(poem.replace('line 12.', 'mine'));
  apply();

  const [, third, twentieth] = (await diff(id))[0].hunks.map((hunk) => hunk.id);
  await box.logos('keep', id, '--hunk', twentieth);
  await box.logos('undo', id, '--hunk', third, '--yes');
  expect((await diff(id))[0].hunks.map(({ kept }) => kept)).toEqual([false, true, false, false]);
  expect(await box.logos('undo', id, '--hunk', third, '--yes')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('no hunk'),
  });

  box.write('poem/new.txt', box.read('poem/new.txt').replace('changed 30', 'my 30').replace('changed 38', 'my 38'));
  const preview = await box.logos('undo', id, '--yes');
  const [, hunk] = preview.stdout.match(/line 38, changed since by you.*hunk (\w+).*\n +- my 38\n +\+ line 38\./);
  expect(preview.code).toBe(3);
  await box.logos('undo', id, '--yes', '--overlap', 'skip', '--overwrite', hunk);
  expect(readdirSync(join(box.root, 'poem'))).toEqual(['old.txt']);
  expect(box.read('poem/old.txt')).toBe(poem.replace('line 12.', 'mine').replace('line 30.', 'my 30'));
});

test('a file that the person has renamed is found, and undone under its new name', async () => {
  box.write('mine/before.txt', numbered(10));
  const id = await run('Edit it', edit('mine/before.txt', 'line 2.', 'second'));
  renameSync(join(box.root, 'mine'), join(box.root, 'renamed'));
  expect((await box.logos('undo', id, '--yes')).code).toBe(0);
  expect([exists('mine'), box.read('renamed/before.txt')]).toEqual([false, numbered(10)]);
});

test("undo says what it leaves of a command's changes and restores them if asked, and a rewind takes back all", async () => {
  box.write('built.txt', 'old');
  const command = (text: string) =>
    call('shell', { command: `node -e "require('fs').writeFileSync('built.txt', '${text}')"` });
  const id = await run(
    'Build',
    command('first'),
    { text: 'Built.' },
    call('write_file', { path: 'later.txt', content: 'later' }),
    command('second'),
  );
  const { seq } = box.entries(id).at(-1);
  await box.logos('run', 'Once more', '--session', id, '--yes');

  const { stdout } = await box.logos('rewind', id, '--to', String(seq), '--yes');
  expect([box.read('built.txt'), exists('later.txt')]).toEqual(['first', false]);
  expect(box.entries(stdout.match(/--session (\w+)/)[1], 'input').map(({ text }) => text)).toEqual(['Build']);

  expect((await box.logos('undo', id, '--yes')).stdout).toMatch(/leave +built.txt.*--commands/);
  await box.logos('undo', id, 'built.txt', '--commands', '--yes');
  expect(box.read('built.txt')).toBe('old');
});

test('a stale file names each of its authors since it was read, by title', async () => {
  box.write('shared.txt', numbered(5));
  await run('Came too early', edit('shared.txt', 'line 5.', 'fifth'));
  const reader = await run('Read it', call('read_file', { path: 'shared.txt' }));
  box.write('shared.txt', box.read('shared.txt').replace('line 1.', 'mine'));
  await run('Fix the third', edit('shared.txt', 'line 3.', 'third'));
  await run('Append', call('shell', { command: 'echo more >> shared.txt' }));
  const { files } = await (await box.bus()).peer.request(readSetOf, { session: reader });
  const by =
    'you or another program and the session “Fix the third” and the command “echo more >> shared.txt” of the session “Append”';
  expect(files).toMatchObject([{ by }]);
  await box.logos('run', 'And now?', '--session', reader);
  expect(box.entries(reader, 'notice').at(-1).text).toContain(
    'changed by the person or another program and the session “Fix the third”:',
  );
});

test('a file of 29 MB is undone around a later change, with no work for the files tool but the write', async () => {
  const big = Array.from({ length: 400_000 }, (_, line) => `${line} ${'x'.repeat(68)}\n`).join('');
  box.write('big.txt', `first\n${big}last\n`);
  const id = await run('Edit the big one', edit('big.txt', 'first', 'FIRST'));
  box.write('big.txt', `FIRST\n${big}mine\n`);
  const pid = box.pid('files');
  expect((await box.logos('undo', id, '--yes')).code).toBe(0);
  expect(box.read('big.txt') === `first\n${big}mine\n`).toBe(true);
  // It is handed the finished content, so it compares nothing.
  expect(box.entries(id, 'undo')[0].calls[0].args.changes[0].after).toEqual(
    box.entries(id, 'result').at(-1).anchor.changes[0].before,
  );
  expect(box.pid('files')).toBe(pid);
}, 180_000);
