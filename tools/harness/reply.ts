/**
 * Sends a recorded request, and records the reply or the failure. It prepares the reply's calls, and sees that only an
 * answer can end the turn as done.
 */

import { isDeepStrictEqual } from 'node:util';
import { hasCode, ignoring, LogosError, messageOf, toFailure } from '../../router/base/errors';
import { getBlob } from '../../router/journal/blobs';
import type { CallOptions } from '../../router/peer/calls';
import type { Outcome } from '../../router/protocol/frames';
import { Capability, Traits } from '../../router/protocol/node';
import { fitArguments } from '../lib/calls/arguments';
import { prepare, toolsOnBus } from '../lib/calls/pipeline';
import { intendedTool } from '../lib/calls/synonyms';
import { ModelAnswer, type ModelReply, type ModelRequest } from '../lib/contracts/model';
import type { DraftOf } from '../lib/transcript/entries';
import type { ProposedCall, RecordedCall, ReplyPart, ToolSchema } from '../lib/transcript/messages';
import type { OpenRequest, SessionState } from '../lib/transcript/state';
import { replyText } from '../lib/transcript/wording';
import { originOf } from './calls';
import { LiveCall } from './live';
import { localToolNamed } from './local-tools';
import { capabilityFor } from './request';
import type { Session } from './session';
import { SUMMARY_SYSTEM_PROMPT, summaryMessage } from './summary';

type Reply = Extract<ModelReply, { type: 'reply' }>;

/** How many replies in a row may be of no use before the turn fails. */
const MAX_UNUSABLE = 4;
const RETRIES = 6;
const FIRST_RETRY_MS = 1000;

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

function replyEntry(session: Session, request: OpenRequest, reply: Reply): DraftOf<'reply'> {
  let number = session.state.lastCall;
  const tools = reply.parts.some(({ type }) => type === 'call') ? callableTools(session) : [];
  const parts = reply.parts.map((part) =>
    part.type === 'call' ? prepareCall(session, tools, part, `c${++number}`) : part,
  );
  const unusable = checkUsable(session.state, request.model, parts, reply.finish);
  return { ...reply, request: request.seq, parts, unusable };
}

/** Those on the bus, and those that the model was offered. The provider of one may be away for a moment. */
function callableTools({ peer, state }: Session): Capability[] {
  const onBus = toolsOnBus(peer.table).filter(({ name }) => !localToolNamed(name));
  const names = new Set(onBus.map(({ name }) => name));
  const others = (state.prompt?.tools ?? []).filter(({ name }) => !names.has(name));
  return [
    ...onBus,
    ...others.map((offered) => localToolNamed(offered.name)?.capability() ?? Capability.parse(offered)),
  ];
}

/** The first stage of the pipeline. Its outcome is recorded, so the person approves exactly what will run. */
function prepareCall(session: Session, tools: Capability[], call: ProposedCall, id: string): RecordedCall {
  const tool = intendedTool(call.name, tools);
  const recorded = { ...call, id, traits: tool && Traits.parse(tool) };
  const offered = session.state.prompt?.tools ?? [];
  try {
    if (call.malformed !== undefined) throw new LogosError('InvalidArguments', malformedMessage(call));
    if (!tool) {
      const names = offered.map(({ name }) => name).join(', ');
      throw new LogosError('NoProvider', `There is no tool named ${call.name}. The tools are: ${names}.`);
    }
    const { args, note } = prepare(originOf(session), tool, call.args);
    const isUnchanged = tool.name === call.name && isDeepStrictEqual(args, call.args);
    return isUnchanged
      ? recorded
      : { ...recorded, name: tool.name, args, note, original: { name: call.name, args: call.args } };
  } catch (error) {
    const { code, message } = toFailure(error);
    const [other, another] = Object.keys(call.args).length > 0 ? offered.filter((one) => accepts(one, call)) : [];
    const hint = other && !another && call.malformed === undefined ? ` These arguments fit ${other.name}.` : '';
    return { ...recorded, error: { code, message: message + hint } };
  }
}

const accepts = (tool: ToolSchema, { args }: ProposedCall): boolean =>
  'properties' in tool.input && ignoring(['InvalidArguments'], () => fitArguments(tool, args)) !== undefined;

function malformedMessage({
  name,
  problem = 'Its arguments were not a JSON object, or were cut off.',
}: ProposedCall): string {
  return `${name || 'The call'} was not run. ${problem}`;
}

/** What is wrong with a reply: as the model is told it, and as the person is. */
interface Fault {
  notice?: string;
  /** If the model keeps doing this, the turn fails with these words after its name. */
  complaint: string;
}

function faultOf(parts: ReplyPart[], finish: Reply['finish']): Fault | undefined {
  const calls = parts.filter((part) => part.type === 'call');
  if (calls.some(({ error }) => !error)) return undefined;
  if (finish === 'length') {
    const notice =
      calls.length > 0
        ? 'Your reply was cut off by the output limit. Do less in one call: write a long file in several parts.'
        : 'Your reply was cut off by the output limit. Go on from where it ends, and be brief.';
    return {
      notice,
      complaint: 'keeps running into its output limit. Raise "maxOutputTokens" of its endpoint, or lower the effort.',
    };
  }
  if (calls.length > 0) {
    return {
      complaint: `keeps making calls that cannot run. Choose a model that is better with tools. The last: ${calls[0]?.error?.message}`,
    };
  }
  if (replyText(parts).trim()) return undefined;
  return {
    notice: 'Your reply had no answer and no call. Make your next call, or tell the person the outcome.',
    complaint: 'keeps replying with no answer. Resume to ask it again, or choose another model.',
  };
}

/** "Now I'll run the tests:" and then nothing is how small models end a turn that they meant to go on with. */
const ANNOUNCED =
  'Your reply ends with a colon, and nothing follows. Make the call that you meant to, or finish your answer.';

function checkUsable(
  { turn, unread }: SessionState,
  model: string,
  parts: ReplyPart[],
  finish: Reply['finish'],
): DraftOf<'reply'>['unusable'] {
  const earlier = turn?.unusable ?? 0;
  const hasCalls = parts.some(({ type }) => type === 'call');
  // A message that the person has typed meanwhile is answered next, whatever became of this reply.
  if (unread) return undefined;
  if (finish === 'filtered' && !hasCalls) {
    return {
      error: `The provider of ${model} stopped its reply with a content filter. Reword the request, or choose another model.`,
    };
  }
  const fault = faultOf(parts, finish);
  if (!fault)
    return !hasCalls && earlier === 0 && /:\s*$/.test(replyText(parts).slice(-100)) ? { notice: ANNOUNCED } : undefined;
  return earlier + 1 < MAX_UNUSABLE ? { notice: fault.notice } : { error: `${model} ${fault.complaint}` };
}
