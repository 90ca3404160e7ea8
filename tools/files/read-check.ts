/** Checks a write against all that its author had been shown, and words the refusal so that one retry is enough. */

import type { Call } from '../../router/peer/call';
import type { Peer } from '../../router/peer/peer';
import { implement, type Tool } from '../../router/peer/tool';
import { supplies } from '../../router/protocol/table';
import { contextOf } from '../lib/calls/context';
import { checkFileReads, type WriterContext } from '../lib/contracts/files';
import { checkShardReads } from '../lib/contracts/shards';
import type { ToolOutput } from '../lib/transcript/output';
import type { Delivery, FileRead } from '../lib/transcript/read-set';
import { shardLabel } from '../lib/transcript/shard-reads';
import { findStaleReads } from '../lib/transcript/validation';
import { Comparison } from './comparison';
import { reportChanges } from './notices';
import { budgetOf, type Services } from './services';

const byPath = (files: FileRead[]): Map<string, FileRead> => new Map(files.map((file) => [file.path, file]));

/** What the author of some writes had been shown. It takes in their results, as the author's transcript will. */
export class ReadSet {
  readonly seen: Map<string, FileRead>;
  readonly next: Map<string, FileRead>;
  readonly author: Omit<WriterContext, 'seen' | 'next'>;

  private constructor(
    readonly session: string,
    { seen, next, ...author }: WriterContext,
  ) {
    this.seen = byPath(seen);
    this.next = byPath(next);
    this.author = author;
  }

  /** A call from the person, through `logos call`, has none. */
  static of(call: Call): ReadSet | undefined {
    const author = contextOf(call, 'readSet');
    return call.session && author && new ReadSet(call.session.id, author);
  }

  /** Whether the model or the person has waived a check. */
  get hasOverride(): boolean {
    return this.author.anyway || this.author.verbatim === true || this.author.waived.length > 0;
  }

  note(delivered: Delivery[] = []): void {
    for (const { path, views, after, known = views } of delivered) {
      this.next.set(path, { path, views });
      if (after === 'edit') this.seen.set(path, { path, views: known });
    }
  }
}

const MAX_NAMED = 5;

/** What the writes of a session are checked with. */
export interface ReadCheck {
  readSet: ReadSet;
  comparison: Comparison;
}

export async function prepareReadCheck(
  { workspace, joined, store }: Services,
  readSet: ReadSet,
  call: Call,
): Promise<ReadCheck> {
  const files = [...readSet.seen.values(), ...readSet.next.values()];
  return { readSet, comparison: await Comparison.of(workspace, await joined, store.blobsOf(call), files) };
}

/** Once the person has stopped the shard service, its shards hold up nothing. */
export async function staleShardRefusal(
  peer: Peer,
  { author }: ReadSet,
  targets: string[],
  call: Call,
): Promise<ToolOutput | undefined> {
  const seen = contextOf(call, 'shardReads') ?? [];
  const reads = seen.filter(({ key }) => !author.waived.includes(shardLabel(key)));
  if (reads.length === 0 || author.anyway || !supplies(peer.table).has(checkShardReads.name)) return undefined;
  return (await peer.request(checkShardReads, { targets, reads }, { signal: call.signal })).refusal;
}

/** Lets the shard service hold a session's commit to the files that it was shown. */
export const fileReadsCheck = (services: Services): Tool =>
  implement(checkFileReads, async ({ targets }, call) => {
    const readSet = ReadSet.of(call);
    const check = readSet && (await prepareReadCheck(services, readSet, call));
    return { refusal: check && staleFileRefusal(services, check, staleReads(check), targets, call) };
  });

/** The read-set check itself: every file that the author was shown, not only the targets. */
export const staleReads = ({ readSet, comparison }: ReadCheck): FileRead[] =>
  readSet.author.anyway ? [] : [...readSet.seen.values()].filter((file) => !comparison.holds(file));

export function staleFileRefusal(
  { reservations, contention }: Services,
  { readSet, comparison }: ReadCheck,
  stale: FileRead[],
  targets: string[],
  call: Call,
): ToolOutput | undefined {
  const { session, author, next } = readSet;
  const reads = stale.map((file) => ({ key: file.path, file }));
  const refusal = findStaleReads(targets, reads, ({ key }) => author.waived.includes(key));
  if (!refusal) return undefined;

  const { code } = refusal;
  const paths = refusal.stale.map(({ key }) => key);
  // An earlier result of the same reply may have shown the change already.
  const unreported = refusal.stale
    .map(({ key, file }) => next.get(key) ?? file)
    .filter((file) => !comparison.holds(file));
  const named = paths.slice(0, MAX_NAMED).join(', ') + (paths.length > MAX_NAMED ? ' and more' : '');
  const head = `Nothing was written (${code}): ${named} changed after you read ${paths.length > 1 ? 'them' : 'it'}.\n`;
  const { text, diff, delivered, changes } = reportChanges(comparison, unreported, budgetOf(call) - head.length);
  const authors = new Map(changes.map(({ path, by }) => [path, by]));

  readSet.note(delivered);
  reservations.hold(session, targets);
  if (unreported.length > 0) contention.note(session, [...authors.keys()]);
  return {
    text: head + (text || 'An earlier result above shows how.\n'),
    isError: true,
    code,
    delivered,
    details: { diff, targets, stale: paths.map((path) => ({ path, by: authors.get(path) })) },
  };
}
