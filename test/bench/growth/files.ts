/** The file tools, as a session calls them, and undo. */
import assert from 'node:assert/strict';
import { execSync } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { Conversation } from './conversation';
import { logos, type Subject, times } from './subject';

export const source = (lines: number, salt: unknown = '') =>
  times(lines)
    .map((line) => `export const value${line} = compute(${(line * 7919) % 1000}, 'item ${salt}');\n`)
    .join('');

const manyWrites: Subject = {
  of: 'files in one reply',
  usual: 100,
  passes: 1,
  async prepare(box, size) {
    await box.bus();
    const paths = times(size).map((index) => `src/${index}.ts`);
    const count = () => (existsSync(join(box.root, 'src')) ? readdirSync(join(box.root, 'src')).length : 0);
    return async (time) => {
      const each = (session: Conversation, name: string, args: (path: string) => object, expected: RegExp) =>
        time(`\`${name}\``, async () => {
          for (const result of await session.calls(paths.map((path) => [name, args(path)])))
            assert.match(result, expected);
        });
      const writer = await Conversation.begin(box);
      await each(writer, 'write_file', (path) => ({ path, content: source(2, path) }), /^Created/);
      const id = await writer.end();
      const undone = await time('`logos undo`', () => logos(box, 'undo', id, '--yes'));
      assert.equal(count(), 0);
      await time('`logos undo`, to redo', () => logos(box, 'undo', id, '--yes', '--only', undone.match(/(\d+)\n$/)[1]));
      assert.equal(count(), size);

      const editor = await Conversation.begin(box);
      await each(editor, 'read_file', (path) => ({ path }), /value1/);
      await each(editor, 'edit_file', (path) => ({ path, old_text: 'value1', new_text: 'other' }), /^Edited/);
      await time('`edit_file`, twice in a row on each of half of them', async () => {
        const edit = (path: string) =>
          ['value0', 'other'].map((old_text) => ['edit_file', { path, old_text, new_text: 'x' }]);
        for (const result of await editor.calls(paths.slice(size / 2).flatMap(edit))) assert.match(result, /^Edited/);
      });
      await time('`shell`, changing them all', () =>
        editor.call('shell', { command: 'for f in src/*; do echo >> $f; done; echo changed' }, /changed/),
      );
      await editor.end();
      const mover = await Conversation.begin(box);
      await each(mover, 'move_file', (path) => ({ from: path, to: `${path}x` }), /^Moved/);
      await each(mover, 'delete_file', (path) => ({ path: `${path}x` }), /^Deleted/);
      await mover.end();
      assert.equal(count(), 0);
    };
  },
};

const bigFile: Subject = {
  of: 'lines in a file',
  usual: 5000,
  async prepare(box, size) {
    await box.bus();
    return async (time, pass) => {
      const path = `big${pass}.ts`;
      const text = source(size, pass);
      const last = `value${size - 1} `;
      box.write(path, text);
      const session = await Conversation.begin(box);
      const use = (how: string, name: string, args: object, expected: RegExp) =>
        time(`\`${name}\`${how}`, () => session.call(name, args, expected));
      await use(', its start', 'read_file', { path }, /value0 /);
      await use(', its end', 'read_file', { path, offset: size - 10 }, new RegExp(last));
      await use(', every line a match', 'search', { path, pattern: 'compute' }, /value0 /);
      await use(', one line', 'edit_file', { path, old_text: last, new_text: 'final ' }, /^Edited/);
      box.write(path, box.read(path).replace('value1 ', 'mine '));
      await use(', refused as stale', 'edit_file', { path, old_text: 'final ', new_text: 'x' }, /VersionMismatch/);
      const all = { path, old_text: "9, 'item", new_text: "9, 'thing", replace_all: true };
      await use(', every tenth line', 'edit_file', all, new RegExp(`in ${size / 10} places`));
      await use('', 'move_file', { from: path, to: `${path}x` }, /^Moved/);
      await use('', 'delete_file', { path: `${path}x` }, /^Deleted/);
      const id = await session.end();
      await time('`logos undo`, around a change of yours', () => logos(box, 'undo', id, '--yes'));
      assert.ok(box.read(path) === text.replace('value1 ', 'mine '));
    };
  },
};

const bigWrite: Subject = {
  of: 'lines written',
  usual: 400,
  async prepare(box, size) {
    await box.bus();
    return async (time, pass) => {
      const path = `new${pass}.ts`;
      const session = await Conversation.begin(box);
      const write = (salt: string, expected: RegExp) =>
        session.call('write_file', { path, content: source(size, salt) }, expected);
      await time('`write_file`, a new file', () => write('a', /^Created/));
      await time('`write_file`, changing every line', () => write('b', /^Replaced/));
      await session.end();
      assert.ok(box.read(path) === source(size, 'b'));
    };
  },
};

const bigProject: Subject = {
  of: 'files in a repository',
  usual: 1000,
  async prepare(box, size) {
    for (const index of times(size)) box.write(`src/${index % 50}/part${index}.ts`, source(20, index));
    execSync('git init -q && git add . && git -c user.name=a -c user.email=a@b -c gc.auto=0 commit -qm All', {
      cwd: box.root,
    });
    await box.bus();
    return async (time, pass) => {
      const session = await time('A session, until its first request', () => Conversation.begin(box));
      const use = (how: string, name: string, args: object, expected: RegExp) =>
        time(`\`${name}\`${how}`, () => session.call(name, args, expected));
      await use('', 'list_files', {}, /src\/49/);
      await use(', with a glob', 'list_files', { glob: 'part77.*' }, /part77\.ts/);
      await use(', one file matches', 'search', { pattern: "'item 77'" }, /part77\.ts/);
      await use(', all match', 'search', { pattern: 'compute' }, /value0/);
      await use(', changing one', 'shell', { command: `echo ${pass} | tee src/0/part0.ts` }, new RegExp(`${pass}`));
      await session.end();
    };
  },
};

export const files = [manyWrites, bigFile, bigWrite, bigProject];
