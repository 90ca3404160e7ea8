/** What every tool that changes files goes through: its turn, the check of its author's read set, and the anchor. */
import * as z from 'zod';
import { putBlob } from '../../router/journal/blobs';
import type { Call } from '../../router/peer/call';
import { type Plan, reversible } from '../../router/peer/reversible';
import { parseInput, type Tool, type ToolSpec } from '../../router/peer/tool';
import type { KeyChange } from '../../router/protocol/anchor';
import { LogosError } from '../../router/protocol/errors';
import { keyOf } from '../control/paths';
import { watchForErrors } from '../control/services/editor';
import { Author, type FileState } from '../control/services/files';
import { type ToolOutput, toOutput } from '../transcript/output';
import type { Delivery } from '../transcript/read-set';
import { isStale } from '../transcript/refusals';
import { noteAuthor } from './authors';
import { load, type OnDisk, requireFits } from './disk';
import { requireUnowned } from './ownership';
import type { Parts } from './parts';
import { type Attempt, attemptOf, refusalOf, refusalOverShards } from './refusal';
import { shownText } from './text';
import { covers, type Seen } from './views';

export interface Target {
  key: string;
  file: OnDisk | undefined;
}

/** What becomes of one file. */
export interface Outcome {
  target: Target;
  /** Undefined removes it. */
  bytes: Buffer | undefined;
  /** Where it takes its permissions and its views from, if not from itself. */
  source?: Target;
  /** What the model knows of it afterwards, given what it knew before. */
  views(before: Seen[]): Seen[];
}

export interface Proposal {
  outcomes: Outcome[];
  text: string;
  diff: string;
}

interface WriterSpec<Input> extends ToolSpec<Input> {
  paths(input: Input): string[];
  /** It replaces whatever its target holds, all of which its author must have seen. */
  overwrites?: boolean;
  propose(input: Input, target: (path: string) => Target): Proposal;
}

/** A read set can hold thousands of files, so its schema is compiled for the first write. */
const MaybeAuthor = z.lazy(() => z.compile(Author.optional()));
const attempts = new WeakMap<Call, Attempt>();

export function writer<Input>(parts: Parts, spec: WriterSpec<Input>): Tool {
  const { workspace, store, joined, turns } = parts;
  const anchored = reversible({
    ...spec,
    context: ['readSet', 'shardReads', 'budget'],
    store,
    anchor: (input, call) => plan(parts, spec, input, call),
  });
  // All that may take long happens here, before and after the lock.
  const run: Tool['run'] = async (args, call, intend) => {
    const keys = spec.paths(parseInput(spec, args)).map((path) => keyOf(workspace.root, path));
    const peer = await joined;
    const author = call.session && MaybeAuthor.parse(call.context.readSet);
    const session = author && call.session?.id;
    if (session) {
      await requireUnowned(workspace, session, author, keys);
      await turns.wait(session, keys, call);
    }
    let code: string | undefined;
    try {
      const newErrors = await watchForErrors(
        peer,
        keys.map((key) => store.pathOf(key)),
      );
      if (session) {
        const overShards = await refusalOverShards(peer, author, keys, call);
        attempts.set(call, { ...(await attemptOf(parts, session, author, call)), overShards });
      }
      const outcome = await anchored.run(args, call, intend);
      const output = toOutput(outcome.value);
      code = output.code;
      const errors = outcome.anchor && (await newErrors());
      return errors ? { ...outcome, value: { ...output, text: `${output.text}\n${errors}` } } : outcome;
    } finally {
      if (session && !isStale(code)) turns.release(session, keys);
    }
  };
  return { ...anchored, run };
}

async function plan<Input>(parts: Parts, spec: WriterSpec<Input>, input: Input, call: Call): Promise<Plan<FileState>> {
  const { workspace, store } = parts;
  const attempt = attempts.get(call);
  const keys = spec.paths(input).map((path) => keyOf(workspace.root, path));
  for (const key of keys) await store.requireSaved(key);
  // The targets are loaded before the check, so a change in between fails either the check or the anchor.
  const files = new Map(keys.map((key) => [key, load(store.pathOf(key))]));
  const refusal = attempt && refusalOf(parts, attempt, keys, call);
  if (refusal) return { changes: [], result: refusal };

  const { outcomes, text, diff } = spec.propose(input, (path) => {
    const key = keyOf(workspace.root, path);
    return { key, file: files.get(key) };
  });
  const changes: KeyChange<FileState>[] = [];
  for (const { target, bytes, source = target } of outcomes) {
    const { key, file } = target;
    if (bytes && file?.bytes.equals(bytes)) continue;
    if (file && bytes && (file.stats.mode & 0o222) === 0) {
      throw new LogosError('ReadOnly', `${key} is marked read-only. Ask the person before you change that.`);
    }
    // A larger file could not be loaded again, to finish this write after a crash or to undo it.
    requireFits(`${key} would have`, bytes?.length ?? 0);
    if (attempt && spec.overwrites) requireSeen(attempt, target);
    const hash = bytes && putBlob(store.blobsOf(call), bytes);
    const before = store.stateOf(file, call);
    const origin = source === target ? before : store.stateOf(source.file, call);
    changes.push({ key, before, after: hash ? { executable: false, ...origin, hash } : null });
    if (attempt) noteAuthor(workspace, key, bytes && shownText(bytes), attempt.session);
  }
  const result: ToolOutput = { text, details: { diff } };
  return { changes, result: attempt ? withDeliveries(result, attempt, outcomes) : result };
}

function requireSeen({ author, comparison }: Attempt, { key, file }: Target): void {
  const views = author.seen.find(({ path }) => path === key)?.views ?? [];
  if (!file || author.anyway || covers(comparison.open(views), shownText(file.bytes))) return;
  throw new LogosError(
    'NotRead',
    `Nothing was written: ${key} exists, and you have not read ${views.length > 0 ? 'all of ' : ''}it as it is now. Read it first, or change a part with edit_file.`,
  );
}

function withDeliveries(result: ToolOutput, { author, comparison }: Attempt, outcomes: Outcome[]): ToolOutput {
  const delivered = outcomes.map(({ target, source = target, views }): Delivery => {
    const [seen, next] = [author.seen, author.next].map(
      (files) => files.find(({ path }) => path === source.key)?.views,
    );
    const carried = (before: Delivery['views'] = []): Delivery['views'] =>
      comparison.keep(views(comparison.open(before)));
    const differ = next && JSON.stringify(next) !== JSON.stringify(seen);
    return { path: target.key, after: 'edit', views: carried(next ?? seen), known: differ ? carried(seen) : undefined };
  });
  let { text } = result;
  for (const file of author.seen) {
    if (!author.waived.includes(file.path) || comparison.holds(file)) continue;
    delivered.push({ path: file.path, after: 'edit', views: [] });
    text += `\n${file.path} keeps changing, so your writes are no longer checked against it. Read it again before you rely on it.`;
  }
  return { ...result, text, delivered };
}
