/** Reads and replaces the files of a workspace. A replacement is atomic and durable, and keeps mode and owner. */
import {
  appendFileSync,
  existsSync,
  fchmodSync,
  fchownSync,
  fstatSync,
  ftruncateSync,
  openSync,
  readFileSync,
  renameSync,
  rmSync,
  type StatSyncFn,
  type Stats,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { hasCode, ignoring, LogosError } from '../../router/base/errors';
import { namesIn, syncInBackground } from '../../router/base/stored';
import { hashOf } from '../../router/journal/blobs';
import { TEMP_FILES } from '../lib/workspace/file-names';

export const MAX_FILE_BYTES = 32 * 1024 * 1024;

export interface DiskFile {
  bytes: Buffer;
  stats: Stats;
}

export function sizeText(bytes: number): string {
  return bytes < 1024 * 1024 ? `${Math.ceil(bytes / 1024)} KB` : `${Math.ceil(bytes / 1024 / 1024)} MB`;
}

/** `subject` is the start of the message, such as "a.txt has". */
export function requireFits(subject: string, bytes: number): void {
  if (bytes <= MAX_FILE_BYTES) return;
  throw new LogosError(
    'TooLarge',
    `${subject} ${sizeText(bytes)}, and the file tools take at most ${sizeText(MAX_FILE_BYTES)}. Use search, or a command.`,
  );
}

/** A path that leads through a file names nothing. Node 20 throws for it, where later versions and Windows do not. */
export const statsOf = (path: string, stat: StatSyncFn = statSync): Stats | undefined =>
  ignoring(['ENOTDIR'], () => stat(path, { throwIfNoEntry: false }));

/** Undefined if there is no such file. */
export function load(path: string): DiskFile | undefined {
  const stats = statsOf(path);
  if (!stats) return undefined;
  if (stats.isDirectory()) throw new LogosError('NotAFile', `${path} is a folder. This tool takes a single file.`);
  if (!stats.isFile()) throw new LogosError('NotAFile', `${path} is a device, a pipe or a socket, not a file.`);
  requireFits(`${path} has`, stats.size);
  return { bytes: readFileSync(path), stats };
}

/** `old` is the file as it was last seen. If another program has written since, this throws `Changed`. */
export async function save(path: string, old: Stats | undefined, bytes: Buffer, mode: number): Promise<void> {
  try {
    await replaceByRename(path, old, bytes, mode);
  } catch (error) {
    // The system's own message would name the temporary file, which means nothing to the reader.
    if (hasCode(error, 'EROFS') || (!old && hasCode(error, 'EACCES')))
      throw new LogosError('ReadOnly', `${path} cannot be written, since its folder is read-only.`);
    if (!old || !hasCode(error, 'EPERM', 'EACCES', 'EBUSY')) throw error;
    // A new file cannot take the place of one that is mounted, or whose owner it cannot be given. That one is written in
    // place, unless it has hard links, as pnpm makes: they may belong to other projects.
    if (old.nlink > 1)
      throw new LogosError(
        'ReadOnly',
        `${path} cannot be replaced, and writing into it would change its other hard links too.`,
      );
    await overwriteInPlace(path, old, bytes);
  }
}

export async function remove(path: string, old: Stats | undefined): Promise<void> {
  requireUnchanged(path, old);
  rmSync(path, { force: true });
  await syncParentFolder(path);
}

const tempPathOf = (path: string): string => join(dirname(path), TEMP_FILES.replace('*', hashOf(path).slice(0, 12)));

/** Removes what a crash left of a write to this file. */
export function removeTempFile(path: string): void {
  if (existsSync(tempPathOf(path))) rmSync(tempPathOf(path));
}

/** Runs after the slow sync, so another program's write can be lost only in the instant before the rename. */
function requireUnchanged(path: string, old: Stats | undefined): void {
  const now = statsOf(path);
  if (now?.ino === old?.ino && now?.size === old?.size && now?.mtimeMs === old?.mtimeMs) return;
  throw new LogosError('Changed', `Another program wrote ${path} at the same moment.`);
}

async function replaceByRename(path: string, old: Stats | undefined, bytes: Buffer, mode: number): Promise<void> {
  const temp = tempPathOf(path);
  try {
    await syncInBackground(openSync(temp, 'wx', 0o600), (fd) => {
      const { uid, gid } = fstatSync(fd);
      if (old && (old.uid !== uid || old.gid !== gid)) fchownSync(fd, old.uid, old.gid);
      fchmodSync(fd, mode);
      writeFileSync(fd, bytes);
    });
    requireUnchanged(path, old);
    renameSync(temp, path);
  } catch (error) {
    rmSync(temp, { force: true });
    throw error;
  }
  await syncParentFolder(path);
}

async function overwriteInPlace(path: string, old: Stats, bytes: Buffer): Promise<void> {
  requireUnchanged(path, old);
  await syncInBackground(openSync(path, 'r+'), (fd) => {
    // The file grows first, so that a full disk leaves it as it was.
    const { size } = old;
    try {
      if (bytes.length > size) appendFileSync(path, bytes.subarray(size));
    } catch (error) {
      ftruncateSync(fd, size);
      throw error;
    }
    writeFileSync(fd, bytes);
    ftruncateSync(fd, bytes.length);
  });
}

/** Windows cannot sync a folder, and NTFS logs names itself. */
async function syncParentFolder(path: string): Promise<void> {
  if (process.platform !== 'win32') await syncInBackground(openSync(dirname(path), 'r'));
}

/** Removes the files of a folder that were last written more than `ageMs` ago. */
export function removeOlder(folder: string, ageMs: number): void {
  for (const name of namesIn(folder)) {
    const path = join(folder, name);
    if (Date.now() - statSync(path).mtimeMs > ageMs) rmSync(path);
  }
}
