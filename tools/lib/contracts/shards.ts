/** What the shard service offers to the editor and the CLI. */
import * as z from 'zod';
import { service } from '../../../router/peer/tool';
import { ToolOutput } from '../transcript/output';
import { ShardRead } from '../transcript/shard-reads';

/** The name of its program and the id of its node. */
export const SHARDS = 'shards';

/** What it publishes. `settings` is a digest of those that it was started with. */
export const ShardsState = z.object({ busy: z.literal(true), settings: z.string() });
export type ShardsState = z.infer<typeof ShardsState>;

export const ShardSummary = z.object({
  key: z.string(),
  version: z.int(),
  writer: z.string().nullable(),
  owner: z.string().nullable(),
  goal: z.string(),
  conflicts: z.int(),
  updatedAt: z.number(),
});
export type ShardSummary = z.infer<typeof ShardSummary>;

const VersionSummary = z.object({
  version: z.int(),
  writer: z.string().nullable(),
  rationale: z.string().optional(),
  at: z.number(),
});

const VersionRef = z.object({ key: z.string(), version: z.int().min(0) });

export const checkShards = service({
  name: 'shards.check',
  description: 'Fails, with the reason, unless the service can reach its store.',
  input: z.object({}),
  output: z.unknown(),
});

export const checkShardReads = service({
  name: 'shards.checkReads',
  description: 'The refusal of a write to files, if one of these shards has changed.',
  input: z.object({ targets: z.array(z.string()), reads: z.array(ShardRead) }),
  output: z.object({ refusal: ToolOutput.optional() }),
});

export const watchShards = service({
  name: 'shards.watch',
  description: 'Lists the shards, as soon as the list is no longer at the revision `after`.',
  input: z.object({ after: z.string().optional() }),
  output: z.object({ revision: z.string(), shards: z.array(ShardSummary) }),
});

export const shardHistory = service({
  name: 'shards.history',
  description: 'Describes a version of a shard and those before it, newest first.',
  input: VersionRef.extend({ limit: z.int().min(1).max(1000) }),
  output: z.array(VersionSummary),
});

export const shardContent = service({
  name: 'shards.content',
  description: 'The content of one version of a shard.',
  input: VersionRef,
  output: z.string(),
});
