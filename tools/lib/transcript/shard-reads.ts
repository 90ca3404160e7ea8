/** The versions of the shards that a session has been shown. Like a file, each counts from the next request on. */
import * as z from 'zod';

export const ShardRead = z.object({
  key: z.string(),
  version: z.int(),
  /** The session wrote this version itself, so it counts at once. */
  own: z.boolean().optional(),
  /** The model was shown only part of it: enough to rely on, and not enough to replace. */
  partial: z.boolean().optional(),
});
export type ShardRead = z.infer<typeof ShardRead>;

/** How a refusal names a shard among files. */
export const shardLabel = (key: string): string => `shard "${key}"`;

const RecordedRead = ShardRead.extend({ seq: z.int(), pending: z.boolean() });

/** In the order of their entries. A key has at most one read that is not pending. */
export const ShardReads = z.array(RecordedRead);
export type ShardReads = z.infer<typeof ShardReads>;

export function withShardReads(reads: ShardReads, seq: number, shown: ShardRead[]): ShardReads {
  const written = new Set(shown.filter(({ own }) => own).map(({ key }) => key));
  const kept = reads.filter(({ key }) => !written.has(key));
  return [...kept, ...shown.map((read) => ({ ...read, seq, pending: !read.own }))];
}

/** A request shows the model all that was pending. */
export function withShardsShown(reads: ShardReads): ShardReads {
  if (!reads.some(({ pending }) => pending)) return reads;
  return [...new Map(reads.map((read) => [read.key, { ...read, pending: false }])).values()];
}

/** What the model had seen when it produced its latest reply, with its own commits since. */
export const shardsSeen = (reads: ShardReads): ShardRead[] => reads.filter(({ pending }) => !pending);

/** What was pruned or compacted away may live on in a summary, so it is still checked, but can no longer be replaced. */
export function withShardsHidden(reads: ShardReads, isHidden: (seq: number) => boolean): ShardReads {
  return reads.map((read) => (isHidden(read.seq) ? { ...read, partial: true } : read));
}
