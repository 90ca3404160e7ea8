/** Takes calls from the model's reply to their providers: judge each, record its dispatch, and send it. */
import { hasCode, LogosError } from '../../router/base/errors';
import type { Capability } from '../../router/protocol/node';
import { type Supply, supplies } from '../../router/protocol/table';
import { judge, type Verdict } from '../lib/approval/policy';
import { FOLLOWS } from '../lib/contracts/files';
import { digestOf } from '../lib/transcript/projection';
import { notRun } from '../lib/transcript/recovery';
import type { OpenCall } from '../lib/transcript/state';
import type { LocalTool } from './local-tool';
import { localTools } from './local-tools';
import { asksIfRefused } from './reads';
import { failedResult } from './results';
import { providerOf, sendAll } from './send';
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
    const batch = new Map([[first, supply], ...goingAlong(session, supply, others)]);
    for (const [call, supply] of batch) recordDispatch(session, call, supply);
    await sendAll(session, [...batch.keys()], false);
  } catch (error) {
    if (first.result || first.dispatch) throw error;
    session.record(
      hasCode(error, 'Cancelled') ? notRun(first, 'the person stopped the turn') : failedResult(session, first, error),
    );
  }
}

/** Sends dispatches that are recorded already. Each attaches to its running call, or gets its stored result. */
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

function find(session: Session, call: OpenCall): Promise<Supply> {
  const { name, by } = call;
  const known = supplies(session.peer.table).get(name)?.capability.kind === 'tool';
  if (by === 'model' && !isOffered(session, name) && !known) {
    const names = session.state.prompt?.tools.map((tool) => tool.name).join(', ');
    throw new LogosError('NoProvider', `There is no tool named ${name}. The tools are: ${names}.`);
  }
  return providerOf(session, call);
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
function goingAlong(session: Session, first: Supply, calls: OpenCall[]): Map<OpenCall, Supply> {
  const found = new Map<OpenCall, Supply>();
  const reads = first.capability.effect === 'read';
  if (!reads && (!queues(first.capability) || asksIfRefused(session.state))) return found;
  const fits = ({ node, capability }: Supply, { confirms }: OpenCall): boolean =>
    reads ? capability.effect === 'read' : node.id === first.node.id && queues(capability) && !confirms;

  for (const call of reads ? calls : calls.slice(0, WRITES_TOGETHER - 1)) {
    if (call.dispatch || call.malformed !== undefined || localTools.some(({ name }) => name === call.name)) break;
    const supply = supplies(session.peer.table).get(call.name);
    if (supply?.capability.kind !== 'tool' || !fits(supply, call)) break;
    if (verdictOn(session, call, supply.capability).verdict !== 'allow') break;
    found.set(call, supply);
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
