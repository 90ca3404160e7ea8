/** Makes the entry for a model's reply: prepares its calls, and sees that only an answer can end the turn as done. */

import { isDeepStrictEqual } from 'node:util';
import { ignoring, LogosError, toFailure } from '../../router/base/errors';
import { Capability, Traits } from '../../router/protocol/node';
import { fitArguments } from '../lib/calls/arguments';
import { prepare, toolsOnBus } from '../lib/calls/pipeline';
import { intendedTool } from '../lib/calls/synonyms';
import type { ModelReply } from '../lib/contracts/model';
import type { DraftOf } from '../lib/transcript/entries';
import type { ProposedCall, RecordedCall, ReplyPart, ToolSchema } from '../lib/transcript/messages';
import type { OpenRequest, SessionState } from '../lib/transcript/state';
import { replyText } from '../lib/transcript/wording';
import { localToolNamed } from './local-tools';
import { originOf } from './results';
import type { Session } from './session';

type Reply = Extract<ModelReply, { type: 'reply' }>;

/** How many replies in a row may be of no use before the turn fails. */
const MAX_UNUSABLE = 4;

export function replyEntry(session: Session, request: OpenRequest, reply: Reply): DraftOf<'reply'> {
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
