/**
 * Reversible tools. Such a tool only says how keys of a store would change. The peer makes that anchor durable and then
 * writes it, finishes it after a crash, and serves its inverse as `STORE.undo` and `STORE.preview`.
 */
import { isDeepStrictEqual } from 'node:util';
import type * as z from 'zod';
import { hasCode, LogosError } from '../base/errors';
import { type KeyChange, type UndoPlan, UndoRequest } from '../protocol/anchor';
import type { Outcome } from '../protocol/frames';
import type { Call } from './call';
import {
  type Awaitable,
  describe,
  type Intend,
  outcomeUnknown,
  parseInput,
  type Tool,
  type ToolSpec,
  tool,
} from './tool';

export interface Store<State> {
  name: string;
  /** The state of one key, as JSON. Use null for a key that is absent. */
  state: z.ZodType<State>;
  read(key: string, call: Call): Awaitable<State>;
  /** Must be atomic and durable for its one key. It may throw `Changed` if the key has changed since it was read. */
  write(key: string, state: State, call: Call): Awaitable<void>;
  /** Takes a change back from a key that has changed since. Undefined, as without this method, means they overlap. */
  inverse?(change: KeyChange<State>, current: State, call: Call): Awaitable<{ state: State } | undefined>;
  /** Cuts the changes into runs, the keys of each of which are written side by side. By default, one at a time. */
  runs?(changes: KeyChange<State>[]): KeyChange<State>[][];
  /** Keeps other processes out during `work`. The calls of one process already take turns. */
  exclusive?<T>(work: () => Promise<T>): Promise<T>;
}

export interface Plan<State> {
  changes: KeyChange<State>[];
  result: unknown;
}

export interface ReversibleTool<Input, State> extends ToolSpec<Input> {
  store: Store<State>;
  /** Works out the changes and the result, and changes nothing. */
  anchor(input: Input, call: Call): Awaitable<Plan<State>>;
}

/** Something outside Logos may write while an anchor is being synced. The plan is then made again, this often at most. */
export const MAX_REPLANS = 5;

export const keepsChangingError = (name: string): LogosError =>
  new LogosError('Failed', `${name} changed nothing, because its target keeps changing. Try again.`);

export function reversible<Input, State>(spec: ReversibleTool<Input, State>): Tool {
  return storeTool(spec.store, spec, planAndCommit(spec));
}

function planAndCommit<Input, State>(spec: ReversibleTool<Input, State>): Tool['run'] {
  return (args, call, intend) =>
    withStoreLock(spec.store, async () => {
      const input = parseInput(spec, args);
      for (let attempt = 0; attempt < MAX_REPLANS; attempt++) {
        const outcome = await commitPlan(spec.store, await spec.anchor(input, call), call, intend);
        if (outcome) return outcome;
      }
      throw keepsChangingError(spec.name);
    });
}

/** Makes a plan durable, and then writes it. Undefined means that a key has changed since, and nothing was written. */
export async function commitPlan<State>(
  store: Store<State>,
  { changes, result: value }: Plan<State>,
  call: Call,
  intend: Intend,
): Promise<Outcome | undefined> {
  if (changes.length === 0) return { value };
  const outcome = { value, anchor: { store: store.name, changes } };
  await intend(outcome);
  return (await applyChanges(store, changes, call)) ? outcome : undefined;
}

/** A tool whose `run` changes the store only through `commitPlan`, inside `withStoreLock`. */
export function storeTool<Input, State>(store: Store<State>, spec: ToolSpec<Input>, run: Tool['run']): Tool {
  return {
    ...describe(spec, 'reversible'),
    journalled: true,
    store: store.name,
    companions: () => undoServices(store),
    run,
    recover: (_args, call, intent) =>
      withStoreLock(store, async () => {
        if (await applyChanges(store, parseChanges(store, intent.anchor?.changes ?? []), call)) return intent;
        throw outcomeUnknown(spec.name, 'its provider died during the call, and its target has changed since');
      }),
  };
}

