/**
 * What each request does to the shards. A rule checks and records in one synchronous step, so nothing can come between
 * the two. Rules know nothing of connections, clocks or stores.
 */
import { findStaleReads } from '../lib/transcript/validation';
import { nextLinks } from './history';
import type { Ledger, Shard } from './ledger';
import type { ShardEvent } from './log';
import { notFound, quoted, ShardRejection, type StaleShard } from './rejection';

export const MAX_CONTENT_BYTES = 512 * 1024;

/** The shards as they will be once the entry that is being built is appended. */
export interface Transaction {
  readonly ledger: Ledger;
  /** Adds an event to the entry, and applies it to `ledger`. */
  record(event: ShardEvent): void;
}

export type Rule<Answer> = (tx: Transaction) => Answer;

interface Read {
  key: string;
  version: number;
}

interface WriteRequest {
  key: string;
  content: string;
  rationale?: string;
  /** Each wins over the delivery log's entry for the same key. */
  reads: Read[];
  /** The id of a session's call. A session's deliveries are in its transcript, so none is logged for it. */
  call?: string;
}

interface CreateRequest extends WriteRequest {
  id: string;
  goal: string;
  owner: string | null;
  agent: string | null;
}

interface CommitRequest extends WriteRequest {
  agent: string;
  /** The version that it replaces. Without one, the delivery log decides. */
  expected?: number;
}

const find = ({ ledger }: Transaction, key: string): Shard | ShardRejection => ledger.shards.get(key) ?? notFound(key);

export function read(tx: Transaction, key: string, agent?: string | null): Shard | ShardRejection {
  const shard = find(tx, key);
  if (agent && !(shard instanceof ShardRejection) && tx.ledger.deliveries.get(agent)?.get(key) !== shard.version) {
    tx.record({ type: 'deliver', agent, key, version: shard.version });
  }
  return shard;
}

export function create(
  tx: Transaction,
  { id, goal, owner, agent, reads, ...change }: CreateRequest,
): Shard | ShardRejection {
  const { key, call } = change;
  if (tx.ledger.shards.has(key)) return new ShardRejection('ShardAlreadyExists', `The shard ${quoted(key)} exists.`);
  const rejection = tooLarge(change.content) ?? stale(tx, { key, agent, reads });
  if (rejection) return rejection;
  tx.record({ type: 'write', ...change, version: 0, writer: agent, earlier: [], origin: { id, goal, owner } });
  return read(tx, key, call === undefined ? agent : null);
}

export function commit(tx: Transaction, request: CommitRequest): Shard | ShardRejection {
  const { key, content, rationale, agent, call } = request;
  const shard = find(tx, key);
  if (shard instanceof ShardRejection) return shard;
  const rejection = tooLarge(content) ?? notOwner(shard, agent) ?? stale(tx, request);
  if (rejection) return rejection;
  const version = shard.version + 1;
  tx.record({ type: 'write', key, version, content, writer: agent, rationale, earlier: nextLinks(shard), call });
  // An agent knows what it has written, so its own commit counts as read.
  return read(tx, key, call === undefined ? agent : null);
}

/** Makes `owner` the only writer of a shard, or with null lets all write again. */
export function setOwner(tx: Transaction, key: string, owner: string | null, agent: string): Shard | ShardRejection {
  const shard = find(tx, key);
  if (shard instanceof ShardRejection) return shard;
  const rejection = notOwner(shard, agent);
  if (rejection) return rejection;
  tx.record({ type: 'own', key, owner });
  return find(tx, key);
}

export function forget(tx: Transaction, agent: string): void {
  if (tx.ledger.deliveries.has(agent)) tx.record({ type: 'forget', agent });
}

export function release(tx: Transaction, call: string): void {
  if (tx.ledger.calls.has(call)) tx.record({ type: 'release', call });
}

function stale(
  tx: Transaction,
  write: Pick<CreateRequest, 'key' | 'agent' | 'reads'> & { expected?: number },
): ShardRejection | undefined {
  const { key: target, agent, expected, reads } = write;
  const { shards, deliveries } = tx.ledger;
  const unknown = reads.find(({ key }) => !shards.has(key));
  if (unknown) return notFound(unknown.key);

  const readSet = new Map(agent === null ? [] : deliveries.get(agent));
  for (const { key, version } of reads) readSet.set(key, version);
  if (expected !== undefined) readSet.set(target, expected);
  const rejection = checkReads(tx.ledger, [target], readSet);
  if (rejection && shards.has(target))
    tx.record({ type: 'conflict', key: target, cross: rejection.error === 'CrossShardStale' });
  return rejection;
}

/** A transcript can outlive a store. What it saw of a shard that is not here cannot have changed. */
export function checkReads(
  { shards }: Ledger,
  targets: string[],
  versions: Map<string, number>,
): ShardRejection | undefined {
  const compared = Array.from(versions, ([key, version]): StaleShard => {
    return { key, version_at_read: version, current_version: shards.get(key)?.version ?? version };
  });
  const found = findStaleReads(targets, compared, (read) => read.version_at_read === read.current_version);
  if (!found) return undefined;
  const list = found.stale.map(
    (read) => `${quoted(read.key)} was read at version ${read.version_at_read} and is at ${read.current_version}`,
  );
  return new ShardRejection(found.code, `${list.join('; ')}. Read again and retry.`, found.stale);
}

function tooLarge(content: string): ShardRejection | undefined {
  const bytes = Buffer.byteLength(content);
  if (bytes <= MAX_CONTENT_BYTES) return undefined;
  return new ShardRejection(
    'DeltaTooLarge',
    `The content has ${bytes} bytes. A shard holds at most ${MAX_CONTENT_BYTES}.`,
  );
}

function notOwner({ key, owner }: Shard, agent: string): ShardRejection | undefined {
  if (owner === null || owner === agent) return undefined;
  return new ShardRejection('NotOwner', `Only ${quoted(owner)} may write ${quoted(key)}.`);
}
