/**
 * A session's calls on their way through the pipeline. Each stage leaves an entry before the next begins: an `ask` if
 * the person is needed, a `dispatch` before anything is sent, and a `result`. So a new harness can go on from any of them.
 */

import * as z from 'zod';
import { fromFailure, hasCode, LogosError, toFailure } from '../../router/base/errors';
import { within } from '../../router/base/signal';
import { putBlob, putImage } from '../../router/journal/blobs';
import { outcomeUnknown } from '../../router/peer/tool';
import { UndoPlan } from '../../router/protocol/anchor';
import type { Outcome } from '../../router/protocol/frames';
import { RESTART_TIMEOUT_MS } from '../../router/protocol/limits';
import type { Capability } from '../../router/protocol/node';
import { type Supply, supplies } from '../../router/protocol/table';
import { wants } from '../lib/calls/context';
import {
  type Authorization,
  alreadyPrepared,
  authorize,
  type CallOrigin,
  execute,
  finalize,
  type PreparedCall,
} from '../lib/calls/pipeline';
import { undoNotice } from '../lib/changes/undo';
import type { DraftOf } from '../lib/transcript/entries';
import type { Image } from '../lib/transcript/messages';
import { type ToolOutput, toOutput, withNote } from '../lib/transcript/output';
import { digestOf } from '../lib/transcript/projection';
import { notRun } from '../lib/transcript/recovery';
import { shardsSeen } from '../lib/transcript/shard-reads';
import type { OpenCall } from '../lib/transcript/state';
import { resultBudget } from './budget';
import { LiveCall } from './live';
import type { LocalTool } from './local-tool';
import { localToolNamed } from './local-tools';
import { afterRefusal, asksIfRefused, readSetContext } from './reads';
import type { Session } from './session';

/** This many writes share one check of the read set, and their syncs. */
const WRITES_TOGETHER = 32;
/** A verdict that takes longer is explained as a wait. */
const QUIET_MS = 500;

/** Starts the first call, and with it those straight after it that need not wait for its result. */
export async function startCalls(session: Session, [first, ...others]: [OpenCall, ...OpenCall[]]): Promise<void> {
  try {
    if (first.error) throw fromFailure(first.error);
    const provider = localToolNamed(first.name) ?? (await awaitProvider(session, first));
    const isOnBus = 'node' in provider;
    const { seq } = session.state;
    const verdict = await authorizeCall(session, first, isOnBus ? provider.capability : provider.capability());
    const batch = isOnBus && verdict.verdict === 'allow' ? await batchWith(session, provider, others) : [];
    // The person has stopped the turn or changed the mode meanwhile, so the loop decides again.
    if (session.state.seq !== seq || (session.stopped.aborted && first.by === 'model')) return;
    if (verdict.verdict === 'ask') {
      const { reason, why, rule } = verdict;
      session.record({ type: 'ask', kind: 'approval', call: first.id, reason, why, rule });
      return;
    }
    if (!isOnBus) return await startLocally(session, provider, first);
    batch.unshift({ call: first, supply: provider });
    for (const { call, supply } of batch) recordDispatch(session, call, supply);
    await executeAll(
      session,
      batch.map(({ call }) => call),
      false,
    );
  } catch (error) {
    if (first.result || first.dispatch) throw error;
    session.record(
      hasCode(error, 'Cancelled')
        ? notRun(first, 'the person stopped the turn')
        : await failedResult(session, first, error),
    );
  }
}

/** Sends dispatches that are recorded already. Each attaches to its running call, or gets its stored result. */
export async function collectCalls(session: Session, calls: OpenCall[]): Promise<void> {
  await session.synced();
  const [first] = calls;
  const local = first && localToolNamed(first.name);
  await (first && local ? runLocally(session, local, first) : executeAll(session, calls, true));
}

/** Answers an open approval that `--yes` or a change of mode has made needless. */
export async function approveIfNowAllowed(session: Session, command: string): Promise<void> {
  const { state } = session;
  const { question, calls, seq } = state;
  const call = question?.kind === 'approval' && calls.find(({ id }) => id === question.call);
  const tool = call && supplies(session.peer.table).get(call.name)?.capability;
  if (tool && (await isAllowed(session, call, tool)) && state.seq === seq) {
    session.record({ type: 'answer', command, ask: question.seq, yes: true });
  }
}

const prepared = (session: Session, call: OpenCall, tool: Capability): PreparedCall =>
  alreadyPrepared(originOf(session, call), tool, call.args);

