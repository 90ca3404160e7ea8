/** What a git repository knows about the files in a root. Nothing here writes to the repository or runs its hooks. */
import { mkdtempSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { type GitOptions, nulSeparated, git as runGit } from '../../lib/workspace/git';
import { gitRootOf } from '../../lib/workspace/workspace';

export interface Repository {
  root: string;
  /** The path of the root within the repository, with a final slash unless it is empty. */
  prefix: string;
  large: boolean;
}

export interface GitStatus {
  /** Undefined before the first commit. */
  head: string | undefined;
  /** Files that may differ from the head. */
  dirty: string[];
  /** Files and folders that git does not look at: those that it ignores, and other repositories. */
  unseen: string[];
}

interface Committed {
  path: string;
  executable: boolean;
  size: number;
  regular: boolean;
  /** Its line for `update-index --index-info`. */
  entry: string;
}

const OPTIONS = ['--literal-pathspecs', '-c', 'core.splitIndex=false', '-c', 'core.sparseCheckout=false'];
/** A small repository is slow only by chance. A large one would hold up every command, so it gets little time. */
const LARGE = { indexBytes: 1024 * 1024, timeoutMs: 250 };
/** So many paths of the usual greatest length fit on a command line in Windows. */
const NAMED_PATHS = 100;
/** How many fields come before the path in each kind of status line. */
const FIELDS: Record<string, number> = { '1': 8, u: 10, '?': 1, '!': 1 };

const git = (folder: string, args: string[], options?: GitOptions): Promise<string> =>
  runGit(folder, [...OPTIONS, ...args], options);

/** Undefined if there is no git, or if no repository looks after the root. */
export async function repositoryAt(root: string): Promise<Repository | undefined> {
  // On a Mac without the developer tools, each run of git opens an offer to install them.
  if (!gitRootOf(root)) return undefined;
  const found = await git(root, ['rev-parse', '--git-path', 'index', '--show-prefix']).catch(() => undefined);
  if (found === undefined) return undefined;
  const [, index = '', prefix = ''] = /^(.*?)\n(.*)\n$/s.exec(found) ?? [];
  const large = (statSync(resolve(root, index), { throwIfNoEntry: false })?.size ?? 0) > LARGE.indexBytes;
  const tracked = prefix === '' || (await git(root, ['ls-tree', '--name-only', 'HEAD']).catch(() => ''));
  return tracked ? { root, prefix, large } : undefined;
}

/** `hurried` is set while a command waits to start. After it has run, git gets the usual time. */
export async function statusOf({ root, prefix, large }: Repository, hurried: boolean): Promise<GitStatus> {
  const format = ['--porcelain=v2', '-z', '--branch', '--no-ahead-behind', '--no-renames', '--ignore-submodules'];
  const status: GitStatus = { head: undefined, dirty: [], unseen: [] };
  const args = ['status', ...format, '-uall', '--ignored=matching', ...(prefix ? ['.'] : [])];
  for (const line of nulSeparated(
    await git(root, args, { timeoutMs: large && hurried ? LARGE.timeoutMs : undefined }),
  )) {
    status.head ??= /^# branch\.oid (\w+)$/.exec(line)?.[1];
    const fields = FIELDS[line.charAt(0)];
    if (fields === undefined) continue;
    const path = line.split(' ').slice(fields).join(' ').slice(prefix.length);
    if (line.startsWith('!') || path.endsWith('/')) status.unseen.push(path.replace(/\/$/, ''));
    else status.dirty.push(path);
  }
  return status;
}

export async function changedBetween(
  { root }: Repository,
  from: string | undefined,
  to: string | undefined,
): Promise<string[]> {
  const names = ['-r', '-z', '--name-only'];
  const either = from ?? to;
  if (from === to || !either) return [];
  return nulSeparated(
    await git(root, from && to ? ['diff-tree', ...names, '--relative', from, to] : ['ls-tree', ...names, either]),
  );
}

/** Those of the paths that a commit has. */
export async function committed({ root, prefix }: Repository, head: string, paths: string[]): Promise<Committed[]> {
  const wanted = new Set(paths);
  const found: Committed[] = [];
  for (let start = 0; start < paths.length; start += NAMED_PATHS) {
    const named = paths.slice(start, start + NAMED_PATHS);
    for (const line of nulSeparated(await git(root, ['ls-tree', '-r', '-z', '-l', head, '--', ...named]))) {
      const [mode = '', , object, size] = line.slice(0, line.indexOf('\t')).split(/ +/);
      const path = line.slice(line.indexOf('\t') + 1);
      const kind = { executable: mode === '100755', regular: mode.startsWith('100') };
      if (wanted.has(path))
        found.push({ path, ...kind, size: Number(size), entry: `${mode} ${object}\t${prefix}${path}\0` });
    }
  }
  return found;
}

/** The files as git would check them out, line endings and all. It works on an index of its own. */
export async function checkOut(
  { root, prefix }: Repository,
  files: Committed[],
  scratch: string,
): Promise<Map<string, Buffer>> {
  if (files.length === 0) return new Map();
  const folder = mkdtempSync(join(scratch, 'checkout-'));
  try {
    const index = join(folder, 'index');
    await git(root, ['update-index', '-z', '--index-info'], { index, input: files.map(({ entry }) => entry).join('') });
    await git(root, ['checkout-index', '--all', `--prefix=${join(folder, 'files')}/`], { index });
    return new Map(files.map(({ path }) => [path, readFileSync(join(folder, 'files', prefix, path))]));
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
