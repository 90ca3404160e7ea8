/** Where a path leads, and the one name that a file goes by. */
import { lstatSync, readlinkSync, realpathSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { hasCode } from '../../../router/base/errors';

export function isInside(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way !== '..' && !way.startsWith(`..${sep}`) && !isAbsolute(way);
}

/** Follows the links in a path, also those that lead to nothing yet. */
export function realPath(path: string): string {
  try {
    return realpathSync.native(path);
  } catch (error) {
    if (!hasCode(error, 'ENOENT', 'ENOTDIR') || path === dirname(path)) throw error;
    const folder = realPath(dirname(path));
    const last = join(folder, basename(path));
    const dangles = hasCode(error, 'ENOENT') && lstatSync(last, { throwIfNoEntry: false })?.isSymbolicLink();
    return dangles ? realPath(resolve(folder, readlinkSync(last))) : last;
  }
}

/** The one name of a file: its real path with forward slashes, relative to the first root if it lies inside. */
export function keyOf(root: string, path: string): string {
  const real = realPath(resolve(root, path));
  return (isInside(root, real) ? relative(root, real) || '.' : real).replaceAll(sep, '/');
}
