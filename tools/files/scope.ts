/** Which files a listing or a search covers. */
import { existsSync } from 'node:fs';
import { relative, resolve, sep } from 'node:path';
import { LogosError } from '../../router/base/errors';
import { keyOf } from '../lib/workspace/paths';
import { rootsOf, type Workspace } from '../lib/workspace/workspace';
import { requireValidName } from './names';

interface Scope {
  /** As keys. */
  paths: string[];
  /** Narrows ripgrep's walk. */
  options: string[];
  includes(key: string): boolean;
}

/** Every root, unless a path is given. A glob is not left to ripgrep, where it would override .gitignore. */
export async function scopeOf(workspace: Workspace, path?: string, pattern?: string): Promise<Scope> {
  const glob = pattern?.replaceAll(sep, '/');
  const { root } = workspace;
  const paths = (path ? [requireValidName(root, path)] : rootsOf(workspace).filter(existsSync)).map((start) =>
    keyOf(root, start),
  );
  if (path && !existsSync(resolve(root, path))) throw new LogosError('NotFound', `There is no file or folder ${path}.`);
  if (!glob) return { paths, options: [], includes: () => true };
  const { default: picomatch } = await import('picomatch');
  const matches = picomatch(glob, { dot: true, flags: 's', basename: !glob.includes('/') });
  const from = (start: string, key: string): string =>
    relative(resolve(root, start), resolve(root, key)).replaceAll(sep, '/') || key;
  const name = /(?:^|\/)([\w*.-]+)$/.exec(glob)?.[1];
  return {
    paths,
    options: name && !glob.startsWith('!') ? [`--type-add=named:${name}`, '--type=named'] : [],
    includes: (key) =>
      glob.startsWith('!') ? matches(key) : matches(key) || paths.some((start) => matches(from(start, key))),
  };
}
