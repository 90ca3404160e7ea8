/** Reads the old versions of a shard from a store, while commits and compactions go on. */
import { type StoredVersion, versionsBack } from './history';
import { notFound, quoted, ShardRejection } from './rejection';
import { read } from './rules';
import type { ShardStore } from './store';

type Versions = AsyncGenerator<StoredVersion, undefined>;

/** Yields `version`, and then each older one. */
export async function versionsOf(store: ShardStore, key: string, version: number): Promise<Versions | ShardRejection> {
  const known = store.ledger?.shards.get(key);
  const shard = known && known.version >= version ? known : await store.run((tx) => read(tx, key));
  if (shard instanceof ShardRejection) return shard;
  if (version > shard.version) {
    return new ShardRejection(
      'VersionNotFound',
      `${quoted(key)} has versions 0 to ${shard.version}, and no ${version}.`,
    );
  }
  return walk(store, key, version);
}

export async function contentAt(store: ShardStore, key: string, version: number): Promise<string | ShardRejection> {
  const versions = await versionsOf(store, key, version);
  if (versions instanceof ShardRejection) return versions;
  return (await versions.next()).value?.content ?? notFound(key);
}

/** A compaction moves the versions and replaces the ledger. A walk that fails for that reason resumes from the new one. */
async function* walk(store: ShardStore, key: string, from: number): Versions {
  for (let next = from; next >= 0; ) {
    if (!store.ledger) await store.ready();
    const { ledger } = store;
    const shard = ledger?.shards.get(key);
    if (!shard) return;
    try {
      for await (const found of versionsBack(store, shard, next)) {
        next = found.version - 1;
        yield found;
      }
      return;
    } catch (error) {
      if (ledger === store.ledger) throw error;
    }
  }
}
