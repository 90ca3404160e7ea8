/**
 * The tools of Logos sessions. They follow the same rules as HTTP requests, but a session's deliveries are in its
 * transcript, and each commit comes with those that the model had seen when it produced the call.
 */

import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { hasCode, messageOf } from '../../router/base/errors';
import type { Call } from '../../router/peer/call';
import type { Peer } from '../../router/peer/peer';
import { implement, outcomeUnknown, type Tool, tool } from '../../router/peer/tool';
import { contextOf, needs } from '../lib/calls/context';
import { checkFileReads } from '../lib/contracts/files';
import { checkShardReads } from '../lib/contracts/shards';
import type { ToolOutput } from '../lib/transcript/output';
import { type ShardRead, shardLabel } from '../lib/transcript/shard-reads';
import type { Ledger, Shard } from './ledger';
import { orThrow, quoted, ShardRejection } from './rejection';
import { FreeText, Key } from './requests';
import { checkReads, commit, create, read, release, type Transaction } from './rules';
import { type ShardStore, STORE_UNAVAILABLE } from './store';

const CommitInput = z.object({
  key: Key,
  content: z.string().describe('The whole new content.'),
  rationale: FreeText.optional().describe('Why, in a line, for the history.'),
  expected_version: z.int().min(0).optional().describe('For a program that is no session: the version to replace.'),
});
type CommitInput = z.infer<typeof CommitInput>;

/** How much of the shards that have changed a refusal shows. */
const REFUSAL_CHARACTERS = 8000;
const MAX_LISTED = 500;
const RETRY_MS = 500;

export function sessionTools(store: ShardStore, joined: Promise<Peer>): Tool[] {
  const { expected_version: _, ...forModels } = CommitInput.shape;
  return [
    tool({
      name: 'read_shard',
      description: 'Reads a shard: a named text that is shared with other agents.',
      effect: 'read',
      input: z.object({ key: Key }),
      async run({ key }): Promise<ToolOutput> {
        const shard = orThrow(await store.query((tx) => read(tx, key)));
        return { text: show(shard), shards: [{ key, version: shard.version }] };
      },
    }),
    tool({
      name: 'list_shards',
      description: 'Lists the shards, which are named texts that are shared with other agents.',
      effect: 'read',
      input: z.object({ prefix: z.string().default('').describe('Only keys that begin with this.') }),
      run: ({ prefix }) => store.query(({ ledger }) => list(ledger, prefix)),
    }),
    tool({
      name: 'commit_shard',
      description:
        'Replaces the content of a shard that you have read, or creates one. It is refused if any shard or file that you have read has changed since.',
      input: CommitInput,
      schema: z.toJSONSchema(z.object(forModels), { io: 'input' }),
      context: needs('shardReads', 'readSet', 'budget'),
      async run(input, call) {
        // A retried call may already have been applied. Only the log knows, so a failed check must not throw before it is asked.
        const overFiles = await refusalOverFiles(await joined, input.key, call).catch(notChecked);
        return untilSettled(call, () => store.run((tx) => commitOnce(tx, input, call, overFiles)));
      },
      // The log itself knows a call that it has applied, so running it again is how a crash is settled.
      reconcile: () => ({ happened: false }),
      released: (id) => void store.run((tx) => release(tx, id)).catch((error) => console.error(messageOf(error))),
    }),
    implement(checkShardReads, ({ targets, reads }) =>
      store.query(({ ledger }) => ({ refusal: refusalOfFileWrite(ledger, targets, reads) })),
    ),
  ];
}

async function refusalOverFiles(peer: Peer, key: string, call: Call): Promise<ToolOutput | undefined> {
  const { session, context } = call;
  if (!session || !contextOf(call, 'readSet')?.seen.length) return undefined;
  return (await peer.request(checkFileReads, { targets: [shardLabel(key)] }, { session, context })).refusal;
}

const notChecked = (error: unknown): ToolOutput => ({
  text: `Nothing was committed, since the files that you have read could not be checked: ${messageOf(error)}`,
  isError: true,
});

