/**
 * How blobs lie in a folder. `HASH` holds a content whole, and `HASH.delta` holds its difference from another blob of the
 * same folder. With `.seen` after the hash, either is a cached copy, which was never synced. No file is ever changed.
 */
import { createHash, subtle } from 'node:crypto';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import { LogosError } from '../base/errors';
import { ifPresent, refuseNewer } from '../base/stored';
import { applyDeltas, type Delta } from './delta';
import { parseJson } from './lines';

/** A durable blob depends only on durable ones. A cached one may depend on either kind. */
export type Durability = 'durable' | 'cached';

/** All the files that one content is made from. */
export interface Chain {
  hash: string;
  size: number;
  /** The whole content that the deltas start from. */
  root: { hash: string; name: string; size: number };
  /** Oldest first. */
  deltas: (Delta & { name: string })[];
}

/** The longest chain of deltas. It bounds the files that one read opens. */
export const MAX_DEPTH = 16;
/** Below this size, handing work to another thread costs more than the work. */
export const LARGE_BYTES = 512 * 1024;

const HASH = /^[0-9a-f]{64}$/;
const NEWLINE = 0x0a;

/** The first line of a delta's file. The literals follow it. */
const DeltaHeader = z.object({
  format: z.literal(1),
  base: z.string().regex(HASH),
  instructions: z.array(z.tuple([z.int().min(0), z.int().min(0).optional()])),
});

export function hashOf(content: string | Uint8Array): string {
  return createHash('sha256').update(content).digest('hex');
}

/** Like `hashOf`, but a large content is hashed on another thread. */
export async function hashInBackground(bytes: Buffer): Promise<string> {
  return bytes.length < LARGE_BYTES
    ? hashOf(bytes)
    : Buffer.from(await subtle.digest('SHA-256', bytes)).toString('hex');
}

export const fileName = (hash: string, durability: Durability, form: 'whole' | 'delta'): string =>
  hash + (durability === 'cached' ? '.seen' : '') + (form === 'delta' ? '.delta' : '');

/** The hash of the blob that a file holds. Undefined for any other file. */
export const hashIn = (name: string): string | undefined => /^([0-9a-f]{64})(\.seen)?(\.delta)?$/.exec(name)?.[1];

/** Each comes after the one that it depends on. */
export const filesOf = ({ root, deltas }: Chain): string[] => [root, ...deltas].map(({ name }) => name);

export function encodeDelta(base: string, { instructions, literals }: Delta): Buffer {
  return Buffer.concat([Buffer.from(`${JSON.stringify({ format: 1, base, instructions })}\n`), literals]);
}

/** Undefined if the blob, or one that it depends on, is missing or cannot be understood. */
export function chainOf(folder: string, hash: string, durability: Durability, depth = 0): Chain | undefined {
  if (!HASH.test(hash)) throw new LogosError('InvalidArguments', `"${hash}" is not a content hash.`);
  const kinds: Durability[] = durability === 'durable' ? ['durable'] : ['durable', 'cached'];
  for (const kind of kinds) {
    const whole = fileName(hash, kind, 'whole');
    const size = statSync(join(folder, whole), { throwIfNoEntry: false })?.size;
    if (size !== undefined) return { hash, size, root: { hash, name: whole, size }, deltas: [] };

    // Chains from two sessions can join into a longer one. Only a cycle, which is damage, gets this deep.
    const name = fileName(hash, kind, 'delta');
    const delta = depth < MAX_DEPTH ** 2 ? readDelta(join(folder, name)) : undefined;
    const base = delta && chainOf(folder, delta.base, kind, depth + 1);
    if (!base) continue;
    const total = delta.instructions.reduce((sum, [length]) => sum + length, 0);
    return { hash, size: total, root: base.root, deltas: [...base.deltas, { ...delta, name }] };
  }
  return undefined;
}

function readDelta(path: string): (Delta & { base: string }) | undefined {
  const bytes = existsSync(path) && ifPresent(() => readFileSync(path));
  if (!bytes) return undefined;
  const end = bytes.indexOf(NEWLINE);
  const content = parseJson(bytes.toString('utf8', 0, end));
  refuseNewer(path, content, DeltaHeader.shape.format.value);
  const header = DeltaHeader.safeParse(content).data;
  return header && { ...header, literals: bytes.subarray(end + 1) };
}

/** The content, or undefined if it does not have its hash. A large one is read and checked on other threads. */
export async function readChain(folder: string, chain: Chain): Promise<Buffer | undefined> {
  if (Math.max(chain.size, chain.root.size) < LARGE_BYTES) return readChainSync(folder, chain);
  const bytes = applyDeltas(await readFile(join(folder, chain.root.name)), chain.deltas);
  return (await hashInBackground(bytes)) === chain.hash ? bytes : undefined;
}

export function readChainSync(folder: string, { hash, root, deltas }: Chain): Buffer | undefined {
  const bytes = ifPresent(() => applyDeltas(readFileSync(join(folder, root.name)), deltas));
  return bytes && hashOf(bytes) === hash ? bytes : undefined;
}
