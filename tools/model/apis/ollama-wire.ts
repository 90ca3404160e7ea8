/** The wire format of Ollama's `/api/chat`. No AI SDK provider can send its `truncate` and `shift`. */
import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import type { LanguageModelV3Message, LanguageModelV3StreamPart } from '@ai-sdk/provider';
import * as z from 'zod';
import { LogosError } from '../../../router/base/errors';
import { parseJson } from '../../../router/journal/lines';
import type { ApiRequest } from './adapter';

const Call = z.object({ id: z.string().default(''), function: z.object({ name: z.string(), arguments: z.unknown() }) });

const Chunk = z.object({
  message: z.object({ content: z.string(), thinking: z.string(), tool_calls: z.array(Call) }).partial(),
  done: z.boolean(),
  done_reason: z.string().optional(),
  prompt_eval_count: z.number().optional(),
  eval_count: z.number().optional(),
});

const StreamError = z.object({ error: z.string(), status: z.number().optional() });

/** With `truncate` and `shift` off, Ollama reports a full context instead of dropping the oldest messages. */
const NO_FORGETTING = { truncate: false, shift: false };

export function chatRequest(
  { id, prompt, tools, effort, maxOutputTokens }: ApiRequest,
  context: number | undefined,
): object {
  return {
    model: id,
    messages: prompt.flatMap(messagesOf),
    tools: tools.map(({ name, description, inputSchema: parameters }) => ({
      type: 'function',
      function: { name, description, parameters },
    })),
    think: effort,
    options: { num_ctx: context, num_predict: maxOutputTokens },
    ...NO_FORGETTING,
  };
}

/** Loads a model and asks nothing. Ollama would load it again for a request whose `shift` differs from this one's. */
export const loadRequest = (id: string): object => ({ model: id, messages: [], ...NO_FORGETTING });

function messagesOf({ role, content }: LanguageModelV3Message): object[] {
  if (typeof content === 'string') return [{ role, content }];
  const parts = [...content];
  if (role === 'tool') {
    return parts
      .filter((part) => part.type === 'tool-result')
      .map(({ toolCallId, toolName, output }) => ({
        role,
        content: 'value' in output ? output.value : '',
        tool_name: toolName,
        tool_call_id: toolCallId,
      }));
  }
  const textOf = (type: 'text' | 'reasoning'): string =>
    parts.map((part) => (part.type === type && 'text' in part ? part.text : '')).join('');
  const images = parts.filter((part) => part.type === 'file').map(({ data }) => data);
  const calls = parts
    .filter((part) => part.type === 'tool-call')
    .map(({ toolCallId: id, toolName: name, input }) => ({ id, function: { name, arguments: input } }));
  return [{ role, content: textOf('text'), thinking: textOf('reasoning'), images, tool_calls: calls }];
}

/** The reply is one JSON object a line, and each call comes whole. */
export async function* replyParts({ body }: Response): AsyncGenerator<LanguageModelV3StreamPart> {
  for await (const line of createInterface(Readable.from(body ?? []))) {
    if (!line.trim()) continue;
    const value = parseJson(line);
    const streamError = StreamError.safeParse(value).data;
    if (streamError) {
      yield { type: 'error', error: { message: streamError.error, statusCode: streamError.status } };
      return;
    }
    const chunk = Chunk.safeParse(value).data;
    if (!chunk) throw new LogosError('Unreadable', line);
    const { thinking, content, tool_calls: calls = [] } = chunk.message;
    if (thinking) yield { type: 'reasoning-delta', id: '', delta: thinking };
    if (content) yield { type: 'text-delta', id: '', delta: content };
    for (const { id, function: called } of calls) {
      yield { type: 'tool-call', toolCallId: id, toolName: called.name, input: JSON.stringify(called.arguments ?? {}) };
    }
    if (chunk.done) yield finishOf(chunk);
  }
}

function finishOf(last: z.infer<typeof Chunk>): LanguageModelV3StreamPart {
  return {
    type: 'finish',
    finishReason: { unified: last.done_reason === 'length' ? 'length' : 'other', raw: last.done_reason },
    usage: {
      inputTokens: { total: last.prompt_eval_count, noCache: undefined, cacheRead: undefined, cacheWrite: undefined },
      outputTokens: { total: last.eval_count, text: undefined, reasoning: undefined },
    },
  };
}
