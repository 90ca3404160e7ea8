/** Estimates tokens from the length of text, for whatever a provider has not counted. */
import type { Message, ModelPart, ToolSchema } from './messages';

export const CHARACTERS_PER_TOKEN = 3.5;
const IMAGE_TOKENS = 1500;

export function partsTokens(parts: ModelPart[]): number {
  const texts = parts.map((part) => (part.type === 'call' ? JSON.stringify(part.args) : part.text));
  return texts.reduce((sum, text) => sum + text.length, 0) / CHARACTERS_PER_TOKEN;
}

/** A reply is estimated once, since that means serialising the arguments of its calls. */
const replies = new WeakMap<Message, number>();

export function tokensOf(message: Message): number {
  if (message.role !== 'assistant')
    return message.text.length / CHARACTERS_PER_TOKEN + (message.images?.length ?? 0) * IMAGE_TOKENS;
  const tokens = replies.get(message) ?? partsTokens(message.parts);
  replies.set(message, tokens);
  return tokens;
}

export const tokensIn = (messages: Message[]): number => messages.reduce((sum, message) => sum + tokensOf(message), 0);

/** The system prompt and the tools, which every request carries and no compaction shortens. */
export const promptTokens = ({ system, tools }: { system: string; tools: ToolSchema[] }): number =>
  (system.length + JSON.stringify(tools).length) / CHARACTERS_PER_TOKEN;

export const requestTokens = (request: { system: string; tools: ToolSchema[]; messages: Message[] }): number =>
  promptTokens(request) + tokensIn(request.messages);
