import {
  chmodSync,
  existsSync,
  linkSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  truncateSync,
} from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { lock } from '../../router/base/lock';
import { previewUndo, undo } from '../../tools/lib/sessions/undo';
import { rememberWorkspace } from '../../tools/lib/workspace/workspace';
import { Sandbox } from '../support/sandbox';
import { call } from '../support/scripted-model';

const onPosix = test.skipIf(process.platform === 'win32');
let box: Sandbox;
beforeAll(async () => {
  box = await Sandbox.create();
});
afterAll(() => box.dispose());

const at = (path: string) => join(box.root, path);
const use = async (name: string, args: object, options = {}) => (await box.bus()).peer.call(name, args, options);
const shown = async (name: string, args: object, options = {}) => (await use(name, args, options)).text;
const session = (...replies) => {
  box.model.script = replies;
  return box.run();
};
const edit = (path, old_text, new_text) => call('edit_file', { path, old_text, new_text });

describe('read_file', () => {
  test('shows a range of lines, and how to go on', async () => {
    box.write('range.txt', '\uFEFFa\r\nb\r\nc\r\nd');
    expect(await shown('read_file', { path: 'range.txt' })).toBe('1\ta\n2\tb\n3\tc\n4\td\n');
    expect(await shown('read_file', { path: 'range.txt', offset: 2, limit: 2 })).toBe(
      '2\tb\n3\tc\n[Lines 2-3 of 4. Go on with "offset": 4.]',
    );
    await expect(use('read_file', { path: 'range.txt', offset: 9 })).rejects.toThrow('ends at line 4');
  });

  test('stays within its budget, on many lines or on one long one', async () => {
    for (const content of ['line\n'.repeat(5000), 'x'.repeat(25_000)]) {
      box.write('long.txt', content);
      const text = await shown('read_file', { path: 'long.txt' }, { context: { budget: 2000 } });
      expect(text.length).toBeLessThanOrEqual(2000);
      expect(text).toMatch(/Go on with "offset"|too long to show/);
    }
  });

  test('gives an image as an image, and names what it cannot show', async () => {
    const png = Buffer.from('89504e470d0a1a0a0000000d', 'hex');
    box.write('logo.png', png);
    box.write('data.bin', Buffer.from([1, 0, 2]));
    box.write('huge.log', '');
    truncateSync(at('huge.log'), 40 * 1024 * 1024);
    const { images } = await use('read_file', { path: 'logo.png' });
    expect(images).toEqual([{ mediaType: 'image/png', data: png.toString('base64') }]);
    expect(await shown('read_file', { path: 'data.bin' })).toContain('is a binary file');
    await expect(use('read_file', { path: 'huge.log' })).rejects.toThrow('has 40 MB');
    await expect(use('read_file', { path: '.' })).rejects.toThrow('is a folder');
    await expect(use('read_file', { path: 'nowhere.txt' })).rejects.toThrow('There is no file nowhere.txt');
  });

  test('a path that leads through a file names nothing, and nothing can be written there', async () => {
    box.write('plain', 'kept');
    for (const name of ['read_file', 'delete_file'])
      await expect(use(name, { path: 'plain/inner' })).rejects.toThrow('There is no file plain/inner');
    await expect(use('write_file', { path: 'plain/deep/inner', content: '' })).rejects.toThrow(/plain is a file/);
    expect(box.read('plain')).toBe('kept');
  });
});

