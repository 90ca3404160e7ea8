/** Some commands print files that they do not name. Such a command is first run so that it prints only their names. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { stripVTControlCharacters } from 'node:util';
import { hasCode } from '../../../router/base/errors';
import { git } from '../workspace/git';
import { hasOption, type Invocation, programOf } from './invocation';
import type { PathGuard } from './paths';
import { GIT_FORM, GIT_PATCH, GIT_PRINTING, GIT_SUMMARY } from './programs';
import { repositoryOf } from './setup';
import type { CommandStep } from './shell-syntax';

const TIMEOUT_MS = 10_000;
const LIST_STAGEABLE = ['ls-files', '-z', '--modified', '--others', '--exclude-standard'];

const valuesOf = (words: CommandStep): string[] => words.map(({ value }) => value);

/** Whether, with the options that Logos knows, it prints the text of files that it does not name. */
export function showsUnnamedFiles(invocation: Invocation): boolean {
  const { name, known, operands } = invocation;
  if (name === 'rg') return !hasOption(invocation, /^--files$/);
  if (known?.searches) return name === 'git grep' || hasOption(invocation, /^(-\w*r|--recursive)/);
  if (!/^git (diff|show|log)$/.test(name)) return false;
  if (name === 'git show' && operands.length > 0 && operands.every(({ value }) => /^[\w~^./-]*:[^/]/.test(value)))
    return false;
  return hasOption(invocation, GIT_PATCH) || (name !== 'git log' && !hasOption(invocation, GIT_SUMMARY));
}

/** The word that keeps Logos from finding out which files a command would print, if there is one. Pure. */
export function opaqueWord(invocation: Invocation): string | undefined {
  const { program, name, known, head, isDirect, unknownOptions, operands } = invocation;
  if (known?.prints && head.some((word) => programOf(word) === 'xargs')) return 'xargs';
  if (program === 'git' && GIT_PRINTING.has(name.slice('git '.length))) return name;
  const [option] = valuesOf(unknownOptions);
  if (name === 'git stash')
    return /^(show|list)$/.test(operands[0]?.value ?? '') && option !== '--stat' ? option : undefined;
  if (!known?.searches && !/^git (diff|show|log|status)$/.test(name)) return undefined;
  return option ?? (showsUnnamedFiles(invocation) && !isDirect ? valuesOf(head).join(' ') : undefined);
}

interface PrintedFiles {
  /** As the command names it. */
  secret: string | undefined;
  /** In a package of a larger repository, git also shows the files of the others. */
  outside: boolean;
}

const NOTHING: PrintedFiles = { secret: undefined, outside: false };

/**
 * What a command with no opaque word would print beyond the files that it names. Undefined if that was not found out.
 * If it is to run after a `git add`, every file that could be staged by then counts too.
 */
export async function dryRun(
  guard: PathGuard,
  invocation: Invocation,
  folder: string,
  afterAdd: boolean,
): Promise<PrintedFiles | undefined> {
  const { program, name, args } = invocation;
  const isListed = showsUnnamedFiles(invocation);
  if (!isListed && name !== 'git show') return NOTHING;
  const base = program === 'git' ? repositoryOf(folder) : folder;
  if (!base) return undefined;
  try {
    if (program === 'git' && (await namesObject(invocation, folder))) return undefined;
    const listing = !isListed
      ? ''
      : await (program === 'git' ? listWithGit(invocation, folder) : listWithSearch(invocation, folder));
    const stageable = isListed && afterAdd ? await git(base, LIST_STAGEABLE, { timeoutMs: TIMEOUT_MS }) : '';
    // `git grep` puts the revision before each name.
    const files = stripVTControlCharacters(`${listing}\0${stageable}`)
      .split(/[\0\n]/)
      .flatMap((file) => (name === 'git grep' ? [file, file.replace(/^[^:]*:/, '')] : file))
      .filter(Boolean);
    const isOutside = (file: string): boolean => guard.classify(resolve(base, file)).outside;
    // Git does not list a REVISION:PATH.
    const namesRevisionPath = args.some(({ value }) => /^(?!-).*:/.test(value));
    return {
      secret: files.find((file) => guard.isSecret(resolve(base, file))),
      outside: program === 'git' && isOutside('.') && (namesRevisionPath || files.some(isOutside)),
    };
  } catch (error) {
    // A program that is not installed prints nothing.
    return hasCode(error, 'ENOENT') ? NOTHING : undefined;
  }
}

/** The hash of a file or a folder does not say where it lies, so it may be a secret or outside the workspace. */
async function namesObject({ operands }: Invocation, folder: string): Promise<boolean> {
  const hashes = operands.flatMap(({ value }) => value.match(/(?<=^|\.\.)[\da-f]{4,64}\b/gi) ?? []);
  if (hashes.length === 0) return false;
  const input = `${hashes.join('\n')}\n`;
  return /^\w+ (blob|tree) /m.test(await git(folder, ['cat-file', '--batch-check'], { input, timeoutMs: TIMEOUT_MS }));
}

async function listWithGit({ name, args, options }: Invocation, folder: string): Promise<string> {
  const limits = { timeoutMs: TIMEOUT_MS };
  if (name === 'git grep') {
    const isNoMatch = (error: unknown): boolean => error instanceof Error && 'code' in error && error.code === 1;
    return git(folder, ['grep', '-l', '-z', '--full-name', ...valuesOf(args)], limits).catch((error: unknown) =>
      isNoMatch(error) ? '' : Promise.reject(error),
    );
  }
  // These would change the form of the list, or leave files out of it.
  const shaping = options.filter(({ value }) => [GIT_PATCH, GIT_SUMMARY, GIT_FORM].some((form) => form.test(value)));
  const selection = valuesOf(args.filter((word) => !shaping.includes(word)));
  return git(
    folder,
    [name.slice('git '.length), '--name-only', '-z', '--no-renames', '--format=', ...selection],
    limits,
  );
}

/** Its input is closed, since with a pipe there ripgrep would search that and not the folder. */
async function listWithSearch({ program, args }: Invocation, cwd: string): Promise<string> {
  const child = spawn(program, ['-l', '--null', ...valuesOf(args)], {
    cwd,
    stdio: ['ignore', 'pipe', 'ignore'],
    signal: AbortSignal.timeout(TIMEOUT_MS),
    windowsHide: true,
  });
  const [listing, [status]] = await Promise.all([text(child.stdout), once(child, 'close')]);
  if (status === null) throw new Error(`${program} was killed.`);
  return listing;
}
