/** Takes a call from the model's reply to its result: judge it, record its dispatch, send it, record what came back. */
import * as z from 'zod';
import { hasCode, LogosError, toFailure } from '../../router/protocol/errors';
import { COMEBACK_MS } from '../../router/protocol/limits';
import type { Capability } from '../../router/protocol/node';
import { type Supply, supplies } from '../../router/protocol/table';
import { judge, type Verdict } from '../control/approval/policy';
import { FOLLOWS } from '../control/services/files';
import type { DraftOf } from '../transcript/entries';
import { digestOf } from '../transcript/projection';
import { notRun } from '../transcript/recovery';
import { shardsSeen } from '../transcript/shard-reads';
import type { OpenCall } from '../transcript/state';
import { resultBudget } from './budget';
import { LiveCall } from './live';
import type { LocalTool } from './local-tool';
import { localTools } from './local-tools';
import { afterRefusal, asksIfRefused, readSetContext } from './reads';
import { failedResult, resultOf } from './results';
import type { Session } from './session';

/** So many writes share one check of the read set, and their syncs. */
const WRITES_TOGETHER = 32;

/** Starts the first call, and with it those straight after it that need not wait for its result. */
export async function startCalls(session: Session, [first, ...others]: [OpenCall, ...OpenCall[]]): Promise<void> {
  try {
    if (first.malformed !== undefined) {
      throw new LogosError(
        'InvalidArguments',
        `The arguments for ${first.name} were not a JSON object, or were cut off.`,
      );
    }
    const local = localTools.find(({ name }) => name === first.name && isOffered(session, name));
    if (local?.lasting) {
      session.record({
        type: 'dispatch',
        call: first.id,
        id: `${session.id}/${first.id}`,
        provider: session.peer.id,
        journal: null,
        effect: 'read',
      });
      return;
    }
    if (local) return await runLocally(session, local, first);

    const supply = await find(session, first);
    const verdict = verdictOn(session, first, supply.capability);
    if (session.stopped.aborted && first.by === 'model') return;
    if (verdict.verdict === 'refuse') throw new LogosError('Denied', verdict.reason);
    if (verdict.verdict === 'ask') {
      session.record({ type: 'ask', kind: 'approval', call: first.id, reason: verdict.reason, rule: verdict.rule });
      return;
    }
    const batch = [{ call: first, supply }, ...goingAlong(session, supply, others)];
    for (const { call, supply } of batch) recordDispatch(session, call, supply);
    await sendAll(
      session,
      batch.map(({ call }) => call),
      false,
    );
  } catch (error) {
    if (first.result || first.dispatch) throw error;
    session.record(
      hasCode(error, 'Cancelled') ? notRun(first, 'the person stopped the turn') : failedResult(session, first, error),
    );
  }
}

/** Sends dispatches that an earlier process recorded. Each attaches to its running call, or gets its stored result. */
export async function collectCalls(session: Session, calls: OpenCall[]): Promise<void> {
  await session.synced();
  const [first] = calls;
  const local = localTools.find(({ name }) => name === first?.name);
  await (first && local ? runLocally(session, local, first) : sendAll(session, calls, true));
}

/** Answers a pending approval that `--yes` or a change of mode has made needless. */
export function approveIfNowAllowed(session: Session, command: string): void {
  const { question, calls } = session.state;
  const call = question?.kind === 'approval' && calls.find(({ id }) => id === question.call);
  const capability = call && supplies(session.peer.table).get(call.name)?.capability;
  if (capability && verdictOn(session, call, capability).verdict === 'allow') {
    session.record({ type: 'answer', command, ask: question.seq, yes: true });
  }
}

async function runLocally(session: Session, tool: LocalTool, call: OpenCall): Promise<void> {
  try {
    const outcome = await tool.run(session, call);
    session.record(
      'ask' in outcome ? { type: 'ask', call: call.id, ...outcome.ask } : { type: 'result', call: call.id, ...outcome },
    );
  } catch (error) {
    session.record(failedResult(session, call, error));
  }
}

const isOffered = ({ state }: Session, name: string): boolean =>
  state.prompt?.tools.some((tool) => tool.name === name) ?? false;