async function authorizeCall(session: Session, call: OpenCall, tool: Capability): Promise<Authorization> {
  if (call.by === 'undo') return { verdict: 'allow' };
  const origin = originOf(session, call);
  // An approved call may still be refused, as after a change to plan mode, but needs no second dry run.
  const judging = authorize(alreadyPrepared({ ...origin, yes: origin.yes || !!call.answer?.yes }, tool, call.args));
  const verdict = (await within(judging, { timeoutMs: QUIET_MS })) ?? (await slowVerdict(session, call, judging));
  return call.answer?.yes ? { verdict: 'allow' } : verdict;
}

/** In a large repository, the dry run of a search or a diff takes seconds. */
async function slowVerdict(
  session: Session,
  { id }: OpenCall,
  judging: Promise<Authorization>,
): Promise<Authorization> {
  session.waiting(id, 'Checking whether the call needs approval.');
  const verdict = await within(judging, { abort: session.stopped }).finally(() => session.waiting(id, ''));
  if (!verdict) throw new LogosError('Cancelled', 'The person stopped the turn.');
  return verdict;
}

/** A call that cannot be authorized reports why when its own turn comes. */
const isAllowed = (session: Session, call: OpenCall, tool: Capability): Promise<boolean> =>
  authorizeCall(session, call, tool).then(
    ({ verdict }) => verdict === 'allow',
    () => false,
  );

/** Waits for a provider that is starting or coming back, and says so meanwhile. */
async function awaitProvider(session: Session, { id, name }: OpenCall): Promise<Supply> {
  try {
    const onWaiting = (reason: string): void => session.waiting(id, reason);
    return await session.peer.find(name, { signal: session.stopped, findTimeoutMs: RESTART_TIMEOUT_MS, onWaiting });
  } finally {
    session.waiting(id, '');
  }
}

interface Routed {
  call: OpenCall;
  supply: Supply;
}

/** Reads go with a read, and writes with a write whose provider keeps them in order. None may need the person. */
async function batchWith(session: Session, first: Supply, calls: OpenCall[]): Promise<Routed[]> {
  const batch: Routed[] = [];
  const reads = first.capability.effect === 'read';
  if (!reads && (!wants(first.capability, 'follows') || asksIfRefused(session.state))) return batch;
  const fits = ({ node, capability }: Supply, { confirms }: OpenCall): boolean =>
    reads ? capability.effect === 'read' : node.id === first.node.id && wants(capability, 'follows') && !confirms;

  for (const call of reads ? calls : calls.slice(0, WRITES_TOGETHER - 1)) {
    if (call.dispatch || call.error || localToolNamed(call.name)) break;
    const supply = supplies(session.peer.table).get(call.name);
    if (supply?.capability.kind !== 'tool' || !fits(supply, call)) break;
    if (!(await isAllowed(session, call, supply.capability))) break;
    batch.push({ call, supply });
  }
  return batch;
}

/**
 * The id follows from the call itself. So even if a transcript loses its last lines, the same call gets the same id
 * and is not run again, and a different call never gets its result.
 */
function recordDispatch(session: Session, call: OpenCall, { node, capability }: Supply): void {
  const { effect } = capability;
  const digest = digestOf(JSON.stringify([call.name, call.args])).slice(0, 8);
  const id = `${session.id}/${call.id}.${call.dispatches + 1}-${digest}`;
  const journal = effect === 'read' ? null : (node.journal ?? null);
  session.record({ type: 'dispatch', call: call.id, id, provider: node.id, journal, effect });
}

/** The write that was sent just before another. */
interface Previous {
  id: string;
  done: Promise<void>;
}

/** Sends them all at once. Reads are recorded as they come back, and writes in their order. */
async function executeAll(session: Session, calls: OpenCall[], again: boolean): Promise<void> {
  let previous: Previous | undefined;
  const sent = calls.map((call) => {
    const done = executeOne(session, call, again, previous);
    if (call.dispatch && call.dispatch.effect !== 'read') previous = { id: call.dispatch.id, done };
    return done;
  });
  await Promise.all(sent);
}

