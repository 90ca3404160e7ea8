/**
 * Takes a write from its call to the disk. The writes of one reply queue up in order, and are cut into groups that touch
 * different files. A group is one step under the lock: its writes share one read-set check, and their syncs overlap.
 * Each keeps its own anchor and its own outcome, so one that fails takes no other with it.
 */

import { statSync } from 'node:fs';
import { sep } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { LogosError } from '../../router/base/errors';
import { within } from '../../router/base/signal';
import { commitPlan, keepsChangingError, MAX_REPLANS, storeTool, withStoreLock } from '../../router/peer/reversible';
import { type Intend, parseInput, type Tool, type ToolSpec } from '../../router/peer/tool';
import type { Outcome } from '../../router/protocol/frames';
import { contextOf, needs } from '../lib/calls/context';
import { watchForErrors } from '../lib/contracts/editor';
import type { ToolOutput } from '../lib/transcript/output';
import type { FileRead } from '../lib/transcript/read-set';
import { isStale } from '../lib/transcript/refusals';
import { keyOf } from '../lib/workspace/paths';
import { noteWrite } from './authors';
import { load } from './disk';
import type { WriteDraft } from './draft';
import { requireWritable } from './ownership';
import { type FilePlan, type Proposer, planWrite } from './plan';
import {
  prepareReadCheck,
  type ReadCheck,
  ReadSet,
  staleFileRefusal,
  staleReads,
  staleShardRefusal,
} from './read-check';
import type { Services } from './services';

interface WriteToolSpec<Input> extends ToolSpec<Input> {
  targets(input: Input): string[];
  propose(input: Input, draft: WriteDraft): string;
}

export function writeTool<Input>(services: Services, spec: WriteToolSpec<Input>): Tool {
  const context = needs('readSet', 'follows', 'shardReads', 'budget');
  return storeTool(
    services.store,
    { ...spec, context },
    (args, call, intend) =>
      new Promise((resolve, reject) =>
        enqueue(services, {
          name: spec.name,
          call,
          intend,
          targets: () => spec.targets(parseInput(spec, args)),
          propose: (draft) => spec.propose(parseInput(spec, args), draft),
          resolve,
          reject,
        }),
      ),
  );
}

/** The targets of a group are all in memory at once. */
const GROUP_BYTES = 4 * 1024 * 1024;

interface Queue {
  readSet: ReadSet | undefined;
  waiting: QueuedWrite[];
  /** The id of the call that joined last. */
  last: string;
}

const activeQueues = new Set<Queue>();

function enqueue(services: Services, write: QueuedWrite): void {
  const { id } = write.call;
  const follows = contextOf(write.call, 'follows');
  if (follows === undefined) {
    void drain(services, { readSet: ReadSet.of(write.call), waiting: [write], last: id });
    return;
  }
  const queue = [...activeQueues].find(({ last }) => last === follows);
  // Write Anyway and confirm_write skip the stale check for one call only, so no other write may share that read set.
  if (!queue || queue.readSet?.hasOverride) {
    throw new LogosError('NotHeld', `${follows} is not held. Send this write with its own read set.`);
  }
  queue.waiting.push(write);
  queue.last = id;
}

async function drain(services: Services, queue: Queue): Promise<void> {
  const { readSet, waiting } = queue;
  activeQueues.add(queue);
  while (waiting.length > 0) {
    // Meanwhile the calls that were sent together arrive, and the outcomes of the last group are synced.
    await nextTurn();
    await writeGroup(services, readSet, waiting.splice(0, groupSize(services, waiting)));
  }
  activeQueues.delete(queue);
}

/** How many of these writes, from the first on, can be made side by side. */
function groupSize(services: Services, writes: QueuedWrite[]): number {
  const taken: Footprint[] = [];
  for (const [index, write] of writes.entries()) {
    const footprints = footprintsOf(services, write);
    if (!footprints || footprints.some((one) => taken.some((other) => overlap(one, other)))) return Math.max(index, 1);
    taken.push(...footprints);
    if (taken.reduce((bytes, { size }) => bytes + size, 0) > GROUP_BYTES) return index + 1;
  }
  return writes.length;
}

interface Footprint {
  /** With a final separator. It is lower-cased and normalized, since the disk may ignore those differences. */
  path: string;
  size: number;
}

/** One write may clear the place where another makes a folder. */
const overlap = (a: Footprint, b: Footprint): boolean => a.path.startsWith(b.path) || b.path.startsWith(a.path);

/** Undefined if its arguments are bad. That write then forms a group by itself, and reports what is wrong. */
function footprintsOf({ workspace, store }: Services, write: QueuedWrite): Footprint[] | undefined {
  try {
    return write.targets().map((given) => {
      const path = store.pathOf(keyOf(workspace.root, given));
      const { size = 0 } = statSync(path, { throwIfNoEntry: false }) ?? {};
      return { path: path.normalize().toLowerCase() + sep, size };
    });
  } catch {
    return undefined;
  }
}

/** A call that waits for its outcome. */
interface QueuedWrite extends Proposer {
  name: string;
  intend: Intend;
  targets(): string[];
  resolve(outcome: Outcome): void;
  reject(error: unknown): void;
}

