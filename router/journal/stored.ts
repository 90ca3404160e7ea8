/** Small files that are replaced whole: owner-only, atomic, and marked with a format version. */
import { randomUUID } from 'node:crypto';
import {
  closeSync,
  fsyncSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  readSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { dirname } from 'node:path';
import type * as z from 'zod';
import { explain, hasCode, ignoring, LogosError, messageOf } from '../protocol/errors';
import { rename } from './rename';

/** The result of a file operation, or undefined if the file does not exist. */
export const ifPresent = <T>(operation: () => T): T | undefined => ignoring(['ENOENT'], operation);

/** A folder that does not exist is empty. */
export const namesIn = (folder: string): string[] => ifPresent(() => readdirSync(folder)) ?? [];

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

export function makeFolder(path: string): void {
  const first = mkdirSync(path, { recursive: true, mode: 0o700 });
  for (let made = path; first !== undefined && made.length >= first.length; made = dirname(made)) {
    syncFolder(dirname(made));
  }
}

interface StoreOptions {
  /** The file can be made again, so it is not synced, and counts as missing if it cannot be understood. */
  cache?: boolean;
}

/** Replaces a file so that a reader, or a crash, finds all of the old content or all of the new. */
export function replaceFile(path: string, data: string | Uint8Array, { cache = false }: StoreOptions = {}): void {
  makeFolder(dirname(path));
  const draft = `${path}.${randomUUID()}.tmp`;
  try {
    writeFileSync(draft, data, { mode: 0o600, flush: !cache });
    rename(draft, path);
  } catch (error) {
    rmSync(draft, { force: true });
    throw error;
  }
  if (!cache) syncFolder(dirname(path));
}

export function writeStored<T extends { format: number }>(path: string, value: T, options?: StoreOptions): void {
  replaceFile(path, JSON.stringify(Object.assign({ format: value.format }, value)), options);
}

/** `format` is the first key of a stored file, so a large one need not be read to learn it. */
function formatAt(path: string): number {
  const [fd, start] = [openSync(path, 'r'), Buffer.alloc(64)];
  try {
    return Number(/"format":\s*(\d+)/.exec(start.toString('latin1', 0, readSync(fd, start)))?.[1] ?? 0);
  } finally {
    closeSync(fd);
  }
}

/** Writes a cache if there is room for it, and no newer Logos has one there. Whatever it holds can be worked out again. */
export function writeCache<T extends { format: number }>(path: string, value: T): void {
  try {
    if ((ifPresent(() => formatAt(path)) ?? 0) <= value.format) writeStored(path, value, { cache: true });
  } catch (error) {
    if (!isDiskFull(error) && !hasCode(error, 'EROFS', 'EACCES', 'EPERM')) throw error;
  }
}

export const isDiskFull = (error: unknown): boolean => hasCode(error, 'ENOSPC', 'EDQUOT', 'EFBIG');

export const DISK_FULL = 'The disk is full. Logos goes on once there is room.';
export const ROOM_RETRY_MS = 250;

export function refuseNewer(path: string, content: unknown, known: number): void {
  const format = typeof content === 'object' && content && 'format' in content && content.format;
  if (typeof format === 'number' && format > known) {
    throw new LogosError('NewerFormat', `${path} has format ${format}, from a newer Logos. Update Logos to open it.`);
  }
}

type StoredSchema<T> = z.ZodType<T> & { shape: { format: z.ZodLiteral<number> } };

/** Reads a stored file, or returns undefined if there is none. */
export function readStored<T>(path: string, schema: StoredSchema<T>, { cache }: StoreOptions = {}): T | undefined {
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