async function find(session: Session, { id, name, by }: OpenCall): Promise<Supply> {
  const known = supplies(session.peer.table).get(name)?.capability.kind === 'tool';
  if (by === 'model' && !isOffered(session, name) && !known) {
    const names = session.state.prompt?.tools.map((tool) => tool.name).join(', ');
    throw new LogosError('NoProvider', `There is no tool named ${name}. The tools are: ${names}.`);
  }
  try {
    const onWaiting = (reason: string): void => session.waiting(id, reason);
    return await session.peer.find(name, { signal: session.stopped, patienceMs: COMEBACK_MS, onWaiting });
  } finally {
    session.waiting(id, '');
  }
}

function verdictOn(
  { workspace, state }: Session,
  { name, args, by, answer }: OpenCall,
  { effect }: Capability,
): Verdict {
  if (by === 'undo') return { verdict: 'allow' };
  const verdict = judge(
    { name, effect, args },
    { workspace, mode: state.settings.mode ?? 'default', yes: state.turn?.yes ?? false },
  );
  return verdict.verdict === 'ask' && answer?.yes ? { verdict: 'allow' } : verdict;
}

const queues = ({ context }: Capability): boolean => context?.includes(FOLLOWS) ?? false;

/** Reads go with a read, and writes with a write whose provider keeps them in order. None may need the person. */
function goingAlong(session: Session, first: Supply, calls: OpenCall[]): { call: OpenCall; supply: Supply }[] {
  const reads = first.capability.effect === 'read';
  if (!reads && (!queues(first.capability) || asksIfRefused(session.state))) return [];
  const fits = ({ node, capability }: Supply, { confirms }: OpenCall): boolean =>
    reads ? capability.effect === 'read' : node.id === first.node.id && queues(capability) && !confirms;

  const found = [];
  for (const call of reads ? calls : calls.slice(0, WRITES_TOGETHER - 1)) {
    const supply = supplies(session.peer.table).get(call.name);
    if (supply?.capability.kind !== 'tool' || !fits(supply, call) || call.malformed !== undefined || call.dispatch)
      break;
    if (
      localTools.some(({ name }) => name === call.name) ||
      verdictOn(session, call, supply.capability).verdict !== 'allow'
    )
      break;
    found.push({ call, supply });
  }
  return found;
}

/**
 * The id follows from the call itself. So even if a transcript loses its last lines, the same call gets the same id
 * and is not run again, and a different call never gets its result.
 */
function recordDispatch(session: Session, call: OpenCall, { node, capability }: Supply): void {
  const { effect } = capability;
  const id = `${session.id}/${call.id}.${call.dispatches + 1}-${digestOf(JSON.stringify([call.name, call.args])).slice(0, 8)}`;
  const journal = effect === 'read' ? null : (node.journal ?? null);
  session.record({ type: 'dispatch', call: call.id, id, provider: node.id, journal, effect });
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

const Unknown = z.object({ output: z.string() });

/** The write that was sent just before another. */
interface Ahead {
  id: string;
  done: Promise<void>;
}

/** Sends them all at once. Reads are recorded as they come back, and writes in their order. */
async function sendAll(session: Session, calls: OpenCall[], again: boolean): Promise<void> {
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
  const supply =
    supplies(session.peer.table).get(name) ??
    (await session.peer.find(name, { signal: session.stopped, patienceMs: COMEBACK_MS }).catch(() => undefined));
  const wanted = supply?.capability.context;
  const context = wanted && contextOf(session, call, wanted, ahead);
  const sentTo = effect !== 'read' && (again || journal !== null) ? journal : undefined;
  const live = new LiveCall(session, { seq, name, args, id, sentTo, context });
  const record = (draft: DraftOf<'result' | 'ask'>): void => {
    // The person is asked about one call at a time, the earliest first.
    if (draft.type === 'result' || call === session.state.calls.find(({ result }) => !result)) session.record(draft);
  };
  try {
    const outcome = await live.send().finally(() => ahead?.done);
    record(afterRefusal(session, await session.store(() => resultOf(session, call, outcome))));
  } catch (error) {
    if (ahead && hasCode(error, 'NotHeld')) return;
    const unknown = effect !== 'read' && hasCode(error, 'OutcomeUnknown', 'Abandoned');
    if (unknown && !session.stopped.aborted && call.by === 'model') {
      const { message, data } = toFailure(error);
      record({
        type: 'ask',
        kind: 'unknown',
        call: call.id,
        reason: message,
        detail: Unknown.safeParse(data).data?.output ?? live.output,
      });
    } else if (unknown && call.by === 'model') record(notRun(call, 'the person stopped the turn'));
    else record(failedResult(session, call, error));
  }
}
