/**
 * What each request does to the shards. A rule checks and records in one synchronous step, so nothing can come between
 * the two. Rules know nothing of connections, clocks or stores.
 */
import { validate } from '../lib/transcript/validation';
import type { ShardEvent } from './entries';
import { nextLinks } from './history';
import type { Ledger, Shard } from './ledger';
import { notFound, quoted, Rejection, type StaleShard } from './rejection';

export const MAX_CONTENT_BYTES = 512 * 1024;

/** The shards as they will be if the entry that is being drafted lands. */
export interface Transaction {
  readonly ledger: Ledger;
  /** Adds an event to the entry, and applies it to `ledger`. */
  record(event: ShardEvent): void;
}

export type Rule<Answer> = (draft: Transaction) => Answer;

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

const find = ({ ledger }: Transaction, key: string): Shard | Rejection => ledger.shards.get(key) ?? notFound(key);

export function read(draft: Transaction, key: string, agent?: string | null): Shard | Rejection {
  const shard = find(draft, key);
  if (agent && !(shard instanceof Rejection) && draft.ledger.deliveries.get(agent)?.get(key) !== shard.version) {
    draft.record({ type: 'deliver', agent, key, version: shard.version });
  }
  return shard;
}

export function create(
  draft: Transaction,
  { id, goal, owner, agent, reads, ...change }: CreateRequest,
): Shard | Rejection {
  const { key, call } = change;
  if (draft.ledger.shards.has(key)) return new Rejection('ShardAlreadyExists', `The shard ${quoted(key)} exists.`);
  const refusal = tooLarge(change.content) ?? stale(draft, { key, agent, reads });
  if (refusal) return refusal;
  draft.record({ type: 'write', ...change, version: 0, writer: agent, earlier: [], origin: { id, goal, owner } });
  return read(draft, key, call === undefined ? agent : null);
}

export function commit(draft: Transaction, request: CommitRequest): Shard | Rejection {
  const { key, content, rationale, agent, call } = request;
  const shard = find(draft, key);
  if (shard instanceof Rejection) return shard;
  const refusal = tooLarge(content) ?? notOwner(shard, agent) ?? stale(draft, request);
  if (refusal) return refusal;
  const version = shard.version + 1;
  draft.record({ type: 'write', key, version, content, writer: agent, rationale, earlier: nextLinks(shard), call });
  // An agent knows what it has written, so its own commit counts as read.
  return read(draft, key, call === undefined ? agent : null);
}

/** Makes `owner` the only writer of a shard, or with null lets all write again. */
export function setOwner(draft: Transaction, key: string, owner: string | null, agent: string): Shard | Rejection {
  const shard = find(draft, key);
  if (shard instanceof Rejection) return shard;
  const refusal = notOwner(shard, agent);
  if (refusal) return refusal;
  draft.record({ type: 'own', key, owner });
  return find(draft, key);
}

export function forget(draft: Transaction, agent: string): void {
  if (draft.ledger.deliveries.has(agent)) draft.record({ type: 'forget', agent });
}

export function release(draft: Transaction, call: string): void {
  if (draft.ledger.calls.has(call)) draft.record({ type: 'release', call });
}

function stale(
  draft: Transaction,
  write: Pick<CreateRequest, 'key' | 'agent' | 'reads'> & { expected?: number },
): Rejection | undefined {
  const { key: target, agent, expected, reads } = write;
  const { shards, deliveries } = draft.ledger;
  const unknown = reads.find(({ key }) => !shards.has(key));
  if (unknown) return notFound(unknown.key);

  const readSet = new Map(agent === null ? [] : deliveries.get(agent));
  for (const { key, version } of reads) readSet.set(key, version);
  if (expected !== undefined) readSet.set(target, expected);
  const refusal = checkReads(draft.ledger, [target], readSet);
  if (refusal && shards.has(target))
    draft.record({ type: 'conflict', key: target, cross: refusal.error === 'CrossShardStale' });
  return refusal;
}

/** A transcript can outlive a store. What it saw of a shard that is not here cannot have changed. */
export function checkReads(
  { shards }: Ledger,
  targets: string[],
  versions: Map<string, number>,
): Rejection | undefined {
  const compared = Array.from(versions, ([key, version]): StaleShard => {
    return { key, version_at_read: version, current_version: shards.get(key)?.version ?? version };
  });
  const found = validate(targets, compared, (read) => read.version_at_read === read.current_version);
  if (!found) return undefined;
  const list = found.stale.map(
    (read) => `${quoted(read.key)} was read at version ${read.version_at_read} and is at ${read.current_version}`,
  );
  return new Rejection(found.code, `${list.join('; ')}. Read again and retry.`, found.stale);
}

function tooLarge(content: string): Rejection | undefined {
  const bytes = Buffer.byteLength(content);
  if (bytes <= MAX_CONTENT_BYTES) return undefined;
  return new Rejection('DeltaTooLarge', `The content has ${bytes} bytes. A shard holds at most ${MAX_CONTENT_BYTES}.`);
}

function notOwner({ key, owner }: Shard, agent: string): Rejection | undefined {
  if (owner === null || owner === agent) return undefined;
  return new Rejection('NotOwner', `Only ${quoted(owner)} may write ${quoted(key)}.`);
}