const queues = new WeakMap<object, Promise<unknown>>();

export function withStoreLock<State, T>(store: Store<State>, work: () => Promise<T>): Promise<T> {
  const next = (): Promise<T> => (store.exclusive ? store.exclusive(work) : work());
  const turn = (queues.get(store) ?? Promise.resolve()).then(next, next);
  queues.set(store, turn);
  return turn;
}

function parseChanges<State>({ state }: Store<State>, changes: KeyChange[]): KeyChange<State>[] {
  return changes.map(({ key, before, after }) => ({ key, before: state.parse(before), after: state.parse(after) }));
}

/** Writes each key that is still as it was before. Returns false, writing nothing, if one matches neither side. */
async function applyChanges<State>(store: Store<State>, changes: KeyChange<State>[], call: Call): Promise<boolean> {
  const due: KeyChange<State>[] = [];
  let matches = true;
  // Every key is read, which lets the store clear away what a crash left of its write.
  for (const change of changes) {
    const current = await store.read(change.key, call);
    if (isDeepStrictEqual(current, change.after)) continue;
    matches &&= isDeepStrictEqual(current, change.before);
    due.push(change);
  }
  if (!matches) return false;
  const written: KeyChange<State>[] = [];
  const write = async (change: KeyChange<State>): Promise<void> => {
    await store.write(change.key, change.after, call);
    written.push(change);
  };
  for (const run of store.runs?.(due) ?? due.map((change) => [change])) {
    const failed = (await Promise.allSettled(run.map(write))).find((outcome) => outcome.status === 'rejected');
    if (!failed) continue;
    for (const { key, before } of written.reverse()) await store.write(key, before, call);
    if (hasCode(failed.reason, 'Changed')) return false;
    throw failed.reason;
  }
  return true;
}

/** An undo is a reversible call itself, so it survives a kill halfway and can be undone in turn. */
function undoServices<State>(store: Store<State>): Tool[] {
  const common = { kind: 'service' as const, input: UndoRequest, schema: { type: 'object' } };
  return [
    tool({
      ...common,
      name: `${store.name}.preview`,
      description: `Shows what ${store.name}.undo would change.`,
      effect: 'read',
      run: (request, call) => withStoreLock(store, () => planUndo(store, request, call)),
    }),
    reversible({
      ...common,
      name: `${store.name}.undo`,
      description: `Takes back changes to ${store.name}.`,
      callers: ['harness', 'observer'],
      store,
      async anchor(request, call) {
        const plan = await planUndo(store, request, call);
        if (plan.overlaps.length > 0 && request.onOverlap === 'stop') {
          throw new LogosError('Overlap', `Nothing was undone: later changes overlap in ${plan.overlaps.join(', ')}.`);
        }
        return { changes: plan.changes, result: plan };
      },
    }),
  ];
}

async function planUndo<State>(
  store: Store<State>,
  { changes, onOverlap }: UndoRequest,
  call: Call,
): Promise<UndoPlan & { changes: KeyChange<State>[] }> {
  const planned = new Map<string, KeyChange<State>>();
  const overlaps = new Set<string>();
  for (const change of parseChanges(store, changes)) {
    const { key } = change;
    let step = planned.get(key);
    if (!step) {
      const now = await store.read(key, call);
      step = { key, before: now, after: now };
      planned.set(key, step);
    }
    const untouched = isDeepStrictEqual(step.after, change.after) || isDeepStrictEqual(step.after, change.before);
    const undone = untouched ? { state: change.before } : await store.inverse?.(change, step.after, call);
    if (!undone) overlaps.add(key);
    step.after = undone ? undone.state : change.before;
  }
  const wanted = ({ key, before, after }: KeyChange<State>): boolean =>
    !isDeepStrictEqual(before, after) && (onOverlap === 'overwrite' || !overlaps.has(key));
  return { changes: [...planned.values()].filter(wanted), overlaps: [...overlaps] };
}
