/**
 * A root as it was before a command. Git already has the committed files, so only the others are copied. A copy is
 * named by its file's stamp, and so is made once however many commands run.
 */
import { randomUUID } from 'node:crypto';
import { constants, copyFileSync, existsSync, lstatSync, readdirSync, renameSync, type Stats } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import * as z from 'zod';
import { ignoring } from '../../../router/base/errors';
import { hashOf } from '../../../router/journal/blobs';
import { looksSecret } from '../../lib/secrets/names';
import { decodeNames, encodeName, isUnicode } from '../../lib/workspace/file-names';
import { isInside } from '../../lib/workspace/paths';
import { stampOf } from '../../lib/workspace/stamp';
import { type GitStatus, type Repository, repositoryAt, statusOf } from './git';

const MAX_FILE_BYTES = 8 * 1024 * 1024;
const MAX_TOTAL_BYTES = 128 * 1024 * 1024;
/** Of the files that git does not have. */
const MAX_FILES = 10_000;
/** File times are this coarse on some disks, so a file changed since then can change again and keep its stamp. */
const TICK_MS = 2000;
const SKIPPED = new Set(['.git', '.hg', '.svn', 'node_modules', '.venv', 'venv', '__pycache__', 'target', '.cache']);

const FileRecord = z.object({
  stamp: z.string(),
  mode: z.int(),
  size: z.number(),
  /** The stamp alone will tell whether it has changed. */
  settled: z.boolean(),
  copy: z.string().optional(),
});
export type FileRecord = z.infer<typeof FileRecord>;

export const Baseline = z.object({
  root: z.string(),
  repository: z.object({ root: z.string(), prefix: z.string(), large: z.boolean() }).optional(),
  head: z.string().optional(),
  /** Null stands for a file that is missing. */
  files: z.array(z.tuple([z.string(), FileRecord.nullable()])),
  unseen: z.array(z.string()),
});
export type Baseline = z.infer<typeof Baseline>;

/** Decides which files are copied: no secret, no large one, none that the file tools cannot name, and not too much in all. */
export class CopyBudget {
  private room = MAX_TOTAL_BYTES;

  admits(path: string, size: number): boolean {
    const taken = size <= Math.min(MAX_FILE_BYTES, this.room) && !looksSecret(path) && isUnicode(path);
    if (taken) this.room -= size;
    return taken;
  }
}

/** Is awaited for each file, and gives the event loop a turn after about every megabyte or 256 files, so that pings are answered. */
export function pacer(): (bytes?: number) => Promise<void> | undefined {
  let work = 0;
  return (bytes = 0) => {
    work += Math.max(bytes, 4096);
    if (work < 1024 * 1024) return undefined;
    work = 0;
    return nextTurn();
  };
}

/** Undefined for a file that has gone or may not be read. */
export const ifReadable = <T>(operation: () => T): T | undefined =>
  ignoring(['ENOENT', 'ENOTDIR', 'EACCES', 'EPERM', 'EBUSY', 'ELOOP'], operation);

/** A folder counts as no file. */
export function statOf(path: string): Stats | undefined {
  const stats = ifReadable(() => lstatSync(encodeName(path)));
  return stats?.isDirectory() ? undefined : stats;
}

/** Without git, every file counts as dirty. Shallow folders come first, and those past the limit are unseen. */
function walk(root: string, home: string): GitStatus {
  const status: GitStatus = { head: undefined, dirty: [], unseen: [] };
  const folders = [''];
  for (const folder of folders) {
    const within = status.dirty.length + folders.length < MAX_FILES && join(root, folder) !== home;
    const entries = within
      ? ifReadable(() => readdirSync(encodeName(join(root, folder)), { withFileTypes: true, encoding: 'buffer' }))
      : undefined;
    if (!entries || entries.length > MAX_FILES) status.unseen.push(folder);
    else {
      for (const entry of entries) {
        const list = entry.isDirectory() ? folders : status.dirty;
        const name = decodeNames(entry.name);
        if (!SKIPPED.has(name)) list.push(folder ? `${folder}/${name}` : name);
      }
    }
  }
  return status;
}

/** Logos's own state is left out, should it lie in a root. */
export async function listRoot(
  root: string,
  repository: Repository | undefined,
  home: string,
  { hurried = false } = {},
): Promise<GitStatus> {
  if (!repository) return walk(root, home);
  const status = await statusOf(repository, hurried);
  if (!isInside(root, home)) return status;
  return { ...status, dirty: status.dirty.filter((path) => !isInside(home, join(root, path))) };
}

export async function captureBaseline(root: string, home: string, copies: string): Promise<Baseline> {
  const repository = await repositoryAt(root);
  const { head, dirty, unseen } = await listRoot(root, repository, home, { hurried: true });
  const files: Baseline['files'] = [];
  const budget = new CopyBudget();
  const pace = pacer();
  for (const path of dirty.slice(0, MAX_FILES)) {
    const file = join(root, path);
    const stats = statOf(file);
    const copied = stats?.isFile() && budget.admits(path, stats.size);
    files.push([path, stats ? recordFile(file, stats, copied ? copies : undefined) : null]);
    await pace(copied ? stats?.size : 0);
  }
  return { root, repository, head, files, unseen: unseen.concat(dirty.slice(MAX_FILES)) };
}

function recordFile(file: string, stats: Stats, copies: string | undefined): FileRecord {
  const stamp = stampOf(stats);
  const settled = Date.now() - stats.ctimeMs > TICK_MS;
  const seen = { stamp, mode: stats.mode, size: stats.size, settled };
  if (!copies) return seen;
  const copy = settled ? hashOf(`${file}\0${stamp}`) : randomUUID();
  if (existsSync(join(copies, copy))) return { ...seen, copy };
  const made = ifReadable(() => {
    copyFileSync(file, join(copies, `${copy}.tmp`), constants.COPYFILE_FICLONE);
    renameSync(join(copies, `${copy}.tmp`), join(copies, copy));
    return { ...seen, copy };
  });
  return made ?? seen;
}
