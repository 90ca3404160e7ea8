/**
 * Lets the sessions of a workspace share their blobs. Each blob's file has one hard link in every session that needs it,
 * and one in the pool, where other sessions find it. So a session's folder is complete by itself, the link count is the
 * reference count, and the pool is only a cache: removing a name from it, at any moment, loses nothing.
 */
import { closeSync, constants, existsSync, linkSync, mkdirSync, openSync, readSync, rmSync, writeSync } from 'node:fs';
import { rm, stat } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import pMap from 'p-map';
import { hasCode, ignoring } from '../base/errors';
import { namesIn } from '../base/stored';
import { type Chain, chainOf, type Durability, filesOf, hashIn, readChain } from './blob-files';

/** A hash table in a file, from a feature to the latest content that had it. A wrong entry costs only a larger blob. */
const INDEX = { name: 'similar.index', slots: 4096, slotBytes: 4 + 32 };
/** The file has gone, or it cannot have one more link: the disk is full, or its file system has no hard links. */
const NO_LINK = ['ENOENT', 'EMLINK', 'ENOSPC', 'EDQUOT', 'EPERM', 'EXDEV', 'ENOTSUP', 'ENOSYS', 'EISDIR'] as const;

export const poolFolder = (stateDir: string): string => join(stateDir, 'pool');

/** Only `STATE/sessions/ID/blobs` has a pool. Any other folder of blobs stands alone. */
function poolOf(folder: string): string | undefined {
  const sessions = dirname(dirname(folder));
  return basename(sessions) === 'sessions' ? poolFolder(dirname(sessions)) : undefined;
}

/** Whether `to` now has the name. */
function link(from: string, to: string, name: string): boolean {
  try {
    linkSync(join(from, name), join(to, name));
    return true;
  } catch (error) {
    if (!hasCode(error, 'EEXIST', ...NO_LINK)) throw error;
    return hasCode(error, 'EEXIST');
  }
}

/** Offers a file of a session to the others. A durable one must have been synced. */
export function share(folder: string, name: string): void {
  const pool = poolOf(folder);
  if (!pool || link(folder, pool, name)) return;
  ignoring(['EEXIST', ...NO_LINK], () => mkdirSync(pool, { mode: 0o700 }));
  link(folder, pool, name);
}

export function shareAll(folder: string): void {
  for (const name of namesIn(folder).filter(hashIn)) share(folder, name);
}

/** Removes a file that is of no further use to any session. */
export function discard(folder: string, name: string): void {
  if (!existsSync(join(folder, name))) return;
  for (const holder of [folder, poolOf(folder) ?? folder]) rmSync(join(holder, name), { force: true });
}

/** Links a blob from the pool into a folder, if the pool has it intact. The caller syncs the folder. */
export async function adopt(folder: string, hash: string, durability: Durability): Promise<Chain | undefined> {
  const pool = poolOf(folder);
  const pooled = pool && chainOf(pool, hash, durability);
  if (!pooled) return undefined;
  if (!(await readChain(pool, pooled).catch(() => undefined))) {
    for (const name of filesOf(pooled)) rmSync(join(pool, name), { force: true });
    return undefined;
  }
  // The folder may have a later part of the chain in another form. Linking only what follows that can make no cycle.
  const names = filesOf(pooled);
  const present = names.findLastIndex((name) => chainOf(folder, hashIn(name) ?? '', durability));
  for (const name of names.slice(present + 1)) if (!link(pool, folder, name)) return undefined;
  return chainOf(folder, hash, durability);
}

/** Frees the files that only the pool still has. It needs no lock: a session that links one meanwhile keeps it. */
export async function prunePool(stateDir: string): Promise<void> {
  const pool = poolFolder(stateDir);
  const prune = async (name: string): Promise<void> => {
    const stats = await stat(join(pool, name)).catch(() => undefined);
    if (stats?.nlink === 1) await rm(join(pool, name), { force: true });
  };
  await pMap(namesIn(pool).filter(hashIn), prune, { concurrency: 8 });
}

/** Contents that were stored with one of these features, likeliest first. They may since have been freed. */
export function similarTo(folder: string, features: number[]): string[] {
  const found = withIndex(folder, (fd) =>
    features.flatMap((feature) => {
      const slot = Buffer.alloc(INDEX.slotBytes);
      const length = readSync(fd, slot, { position: slotOffset(feature) });
      return length === slot.length && slot.readUInt32LE() === feature ? slot.toString('hex', 4) : [];
    }),
  );
  return [...new Set(found)];
}

export function indexFeatures(folder: string, features: number[], hash: string): void {
  const slot = Buffer.concat([Buffer.alloc(4), Buffer.from(hash, 'hex')]);
  withIndex(folder, (fd) => {
    for (const feature of features) {
      slot.writeUInt32LE(feature);
      writeSync(fd, slot, 0, slot.length, slotOffset(feature));
    }
  });
}

const slotOffset = (feature: number): number => (feature % INDEX.slots) * INDEX.slotBytes;

function withIndex<T>(folder: string, use: (fd: number) => T): T | undefined {
  return ignoring(['ENOENT', 'ENOSPC', 'EDQUOT', 'EFBIG'], () => {
    const fd = openSync(join(poolOf(folder) ?? folder, INDEX.name), constants.O_RDWR | constants.O_CREAT, 0o600);
    try {
      return use(fd);
    } finally {
      closeSync(fd);
    }
  });
}
