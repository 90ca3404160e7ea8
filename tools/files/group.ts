/**
 * Makes a group of writes as one step under the lock. They share one check of their author's read set, and their syncs
 * overlap. Each has its own anchor and its own outcome, so one that fails takes no other with it.
 */

import { LogosError } from '../../router/base/errors';
import { within } from '../../router/base/signal';
import { carryOut, inTurn, keepsChanging, REPLANS } from '../../router/peer/reversible';
import type { Intend } from '../../router/peer/tool';
import type { Outcome } from '../../router/protocol/frames';
import { watchForErrors } from '../lib/contracts/editor';
import type { ToolOutput } from '../lib/transcript/output';
import type { FileRead } from '../lib/transcript/read-set';
import { isStale } from '../lib/transcript/refusals';
import { keyOf } from '../lib/workspace/paths';
import { noteAuthor } from './authors';
import { load } from './disk';
import { requireUnowned } from './ownership';
import type { Services } from './parts';
import { type FilePlan, type Proposer, planWrite } from './plan';
import type { ReadSet } from './read-set';
import { prepareReadCheck, type ReadCheck, staleFileRefusal, staleReads, staleShardRefusal } from './refusal';

/** A call that waits for its outcome. */
export interface Write extends Proposer {
  name: string;
  intend: Intend;
  targets(): string[];
  resolve(outcome: Outcome): void;
  reject(error: unknown): void;
}

interface CheckedWrite extends Write {
  /** Its refusal, if a shard that its author was shown has changed. */
  overShards?: ToolOutput;
}

interface AttemptedWrite extends CheckedWrite {
  result: ToolOutput;
  /** Undefined if another program changed a target meanwhile. */
  outcome: Outcome | undefined;
}

/** Settles every one of the writes. All that may take long happens here, before and after the lock. */
export async function writeGroup(parts: Services, readSet: ReadSet | undefined, writes: Write[]): Promise<void> {
  const { workspace, store, joined, reservations: turns } = parts;
  const admitted = await mapWrites(writes, async (write) => {
    const keys = keysOf(parts, write);
    if (readSet) await requireUnowned(workspace, readSet.session, readSet.author, keys);
    return { ...write, keys };
  });
  const [first] = admitted;
  if (!first) return;
  const keys = admitted.flatMap((write) => write.keys);
  let done: AttemptedWrite[] = [];
  try {
    const peer = await joined;
    if (readSet) await turns.wait(readSet.session, keys, first.call);
    const paths = keys.map((key) => store.pathOf(key));
    const newErrors = await within(watchForErrors(peer, paths), { abort: first.call.signal });
    const due = await mapWrites(admitted, async (write) => {
      const { name, call, keys } = write;
      if (call.signal.aborted) throw new LogosError('Cancelled', `${name} was cancelled before it began.`);
      return { ...write, overShards: readSet && (await staleShardRefusal(peer, readSet, keys, call)) };
    });
    const attempt = readSet && (await prepareReadCheck(parts, readSet, first.call));
    done = await inTurn(store, () => commitWithRetries(parts, attempt, due));

    // The editor judges the group as a whole, so the errors are told with the last write that changed something.
    const written = done.filter(({ outcome }) => outcome?.anchor);
    const last = written.at(-1);
    const errors = last && newErrors && (await within(newErrors(), { abort: last.call.signal }));
    for (const write of written) {
      const { resolve, outcome, result } = write;
      const text = errors && write === last ? `${result.text}\n${errors}` : result.text;
      resolve({ ...outcome, value: { ...result, text } });
    }
  } catch (error) {
    for (const { reject } of admitted) reject(error);
  }
  if (readSet && !done.some(({ result }) => isStale(result.code))) turns.release(readSet.session, keys);
}

async function commitWithRetries(
  parts: Services,
  attempt: ReadCheck | undefined,
  writes: CheckedWrite[],
): Promise<AttemptedWrite[]> {
  const done: AttemptedWrite[] = [];
  let due = writes;
  for (let tries = 0; due.length > 0 && tries < REPLANS; tries++) {
    const tried = await commitGroup(parts, attempt, due);
    done.push(...tried.filter(({ outcome }) => outcome));
    due = tried.filter(({ outcome }) => !outcome);
  }
  for (const { name, reject } of due) reject(keepsChanging(name));
  return done;
}

async function commitGroup(
  parts: Services,
  attempt: ReadCheck | undefined,
  writes: CheckedWrite[],
): Promise<AttemptedWrite[]> {
  const { store } = parts;
  // The targets are loaded before the check, so a change in between fails either the check or the anchor.
  const planned = await mapWrites(writes, async (write) => {
    const keys = keysOf(parts, write);
    for (const key of keys) await store.requireSaved(key);
    const files = new Map(keys.map((key) => [key, load(store.pathOf(key))]));
    const planning = planWrite(parts, attempt, write, files);
    // A refusal outranks a plan that failed.
    await Promise.allSettled([planning]);
    return { ...write, keys, planning };
  });
  // The check comes after the slow work, as close to the anchors as it can.
  let stale: FileRead[] | undefined;
  return mapWrites(planned, async ({ keys, planning, ...write }) => {
    stale ??= attempt ? staleReads(attempt) : [];
    const refusal = (attempt && staleFileRefusal(parts, attempt, stale, keys, write.call)) ?? write.overShards;
    return commitWrite(
      parts,
      attempt?.readSet,
      write,
      refusal ? { changes: [], texts: [], result: refusal } : await planning,
    );
  });
}

async function commitWrite(
  { workspace, store }: Services,
  readSet: ReadSet | undefined,
  write: CheckedWrite,
  plan: FilePlan,
): Promise<AttemptedWrite> {
  if (readSet) for (const { key, text } of plan.texts) noteAuthor(workspace, key, text, readSet.session);
  const outcome = await carryOut(store, plan, write.call, write.intend);
  if (outcome) readSet?.note(plan.result.delivered);
  // One with no anchor is settled at once. Run again after a crash, it would take the group's changes for someone else's.
  if (outcome && !outcome.anchor) write.resolve(outcome);
  return { ...write, result: plan.result, outcome };
}

const keysOf = ({ workspace }: Services, write: Write): string[] =>
  write.targets().map((path) => keyOf(workspace.root, path));

/** Takes the writes through a step side by side. One that fails is told so, and drops out. */
async function mapWrites<From extends Pick<Write, 'reject'>, To>(
  writes: From[],
  step: (write: From) => Promise<To>,
): Promise<To[]> {
  const results = await Promise.all(writes.map((write) => step(write).catch(write.reject)));
  return results.filter((result) => result !== undefined);
}
