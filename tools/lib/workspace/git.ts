/** Runs git on Logos's own behalf: without hooks or a file monitor, without optional locks, and without the network. */
import { execFile } from 'node:child_process';
import { parse } from 'node:path';
import { decodeNames } from './file-names';

export interface GitOptions {
  input?: string;
  /** An index file to use instead of the repository's own. */
  index?: string;
  timeoutMs?: number;
  signal?: AbortSignal;
}

const TIMEOUT_MS = 5000;
const MAX_OUTPUT_BYTES = 128 * 1024 * 1024;
const SETTINGS = ['core.fsmonitor=false', 'core.hooksPath=/dev/null', 'diff.autoRefreshIndex=false'];
/** Git sets these for its hooks. Inherited from there, they would point at another repository. */
const LOCATION_VARIABLE = /^GIT_(DIR|WORK_TREE|INDEX_FILE)$/;
/** Windows looks for a program in the working folder first, so git is started elsewhere and given its folder with `-C`. */
export const NEUTRAL_FOLDER = parse(process.execPath).root;

/** Resolves with standard output. It rejects as `execFile` does: with the code `ENOENT` if git is not installed. */
export function git(folder: string, args: string[], options: GitOptions = {}): Promise<string> {
  const { input, index, timeoutMs: timeout = TIMEOUT_MS, signal } = options;
  const inherited = Object.entries(process.env).filter(([name]) => !LOCATION_VARIABLE.test(name));
  const env = { ...Object.fromEntries(inherited), GIT_INDEX_FILE: index, GIT_NO_LAZY_FETCH: '1' };
  const argv = ['-C', folder, '--no-optional-locks', ...SETTINGS.flatMap((setting) => ['-c', setting]), ...args];
  const limits = { timeout, signal, maxBuffer: MAX_OUTPUT_BYTES };
  return new Promise((resolve, reject) => {
    const child = execFile(
      'git',
      argv,
      { ...limits, cwd: NEUTRAL_FOLDER, env, windowsHide: true, encoding: 'buffer' },
      (error, output) => (error ? reject(error) : resolve(decodeNames(output))),
    );
    // Git may exit without reading its input. Its exit status then says what went wrong.
    child.stdin?.on('error', () => undefined).end(input);
  });
}

export const gitTimedOut = (error: unknown): boolean => error instanceof Error && 'killed' in error && !!error.killed;

/** Splits the output of a command that was given `-z`. */
export const nulSeparated = (output: string): string[] => output.split('\0').slice(0, -1);
