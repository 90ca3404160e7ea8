/** Linux takes any bytes as a name. macOS and Windows take neither kind that is tried here. */
import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { requireValidName } from '../../tools/files/names';
import { decodeNames, encodeName, shownName } from '../../tools/lib/workspace/file-names';
import { rememberWorkspace, workspaceAt } from '../../tools/lib/workspace/workspace';
import { Observer } from '../../tools/shell/observed/observer';
import { useFolder } from '../support/use-folder';
import { useSandbox } from '../support/use-sandbox';

const latin1 = (folder: string, name: string) =>
  Buffer.concat([Buffer.from(`${folder}/`), Buffer.from(name, 'latin1')]);
const TWIN = 'caf\uFFFD.txt';

test('any bytes come back from their name, which is shown on one line', () => {
  const piece = fc.oneof(fc.uint8Array({ maxLength: 3 }), fc.constantFrom('/', 'é', '😀', '\n', '\\udce9'));
  const property = fc.property(fc.array(piece), (pieces) => {
    const bytes = Buffer.concat(pieces.map((piece) => Buffer.from(piece)));
    expect(Buffer.from(encodeName(decodeNames(bytes)))).toEqual(bytes);
    expect(shownName(decodeNames(bytes))).not.toMatch(/[\r\n\p{Surrogate}]/u);
  });
  fc.assert(property, { seed: 10 });
});

test.runIf(process.platform !== 'win32')(
  'a listed name that is given back with its quotes and escapes makes no new file',
  () => {
    const root = useFolder();
    for (const code of Array(0xa0).keys()) {
      const name = `a${String.fromCharCode(code)}`;
      if (!/\p{Control}/u.test(name)) continue;
      expect(JSON.parse(shownName(name))).toBe(name);
      expect(() => requireValidName(root, shownName(name)), shownName(name)).toThrow('garbled');
    }
  },
);

describe.runIf(process.platform === 'linux')('a name that is not UTF-8, or has a line break,', () => {
  test('is shown for what it is, and never taken for another', async () => {
    const box = await useSandbox({
      files: { [TWIN]: 'needle twin\n', 'a\nb/c\n.txt': 'needle broken\n', '.txt': 'other\n', 'z.bin': 'needle\0' },
    });
    writeFileSync(latin1(box.root, 'café.txt'), 'needle latin\n');
    symlinkSync(latin1(box.root, 'café.txt'), join(box.root, 'link'));
    symlinkSync(latin1(box.root, 'né.txt'), join(box.root, 'dangling'));
    const { peer } = await box.bus();
    const session = { id: 's', blobs: join(box.folder, 'blobs') };
    const lines = async (name: string, args: object) => (await peer.call(name, args)).text.split('\n');
    const note = expect.stringContaining('only a command');

    expect(await lines('list_files', { glob: '**/*.txt' })).toEqual([
      '.txt',
      '"a\\nb/c\\n.txt"',
      '"caf\\xe9.txt"',
      TWIN,
      note,
    ]);
    const found = await peer.call('search', { pattern: 'needle', context: 1 }, { session });
    expect(found.text.split('\n')).toEqual([
      '"a\\nb/c\\n.txt":1:needle broken',
      '"caf\\xe9.txt":1:needle latin',
      `${TWIN}:1:needle twin`,
      note,
    ]);
    expect(found.delivered.map(({ path }) => path)).toEqual(['a\nb/c\n.txt', TWIN]);

    await peer.call('edit_file', { path: 'a\nb/c\n.txt', old_text: 'broken', new_text: 'edited' });
    expect(box.read('a\nb/c\n.txt')).toBe('needle edited\n');
    expect(await lines('read_file', { path: TWIN })).toContain('1\tneedle twin');

    const before = readdirSync(box.root);
    const garbled = [
      'caf\\xe9.txt',
      '"caf\\xe9.txt"',
      'caf\udce9.txt',
      'n\uFFFD/new.txt',
      'a\\nb/c',
      'link',
      'dangling',
    ];
    for (const path of garbled) {
      for (const name of ['read_file', 'write_file', 'list_files']) {
        await expect(peer.call(name, { path, content: 'x' }), `${name} ${path}`).rejects.toThrow('not UTF-8');
      }
    }
    expect([readdirSync(box.root), box.read(TWIN)]).toEqual([before, 'needle twin\n']);
  });

  test.each(['a repository', 'a plain folder'])('is named when a command changes its file in %s', async (kind) => {
    const [root, home] = [useFolder(), useFolder()];
    mkdirSync(latin1(root, 'é'));
    for (const name of ['café.txt', 'é/gone', 'idlé', 'a\nb']) writeFileSync(latin1(root, name), 'before');
    writeFileSync(join(root, TWIN), 'twin');
    const sh = (command: string) => execFileSync('sh', ['-c', command], { cwd: root });
    if (kind === 'a repository') {
      sh(
        'git init -q && git add -A && git -c user.name=A -c user.email=a@example.test -c commit.gpgsign=false commit -qm a',
      );
    }
    const workspace = workspaceAt(root, home);
    const second = workspaceAt(useFolder(), home).root;
    rememberWorkspace(workspace, [second]);
    const observer = new Observer(workspace);
    await observer.before('job');
    for (const name of ['café.txt', 'nèw', 'a\nb']) writeFileSync(latin1(root, name), 'afterwards');
    writeFileSync(latin1(second, 'nèw'), '');
    sh('rm */gone');
    const { observed, details } = await observer.after('job', join(home, 'blobs'), Number.POSITIVE_INFINITY);
    expect(observed.changes.map(({ key }) => key)).toEqual(['a\nb']);
    expect(details.unrecorded.sort()).toEqual([`"${second}/n\\xe8w"`, '"\\xe9/gone"', '"caf\\xe9.txt"', '"n\\xe8w"']);
  });
});
