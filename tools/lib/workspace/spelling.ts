/** Turns a path as people and models spell it into the path that they mean. It runs before a call is judged. */
import { lstatSync, readdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, parse, resolve, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { attempt, isInside } from './paths';

/** Longer than any system takes, so not worth a look at the disk. */
const MAX_LENGTH = 4096;
const MAX_SUGGESTIONS = 3;

/** Gives characters that look the same one spelling: accents, quotes, dashes, spaces, and those that are invisible. */
export function foldLookalikes(text: string): string {
  if (!/[^\0-\x7f]/.test(text)) return text;
  return text
    .normalize('NFC')
    .replace(/[\u2018-\u201b\u2032]/g, "'")
    .replace(/[\u201c-\u201f\u2033]/g, '"')
    .replace(/[\u2010-\u2015\u2212]/g, '-')
    .replace(/\u2026/g, '...')
    .replace(/\p{Zs}/gu, ' ')
    .replace(/[\u00ad\u200b\u200e\u200f\u2060\ufeff]/g, '');
}

/**
 * A path that exists as it is given is never changed. Links are not followed: that is left to `realPath`.
 * A reading that could also be the name of a new file, such as `a.ts:12` for `a.ts`, is taken only if the disk bears it out.
 */
export function normalizePath(root: string, given: string): string {
  if (given.length > MAX_LENGTH || exists(root, given)) return given;
  const path = expand(unwrap(given));
  const unescaped = sep === '/' ? path.replace(/\\([ ()[\]&'!])/g, '$1') : path;
  const slashed = sep === '/' ? path.replaceAll('\\', '/') : path;
  // A leading @ marks a mention, unless it begins the name of a folder that is there, such as @types.
  const unmarked = (one: string): string =>
    exists(root, one.replace(/[\\/].*/s, '')) ? one : expand(one.replace(/^@(?=.)/, ''));
  const readings = [...new Set([path, unescaped, slashed].flatMap((one) => [one, unmarked(one)]))];

  const withoutLine = readings.map((one) => one.replace(/(?<=.)(:\d+([:-]\d+)?:?|#L\d+(-L?\d+)?)$/, ''));
  for (const reading of new Set([...readings, ...withoutLine, attempt(() => decodeURI(path)) ?? path])) {
    const found = onDisk(root, reading);
    if (exists(root, found)) return found;
  }
  // A new file goes where its folder is. One in the root says nothing, since the root is always there.
  // It keeps a leading @, with which the names of real folders begin.
  const inFolder = [path, unescaped, slashed]
    .map((reading) => onDisk(root, reading))
    .find((one) => dirname(one) !== '.' && exists(root, dirname(one)) && (sep !== '/' || !one.includes('\\')));
  // What is left with an escape such as \xe9 or \n may be a garbled name, which the file tools refuse with advice.
  return inFolder ?? (/\\(x[89a-f][0-9a-f]|[bfnrt"]|u00)/i.test(unescaped) ? path : unescaped.replaceAll('\\', sep));
}

/** Takes off white space and quotes. A listing shows an unusual name as a JSON string. */
function unwrap(given: string): string {
  const path = given.trim() || given;
  const parsed: unknown = path.startsWith('"') && sep === '/' ? attempt(() => JSON.parse(path)) : undefined;
  return typeof parsed === 'string' && parsed ? parsed : path.replace(/^(["'`])(.+)\1$/, '$2');
}

function expand(path: string): string {
  if (/^file:\//i.test(path)) return attempt(() => fileURLToPath(path)) ?? path;
  const absolute = path.replace(/^(~|\$HOME|\$\{HOME\}|%USERPROFILE%)(?=$|[\\/])/, () => homedir());
  // Git Bash writes /c/Users, and an editor's URI /c:/Users.
  return sep === '/' ? absolute : absolute.replace(/^\/([a-z]):?\//i, '$1:/');
}

/** Respells each missing name as the one name in its folder that looks the same, such as that of a macOS screenshot. */
function onDisk(root: string, path: string): string {
  if (exists(root, path)) return path;
  let known = parse(path).root;
  const names = path.slice(known.length).split(sep === '/' ? '/' : /[\\/]/);
  for (const [index, name] of names.entries()) {
    const alike = exists(root, known + name)
      ? [name]
      : namesIn(root, known).filter((other) => foldLookalikes(other) === foldLookalikes(name));
    if (alike.length !== 1) return known + names.slice(index).join('/');
    known += alike[0] + (index < names.length - 1 ? '/' : '');
  }
  return known;
}

/** Files of the workspace that a missing path may have meant: with fewer leading folders, another case or another extension. */
export function similarPaths(root: string, key: string): string[] {
  if (key.length > MAX_LENGTH) return [];
  const names = key.split('/');
  const shorter = names.map((_, index) => names.slice(index + 1).join('/')).filter((one) => one && exists(root, one));
  const stem = (name: string): string => parse(name).name.toLowerCase();
  const siblings = (isInside(root, resolve(root, key)) ? namesIn(root, dirname(key)) : [])
    .filter((name) => stem(name) === stem(key))
    .map((name) => join(dirname(key), name).replaceAll(sep, '/'));
  return [...shorter.slice(0, 1), ...siblings].filter((one) => one !== key).slice(0, MAX_SUGGESTIONS);
}

const exists = (root: string, path: string): boolean => lookAt(root, path, (at) => lstatSync(at)) !== undefined;

const namesIn = (root: string, folder: string): string[] => lookAt(root, folder, (at) => readdirSync(at)) ?? [];

/** To look at a path on another machine, Windows signs in there with the person's credentials. That needs approval first. */
function lookAt<T>(root: string, path: string, look: (absolute: string) => T): T | undefined {
  const absolute = resolve(root, path);
  const isOtherShare = absolute.startsWith('\\\\') && parse(absolute).root !== parse(root).root;
  return isOtherShare ? undefined : attempt(() => look(absolute));
}
