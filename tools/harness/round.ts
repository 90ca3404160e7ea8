/** One exchange with the model: record the request, send it, and record the reply or the failure. */

import { hasCode, LogosError, messageOf } from '../../router/base/errors';
import { getBlob, putBlob } from '../../router/journal/blobs';
import type { CallOptions } from '../../router/peer/calls';
import type { Outcome } from '../../router/protocol/frames';
import { awaitStartingServers } from '../lib/client/mounts';
import { NO_MODEL, readConfig } from '../lib/config/config';
import { askModel, ModelAnswer, type ModelRequest } from '../lib/contracts/model';
import { isScripted } from '../lib/contracts/scripted';
import type { DraftOf } from '../lib/transcript/entries';
import { projectionDigest } from '../lib/transcript/projection';
import type { OpenRequest } from '../lib/transcript/state';
import { replyText } from '../lib/transcript/wording';
import { planCompaction } from './compaction';
import { noticeEndedJobs } from './jobs';
import { limitReached } from './limits';
import { LiveCall } from './live';
import { refreshPrompt } from './prompt';
import { noticeChanges } from './reads';
import { replyEntry } from './reply';
import type { Session } from './session';
import { SUMMARY_SYSTEM_PROMPT, summaryMessage, summaryPrompt } from './summary';

const RETRIES = 6;
const FIRST_RETRY_MS = 1000;
const REPEATS_BEFORE_NOTICE = 3;
const REPEATED =
  'You keep making the same call, with the same result. Do something else, or tell the person the outcome.';

const capabilityFor = (model: string): string => (isScripted(model) ? model : askModel.name);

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
  if (turn?.repeats !== REPEATS_BEFORE_NOTICE || context.at(-1)?.role !== 'tool') return;
  if (!inbox.some(({ text }) => text === REPEATED)) session.record({ type: 'notice', kind: 'repeats', text: REPEATED });
}

async function argumentsOf({ state, paths }: Session, { seq, model, summary }: OpenRequest): Promise<ModelRequest> {
  if (summary) {
    const text = (await getBlob(paths.blobs, summary.prompt)).toString();
    return {
      model,
      effort: 'default',
      system: SUMMARY_SYSTEM_PROMPT,
      tools: [],
      messages: [{ role: 'user', seq, text }],
    };
  }
  const { system = '', tools = [] } = state.prompt ?? {};
  return { model, effort: state.settings.effort ?? 'default', system, tools, messages: state.context };
}

export async function collectReply(session: Session, request: OpenRequest): Promise<void> {
  const { state } = session;
  const { seq, id, model } = request;
  let args: ModelRequest;
  try {
    args = await argumentsOf(session, request);
  } catch (error) {
    session.record(failure(session, request, { type: 'failure', kind: 'fatal', message: messageOf(error) }));
    return;
  }
  await session.synced();
  const live = new LiveCall(session, seq, model, () => isReplaced(session, request));
  // The model client usually holds the previous request, and is sent only what is new.
  const send = (options: CallOptions): Promise<Outcome> => {
    const all = { ...options, id, session: session.ref, findTimeoutMs: Number.POSITIVE_INFINITY };
    const dispatch = (input: ModelRequest): Promise<Outcome> => session.peer.dispatch(capabilityFor(model), input, all);
    return dispatch(session.requests.shorten(id, args)).catch((error: unknown) =>
      hasCode(error, 'NotHeld') ? dispatch(args) : Promise.reject(error),
    );
  };
  let answer: ModelAnswer;
  let recovered: boolean | undefined;
  try {
    const outcome = await live.run(send);
    answer = ModelAnswer.parse(outcome.value);
    recovered = outcome.recovered;
  } catch (error) {
    answer = {
      type: 'failure',
      kind: hasCode(error, 'FrameTooLarge') ? 'context' : 'fatal',
      message: messageOf(error),
    };
  }

  if (answer.type === 'reply' && request.summary) {
    const text = replyText(answer.parts);
    if (text.trim() && answer.finish === 'stop') {
      session.record({ type: 'compaction', request: seq, summary: summaryMessage(state, text), usage: answer.usage });
      return;
    }
    const message = `The model's summary of the conversation was ${text.trim() ? 'cut off' : 'empty'}.`;
    answer = { type: 'failure', kind: 'transient', message };
  }
  if (answer.type === 'failure') {
    live.flush();
    session.record(failure(session, request, answer));
    return;
  }
  session.record({ ...replyEntry(session, request, answer), recovered });
}

/** Whether the person has chosen another model since the request was made. */
const isReplaced = ({ state }: Session, { model }: OpenRequest): boolean => (state.settings.model ?? model) !== model;

function failure(
  session: Session,
  open: OpenRequest,
  answer: Extract<ModelAnswer, { type: 'failure' }>,
): DraftOf<'failure'> {
  const { state, stopped } = session;
  const request = open.seq;
  if (stopped.aborted) return { type: 'failure', request, kind: 'stopped', message: 'The person stopped the turn.' };
  if (isReplaced(session, open)) {
    const message = `The model was changed before ${open.model} answered.`;
    return { type: 'failure', request, kind: 'transient', message, retryAt: Date.now() };
  }
  const { retryAfterMs, ...rest } = answer;
  const failures = state.turn?.failures ?? 0;
  if (answer.kind === 'fatal' || failures >= RETRIES) return { ...rest, request };
  const pause = answer.kind === 'transient' ? (retryAfterMs ?? FIRST_RETRY_MS * 2 ** failures) : 0;
  return { ...rest, request, retryAt: Date.now() + pause };
}
