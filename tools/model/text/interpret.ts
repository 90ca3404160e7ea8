/** Turns the parts of a reply, as the server sent them, into what the model meant. Pure. */
import type { ModelReply, ModelRequest } from '../../lib/contracts/model';
import type { ModelPart, ProposedCall } from '../../lib/transcript/messages';
import { wellFormed } from '../json';
import { wireName } from '../tools';
import { JsonObject, repairArguments } from './arguments';
import type { Schemas } from './call-syntax';
import { callsInReasoning, callsInText } from './calls';
import { withReasoningApart } from './reasoning';

const BESIDE_CALLS =
  'This call was written as text, beside your other calls. If you meant it, make it as you made those.';

/** An empty reply costs a few tokens. If it cost more, the server dropped a call that it could not parse, as Ollama does. */
const EMPTY_REPLY_TOKENS = 12;
const DROPPED =
  'The server could not read it, and passed on nothing of your reply. Use the exact name of one of your tools, and valid JSON for its arguments.';

export function interpret({ parts, finish, usage }: ModelReply, request: ModelRequest): ModelPart[] {
  if (parts.length === 0 && finish === 'stop' && usage.output > EMPTY_REPLY_TOKENS && request.tools.length > 0) {
    return [{ type: 'call', name: '', args: {}, malformed: '', problem: DROPPED }];
  }
  const schemas: Schemas = new Map(request.tools.map(({ name, input }) => [wireName(name), input]));
  const busNames = new Map(request.tools.map(({ name }) => [wireName(name), name]));
  const apart = withReasoningApart(parts);
  // What was cut off may look whole and still lack its end, so nothing of it is repaired.
  const meant =
    finish === 'stop' ? withTextCalls(repaired(apart, schemas), request, schemas) : withLastCallCutOff(apart);
  return meant.map((part) => {
    if (part.type !== 'call') return part;
    // A server that parses gpt-oss badly leaves its special tokens in the name.
    const name = part.name.replace(/^functions\.|<\|.*/gs, '');
    const args = JsonObject.parse(JSON.parse(wellFormed(JSON.stringify(part.args))));
    return { ...part, name: busNames.get(name) ?? name, args };
  });
}

function repaired(parts: ModelPart[], schemas: Schemas): ModelPart[] {
  return parts.map((part) => {
    if (part.type !== 'call') return part;
    const { malformed, problem: _problem, ...call } = part;
    return unwrapped(malformed === undefined ? call : { ...call, ...repairArguments(malformed) }, schemas);
  });
}

/** Small models put the whole call, `{name, arguments}`, in the place of its arguments. */
function unwrapped(call: ProposedCall, schemas: Schemas): ProposedCall {
  const { name = call.name, arguments: inner, ...rest } = call.args;
  const declared = JsonObject.safeParse(schemas.get(call.name)?.properties).data;
  const isWrapped = declared && !('arguments' in declared) && name === call.name && Object.keys(rest).length === 0;
  const args = isWrapped && JsonObject.safeParse(inner).data;
  return args ? { ...call, args } : call;
}

/** A call that was cut off before its first argument looks like one that has none. */
function withLastCallCutOff(parts: ModelPart[]): ModelPart[] {
  const last = parts.at(-1);
  if (last?.type !== 'call' || Object.keys(last.args).length > 0) return parts;
  const problem = 'The reply was cut off before this call was complete.';
  return [...parts.slice(0, -1), { ...last, malformed: last.malformed ?? '', problem }];
}

function withTextCalls(parts: ModelPart[], { model, messages }: ModelRequest, schemas: Schemas): ModelPart[] {
  if (schemas.size === 0) return parts;
  const native = parts.filter((part) => part.type === 'call');
  const callsNatively =
    native.length > 0 ||
    messages.some(
      (message) =>
        message.role === 'assistant' &&
        message.model === model &&
        message.parts.some((part) => part.type === 'call' && part.providerId !== undefined),
    );
  const conversation = { schemas, messages, callsNatively };
  const last = parts.findLast((part) => part.type === 'text' && part.text.trim());
  if (last?.type !== 'text') {
    const [only, ...others] = parts.filter(({ type }) => type !== 'text');
    // Reasoning that is signed must go back unchanged.
    const isSigned = Object.keys(only?.opaque ?? {}).some((provider) => provider !== 'chat');
    return only && others.length === 0 && !isSigned ? callsInReasoning(only, conversation) : parts;
  }
  const { text, calls } = callsInText(last.text, conversation);
  const rest = parts.flatMap((part) => (part !== last ? part : text || last.opaque ? { ...last, text } : []));
  if (native.length === 0) return [...rest, ...calls];
  // Some servers parse a call and leave it, or its closing tag, in the text as well.
  const keyOf = ({ name, args }: ProposedCall): string => JSON.stringify([name, args]);
  const made = new Set(native.map(keyOf));
  const others = calls.filter((call) => call.malformed === undefined && !made.has(keyOf(call)));
  return [...rest, ...others.map((call) => ({ ...call, malformed: JSON.stringify(call.args), problem: BESIDE_CALLS }))];
}
