/** Reasoning that a server has left in the text of a reply, because it has no parser for the model's tags. */
import type { ModelPart } from '../../lib/transcript/messages';
import { isQuoted } from './quoting';

/** The tags of most open models, and then those of Mistral, Kimi, Gemma and gpt-oss. */
export const REASONING_START =
  /^\s*(?:<(?:\w+:)?think(?:ing)?>|\[THINK\]|◁think▷|<\|channel>thought|(?:<\|start\|>assistant)?<\|channel\|>analysis<\|message\|>)/;
export const REASONING_END = /<\/(?:\w+:)?think(?:ing)?>|\[\/THINK\]|◁\/think▷|<channel\|>|<\|end\|>/g;
const FINAL_CHANNEL = /^(?:<\|start\|>assistant)?<\|channel\|>final<\|message\|>|<\|(?:return|end)\|>\s*$/g;

/** A reply that mentions the tag more often than this is about the tag. */
const MAX_MENTIONS = 20;

export function withReasoningApart(parts: ModelPart[]): ModelPart[] {
  const first = parts.find((part) => part.type === 'text');
  if (!first) return parts;
  const { reasoning, answer } = split(
    first.text,
    parts.some(({ type }) => type === 'reasoning'),
  );
  const text = answer.replace(FINAL_CHANNEL, '');
  if (text === first.text) return parts;
  const replacement: ModelPart[] = [];
  if (reasoning.trim()) replacement.push({ type: 'reasoning', text: reasoning.trim() });
  if (text || first.opaque) replacement.push({ ...first, text });
  return parts.flatMap((part) => (part === first ? replacement : part));
}

function split(text: string, hasReasoning: boolean): { reasoning: string; answer: string } {
  const start = REASONING_START.exec(text)?.[0].length;
  // Phi ends every reply with the token that ends the reasoning of gpt-oss.
  const isEndOfReply = ({ 0: tag, index }: RegExpExecArray): boolean =>
    start === undefined && tag === '<|end|>' && !text.slice(index + tag.length).trim();
  const ends = [...text.matchAll(REASONING_END)].slice(0, MAX_MENTIONS).filter((end) => !isEndOfReply(end));
  // A sentence about the tag has a space before it. The model's own has none, or a line break.
  const end =
    ends.find(({ index }) => !/[ "'`]/.test(text[index - 1] ?? '') && !isQuoted(text.slice(start, index))) ??
    (start === undefined ? undefined : ends.at(-1));
  if (!end) return start === undefined ? { reasoning: '', answer: text } : { reasoning: text.slice(start), answer: '' };
  const reasoning = text.slice(start, end.index);
  // Many chat templates write the opening tag themselves, so the reply has only the closing one.
  const isAnswer =
    start === undefined && ((hasReasoning && reasoning.trim() !== '') || /<(\w+:)?think/.test(reasoning));
  if (isAnswer) return { reasoning: '', answer: text };
  return { reasoning, answer: text.slice(end.index + end[0].length).trimStart() };
}
