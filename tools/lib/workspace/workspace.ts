/** A workspace is a real path. Its bus and its sessions live in a folder of their own under `$LOGOS_HOME`. */
import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import * as z from 'zod';
import { ignoring, LogosError } from '../../../router/base/errors';
import { ifPresent, namesIn, readStored, refuseNewerFile, writeStored } from '../../../router/base/stored';
import { hashOf } from '../../../router/journal/blobs';

export interface Workspace {
  root: string;
  home: string;
  stateDir: string;
}

/** Its format is that of the whole state folder, and so covers the files in it that state none. */
const WorkspaceFile = z.object({
  format: z.literal(1),
  root: z.string(),
  /** The further folders of a multi-root workspace. */
  otherRoots: z.array(z.string()).default([]),
});

const MAX_GIT_FILE_BYTES = 64 * 1024;

export const workspaceFile = (stateDir: string): string => join(stateDir, 'workspace.json');

export function refuseNewerFolder(stateDir: string): void {
  refuseNewerFile(workspaceFile(stateDir), WorkspaceFile.shape.format.value);
}

const workspacesFolder = (home: string): string => join(home, 'workspaces');

export function workspaceAt(folder: string, home: string): Workspace {
  const root = realpathSync.native(folder);
  const label = basename(root)
    .replace(/[^\w-]+/g, '_')
    .slice(0, 32);
  return { root, home, stateDir: join(workspacesFolder(home), `${label}-${hashOf(root).slice(0, 12)}`) };
}

/**
 * Whether a folder is the top of a working tree. As for git itself, a `.git` folder counts only with the parts of a
 * repository in it. In a worktree or a submodule, `.git` is a file that points to one.
 */
function isGitRoot(folder: string): boolean {
  const git = join(folder, '.git');
  if (['HEAD', 'objects', 'refs'].every((part) => existsSync(join(git, part)))) return true;
  const text = ignoring(['ENOENT', 'ENOTDIR', 'EACCES', 'EPERM', 'ELOOP'], () => {
    const stat = statSync(git);
    return stat.isFile() && stat.size <= MAX_GIT_FILE_BYTES ? readFileSync(git, 'utf8') : undefined;
  });
  return text?.startsWith('gitdir: ') ?? false;
}

export function gitRootOf(folder: string): string | undefined {
  if (isGitRoot(folder)) return folder;
  return folder === dirname(folder) ? undefined : gitRootOf(dirname(folder));
}

/** The nearest folder that Logos knows, from `cwd` up to the git root; else that root; else, outside git, `cwd`. */
export function locateWorkspace(cwd: string, home: string): Workspace {
  const here = workspaceAt(cwd, home);
  const repository = gitRootOf(here.root);
  // A repository of dotfiles must not make the home folder the workspace of every folder in it.
  const isHome = repository === ifPresent(() => realpathSync.native(homedir()));
  const top = repository === undefined || isHome ? here.root : repository;
  for (let folder = here.root; ; folder = dirname(folder)) {
    const candidate = workspaceAt(folder, home);
    refuseNewerFolder(candidate.stateDir);
    if (folder === top || existsSync(workspaceFile(candidate.stateDir))) return candidate;
  }
}

/** The workspace that a program was started for. */
export function workspaceOf(stateDir: string): Workspace {
  const stored = readStored(workspaceFile(stateDir), WorkspaceFile);
  if (!stored) throw new LogosError('Failed', `${stateDir} is not the state folder of a workspace.`);
  return { root: stored.root, home: dirname(dirname(stateDir)), stateDir };
}

export function knownStateDirs(home: string): string[] {
  const folders = namesIn(workspacesFolder(home)).map((name) => join(workspacesFolder(home), name));
  return folders.filter((stateDir) => existsSync(workspaceFile(stateDir)));
}

/** Makes the workspace known. Its other roots stay as they are unless they are given. */
export function rememberWorkspace({ root, stateDir }: Workspace, otherRoots?: string[]): void {
  const stored = readStored(workspaceFile(stateDir), WorkspaceFile);
  if (stored && (!otherRoots || otherRoots.join('\0') === stored.otherRoots.join('\0'))) return;
  writeStored(workspaceFile(stateDir), { format: 1, root, otherRoots: otherRoots ?? [] });
}

/** Every root, the first one first. */
export function rootsOf({ root, stateDir }: Workspace): string[] {
  return [root, ...(readStored(workspaceFile(stateDir), WorkspaceFile)?.otherRoots ?? [])];
}
