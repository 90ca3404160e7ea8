import { execFileSync } from 'node:child_process';
import { mkdirSync, realpathSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { locateWorkspace } from '../../tools/lib/workspace/workspace';
import { useFolder } from '../support/use-folder';

function setUp() {
  const top = realpathSync.native(useFolder());
  const made = (...parts: string[]) => {
    mkdirSync(join(top, ...parts), { recursive: true });
    return join(top, ...parts);
  };
  const git = (...args: string[]) => execFileSync('git', args, { cwd: top, stdio: 'ignore' });
  return { top, made, git, rootOf: (cwd: string) => locateWorkspace(cwd, join(top, 'state')).root };
}

test('only a real repository makes a folder above the current one the workspace', () => {
  const { top, made, git, rootOf } = setUp();
  made('empty', '.git');
  const underEmpty = made('empty', 'src');
  const underFile = made('file', 'src');
  writeFileSync(join(top, 'file', '.git'), '');
  expect([rootOf(underEmpty), rootOf(underFile)]).toEqual([underEmpty, underFile]);

  git('init');
  expect([rootOf(underEmpty), rootOf(underFile)]).toEqual([top, top]);

  git('-c', 'user.name=a', '-c', 'user.email=a@example.com', 'commit', '--allow-empty', '--no-gpg-sign', '-m', 'First');
  git('worktree', 'add', 'tree');
  expect(rootOf(made('tree', 'src'))).toBe(join(top, 'tree'));
});

test('a repository in the home folder does not make that the workspace of the folders in it', () => {
  const { top, made, git, rootOf } = setUp();
  git('init');
  for (const name of ['HOME', 'USERPROFILE']) vi.stubEnv(name, top);
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(rootOf(made('scratch'))).toBe(join(top, 'scratch'));
  expect(rootOf(top)).toBe(top);
});
