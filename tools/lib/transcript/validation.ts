/** The one rule for a write, to a file or to a shard: nothing that its author was shown may have changed since. */

interface StaleReads<Read> {
  /** `VersionMismatch` if a key that is being written has changed, and `CrossShardStale` if only others have. */
  code: 'VersionMismatch' | 'CrossShardStale';
  /** Every read that no longer holds, those of the targets first, so that one retry is enough. */
  stale: [Read, ...Read[]];
}

/** `holds` says whether a read is still true: by its version number, say, or by its content. */
export function findStaleReads<Read extends { key: string }>(
  targets: readonly string[],
  reads: Iterable<Read>,
  holds: (read: Read) => boolean,
): StaleReads<Read> | undefined {
  const ofTargets: Read[] = [];
  const ofOthers: Read[] = [];
  for (const read of reads) if (!holds(read)) (targets.includes(read.key) ? ofTargets : ofOthers).push(read);
  const [first, ...rest] = [...ofTargets, ...ofOthers];
  return first && { code: ofTargets.length > 0 ? 'VersionMismatch' : 'CrossShardStale', stale: [first, ...rest] };
}
