import { mkdirSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { normalizePath, similarPaths } from '../../tools/lib/workspace/spelling';
import { useFolder } from '../support/use-folder';

const onLinux = test.runIf(process.platform === 'linux');
const SCREENSHOT = 'Capture d\u2019e\u0301cran 9.41\u202fAM.png';

function project(...names: string[]) {
  const root = useFolder();
  for (const name of names) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), '');
  }
  return root;
}

onLinux('a path is understood as people and models spell it', () => {
  const root = project('src/a.ts', 'my docs/a (1).md', `shots/${SCREENSHOT}`, 'cafe\u0301/menu', 'two\nlines');
  const meanings = {
    'src/a.ts': ['src\\a.ts', '@src/a.ts', 'src/a.ts:12', '@src\\a.ts:1:5', 'src/a.ts#L3-L9', ' `src/a.ts`\n'],
    'src/new.ts': ['src\\new.ts', '"src/new.ts"'],
    'lib/deep/x.ts': ['lib\\deep\\x.ts'],
    'my docs/a (1).md': ['my\\ docs/a\\ \\(1\\).md', 'my%20docs/a%20(1).md'],
    [join(root, 'my docs/b.md')]: [pathToFileURL(join(root, 'my docs/b.md')).href],
    [`shots/${SCREENSHOT}`]: ["shots/Capture d'\u00e9cran 9.41 AM.png"],
    'cafe\u0301/new': ['caf\u00e9/new'],
    'two\nlines': ['"two\\nlines"'],
    [join(homedir(), 'no-such-notes.txt')]: ['~/no-such-notes.txt', '$HOME/no-such-notes.txt', '~\\no-such-notes.txt'],
  };
  for (const [meant, spellings] of Object.entries(meanings))
    for (const given of spellings) expect([given, normalizePath(root, given)]).toEqual([given, meant]);
});

onLinux('a name that exists, could be a new one, or looks like two others stays as it is', () => {
  const odd = ['@a', 'a', 'a:1', 'x\\y', 'x/y', '~/n', ' b', 'b'];
  const root = project(...odd, 'types/y.d.ts', 'it\u2019s', 'it\u2018s');
  for (const given of [...odd, "it's", '@types/x.d.ts', '@new', 'log 10:30', '~lock', '100%.txt', 'caf\\xe9.txt'])
    expect(normalizePath(root, given)).toBe(given);
});

test('a new file in a folder whose name begins with @ is not taken for its namesake', () => {
  const root = project('types/a.d.ts', '@types/b.d.ts');
  expect(normalizePath(root, '@types/a.d.ts')).toBe('@types/a.d.ts');
});

test('no spelling makes it throw or gives an empty path', () => {
  const root = project('a/b');
  const piece = fc.constantFrom('a', 'b', '/', '\\', '@', '~', ':1', '"', ' ', '%', '\0', 'file://', '..');
  fc.assert(
    fc.property(fc.array(piece, { minLength: 1, maxLength: 6 }), (pieces) => {
      expect(normalizePath(root, pieces.join(''))).not.toBe('');
    }),
    { seed: 7, numRuns: 300 },
  );
});

test('a missing path is met with those that it may have meant', () => {
  const root = project('src/Cart.tsx', 'src/other.ts');
  expect(similarPaths(root, 'src/cart.ts')).toEqual(['src/Cart.tsx']);
  expect(similarPaths(root, '/workspace/src/other.ts')).toEqual(['src/other.ts']);
  expect(similarPaths(root, 'src/none.ts')).toEqual([]);
});
