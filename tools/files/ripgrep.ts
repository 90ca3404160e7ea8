/** Runs ripgrep over the files that .gitignore leaves, also outside git. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join, relative, resolve, sep } from 'node:path';
import { LogosError } from '../../router/base/errors';
import { decodeNames } from '../lib/workspace/file-names';
import { RIPGREP } from '../lib/workspace/native';
import { keyOf } from '../lib/workspace/paths';
import { rootsOf, type Workspace } from '../lib/workspace/workspace';
import { TEMP_FILES } from './disk';
import { requireValidName } from './names';

const PROGRAM = join(__dirname, 'native', RIPGREP);
const COMMON = [
  '--no-config',
  '--no-messages',
  '--no-require-git',
  '--hidden',
  '--glob=!.git',
  `--glob=!${TEMP_FILES}`,
  '--null',
];
const MAX_COMPLAINT = 2000;

interface Scope {
  /** As keys. */
  places: string[];
  /** Narrows ripgrep's walk. */
  options: string[];
  includes(key: string): boolean;
}

/** Every root, unless a path is given. A glob is not left to ripgrep, where it would override .gitignore. */
export async function scopeOf(workspace: Workspace, path?: string, pattern?: string): Promise<Scope> {
  const glob = pattern?.replaceAll(sep, '/');
  const { root } = workspace;
  const places = (path ? [requireValidName(root, path)] : rootsOf(workspace).filter(existsSync)).map((place) =>
    keyOf(root, place),
  );
  if (path && !existsSync(resolve(root, path))) throw new LogosError('NotFound', `There is no file or folder ${path}.`);
  if (!glob) return { places, options: [], includes: () => true };
  const { default: picomatch } = await import('picomatch');
  const matches = picomatch(glob, { dot: true, flags: 's', basename: !glob.includes('/') });
  const from = (place: string, key: string): string =>
    relative(resolve(root, place), resolve(root, key)).replaceAll(sep, '/') || key;
  const name = /(?:^|\/)([\w*.-]+)$/.exec(glob)?.[1];
  return {
    places,
    options: name && !glob.startsWith('!') ? [`--type-add=named:${name}`, '--type=named'] : [],
    includes: (key) =>
      glob.startsWith('!') ? matches(key) : matches(key) || places.some((place) => matches(from(place, key))),
  };
}

interface Run {
  root: string;
  scope: Scope;
  options: string[];
  separator: '\n' | '\0';
  signal: AbortSignal;
  /** Returns false once it has had enough. */
  take(record: Buffer): boolean;
}

interface Coverage {
  /** All of the output was taken. */
  complete: boolean;
  /** Some file or folder could not be read. */
  denied: boolean;
}

export async function ripgrep({ root, scope, options, separator, signal, take }: Run): Promise<Coverage> {
  const args = [
    ...COMMON,
    ...scope.options,
    ...options,
    '--',
    ...scope.places.map((key) => (key === '-' ? './-' : key)),
  ];
  const child = spawn(PROGRAM, args, { cwd: root, signal, stdio: ['ignore', 'pipe', 'pipe'], windowsHide: true });
  let complaint = '';
  let complete = true;
  let rest: Buffer = Buffer.alloc(0);
  child.stderr.on('data', (chunk: Buffer) => {
    complaint = `${complaint}${chunk}`.slice(0, MAX_COMPLAINT);
  });
  child.stdout.on('data', (chunk: Buffer) => {
    rest = Buffer.concat([rest, chunk]);
    for (let end = rest.indexOf(separator); complete && end !== -1; end = rest.indexOf(separator)) {
      complete = take(rest.subarray(0, end));
      rest = rest.subarray(end + 1);
    }
    if (!complete) child.kill();
  });
  const [status] = await once(child, 'close');
  if (status === 2 && complaint && !complaint.includes('No files were searched')) {
    // What follows the first paragraph is advice on flags, which a caller cannot pass.
    const cause = complaint.replace(/^rg: |\n\n.*/gs, '').trim();
    const advice = cause.startsWith('regex parse error') ? '\nTo search for plain text, set "literal".' : '';
    throw new LogosError('InvalidArguments', cause + advice);
  }
  if (status === null && complete) throw new LogosError('Failed', 'The search was killed. Run it again.');
  return { complete, denied: status === 2 && !complaint };
}

/** The key of a path that ripgrep printed. It follows no links, so the path is real already. */
export const keyFrom = (printed: Buffer): string => decodeNames(printed).replaceAll(sep, '/').replace(/^\.\//, '');
