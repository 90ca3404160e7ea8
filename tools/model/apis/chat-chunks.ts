/**
 * Reads from a chat completion's chunks what the AI SDK provider loses: the arguments of calls that come with no
 * index and no id, and reasoning in fields other than `reasoning_content`.
 */
import * as z from 'zod';
import type { ModelPart } from '../../lib/transcript/messages';
import { parseArguments, repairArguments } from '../text/arguments';
import type { ChunkReader } from './adapter';

const text = z.string().nullish();

const CallDelta = z.object({
  index: z.number().nullish(),
  id: text,
  function: z.object({ name: text, arguments: text }),
  extra_content: z.object({ google: z.object({ thought_signature: text }).nullish() }).nullish(),
});
type CallDelta = z.infer<typeof CallDelta>;

/** A block of reasoning as OpenRouter passes it on, with the signature of the provider behind it. */
const Detail = z.looseObject({ type: z.string(), index: z.number().nullish(), text, summary: text, signature: text });
type Detail = z.infer<typeof Detail>;

const Delta = z.object({
  reasoning: text,
  reasoning_content: text,
  reasoning_details: z.array(Detail).nullish().catch(undefined),
  tool_calls: z.array(CallDelta).nullish(),
});
const Chunk = z.object({
  choices: z.array(z.object({ delta: Delta.nullish(), native_finish_reason: text.catch(undefined) })),
});

interface StreamedCall {
  index?: number;
  id?: string;
  name: string;
  input: string;
  signature?: string;
  /** It repeats the name and the id or index of the call before it. If no arguments follow, it only closed that call. */
  repeats: boolean;
}

export class ChatChunks implements ChunkReader {
  private readonly calls: StreamedCall[] = [];
  private readonly details: Detail[] = [];
  private field: 'reasoning' | undefined;

  /** OpenRouter reports `tool_calls` for a reply that its provider cut off, and the provider's reason beside it. */
  finishReason: string | undefined;

  read(chunk: unknown): boolean {
    const { delta, native_finish_reason: reason } = Chunk.safeParse(chunk).data?.choices[0] ?? {};
    this.finishReason = reason ?? this.finishReason;
    if (delta?.reasoning && !delta.reasoning_content) this.field = 'reasoning';
    for (const detail of delta?.reasoning_details ?? []) this.addDetail(detail);
    for (const piece of delta?.tool_calls ?? []) this.addToCall(piece);
    return delta?.tool_calls?.some((piece) => piece.function.name || piece.function.arguments) ?? false;
  }

  amend(parts: ModelPart[]): ModelPart[] {
    const { field, details } = this;
    const prose = parts.filter((part) => part.type !== 'call');
    if (field || details.length > 0) {
      const opaque = { chat: { ...(field && { field }), ...(details.length > 0 && { details }) } };
      const thought = prose.find(({ type }) => type === 'reasoning');
      if (thought) thought.opaque = opaque;
      else prose.unshift({ type: 'reasoning', text: '', opaque });
    }
    const calls = this.calls
      .filter(({ repeats, input }) => !repeats || input.trim())
      .map(({ id, name, input, signature }): ModelPart => {
        const opaque = signature ? { google: { thoughtSignature: signature } } : undefined;
        return { type: 'call', providerId: id, name, ...parseArguments(input), opaque };
      });
    return [...prose, ...calls];
  }

  private addToCall(piece: CallDelta): void {
    if (!piece.id && !piece.function.name && !piece.function.arguments && !piece.extra_content) return;
    const call = this.callOf(piece);
    call.id ||= piece.id || undefined;
    call.name ||= piece.function.name ?? '';
    call.input += piece.function.arguments ?? '';
    call.signature ||= piece.extra_content?.google?.thought_signature ?? undefined;
  }

  /** Servers omit, repeat and reuse index, id and name, so only a name after whole arguments surely begins a call. */
  private callOf({ index, id, function: { name } }: CallDelta): StreamedCall {
    const candidates = this.calls.filter((call) => index == null || call.index === undefined || call.index === index);
    const last = candidates.findLast((call) => id && call.id === id) ?? candidates.at(-1);
    if (last && (!last.name || !name)) return last;
    const repeats = last !== undefined && name === last.name && (id ? id === last.id : index != null);
    const continuesLast = repeats || (!id && name === last?.name && last?.input !== '');
    if (last && continuesLast && !isCompleteJson(last.input)) return last;
    const call = { index: index ?? undefined, name: '', input: '', repeats };
    this.calls.push(call);
    return call;
  }

  /** The text of a block comes in pieces, and its signature last. */
  private addDetail(piece: Detail): void {
    const last = this.details.at(-1);
    const field = piece.type === 'reasoning.summary' ? 'summary' : 'text';
    const joins = last?.type === piece.type && last.index === piece.index && !last.signature;
    if (!joins || piece.type === 'reasoning.encrypted') {
      this.details.push(piece);
      return;
    }
    const stated = Object.entries(piece).filter(([, value]) => value);
    Object.assign(last, Object.fromEntries(stated), { [field]: (last[field] ?? '') + (piece[field] ?? '') });
  }
}

const isCompleteJson = (input: string): boolean =>
  input.trimEnd().endsWith('}') && repairArguments(input).malformed === undefined;