describe('search and list_files', () => {
  beforeAll(() => {
    box.write('find/.gitignore', 'built.ts\n');
    for (const name of ['a.ts', 'built.ts', '.env', '.hidden.md', 'deep/b.ts', '.git/config'])
      box.write(`find/${name}`, 'x\r\n-needle(\r\n');
  });

  test('honour .gitignore, also with a glob, and print no secret unless it is named', async () => {
    const search = (more) => shown('search', { pattern: '-needle(', literal: true, ...more });
    expect(await search({})).toBe('find/.hidden.md:2:-needle(\nfind/a.ts:2:-needle(\nfind/deep/b.ts:2:-needle(');
    expect(await search({ glob: '.env' })).toMatch(
      /^No matches.\n\[Not searched, since they look like secrets: find\/.env/,
    );
    expect(await search({ path: 'find/.env' })).toBe('find/.env:2:-needle(');
    expect(await search({ path: 'find', glob: 'deep/*', context: 1 })).toBe(
      'find/deep/b.ts-1-x\nfind/deep/b.ts:2:-needle(',
    );
    expect(await shown('list_files', { path: 'find', glob: '*.ts' })).toBe('find/a.ts\nfind/deep/b.ts');
  });

  test('name a binary file, a bad pattern or a bad path', async () => {
    box.write('match.bin', 'hit\0');
    expect(await shown('search', { pattern: 'hit', path: 'match.bin' })).toContain('The file is binary');
    await expect(use('search', { pattern: 'needle(' })).rejects.toThrow('unclosed group');
    await expect(use('list_files', { path: 'nowhere' })).rejects.toThrow('There is no file or folder nowhere');
  });

  test('cover every root of the workspace', async () => {
    const other = join(box.folder, 'other');
    box.write(join(other, 'far.txt'), 'faraway\n');
    rememberWorkspace(box.workspace, [other]);
    expect(await shown('search', { pattern: 'faraway' })).toBe(`${other.replaceAll('\\', '/')}/far.txt:1:faraway`);
    expect(await shown('list_files', {})).toContain('other/far.txt');
    rememberWorkspace(box.workspace, []);
  });

  test('stay within their budget', async () => {
    for (let index = 0; index < 200; index++) box.write(`many/${index % 2}/file-${index}.txt`, 'plenty\n');
    const options = { context: { budget: 1500 } };
    const found = await shown('search', { pattern: 'plenty' }, options);
    expect(found.length).toBeLessThanOrEqual(1500);
    expect(found).toContain('There are more matches');
    expect(await shown('list_files', { path: 'many' }, options)).toMatch(
      /^many\/0\/ \(100 files\)\nmany\/1\/ \(100 files\)\n\[200 files/,
    );
  });
});

describe('a write', () => {
  test('keeps the BOM and the line endings of the file that it replaces', async () => {
    box.write('dos.txt', '\uFEFFa\r\nb\r\n');
    const { details } = await use('write_file', { path: 'dos.txt', content: 'a\nc\nd\n' });
    expect(box.read('dos.txt')).toBe('\uFEFFa\r\nc\r\nd\r\n');
    expect(details.diff).toBe('--- a/dos.txt\n+++ b/dos.txt\n@@ -1,2 +1,3 @@\n a\n-b\n+c\n+d\n');
    await use('write_file', { path: 'dos.txt', content: 'a\nb\r\n' });
    expect(box.read('dos.txt')).toBe('\uFEFFa\nb\r\n');
  });

  onPosix('keeps permissions and symbolic links, spares other hard links, and leaves nothing behind', async () => {
    box.write('links/real.sh', 'one two three');
    chmodSync(at('links/real.sh'), 0o750);
    symlinkSync('real.sh', at('links/soft'));
    symlinkSync('later.txt', at('links/dangling'));
    await use('edit_file', { path: 'links/soft', old_text: 'one', new_text: '1' });
    linkSync(at('links/real.sh'), at('links/hard'));
    await use('edit_file', { path: 'links/hard', old_text: 'two', new_text: '2' });
    await use('edit_file', { path: 'links/hard', old_text: 'three', new_text: 'three, four' });
    await use('write_file', { path: 'links/dangling', content: 'new' });

    expect(['real.sh', 'hard', 'later.txt'].map((name) => box.read(`links/${name}`))).toEqual([
      '1 two three',
      '1 2 three, four',
      'new',
    ]);
    expect(statSync(at('links/real.sh')).mode & 0o777).toBe(0o750);
    expect(['soft', 'dangling'].map((name) => lstatSync(at(`links/${name}`)).isSymbolicLink())).toEqual([true, true]);
    expect(readdirSync(at('links')).sort()).toEqual(['dangling', 'hard', 'later.txt', 'real.sh', 'soft']);
    await expect(use('delete_file', { path: 'links/soft' })).rejects.toThrow('is a symbolic link');
  });

  test('is refused on a read-only file, a binary one, and a name that is taken', async () => {
    box.write('locked.txt', 'a');
    box.write('blob.bin', 'a\0');
    chmodSync(at('locked.txt'), 0o444);
    await expect(use('write_file', { path: 'locked.txt', content: 'b' })).rejects.toThrow('read-only');
    await expect(use('edit_file', { path: 'blob.bin', old_text: 'a', new_text: 'b' })).rejects.toThrow('not text');
    await expect(use('move_file', { from: 'blob.bin', to: 'locked.txt' })).rejects.toThrow('exists already');
    expect([box.read('locked.txt'), box.read('blob.bin')]).toEqual(['a', 'a\0']);
  });

  test('waits for the lock that the files tools of all workspaces share', async () => {
    box.write('shared.txt', 'a');
    const unlock = await lock(join(box.home, 'files.lock'), 5000);
    const writing = use('edit_file', { path: 'shared.txt', old_text: 'a', new_text: 'b' });
    expect(await shown('search', { pattern: '.', path: 'shared.txt' })).toBe('shared.txt:1:a');
    box.write('shared.txt', 'theirs, then a');
    unlock();
    await writing;
    expect(box.read('shared.txt')).toBe('theirs, then b');
  });
});

describe('undo', () => {
  test("takes back only that session's change, stops at an overlap, and leaves git alone", async () => {
    box.write('x.txt', 'one\ntwo\nthree\n');
    box.write('y.txt', 'y\n');
    box.write('.git/index', 'staged');
    const a = await session(edit('x.txt', 'one', 'ONE'));
    await session(edit('y.txt', 'y', 'Y'));
    const bus = await box.bus();

    box.write('x.txt', 'ONE!\ntwo\nthree\n');
    expect((await previewUndo(bus, a, {})).overlaps).toMatchObject([{ key: 'x.txt' }]);
    await expect(undo(bus, a, {})).rejects.toThrow('overlap in x.txt');
    expect(box.read('x.txt')).toBe('ONE!\ntwo\nthree\n');

    box.write('x.txt', 'ONE\nTWO\nthree\nfour\n');
    await undo(bus, a, {});
    expect([box.read('x.txt'), box.read('y.txt')]).toEqual(['one\nTWO\nthree\nfour\n', 'Y\n']);
    expect([readdirSync(at('.git')), box.read('.git/index')]).toEqual([['index'], 'staged']);
  });

  test('puts back a file that made way for a folder, and the reverse', async () => {
    box.write('util', 'file');
    const id = await session(
      call('delete_file', { path: 'util' }),
      call('write_file', { path: 'util/index', content: 'inside' }),
    );
    const [undone] = await undo(await box.bus(), id, {});
    expect(box.read('util')).toBe('file');
    await undo(await box.bus(), id, { only: undone.seq });
    expect(box.read('util/index')).toBe('inside');

    box.write('util/mine', 'kept');
    await expect(undo(await box.bus(), id, {})).rejects.toThrow('Nothing was undone: later changes overlap in util.');
    expect([box.read('util/index'), box.read('util/mine')]).toEqual(['inside', 'kept']);
  });

  test('takes back a creation, a move and a deletion, and can itself be undone', async () => {
    const binary = Buffer.from([0, 255, 1]);
    box.write('old.txt', 'text\n');
    box.write('junk.bin', binary);
    mkdirSync(at('moved'));
    chmodSync(at('old.txt'), 0o600);
    const { mode } = statSync(at('old.txt'));
    const id = await session(
      call('write_file', { path: 'made/new.txt', content: 'new' }),
      call('move_file', { from: 'old.txt', to: 'moved/to.txt' }),
      edit('moved/to.txt', 'text', 'edited'),
      call('delete_file', { path: 'junk.bin' }),
    );
    const present = () =>
      ['made/new.txt', 'moved/to.txt', 'old.txt', 'junk.bin'].filter((path) => existsSync(at(path)));
    expect([present(), statSync(at('moved/to.txt')).mode]).toEqual([['made/new.txt', 'moved/to.txt'], mode]);

    const [undone] = await undo(await box.bus(), id, {});
    expect(present()).toEqual(['old.txt', 'junk.bin']);
    expect([existsSync(at('made')), existsSync(at('moved'))]).toEqual([false, true]);
    expect([box.read('old.txt'), statSync(at('old.txt')).mode, readFileSync(at('junk.bin'))]).toEqual([
      'text\n',
      mode,
      binary,
    ]);

    await undo(await box.bus(), id, { only: undone.seq });
    expect([present(), box.read('moved/to.txt')]).toEqual([['made/new.txt', 'moved/to.txt'], 'edited\n']);
  });
});
