/** What the editor and the CLI ask of the shards. Nothing here counts as a delivery. */
import { implement, type Tool } from '../../router/peer/tool';
import { checkShards, type ShardSummary, shardContent, shardHistory, watchShards } from '../lib/contracts/shards';
import type { Shard } from './ledger';
import { orThrow } from './rejection';
import type { ShardStore } from './store';
import { contentAt, versionsOf } from './versions';

function summarize({ key, version, writer, owner, goal, conflicts, updatedAt }: Shard): ShardSummary {
  return { key, version, writer, owner, goal, conflicts, updatedAt };
}

/** A watch ends once `isLeaving`, since a node cannot leave while it has a call open. */
export function views(store: ShardStore, isLeaving: () => boolean): Tool[] {
  return [
    implement(checkShards, () => store.ready()),

    implement(watchShards, async ({ after }, { signal }) => {
      if (after === undefined || store.revision === undefined) await store.ready();
      await store.changed.until(() => store.revision !== after || isLeaving(), { abort: signal });
      return { revision: store.revision ?? '', shards: Array.from(store.ledger?.shards.values() ?? [], summarize) };
    }),

    implement(shardHistory, async ({ key, version, limit }) => {
      const summaries = [];
      for await (const found of orThrow(await versionsOf(store, key, version))) {
        const { writer, rationale, at } = found;
        if (summaries.push({ version: found.version, writer, rationale, at }) === limit) break;
      }
      return summaries;
    }),

    implement(shardContent, async ({ key, version }) => orThrow(await contentAt(store, key, version))),
  ];
}
