import { mkdirSync, realpathSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { keyOf, realPath } from '../../tools/lib/workspace/paths';
import { useFolder } from '../support/use-folder';

function project(links: Record<string, string> = {}) {
  const root = join(realpathSync.native(useFolder()), 'project');
  mkdirSync(join(root, 'a/b/c'), { recursive: true });
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(root, name));
  return root;
}

describe.skipIf(process.platform === 'win32')('a path through links', () => {
  test('resolves to the file that the system would create', () => {
    const root = project({ sub: 'a/b/c', notes: 'sub/../../out', far: '../outside', next: 'far' });
    for (const name of ['notes', 'next']) {
      const predicted = realPath(join(root, name));
      writeFileSync(join(root, name), '');
      expect(predicted).toBe(realpathSync.native(join(root, name)));
    }
    expect(keyOf(root, 'notes')).toBe('a/out');
  });

  test('resolves to a path that resolves to itself, even through missing folders, loops and long chains', () => {
    const chain = Object.fromEntries(Array.from({ length: 70 }, (_, n) => [`${n}`, n < 69 ? `${n + 1}` : '../out']));
    const root = project({ ...chain, up: '..', hidden: 'missing/../up/x', loop: 'missing/../loop', self: 'self' });
    expect(realPath(join(root, 'hidden'))).toBe(join(root, '../x'));
    expect(keyOf(root, '0')).toBe('0');
    for (const name of ['hidden', 'loop', 'self', 'self/x', '0', '30', 'up/project/loop']) {
      const key = keyOf(root, name);
      expect(keyOf(root, key)).toBe(key);
    }
  });
});
