/**
 * Binary deltas. A content is cut into chunks at points that its own bytes choose (a gear hash, as in FastCDC), so an
 * edit changes only the chunks that it touches. Chunks that two contents share show where one can copy from the other.
 */
import { setImmediate as nextTurn } from 'node:timers/promises';
import { crc32 } from 'node:zlib';

/** Copies `length` bytes of the base from `offset`, or with no offset takes the next `length` bytes of the literals. */
export type Instruction = [length: number, offset?: number];

export interface Delta {
  instructions: Instruction[];
  literals: Buffer;
}

export interface Chunked {
  bytes: Buffer;
  chunks: { offset: number; checksum: number }[];
}

/** One hash in 512 is low enough for a cut, so a chunk has about that many bytes more than the minimum. */
const CHUNK = { min: 256, max: 4096, cutBelow: 2 ** 23 };
const GEAR = Int32Array.from({ length: 256 }, (_, byte) => crc32(`gear ${byte} of ${byte * byte}`));
/** About a megabyte. After so many, other work gets a turn of the event loop. */
const CHUNKS_PER_TURN = 1024;
const COMPARED_BYTES = 1024;
const FEATURES = 3;

export async function chunk(bytes: Buffer): Promise<Chunked> {
  const chunks: Chunked['chunks'] = [];
  for (let offset = 0; offset < bytes.length; ) {
    const end = chunkEnd(bytes, offset);
    if (chunks.push({ offset, checksum: crc32(bytes.subarray(offset, end)) }) % CHUNKS_PER_TURN === 0) await nextTurn();
    offset = end;
  }
  return { bytes, chunks };
}

/** Repetitive bytes may never give a low enough hash. The lowest then serves, so that their chunks still come out equal. */
function chunkEnd(bytes: Buffer, start: number): number {
  const limit = Math.min(bytes.length, start + CHUNK.max);
  let best = limit;
  for (let at = start + CHUNK.min - 32, hash = 0, lowest = 0xffff_ffff; at < limit; at++) {
    hash = ((hash << 1) + (GEAR[bytes[at] ?? 0] ?? 0)) >>> 0;
    // The hash depends on the last 32 bytes, and until it has seen those it would depend on where the chunk began.
    if (hash > lowest || at < start + CHUNK.min) continue;
    if (hash < CHUNK.cutBelow) return at + 1;
    lowest = hash;
    best = at + 1;
  }
  return limit === bytes.length ? limit : best;
}

/** A MinHash sketch: the smallest checksums. Contents that share most of their chunks most likely share one of these. */
export function featuresOf({ chunks }: Chunked): number[] {
  return [...new Set(Uint32Array.from(chunks, ({ checksum }) => checksum).sort())].slice(0, FEATURES);
}

export async function createDelta(base: Chunked, { bytes, chunks }: Chunked): Promise<Delta> {
  // Of equal chunks the first wins, since a match from there can run furthest.
  const offsets = new Map(base.chunks.toReversed().map(({ checksum, offset }) => [checksum, offset]));
  const instructions: Instruction[] = [];
  const literals: Buffer[] = [];
  let covered = 0;
  const addLiteral = (end: number): void => {
    if (end === covered) return;
    instructions.push([end - covered]);
    literals.push(bytes.subarray(covered, end));
  };
  for (const [index, { offset, checksum }] of chunks.entries()) {
    if ((index + 1) % CHUNKS_PER_TURN === 0) await nextTurn();
    const source = offset >= covered ? offsets.get(checksum) : undefined;
    if (source === undefined) continue;
    // A checksum only suggests a match. The bytes decide, and the match grows in both directions.
    const ahead = commonPrefix(base.bytes.subarray(source), bytes.subarray(offset));
    let behind = 0;
    while (offset - behind > covered && bytes[offset - behind - 1] === base.bytes[source - behind - 1]) behind++;
    if (ahead === 0) continue;
    addLiteral(offset - behind);
    instructions.push([behind + ahead, source - behind]);
    covered = offset + ahead;
  }
  addLiteral(bytes.length);
  return { instructions, literals: Buffer.concat(literals) };
}

function commonPrefix(a: Buffer, b: Buffer): number {
  const limit = Math.min(a.length, b.length);
  let length = 0;
  for (let end = COMPARED_BYTES; end <= limit && a.compare(b, length, end, length, end) === 0; end += COMPARED_BYTES)
    length = end;
  while (length < limit && a[length] === b[length]) length++;
  return length;
}

/** Applies the deltas in order. The versions between are only lists of slices, so each byte is copied once. */
export function applyDeltas(base: Buffer, deltas: Delta[]): Buffer {
  return deltas.length === 0 ? base : Buffer.concat(deltas.reduce(applyToSlices, [base]));
}

function applyToSlices(slices: Buffer[], { instructions, literals }: Delta): Buffer[] {
  const starts = [0];
  for (const { length } of slices) starts.push((starts.at(-1) ?? 0) + length);
  const result: Buffer[] = [];
  let used = 0;
  for (const [length, offset] of instructions) {
    if (offset === undefined) {
      result.push(literals.subarray(used, used + length));
      used += length;
      continue;
    }
    for (let index = lastAtOrBelow(starts, offset); ; index++) {
      const [slice, start] = [slices[index], starts[index]];
      if (!slice || start === undefined || start >= offset + length) break;
      result.push(slice.subarray(Math.max(0, offset - start), offset + length - start));
    }
  }
  return result;
}

function lastAtOrBelow(sorted: number[], value: number): number {
  let [low, high] = [0, sorted.length - 1];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if ((sorted[middle] ?? 0) <= value) low = middle;
    else high = middle - 1;
  }
  return low;
}
