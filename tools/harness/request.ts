/** Gets a request to the model ready: checks the limits, brings the prompt up to date, makes room, and records it. */
import { LogosError } from '../../router/base/errors';
import { putBlob } from '../../router/journal/blobs';
import { awaitStartingServers } from '../lib/client/mounts';
import { NO_MODEL, readConfig } from '../lib/config/config';
import { askModel } from '../lib/contracts/model';
import { isScripted } from '../lib/contracts/scripted';
import { projectionDigest } from '../lib/transcript/projection';
import { planCompaction } from './compaction';
import { noticeEndedJobs } from './jobs';
import { limitReached } from './limits';
import { refreshPrompt } from './prompt';
import { noticeChanges } from './reads';
import type { Session } from './session';
import { summaryPrompt } from './summary';

const REPEATS_BEFORE_NOTICE = 3;
const REPEATED = {
  succeeded:
    'This call has succeeded, with the same result each time. Take the next step, or answer if the task is done.',
  failed: 'This call keeps failing in the same way. Do something else, or tell the person what is in the way.',
};

export const capabilityFor = (model: string): string => (isScripted(model) ? model : askModel.name);

/** Records the next request, or whatever has to come before it. */
export async function prepareRequest(session: Session): Promise<void> {
  const { state, peer } = session;
  const config = readConfig(session.workspace.home);
  const limit = state.turn && limitReached(state.turn, config.limits);
  if (limit) {
    session.record({ type: 'ask', kind: 'limit', reason: limit });
    return;
  }
  const model = state.settings.model ?? config.model;
  if (!model) throw new LogosError('NoModel', NO_MODEL);
  const onWaiting = (reason: string): void => session.waiting('model', reason);
  const options = { signal: session.stopped, findTimeoutMs: Number.POSITIVE_INFINITY, onWaiting };
  const supply = await peer.find(capabilityFor(model), options).catch(() => undefined);
  onWaiting('');
  await awaitStartingServers(peer, options);
  if (!supply || session.stopped.aborted) return;

  await refreshPrompt(session, model);
  await noticeEndedJobs(session);
  await noticeChanges(session);
  noticeRepeats(session);
  if (session.stopped.aborted) return;
  const compaction = planCompaction(state);
  if (compaction?.by === 'pruning') {
    session.record(compaction.draft);
    return;
  }
  const summary = compaction && {
    keepFrom: compaction.keepFrom,
    prompt: await putBlob(session.paths.blobs, summaryPrompt(state, compaction.older)),
  };
  if (session.stopped.aborted) return;
  const digest = projectionDigest(state);
  const id = `${session.id}/r${state.seq + 1}-${digest.slice(-8)}`;
  session.record({ type: 'request', id, journal: supply.node.journal ?? null, model, digest, summary });
}

/** Small models make one call over and over. Being told so often ends that before the person has to be asked. */
function noticeRepeats(session: Session): void {
  const { turn, inbox, context } = session.state;
  const result = context.at(-1);
  if (turn?.repeats !== REPEATS_BEFORE_NOTICE || result?.role !== 'tool') return;
  const text = result.isError ? REPEATED.failed : REPEATED.succeeded;
  if (!inbox.some((message) => message.text === text)) session.record({ type: 'notice', kind: 'repeats', text });
}