/** If this records nothing, the call stays dispatched, and is collected once those before it have their results. */
async function executeOne(session: Session, call: OpenCall, again: boolean, previous?: Previous): Promise<void> {
  const { dispatch, name } = call;
  if (!dispatch) return;
  const { seq, id, journal, effect } = dispatch;
  await session.synced();
  const sentTo = effect !== 'read' && (again || journal !== null) ? journal : undefined;
  const live = new LiveCall(session, seq, name);
  const record = (draft: DraftOf<'result' | 'ask'>): void => {
    // The person is asked about one call at a time, the earliest first.
    if (draft.type === 'result' || call === session.state.calls.find(({ result }) => !result)) session.record(draft);
  };
  try {
    // After a reboot, the provider may still be starting, and only it can say what context it wants.
    const { capability } =
      supplies(session.peer.table).get(name) ??
      (await awaitProvider(session, call).catch((error: unknown) => {
        throw sentTo === undefined
          ? error
          : outcomeUnknown(name, 'its provider died during the call, and has not come back');
      }));
    const outcome = await live
      .run((options) => execute(prepared(session, call, capability), { ...options, id, sentTo, follows: previous?.id }))
      .finally(() => previous?.done);
    record(afterRefusal(session, await resultOf(session, call, outcome)));
  } catch (error) {
    if (previous && hasCode(error, 'NotHeld')) return;
    const unknown = effect !== 'read' && call.by === 'model' && hasCode(error, 'OutcomeUnknown', 'Abandoned');
    record(unknown ? afterUnknown(session, call, error, live.output) : await failedResult(session, call, error));
  }
}

async function startLocally(session: Session, tool: LocalTool, call: OpenCall): Promise<void> {
  if (!tool.longRunning) return runLocally(session, tool, call);
  const id = `${session.id}/${call.id}`;
  session.record({ type: 'dispatch', call: call.id, id, provider: session.peer.id, journal: null, effect: 'read' });
}

async function runLocally(session: Session, tool: LocalTool, call: OpenCall): Promise<void> {
  try {
    const outcome = await tool.run(session, call);
    session.record(
      'ask' in outcome ? { type: 'ask', call: call.id, ...outcome.ask } : await finalResult(session, call, outcome),
    );
  } catch (error) {
    session.record(await failedResult(session, call, error));
  }
}

/** The session as the pipeline sees it. */
export function originOf(session: Session, call?: OpenCall): CallOrigin {
  const { peer, workspace, state } = session;
  return {
    peer,
    workspace,
    session: session.ref,
    mode: state.settings.mode ?? 'default',
    yes: state.turn?.yes ?? false,
    budget: resultBudget(state),
    readSet: () => readSetContext(session, call),
    shardReads: () => shardsSeen(state.shardReads),
  };
}

async function resultOf(session: Session, call: OpenCall, outcome: Outcome): Promise<DraftOf<'result'>> {
  const { value, anchor, recovered } = outcome;
  const output = call.by === 'undo' ? { text: undoNotice(call.args, UndoPlan.parse(value)) } : toOutput(value);
  return { ...(await finalResult(session, call, output)), anchor, recovered };
}

function failedResult(session: Session, call: OpenCall, error: unknown): Promise<DraftOf<'result'>> {
  const { code, message } = toFailure(error);
  if (call.by !== 'undo') return finalResult(session, call, { text: message, isError: true, code });
  const text = `The person tried to take back some of your changes. ${message}`;
  return finalResult(session, call, { text, isError: true, code, details: { reason: message } });
}

/** The entry is of bounded size: images, and the whole of a text that was shortened, are stored beside the transcript. */
async function finalResult(session: Session, call: OpenCall, output: ToolOutput): Promise<DraftOf<'result'>> {
  const { whole, images, ...result } = withNote(await finalize(originOf(session, call), call.id, output), call.note);
  const { blobs } = session.paths;
  const storeImage = async ({ data, mediaType }: { data: string; mediaType: string }): Promise<Image> => ({
    blob: await putImage(blobs, Buffer.from(data, 'base64')),
    mediaType,
  });
  return session.store(async () => ({
    ...result,
    type: 'result',
    call: call.id,
    images: images && (await Promise.all(images.map(storeImage))),
    full: whole && (await putBlob(blobs, whole)),
  }));
}

const Unknown = z.object({ output: z.string() });

/**
 * Asks the person what to do about a call whose outcome is unknown. "Go on" runs nothing, so one such answer also covers
 * the other writes that were under way when it was given.
 */
function afterUnknown(
  { state, stopped }: Session,
  call: OpenCall,
  error: unknown,
  output: string,
): DraftOf<'result' | 'ask'> {
  if (stopped.aborted) return notRun(call, 'the person stopped the turn');
  const wentOn = ({ answer, result }: OpenCall): boolean =>
    answer?.to.kind === 'unknown' && !answer.yes && (result?.seq ?? 0) > (call.dispatch?.seq ?? 0);
  if (state.calls.some(wentOn)) return notRun(call, 'the person chose to go on without running it again');

  const { message, data } = toFailure(error);
  const isAlone = !state.calls.some((other) => other !== call && other.dispatch);
  return {
    type: 'ask',
    kind: 'unknown',
    call: call.id,
    reason: isAlone ? message : `${message} Going on also covers any write that was sent with it and is unknown too.`,
    detail: Unknown.safeParse(data).data?.output ?? output,
  };
}