function refusalOfFileWrite(ledger: Ledger, targets: string[], reads: ShardRead[]): ToolOutput | undefined {
  const refusal = checkReads(ledger, [], new Map(reads.map(({ key, version }) => [key, version])));
  if (!refusal) return undefined;
  const output = refused(ledger, refusal, 'written');
  const stale = refusal.stale?.map(({ key }) => ({
    path: shardLabel(key),
    by: ledger.shards.get(key)?.writer ?? undefined,
  }));
  return { ...output, text: `${output.text}\n\n`, code: refusal.error, details: { targets, stale } };
}

const describeShard = ({ key, version, writer, owner }: Shard): string =>
  `${quoted(key)}, version ${version}${writer ? `, by ${writer}` : ''}${owner ? `, owned by ${owner}` : ''}`;

const show = (shard: Shard): string => `Shard ${describeShard(shard)}:\n${shard.content}`;

function list({ shards }: Ledger, prefix: string): string {
  const found = [...shards.values()].filter(({ key }) => key.startsWith(prefix));
  const lines = found
    .slice(0, MAX_LISTED)
    .map((shard) => describeShard(shard) + (shard.goal && `: ${shard.goal.slice(0, 200)}`));
  if (found.length > MAX_LISTED) lines.push(`${found.length - MAX_LISTED} more are left out. Give a longer prefix.`);
  return lines.join('\n') || 'There are no such shards.';
}

function commitOnce(tx: Transaction, input: CommitInput, call: Call, overFiles?: ToolOutput): ToolOutput {
  const { ledger } = tx;
  const { id, caller } = call;
  const { key, content, rationale } = input;
  const done = (version: number): ToolOutput => ({
    text: `Committed ${quoted(key)} as version ${version}.`,
    shards: [{ key, version, own: true }],
  });
  const applied = ledger.calls.get(id);
  if (applied !== undefined) return done(applied);

  const seen = contextOf(call, 'shardReads');
  const expected = seen ? seen.find((read) => read.key === key && !read.partial)?.version : input.expected_version;
  const current = ledger.shards.get(key);
  if (current && expected === undefined) {
    const advice = seen ? 'Read all of it before you replace it.' : 'Give expected_version.';
    return { text: `Nothing was committed: ${quoted(key)} exists. ${advice}`, isError: true };
  }
  if (overFiles) return overFiles;
  // A session may have read a shard from a store that has since been replaced. Unlike over HTTP, that is no error.
  const reads = seen?.filter((read) => ledger.shards.has(read.key)) ?? [];
  const change = { key, content, rationale, reads, agent: caller.id, call: id };
  const shard = current
    ? commit(tx, { ...change, expected })
    : create(tx, { ...change, id: randomUUID(), goal: '', owner: null });
  return shard instanceof ShardRejection ? refused(ledger, shard, 'committed') : done(shard.version);
}

/** Shows the shards that have changed, as far as they fit, so that one retry is usually enough. */
function refused({ shards }: Ledger, { error, detail, stale = [] }: ShardRejection, verb: string): ToolOutput {
  const shown: Shard[] = [];
  let room = REFUSAL_CHARACTERS;
  for (const shard of stale.flatMap(({ key }) => shards.get(key) ?? [])) {
    const { length } = show(shard);
    if (length > room) continue;
    room -= length;
    shown.push(shard);
  }
  const lead = shown.length > 0 ? ['Those shown here now count as read.'] : [];
  return {
    text: [`Nothing was ${verb} (${error}): ${detail}`, ...lead, ...shown.map(show)].join('\n\n'),
    isError: true,
    shards: shown.map(({ key, version }) => ({ key, version })),
  };
}

/** An append that got no answer may have landed, so the call waits for the store to say which. */
async function untilSettled(call: Call, attempt: () => Promise<ToolOutput>): Promise<ToolOutput> {
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      if (!hasCode(error, STORE_UNAVAILABLE)) throw error;
      if (call.signal.aborted) throw outcomeUnknown('commit_shard', 'it was cancelled while the store did not answer');
      call.waiting(messageOf(error));
      await sleep(RETRY_MS);
    }
  }
}
