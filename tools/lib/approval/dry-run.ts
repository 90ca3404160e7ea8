/** Some commands print files that they do not name. Such a command is first run so that it prints only their names. */
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { dirname, join, parse } from 'node:path';
import { hasCode } from '../../../router/base/errors';
import { looksSecret } from '../secrets/names';
import type { Workspace } from '../workspace/workspace';
import type { ReadOnlyCommand } from './harmless';
import { placeOf } from './places';

const PATIENCE_MS = 2000;
/** Windows looks for a program in the working folder first, and a folder that has gone would pass for a missing program. */
const NEUTRAL_FOLDER = parse(process.execPath).root;
const GIT_SETTINGS = ['-c', 'core.fsmonitor=false', '-c', 'diff.autoRefreshIndex=false'];
/** These would change the form of git's list, or leave files out of it. */
const GIT_FORM = /^(-p|-w|-U\d*|--(\w*stat|name-status|summary|check|graph|oneline|(format|pretty|unified)=.*))$/;

/** The files whose text a command would print beyond those that it names, or undefined if it needs a rule to run. */
export function filesShownBy(
  workspace: Workspace,
  { name, args }: ReadOnlyCommand,
  folder: string,
): string[] | undefined {
  const has = (option: RegExp): boolean => args.some((word) => option.test(word));
  if (name === 'rg' ? args[0] !== '--files' : name === 'grep' && has(/^-\w*r/))
    return listed(name, ['-l', '--null', ...args], folder, [0, 1, 2]);
  const [program, subcommand = ''] = name.split(' ');
  if (program !== 'git') return [];
  const top = topAbove(folder);
  if (!top) return undefined;
  if (subcommand === 'log' ? !has(/^(-n*p|--unified)/) : !/^(diff|show)$/.test(subcommand)) return [];
  if (args.some((word) => namesContent(word, folder))) return undefined;
  const listing = [...GIT_SETTINGS, subcommand, '--name-only', '-z', '--no-renames', '--format='];
  const files = listed(
    'git',
    ['-C', folder, ...listing, ...args.filter((word) => !GIT_FORM.test(word))],
    NEUTRAL_FOLDER,
    [0],
  );
  // In a package of a larger repository, git also shows the files of the others. It may not list a REVISION:PATH.
  const isOutside = (file: string): boolean => placeOf(workspace, join(top, file)).outside;
  const strays = isOutside('.') && (has(/^(?!-).*:/) || files?.some((file) => file && isOutside(file)));
  return strays && !files?.some(looksSecret) ? undefined : files;
}

/** The hash of a file or a folder does not say where it lies, so it may be a secret or outside the workspace. */
function namesContent(word: string, folder: string): boolean {
  const typeOf = (hash: string): string =>
    listed('git', ['-C', folder, 'cat-file', '-t', hash], NEUTRAL_FOLDER, [0])?.[0] ?? '';
  return word.match(/(?<=^|\.\.)[\da-f]{4,64}\b/gi)?.some((hash) => /^(blob|tree)$/.test(typeOf(hash))) ?? false;
}

function listed(program: string, args: string[], cwd: string, successes: number[]): string[] | undefined {
  const { error, status, stdout } = spawnSync(program, args, {
    cwd,
    stdio: ['ignore', 'pipe', 'ignore'],
    encoding: 'utf8',
    timeout: PATIENCE_MS,
    windowsHide: true,
  });
  if (hasCode(error, 'ENOENT')) return [];
  return !error && successes.includes(status ?? -1) ? stdout.split(/[\0\n]/) : undefined;
}

/** The top of the repository that git would find, unless it might take a folder that a model wrote for a bare one. */
function topAbove(folder: string): string | undefined {
  if (existsSync(join(folder, '.git'))) return folder;
  return existsSync(join(folder, 'HEAD')) || dirname(folder) === folder ? undefined : topAbove(dirname(folder));
}
