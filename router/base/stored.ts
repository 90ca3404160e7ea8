/** Small files that are replaced whole: owner-only, atomic, and marked with a format version. */
import { randomUUID } from 'node:crypto';
import {
  chmodSync,
  closeSync,
  fstatSync,
  fsync,
  fsyncSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  readSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname } from 'node:path';
import { promisify } from 'node:util';
import type * as z from 'zod';
import { explain, hasCode, ignoring, LogosError, messageOf } from './errors';
import { rename } from './rename';

/** The result of a file operation, or undefined if the file does not exist. */
export const ifPresent = <T>(operation: () => T): T | undefined => ignoring(['ENOENT'], operation);

/** A folder that does not exist is empty. */
export const namesIn = (folder: string): string[] => ifPresent(() => readdirSync(folder)) ?? [];

/** Whether `path` still names the open file with this inode. Someone may have deleted, moved or replaced it. */
export const isStillAt = (path: string, inode: number): boolean =>
  ignoring(['ENOENT', 'ENOTDIR'], () => statSync(path).ino) === inode;

/** Makes the names in a folder survive a power cut. Windows cannot sync a folder, and NTFS logs names itself. */
export function syncFolder(path: string): void {
  if (process.platform === 'win32') return;
  const fd = openSync(path, 'r');
  try {
    fsyncSync(fd);
  } finally {
    closeSync(fd);
  }
}

/** Writes an open file, syncs it and closes it. The sync is on another thread, so that the syncs of many files overlap. */
export async function syncInBackground(fd: number, write?: (fd: number) => void): Promise<void> {
  try {
    write?.(fd);
    await promisify(fsync)(fd);
  } finally {
    closeSync(fd);
  }
}

export function makeFolder(path: string): void {
  const first = mkdirSync(path, { recursive: true, mode: 0o700 });
  for (let made = path; first !== undefined && made.length >= first.length; made = dirname(made)) {
    syncFolder(dirname(made));
  }
}

interface WriteOptions {
  /** The file can be made again, so it is not synced, and counts as missing if it cannot be understood. */
  cache?: boolean;
  /** Its permissions, whatever the umask. By default only the owner can read it. */
  mode?: number;
}

/** Replaces a file so that a reader, or a crash, finds all of the old content or all of the new. */
export function replaceFile(path: string, data: string | Uint8Array, { cache = false, mode }: WriteOptions = {}): void {
  makeFolder(dirname(path));
  const temp = `${path}.${randomUUID()}.tmp`;
  try {
    writeFileSync(temp, data, { mode: 0o600, flush: !cache });
    if (mode !== undefined) chmodSync(temp, mode);
    rename(temp, path);
  } catch (error) {
    rmSync(temp, { force: true });
    throw error;
  }
  if (!cache) syncFolder(dirname(path));
}

/** It throws `NewerFormat` rather than replace what a newer Logos has stored. */
export function writeStored<T extends { format: number }>(path: string, value: T, options?: WriteOptions): void {
  refuseNewerFile(path, value.format);
  replaceFile(path, JSON.stringify(Object.assign({ format: value.format }, value)), options);
}

/** `format` stands at one end of a stored file, so a large one need not be read to learn it. */
export function refuseNewerFile(path: string, known: number, at: 'start' | 'end' = 'start'): void {
  const fd = ifPresent(() => openSync(path, 'r'));
  if (fd === undefined) return;
  try {
    const bytes = Buffer.alloc(256);
    const from = at === 'start' ? 0 : Math.max(0, fstatSync(fd).size - bytes.length);
    const text = bytes.toString('latin1', 0, readSync(fd, bytes, { position: from }));
    refuseNewer(path, { format: Number(/"format":\s*(\d+)/.exec(text)?.[1]) }, known);
  } finally {
    closeSync(fd);
  }
}

/** Writes a cache if there is room for it, and no newer Logos has one there. Whatever it holds can be worked out again. */
export function writeCache<T extends { format: number }>(path: string, value: T): void {
  ifWritable(() => writeStored(path, value, { cache: true }));
}

/** Like `writeCache`, but faster and not atomic. It is for a cache that no other process reads. */
export function overwriteCache<T extends { format: number }>(path: string, value: T): void {
  ifWritable(() => {
    refuseNewerFile(path, value.format);
    makeFolder(dirname(path));
    writeFileSync(path, JSON.stringify(value), { mode: 0o600 });
  });
}

function ifWritable(write: () => void): void {
  try {
    write();
  } catch (error) {
    if (!isDiskFull(error) && !hasCode(error, 'NewerFormat', 'EROFS', 'EACCES', 'EPERM')) throw error;
  }
}

export const isDiskFull = (error: unknown): boolean => hasCode(error, 'ENOSPC', 'EDQUOT', 'EFBIG');

export const DISK_FULL = 'The disk is full. Logos goes on once there is room.';
export const DISK_FULL_RETRY_MS = 250;

export function refuseNewer(path: string, content: unknown, known: number): void {
  const format = typeof content === 'object' && content && 'format' in content && content.format;
  if (typeof format === 'number' && format > known) {
    throw new LogosError('NewerFormat', `${path} has format ${format}, from a newer Logos. Update Logos to open it.`);
  }
}

type StoredSchema<T> = z.ZodType<T> & { shape: { format: z.ZodLiteral<number> } };

/** Reads a stored file, or returns undefined if there is none. */
export function readStored<T>(path: string, schema: StoredSchema<T>, { cache }: WriteOptions = {}): T | undefined {
  const text = ifPresent(() => readFileSync(path, 'utf8'));
  if (text === undefined) return undefined;
  try {
    const content: unknown = JSON.parse(text);
    refuseNewer(path, content, schema.shape.format.value);
    const { data, error } = schema.safeParse(content);
    if (error) throw new Error(explain(error));
    return data;
  } catch (error) {
    if (cache) return undefined;
    if (error instanceof LogosError) throw error;
    throw new LogosError('Damaged', `${path} is damaged (${messageOf(error)}). Restore it, or move it away.`);
  }
}
