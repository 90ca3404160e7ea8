/** Sends calls whose dispatches are recorded, each with the context that its provider wants, and records what comes back. */
import * as z from 'zod';
import { hasCode, toFailure } from '../../router/base/errors';
import { outcomeUnknown } from '../../router/peer/tool';
import { RESTART_TIMEOUT_MS } from '../../router/protocol/limits';
import { type Supply, supplies } from '../../router/protocol/table';
import { FOLLOWS } from '../lib/contracts/files';
import type { DraftOf } from '../lib/transcript/entries';
import { notRun } from '../lib/transcript/recovery';
import { shardsSeen } from '../lib/transcript/shard-reads';
import type { OpenCall } from '../lib/transcript/state';
import { resultBudget } from './budget';
import { LiveCall } from './live';
import { afterRefusal, readSetContext } from './reads';
import { failedResult, resultOf } from './results';
import type { Session } from './session';

/** The write that was sent just before another. */
interface Ahead {
  id: string;
  done: Promise<void>;
}

/** What a provider may ask to be sent with a call. */
const contexts: Record<string, (session: Session, call: OpenCall) => unknown> = {
  environment: () => process.env,
  readSet: readSetContext,
  shardReads: ({ state }) => shardsSeen(state.shardReads),
  budget: ({ state }) => resultBudget(state),
};

/** A write that follows another is held to that one's read set, which is therefore sent once. */
function contextOf(session: Session, call: OpenCall, wanted: string[], ahead?: Ahead): Record<string, unknown> {
  const follows = wanted.includes(FOLLOWS) ? ahead?.id : undefined;
  const part = (name: string): unknown => {
    if (name === FOLLOWS) return follows;
    return follows && name === 'readSet' ? undefined : contexts[name]?.(session, call);
  };
  return Object.fromEntries(wanted.map((name) => [name, part(name)]));
}

/** Waits for a provider that is starting or coming back, and says so meanwhile. */
export async function providerOf(session: Session, { id, name }: OpenCall): Promise<Supply> {
  try {
    const onWaiting = (reason: string): void => session.waiting(id, reason);
    return await session.peer.find(name, { signal: session.stopped, findTimeoutMs: RESTART_TIMEOUT_MS, onWaiting });
  } finally {
    session.waiting(id, '');
  }
}

/** Sends them all at once. Reads are recorded as they come back, and writes in their order. */
export async function sendAll(session: Session, calls: OpenCall[], again: boolean): Promise<void> {
  let ahead: Ahead | undefined;
  const sent = calls.map((call) => {
    const done = send(session, call, again, ahead);
    if (call.dispatch && call.dispatch.effect !== 'read') ahead = { id: call.dispatch.id, done };
    return done;
  });
  await Promise.all(sent);
}

/** A call that it records nothing for stays dispatched, and is collected once those before it have their results. */
async function send(session: Session, call: OpenCall, again: boolean, ahead?: Ahead): Promise<void> {
  const { dispatch, name, args } = call;
  if (!dispatch) return;
  const { seq, id, journal, effect } = dispatch;
  await session.synced();
  // After a reboot, the provider may still be starting, and only it can say what context it wants.
  const supply = supplies(session.peer.table).get(name) ?? (await providerOf(session, call).catch(() => undefined));
  const wanted = supply?.capability.context;
  const context = wanted && contextOf(session, call, wanted, ahead);
  const sentTo = effect !== 'read' && (again || journal !== null) ? journal : undefined;
  const live = new LiveCall(session, { seq, name, args, id, sentTo, context });
  const record = (draft: DraftOf<'result' | 'ask'>): void => {
    // The person is asked about one call at a time, the earliest first.
    if (draft.type === 'result' || call === session.state.calls.find(({ result }) => !result)) session.record(draft);
  };
  try {
    // If it came back now, it would get this call with no context, and so make a write unchecked.
    if (!supply && sentTo) throw outcomeUnknown(name, 'its provider died during the call, and has not come back');
    const outcome = await live.send().finally(() => ahead?.done);
    record(afterRefusal(session, await session.store(() => resultOf(session, call, outcome))));
  } catch (error) {
    if (ahead && hasCode(error, 'NotHeld')) return;
    const unknown = effect !== 'read' && call.by === 'model' && hasCode(error, 'OutcomeUnknown', 'Abandoned');
    record(unknown ? afterUnknown(session, call, error, live.output) : failedResult(session, call, error));
  }
}

const Unknown = z.object({ output: z.string() });

/** Going on runs nothing, so one such answer serves for all the writes that were under way when it was given. */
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
