/** Runs ripgrep over the files that .gitignore leaves, also outside git. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join, sep } from 'node:path';
import { LogosError } from '../../../router/base/errors';
import { decodeNames, TEMP_FILES } from './file-names';
import { RIPGREP } from './native';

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
const MAX_STDERR = 2000;

interface Run {
  root: string;
  /** Files and folders, absolute or relative to the root. */
  paths: string[];
  /** A text to search in place of the paths. */
  input?: string;
  options: string[];
  separator: '\n' | '\0';
  signal?: AbortSignal;
  /** Returns false once it has had enough. */
  take(record: Buffer): boolean;
}

interface Coverage {
  /** All of the output was taken. */
  complete: boolean;
  /** Some file or folder could not be read. */
  denied: boolean;
}

export async function ripgrep({ root, paths, input, options, separator, signal, take }: Run): Promise<Coverage> {
  const args = [
    ...COMMON,
    ...options,
    '--',
    ...(input === undefined ? paths.map((key) => (key === '-' ? './-' : key)) : ['-']),
  ];
  const child = spawn(PROGRAM, args, { cwd: root, signal, windowsHide: true });
  // It ends without reading if the pattern is bad, and its status then says why.
  child.stdin.on('error', () => {}).end(input);
  let stderr = '';
  let complete = true;
  let rest: Buffer = Buffer.alloc(0);
  child.stderr.on('data', (chunk: Buffer) => {
    stderr = `${stderr}${chunk}`.slice(0, MAX_STDERR);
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
  if (status === 2 && stderr && !stderr.includes('No files were searched')) {
    // What follows the first paragraph is advice on flags, which a caller cannot pass.
    const cause = stderr.replace(/^rg: |\n\n.*/gs, '').trim();
    const advice = cause.startsWith('regex parse error') ? '\nTo search for plain text, set "literal".' : '';
    throw new LogosError('InvalidArguments', cause + advice);
  }
  if (status === null && complete) throw new LogosError('Failed', 'The search was killed. Run it again.');
  return { complete, denied: status === 2 && !stderr };
}

/** The key of a path that ripgrep printed. It follows no links, so the path is real already. */
export const keyFrom = (printed: Buffer): string => decodeNames(printed).replaceAll(sep, '/').replace(/^\.\//, '');

/** The keys of the files under `paths`, in no order: all of them, or those that `selection` picks. */
export async function filesUnder(
  run: Pick<Run, 'root' | 'paths' | 'signal'>,
  options: string[] = [],
  selection = ['--files'],
): Promise<string[]> {
  const keys = new Set<string>();
  const take = (record: Buffer): boolean => {
    keys.add(keyFrom(record));
    return true;
  };
  await ripgrep({ ...run, options: [...selection, ...options], separator: '\0', take });
  return [...keys];
}
