/** Which files a listing or a search covers. */
import { existsSync } from 'node:fs';
import { isAbsolute, relative, resolve, sep } from 'node:path';
import { LogosError } from '../../router/base/errors';
import { shownName } from '../lib/workspace/file-names';
import { isInside, keyOf } from '../lib/workspace/paths';
import { filesUnder, keyFrom, ripgrep } from '../lib/workspace/ripgrep';
import { similarPaths } from '../lib/workspace/spelling';
import { rootsOf, type Workspace } from '../lib/workspace/workspace';
import { requireValidName } from './names';

export interface Scope {
  root: string;
  /** The keys at which ripgrep starts. It enters these even if .gitignore names them. */
  paths: string[];
  /** Narrows ripgrep's walk. */
  options: string[];
  includes(key: string): boolean;
  /** The caller gave a path or a glob. */
  isNamed: boolean;
  signal: AbortSignal;
}

interface Wanted {
  path?: string;
  glob?: string;
}

/** Every root, unless a path is given. A glob is not left to ripgrep, where it would override .gitignore. */
export async function scopeOf(workspace: Workspace, { path, glob }: Wanted, signal: AbortSignal): Promise<Scope> {
  const { root } = workspace;
  const given = path ? [requireValidName(root, path)] : rootsOf(workspace).filter(existsSync);
  const starts = given.map((start) => keyOf(root, start));
  if (path && !existsSync(resolve(root, path))) {
    const [similar] = similarPaths(root, keyOf(root, path));
    const advice = /[*{]/.test(path) ? ' Give a pattern as "glob".' : similar ? ` Did you mean ${similar}?` : '';
    throw new LogosError('NotFound', `There is no file or folder ${path}.${advice}`);
  }
  const scope = { root, paths: starts, options: [], includes: () => true, isNamed: Boolean(path || glob), signal };
  if (!glob) return scope;

  const { default: picomatch } = await import('picomatch');
  // "*.ts,*.js" is a list. A backslash before a letter escapes nothing, so it is a separator.
  const spelt = glob
    .trim()
    .replace(sep === '/' ? /\\(?=[\w.])/g : /\\/g, '/')
    .replace(/^(!?)\.\//, '$1')
    .replace(/\/$/, '/**');
  const pattern = /^[^{}!]*\*[^{}]*,[^{}]*\*[^{}]*$/.test(spelt) ? `{${spelt.replace(/\s*,\s*/g, ',')}}` : spelt;
  const matcher = (text: string): ((key: string) => boolean) => picomatch(text, { dot: true, flags: 's' });
  const matches = picomatch(pattern, { dot: true, flags: 's', basename: !pattern.includes('/') });
  if (pattern.startsWith('!')) return { ...scope, includes: (key) => matches(key) };

  const from = (start: string, key: string): string =>
    relative(resolve(root, start), resolve(root, key)).replaceAll(sep, '/') || key;
  const name = /(?:^|\/)([\w*.-]+)$/.exec(pattern)?.[1];
  const options = name ? [`--type-add=named:${name}`, '--type=named'] : [];

  // The folder that a glob begins with is as good as named, but only within the path that was approved.
  const { base, glob: rest } = picomatch.scan(pattern, { unescape: true });
  const named = base && pattern.includes('/') ? [...starts, '.'].map((start) => resolve(root, start, base)) : [];
  const existing = [...new Set(named.filter(existsSync).map((one) => keyOf(root, one)))];
  const bases = existing.filter((key) => starts.some((start) => isInside(resolve(root, start), resolve(root, key))));
  if (bases.length > 0) {
    const matchesRest = matcher(rest || '**');
    const fits = (key: string, start: string): boolean =>
      key === start || (isInside(resolve(root, start), resolve(root, key)) && matchesRest(from(start, key)));
    return {
      ...scope,
      paths: bases,
      options: rest ? options : [],
      includes: (key) => bases.some((start) => fits(key, start)),
    };
  }
  if (existing.length > 0 && (!path || isAbsolute(base) || base.startsWith('..')))
    throw new LogosError(
      'InvalidArguments',
      `The glob leads outside the folder that is searched. Give ${base} as "path".`,
    );
  return { ...scope, options, includes: (key) => matches(key) || starts.some((start) => matches(from(start, key))) };
}

export const filesIn = async (scope: Scope): Promise<string[]> =>
  (await filesUnder(scope, scope.options)).filter(scope.includes);

export const withIgnored = (scope: Scope): Scope => ({ ...scope, options: [...scope.options, '--no-ignore'] });

/** For the end of a result: that the scope also has ignored files, apart from the `covered` ones. */
export async function ignoredNote(scope: Scope, covered: string[]): Promise<string | undefined> {
  const known = new Set(covered);
  let ignored: string | undefined;
  const take = (record: Buffer): boolean => {
    const key = keyFrom(record);
    if (!known.has(key) && scope.includes(key)) ignored = key;
    return !ignored;
  };
  await ripgrep({ ...scope, options: ['--files', ...withIgnored(scope).options], separator: '\0', take });
  return (
    ignored &&
    `[Left out: files that .gitignore names, such as ${shownName(ignored)}. To include them, name their folder or file.]`
  );
}