interface CheckedWrite extends QueuedWrite {
  /** Its refusal, if a shard that its author was shown has changed. */
  shardRefusal?: ToolOutput;
}

interface AttemptedWrite extends CheckedWrite {
  result: ToolOutput;
  /** Undefined if another program changed a target meanwhile. */
  outcome: Outcome | undefined;
}

/** Settles every one of the writes. All that may take long happens here, before and after the lock. */
async function writeGroup(services: Services, readSet: ReadSet | undefined, writes: QueuedWrite[]): Promise<void> {
  const { workspace, store, joined, reservations } = services;
  const admitted = await mapWrites(writes, async (write) => {
    const keys = keysOf(services, write);
    if (readSet) await requireWritable(workspace, readSet.session, readSet.author, keys);
    return { ...write, keys };
  });
  const [first] = admitted;
  if (!first) return;
  const keys = admitted.flatMap((write) => write.keys);
  let done: AttemptedWrite[] = [];
  try {
    const peer = await joined;
    if (readSet) await reservations.wait(readSet, keys, first.call);
    const paths = keys.map((key) => store.pathOf(key));
    const newErrors = await within(watchForErrors(peer, paths), { abort: first.call.signal });
    const due = await mapWrites(admitted, async (write) => {
      const { name, call, keys } = write;
      if (call.signal.aborted) throw new LogosError('Cancelled', `${name} was cancelled before it began.`);
      return { ...write, shardRefusal: readSet && (await staleShardRefusal(peer, readSet, keys, call)) };
    });
    const check = readSet && (await prepareReadCheck(services, readSet, first.call));
    done = await withStoreLock(store, () => commitWithRetries(services, check, due));

    // The editor checks the group as a whole, so its errors are reported with the last write that changed something.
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
  if (readSet && !done.some(({ result }) => isStale(result.code))) reservations.release(readSet, keys);
}

async function commitWithRetries(
  services: Services,
  check: ReadCheck | undefined,
  writes: CheckedWrite[],
): Promise<AttemptedWrite[]> {
  const done: AttemptedWrite[] = [];
  let due = writes;
  for (let tries = 0; due.length > 0 && tries < MAX_REPLANS; tries++) {
    const tried = await commitGroup(services, check, due);
    done.push(...tried.filter(({ outcome }) => outcome));
    due = tried.filter(({ outcome }) => !outcome);
  }
  for (const { name, reject } of due) reject(keepsChangingError(name));
  return done;
}

async function commitGroup(
  services: Services,
  check: ReadCheck | undefined,
  writes: CheckedWrite[],
): Promise<AttemptedWrite[]> {
  const { store } = services;
  // The targets are loaded before the check, so a change in between fails either the check or the anchor.
  const planned = await mapWrites(writes, async (write) => {
    const keys = keysOf(services, write);
    for (const key of keys) await store.requireSaved(key);
    const files = new Map(keys.map((key) => [key, load(store.pathOf(key))]));
    const planning = planWrite(services, check, write, files);
    // A refusal outranks a plan that failed.
    await Promise.allSettled([planning]);
    return { ...write, keys, planning };
  });
  // The check comes after the slow work, as close to the anchors as it can.
  let stale: FileRead[] | undefined;
  return mapWrites(planned, async ({ keys, planning, ...write }) => {
    stale ??= check ? staleReads(check) : [];
    const refusal = (check && staleFileRefusal(services, check, stale, keys, write.call)) ?? write.shardRefusal;
    return commitWrite(services, check?.readSet, write, refusal ? { changes: [], result: refusal } : await planning);
  });
}

async function commitWrite(
  { workspace, store }: Services,
  readSet: ReadSet | undefined,
  write: CheckedWrite,
  plan: FilePlan,
): Promise<AttemptedWrite> {
  if (readSet) {
    const author = readSet.author.title ? `the session “${readSet.author.title}”` : `session ${readSet.session}`;
    for (const { key, before, after } of plan.changes) {
      noteWrite(workspace, key, {
        author,
        at: Date.now(),
        blobs: store.blobsOf(write.call),
        before: before?.hash ?? null,
        after: after?.hash ?? null,
      });
    }
  }
  const outcome = await commitPlan(store, plan, write.call, write.intend);
  if (outcome) readSet?.note(plan.result.delivered);
  // A write with no anchor is answered at once. If a crash made it run again, it would see its own group's changes as stale.
  if (outcome && !outcome.anchor) write.resolve(outcome);
  return { ...write, result: plan.result, outcome };
}

const keysOf = ({ workspace }: Services, write: QueuedWrite): string[] =>
  write.targets().map((path) => keyOf(workspace.root, path));

/** Takes the writes through a step side by side. One that fails is told so, and drops out. */
async function mapWrites<From extends Pick<QueuedWrite, 'reject'>, To>(
  writes: From[],
  step: (write: From) => Promise<To>,
): Promise<To[]> {
  const results = await Promise.all(writes.map((write) => step(write).catch(write.reject)));
  return results.filter((result) => result !== undefined);
}
