/** Checks a write against all that its author had been shown, and words the refusal so that one retry is enough. */
import * as z from 'zod';
import type { Call } from '../../router/peer/call';
import type { Peer } from '../../router/peer/peer';
import { implement, type Tool } from '../../router/peer/tool';
import { supplies } from '../../router/protocol/table';
import { Author, checkFileReads } from '../control/services/files';
import { checkShardReads } from '../control/services/shards';
import type { ToolOutput } from '../transcript/output';
import { ShardRead, shardLabel } from '../transcript/shard-reads';
import { validate } from '../transcript/validation';
import { budgetOf } from './budget';
import { Comparison } from './comparison';
import { tell } from './notices';
import type { Parts } from './parts';

const MAX_NAMED = 5;
const ShardReads = z.array(ShardRead).default([]);

/** A call from a session. One from the person, through `logos call`, has no read set. */
export interface Attempt {
  session: string;
  author: Author;
  comparison: Comparison;
  /** Its refusal, if a shard that its author was shown has changed. */
  overShards?: ToolOutput;
}

export async function attemptOf(
  { workspace, joined, store }: Parts,
  session: string,
  author: Author,
  call: Call,
): Promise<Attempt> {
  const files = [...author.seen, ...author.next];
  return { session, author, comparison: await Comparison.of(workspace, await joined, store.blobsOf(call), files) };
}

/** Once the person has stopped the shard service, its shards hold up nothing. */
export async function refusalOverShards(
  peer: Peer,
  author: Author,
  targets: string[],
  call: Call,
): Promise<ToolOutput | undefined> {
  const seen = ShardReads.parse(call.context.shardReads);
  const reads = seen.filter(({ key }) => !author.waived.includes(shardLabel(key)));
  if (reads.length === 0 || author.anyway || !supplies(peer.table).has(checkShardReads.name)) return undefined;
  return (await peer.request(checkShardReads, { targets, reads }, { signal: call.signal })).refusal;
}

/** Lets the shard service hold a session's commit to the files that it was shown. */
export const fileReadsCheck = (parts: Parts): Tool =>
  implement(checkFileReads, async ({ targets }, call) => {
    const attempt = call.session && (await attemptOf(parts, call.session.id, Author.parse(call.context.readSet), call));
    return { refusal: attempt && refusalOf(parts, attempt, targets, call) };
  });

export function refusalOf(
  { turns, contention }: Parts,
  { session, author, comparison, overShards }: Attempt,
  targets: string[],
  call: Call,
): ToolOutput | undefined {
  if (author.anyway) return undefined;
  const reads = author.seen
    .filter(({ path }) => !author.waived.includes(path))
    .map((file) => ({ key: file.path, file }));
  const refusal = validate(targets, reads, ({ file }) => comparison.holds(file));
  if (!refusal) return overShards;

  const { code } = refusal;
  const paths = refusal.stale.map(({ key }) => key);
  // An earlier result of the same reply may have shown the change already.
  const next = new Map(author.next.map((file) => [file.path, file]));
  const untold = refusal.stale.map(({ key, file }) => next.get(key) ?? file).filter((file) => !comparison.holds(file));
  const named = paths.slice(0, MAX_NAMED).join(', ') + (paths.length > MAX_NAMED ? ' and more' : '');
  const head = `Nothing was written (${code}): ${named} changed after you read ${paths.length > 1 ? 'them' : 'it'}.\n`;
  const { text, diff, delivered, changes } = tell(comparison, untold, budgetOf(call) - head.length);
  const authors = new Map(changes.map(({ path, by }) => [path, by]));

  turns.hold(session, targets);
  if (untold.length > 0) contention.note(session, [...authors.keys()]);
  return {
    text: head + (text || 'An earlier result above shows how.\n'),
    isError: true,
    code,
    delivered,
    details: { diff, targets, stale: paths.map((path) => ({ path, by: authors.get(path) })) },
  };
}
