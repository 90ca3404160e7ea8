/** The one path resolver. The approval policy and the file tools both use it, so the path that is judged is the one written. */
import { readlinkSync, realpathSync } from 'node:fs';
import { isAbsolute, join, parse, relative, resolve, sep } from 'node:path';

/** More than any system follows for one path. */
const MAX_LINKS = 64;
const SEPARATOR = sep === '/' ? '/' : /[\\/]/;

export function isInside(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way !== '..' && !way.startsWith(`..${sep}`) && !isAbsolute(way);
}

/** Joins without normalizing, since `link/..` is not the folder that holds the link. */
export const pathFrom = (folder: string, path: string): string => (isAbsolute(path) ? path : folder + sep + path);

/**
 * Like `realpath`, for an absolute path that need not exist. A link to a missing file is followed too, as a write would.
 * It never throws: what cannot be followed, such as a loop of links, stays as it is, and fails when it is opened.
 */
export function realPath(path: string): string {
  return attempt(() => realpathSync.native(path)) ?? walk(path);
}

/** `followed` counts the links behind one name of the original path. Too many of them throw, and that name then stays. */
function walk(path: string, followed?: { links: number }): string {
  if (followed && ++followed.links > MAX_LINKS) throw new Error('Too many links');
  const { root } = parse(path);
  let folder = resolve(root);
  const missing: string[] = [];
  for (const name of path.slice(root.length).split(SEPARATOR)) {
    if (name === '' || name === '.') continue;
    const real = missing.length === 0 && step(folder, name, followed);
    if (real) folder = real;
    else if (name === '..') missing.pop();
    else missing.push(name);
  }
  return join(folder, missing.join(sep));
}

/** Where one name in a real folder leads. Undefined if there is nothing by that name. */
function step(folder: string, name: string, followed?: { links: number }): string | undefined {
  const path = join(folder, name);
  if (name === '..') return path;
  const target = attempt(() => readlinkSync(path));
  // The system's answer also gives the name in the case that the disk holds.
  if (!target) return attempt(() => realpathSync.native(path));
  const next = pathFrom(folder, target);
  return followed ? walk(next, followed) : attempt(() => walk(next, { links: 0 }));
}

/** Undefined if it throws. */
export function attempt<T>(operation: () => T): T | undefined {
  try {
    return operation();
  } catch {
    return undefined;
  }
}

/** The one name of a file: its real path with forward slashes, relative to the first root if it lies inside. */
export function keyOf(root: string, path: string): string {
  const real = realPath(resolve(root, path));
  return (isInside(root, real) ? relative(root, real) || '.' : real).replaceAll(sep, '/');
}
