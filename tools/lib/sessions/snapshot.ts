/**
 * A snapshot caches a session's state at some point of its transcript. It carries a checksum of all the bytes before
 * that point, so it can never hide damage to them.
 */
import { open } from 'node:fs/promises';
import { crc32 } from 'node:zlib';
import * as z from 'zod';
import { readStored, writeCache } from '../../../router/base/stored';
import { Position } from '../../../router/journal/lines';
import { SessionState } from '../transcript/state';
import type { SessionPaths } from './folder';

const Snapshot = z.object({ format: z.literal(1), end: Position, checksum: z.int(), state: SessionState });
type Snapshot = z.infer<typeof Snapshot>;

export type SnapshotMark = Pick<Snapshot, 'end' | 'checksum'>;

export const SNAPSHOT_EVERY_BYTES = 2 * 1024 * 1024;
const CHUNK_BYTES = 1024 * 1024;

/** Continues a checksum from one offset to another. Undefined means that the file is shorter. */
async function checksumOf(path: string, from: number, to: number, seed: number): Promise<number | undefined> {
  const file = await open(path, 'r');
  try {
    const buffer = Buffer.allocUnsafe(CHUNK_BYTES);
    let checksum = seed;
    for (let offset = from; offset < to; ) {
      const { bytesRead } = await file.read(buffer, 0, Math.min(CHUNK_BYTES, to - offset), offset);
      if (bytesRead === 0) return undefined;
      checksum = crc32(buffer.subarray(0, bytesRead), checksum);
      offset += bytesRead;
    }
    return checksum;
  } finally {
    await file.close();
  }
}

export async function readSnapshot({ snapshot: path, transcript }: SessionPaths): Promise<Snapshot | undefined> {
  const snapshot = readStored(path, Snapshot, { cache: true });
  return snapshot && (await checksumOf(transcript, 0, snapshot.end.offset, 0)) === snapshot.checksum
    ? snapshot
    : undefined;
}

/** `state` must be the state at `end`, and must not change until this resolves. */
export async function writeSnapshot(
  { snapshot: path, transcript }: SessionPaths,
  state: SessionState,
  end: Position,
  previous?: SnapshotMark,
): Promise<SnapshotMark | undefined> {
  const checksum = await checksumOf(transcript, previous?.end.offset ?? 0, end.offset, previous?.checksum ?? 0);
  if (checksum === undefined) return undefined;
  writeCache(path, { format: 1, end, checksum, state });
  return { end, checksum };
}
