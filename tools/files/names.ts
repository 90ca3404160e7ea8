/** Keeps the file tools from taking an unusual name for that of another file. */
import { isUtf8 } from 'node:buffer';
import { lstatSync, realpathSync } from 'node:fs';
import { basename, dirname, resolve, sep } from 'node:path';
import { ignoring, LogosError } from '../../router/base/errors';
import { isUnicode, shownName } from '../lib/workspace/file-names';
import { realPath } from '../lib/workspace/paths';
import { similarPaths } from '../lib/workspace/spelling';

/** What is left of a name that a listing has escaped, or that a command's output has garbled. */
const GARBLED = /\uFFFD|\\(x[89a-f][0-9a-f]|[bfnrt"]|u00)/i;

const ADVICE =
  'Give a name that is listed in quotes as the JSON string that it is. One with \\xNN is not UTF-8, so only a command can open or rename it.';

export function noSuchFile(root: string, key: string, otherwise = ''): LogosError {
  const similar = similarPaths(root, key).map(shownName).join(' or ');
  return new LogosError(
    'NotFound',
    `There is no file ${key}. ${similar ? `Did you mean ${similar}?` : otherwise}`.trimEnd(),
  );
}

/** For the end of a listing. */
export const quotedNamesNote = (keys: string[]): string | false =>
  keys.some((key) => shownName(key) !== key) && `[${ADVICE}]`;

/** Returns the path, unless it leads to a name that is not UTF-8, or looks like a garbled one and names no file. */
export function requireValidName(root: string, path: string): string {
  const absolute = resolve(root, path);
  if (isUnicode(path) && (!GARBLED.test(realPath(absolute).replaceAll(sep, '/')) || isValidOnDisk(absolute)))
    return path;
  throw new LogosError(
    'NotFound',
    `${shownName(path)} is a garbled name, or leads to one that is not UTF-8. ${ADVICE}`,
  );
}

function isValidOnDisk(path: string): boolean {
  const real = ignoring(['ENOENT', 'ENOTDIR'], () => realpathSync.native(path, 'buffer'));
  if (real) return isUtf8(real);
  const isLink = ignoring(['ENOENT', 'ENOTDIR'], () => lstatSync(path)) !== undefined;
  return !isLink && !GARBLED.test(basename(path)) && isValidOnDisk(dirname(path));
}
