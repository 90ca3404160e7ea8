/**
 * Contents kept in a folder under their SHA-256, durable before their hash is handed out. A content that another session
 * has is linked, not copied, and one that resembles an earlier one is stored as a delta. A large one never holds up the
 * event loop.
 */
import { randomUUID } from 'node:crypto';
import { open, rmSync, statSync, writeFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { promisify } from 'node:util';
import pMap from 'p-map';
import { LogosError } from '../base/errors';
import { rename } from '../base/rename';
import { makeFolder, namesIn, syncFolder, syncInBackground } from '../base/stored';
import {
  chainOf,
  type Durability,
  encodeDelta,
  fileName,
  filesOf,
  hashIn,
  hashInBackground,
  LARGE_BYTES,
  MAX_DEPTH,
  readChain,
  readChainSync,
} from './blob-files';
import { adopt, discard, indexFeatures, share, similarTo } from './blob-pool';
import { type Chunked, chunk, createDelta, featuresOf } from './delta';

export { hashOf } from './blob-files';

const WRITERS = 16;
/** A smaller content is stored whole: a write waits for a durable one, and a delta takes a disk block too. */
const MIN_DELTA_BYTES: Record<Durability, number> = { durable: 32 * 1024, cached: 4 * 1024 };
/** A content's chain may have one delta for each this many bytes, so that opening them costs less than reading it. */
const BYTES_PER_LEVEL = 16 * 1024;

/** How many durable stores of this process have not yet synced their folder. */
let unsynced = 0;

export async function putBlob(folder: string, content: string | Buffer): Promise<string> {
  const bytes = typeof content === 'string' ? Buffer.from(content) : content;
  const hash = await hashInBackground(bytes);
  if (unsynced > 0 || !chainOf(folder, hash, 'durable')) await putBlobs(folder, new Map([[hash, bytes]]));
  return hash;
}

/** Stores many contents, given by their hashes. Their syncs overlap, and the folder is synced once. */
export async function putBlobs(folder: string, contents: Map<string, Buffer>): Promise<void> {
  if (contents.size === 0) return;
  const put = ([hash, bytes]: [string, Buffer]): Promise<void> => store(folder, hash, bytes, 'durable');
  await durably(folder, () => pMap(contents, put, { concurrency: WRITERS }));
}

/** An image is always stored whole, as `FOLDER/HASH`, because the editor's webviews load it by that path. */
export async function putImage(folder: string, bytes: Buffer): Promise<string> {
  const hash = await hashInBackground(bytes);
  await durably(folder, async () => {
    const chain = chainOf(folder, hash, 'durable') ?? (await adopt(folder, hash, 'durable'));
    if (chain?.root.hash !== hash) await writeBlobFile(folder, fileName(hash, 'durable', 'whole'), bytes, 'durable');
  });
  return hash;
}

export async function getBlob(folder: string, hash: string): Promise<Buffer> {
  const chain = chainOf(folder, hash, 'durable');
  if (!chain) throw new LogosError('Damaged', `The stored content ${hash} is missing from ${folder}.`);
  const bytes = await readChain(folder, chain);
  if (!bytes) throw new LogosError('Damaged', `The stored content ${hash} in ${folder} is damaged.`);
  return bytes;
}

/** The size of a content, without reading it. Undefined if it is missing. */
export const blobSize = (folder: string, hash: string): number | undefined => chainOf(folder, hash, 'durable')?.size;

/** Keeps a copy that may be lost, and so is not synced. `getBlob` does not see it. */
export async function cacheBlob(folder: string, hash: string, bytes: Buffer): Promise<void> {
  const chain = chainOf(folder, hash, 'cached');
  // A power cut can leave a cached file short. It then gives way to a good one.
  if (chain && !(await readChain(folder, chain))) dropCached(folder, hash);
  else if (chain) return;
  makeFolder(folder);
  await store(folder, hash, bytes, 'cached');
}

/** A content that was stored or cached, for a caller that can do without it. It is meant for small ones: it blocks. */
export function getBlobIfPresent(folder: string, hash: string): Buffer | undefined {
  const chain = chainOf(folder, hash, 'cached');
  return chain && readChainSync(folder, chain);
}

/** The names of the files in `folder` that these blobs are made from. A hash that names no blob adds none. */
export function blobFiles(folder: string, hashes: Iterable<string>): Set<string> {
  const chains = [...hashes].flatMap((hash) => chainOf(folder, hash, 'cached') ?? []);
  return new Set(chains.flatMap(filesOf));
}

/** Removes the files that are older than `ageMs`, unless a younger blob depends on them. Nothing may be stored meanwhile. */
export function expireBlobs(folder: string, ageMs: number): void {
  const names = namesIn(folder);
  const young = new Set(names.filter((name) => Date.now() - statSync(join(folder, name)).mtimeMs <= ageMs));
  const needed = blobFiles(
    folder,
    [...young].flatMap((name) => hashIn(name) ?? []),
  );
  for (const name of names) if (!young.has(name) && !needed.has(name)) rmSync(join(folder, name), { force: true });
}

async function store(folder: string, hash: string, bytes: Buffer, durability: Durability): Promise<void> {
  if (chainOf(folder, hash, durability)) return;
  const write = async (delta?: Buffer): Promise<void> => {
    // If another process has stored it meanwhile, the delta's base could depend on it, and replacing it would make a cycle.
    if (delta && chainOf(folder, hash, durability)) return;
    await writeBlobFile(folder, fileName(hash, durability, delta ? 'delta' : 'whole'), delta ?? bytes, durability);
  };
  if (bytes.length < MIN_DELTA_BYTES[durability]) {
    if (!(await adopt(folder, hash, durability))) await write();
  } else {
    const chunked = await chunk(bytes);
    const features = featuresOf(chunked);
    // Cached copies are indexed apart, so that they never hide the base that a durable blob needs.
    const keys = durability === 'durable' ? features : features.map((feature) => ~feature >>> 0);
    await afterSimilar(features, async () => {
      if (!(await adopt(folder, hash, durability)))
        await write(await findDelta(folder, chunked, similarTo(folder, [...keys, ...features]), durability));
      indexFeatures(folder, keys, hash);
    });
  }
  if (durability === 'durable') dropCached(folder, hash);
}

const storing = new Map<number, Promise<void>>();

/** Contents that share a feature take turns, so that the second can be a delta against the first. Others overlap. */
async function afterSimilar(features: number[], work: () => Promise<void>): Promise<void> {
  const done = Promise.allSettled(features.map((feature) => storing.get(feature))).then(work);
  for (const feature of features) storing.set(feature, done);
  try {
    await done;
  } finally {
    for (const feature of features) if (storing.get(feature) === done) storing.delete(feature);
  }
}

/** The file of a delta against the first candidate that saves enough. */
async function findDelta(
  folder: string,
  target: Chunked,
  candidates: string[],
  durability: Durability,
): Promise<Buffer | undefined> {
  const { length } = target.bytes;
  const maxDepth = Math.min(MAX_DEPTH, Math.ceil(length / BYTES_PER_LEVEL));
  for (const hash of candidates) {
    const chain = chainOf(folder, hash, durability) ?? (await adopt(folder, hash, durability));
    if (!chain) continue;
    // A full chain starts again from its root, which costs the sum of its changes and not a whole copy.
    // That sum is paid at each restart, so once it is large a new root is cheaper.
    const isFull = chain.deltas.length >= maxDepth;
    const base = isFull ? { ...chain.root, root: chain.root, deltas: [] } : chain;
    const limit = (length / 2) * (isFull ? maxDepth / MAX_DEPTH : 1);
    const bytes = await readChain(folder, base);
    const delta = bytes && encodeDelta(base.hash, await createDelta(await chunk(bytes), target));
    if (delta && delta.length <= limit) return delta;
  }
  return undefined;
}

async function writeBlobFile(folder: string, name: string, bytes: Buffer, durability: Durability): Promise<void> {
  const temp = join(folder, `${name}.${randomUUID()}.tmp`);
  const flush = durability === 'durable';
  try {
    if (bytes.length >= LARGE_BYTES) await writeFile(temp, bytes, { mode: 0o600, flush });
    else if (flush) await syncInBackground(await promisify(open)(temp, 'wx', 0o600), (fd) => writeFileSync(fd, bytes));
    else writeFileSync(temp, bytes, { mode: 0o600 });
    rename(temp, join(folder, name));
  } catch (error) {
    rmSync(temp, { force: true });
    throw error;
  }
  share(folder, name);
}

function dropCached(folder: string, hash: string): void {
  for (const form of ['whole', 'delta'] as const) discard(folder, fileName(hash, 'cached', form));
}

/** Runs `write`, and then makes the names that it has added to the folder survive a power cut. */
async function durably(folder: string, write: () => Promise<unknown>): Promise<void> {
  unsynced++;
  try {
    makeFolder(folder);
    await write();
    await syncFolderSoon(folder);
  } finally {
    unsynced--;
  }
}

const folderSyncs = new Map<string, Promise<void>>();

/** All who ask in one turn of the event loop share one sync. */
function syncFolderSoon(folder: string): Promise<void> {
  const sync = (): void => {
    folderSyncs.delete(folder);
    syncFolder(folder);
  };
  const synced = folderSyncs.get(folder) ?? nextTurn().then(sync);
  folderSyncs.set(folder, synced);
  return synced;
}
