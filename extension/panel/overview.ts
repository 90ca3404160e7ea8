/** Follows the state of a session, for all that its panel shows besides rows. Rows never wait for it. */
import type { Overview } from '../../media/panel/messages';
import { messageOf } from '../../router/base/errors';
import type { Follower } from '../../router/journal/follow';
import { describeSession } from '../../tools/lib/sessions/list';
import { liveStatus } from '../../tools/lib/sessions/liveness';
import { loadSession } from '../../tools/lib/sessions/load';
import { watchSession } from '../../tools/lib/sessions/watch';
import type { SessionState } from '../../tools/lib/transcript/state';
import { type Status, statusOf } from '../../tools/lib/transcript/status';
import type { Host } from '../host';

export const NOT_STARTED: Overview = { started: false, status: { state: 'idle' }, settings: {}, todos: [], queued: [] };

/** Receives each overview, with the ids of the latest commands that were stored. */
type OverviewListener = (overview: Overview, commands: string[]) => void;

export function watchOverview(host: Host, session: string, listener: OverviewListener): () => void {
  const { workspace } = host;
  let stopped = false;
  let watching: Follower | undefined;

  async function damaged(error: unknown): Promise<void> {
    const { title, model, parent, lastGood } = await describeSession(workspace, session);
    const status: Status = { state: 'damaged', reason: messageOf(error) };
    if (!stopped) listener({ ...NOT_STARTED, started: true, status, settings: { title, model }, parent, lastGood }, []);
  }

  async function watch(): Promise<void> {
    const from = await loadSession(workspace, session).catch(damaged);
    if (!from || stopped) return;
    let status = liveStatus(workspace, session, statusOf(from.state), host.bus?.peer);
    const emit = (state: SessionState): void => listener(overviewOf(state, status), state.commands);
    emit(from.state);
    const bus = host.bus ?? (await host.connect());
    if (stopped) return;
    watching = watchSession(bus, session, {
      from,
      caughtUp: emit,
      status(latest, state) {
        status = latest;
        emit(state);
      },
      failed: (error) => void damaged(error).catch(host.showError),
    });
  }

  watch().catch(host.showError);
  return () => {
    stopped = true;
    watching?.stop();
  };
}

function overviewOf(state: SessionState, status: Status): Overview {
  const { settings, usage, todos, header, measured, request, calls, turn } = state;
  const behindWork = request !== undefined || calls.length > 0;
  const awaits = request?.summary ? 'summary' : 'model';
  const isPlanned = settings.mode === 'plan' && status.state === 'idle' && !header?.parent;
  const last = state.context.at(-1);
  return {
    started: true,
    status,
    settings,
    activity: turn?.stopping ? 'stopping' : calls.length === 0 ? awaits : undefined,
    retrying: status.until === undefined ? undefined : turn?.failure?.message,
    usage,
    context: measured && { tokens: measured.tokens, window: state.contextWindow },
    todos,
    queued: behindWork || !turn ? state.inbox.flatMap(({ seq, notice }) => (notice ? [] : seq)) : [],
    plan: isPlanned && last?.role === 'assistant' ? last.seq : undefined,
    parent: header?.parent?.session,
    forkedFrom: header?.forkedFrom,
  };
}
