/** What the model is asked when the context is compacted, and what then stands in for the older messages. Pure. */

import type { Message } from '../lib/transcript/messages';
import { clip, shorten } from '../lib/transcript/output';
import type { SessionState } from '../lib/transcript/state';
import { CHARACTERS_PER_TOKEN } from '../lib/transcript/tokens';
import { windowOf } from './budget';

export const SUMMARY_SYSTEM_PROMPT =
  'You summarise the work of a coding agent, so that it can go on from your summary alone.';

const REQUEST = `Summarise the conversation above under these headings: Task (what the person asked for, in their own words where the wording matters, with every constraint), Done (what was changed and checked, with paths), Learned (facts, decisions and dead ends that still matter), Next (what remains, in order). Keep exact names, paths, commands and error messages. Answer with the summary only.`;

/** A summary may drop a request, so the person's own words are quoted beside it, in up to this share of the context. */
const QUOTED_SHARE = 0.08;
const MAX_QUOTED_CHARACTERS = 24_000;
/** No text is shortened to less than this. */
const MIN_CHARACTERS = 200;

/** The length to which the longest of these texts must be shortened, for all to fit in `budget`. */
function fairShare(texts: string[], budget: number): number {
  let each = budget;
  while (each > MIN_CHARACTERS && texts.reduce((sum, text) => sum + Math.min(text.length, each), 0) > budget) each /= 2;
  return each;
}

function asText(message: Message): string {
  if (message.role === 'user') return `${message.notice ? 'NOTICE' : 'PERSON'}: ${message.text}`;
  if (message.role === 'tool') return `RESULT of ${message.name}: ${message.text}`;
  const parts = message.parts.map((part) =>
    part.type === 'call' ? `CALL ${part.name} ${JSON.stringify(part.args)}` : part.type === 'text' ? part.text : '',
  );
  return `AGENT: ${parts.filter(Boolean).join('\n')}`;
}

/**
 * The messages as one plain text, which any provider accepts. It always fits: the longest messages are shortened first,
 * and the budget halves each time that the provider still refuses.
 */
export function summaryPrompt(state: SessionState, older: Message[]): string {
  const budget = (windowOf(state) * CHARACTERS_PER_TOKEN * 0.6) / 2 ** Math.max(0, (state.turn?.failures ?? 0) - 1);
  // An earlier summary may have been cut off by the output limit.
  const limit = state.turn?.failures ? ` Use at most ${Math.ceil(800 / state.turn.failures)} words.` : '';
  const texts = older.map(asText);
  const each = fairShare(texts, budget);
  const weighted = texts.map((text, index) =>
    clip(text, older[index]?.role === 'user' ? Math.max(each, budget / 8) : each),
  );
  return `<conversation>\n${clip(weighted.join('\n\n'), budget)}\n</conversation>\n\n${REQUEST}${limit}`;
}

/** What the person wrote in all that has been summarised, now or earlier. */
function quotedInputs(state: SessionState): string {
  const keepFrom = state.request?.summary?.keepFrom ?? 0;
  const leaving = state.context.flatMap((message) =>
    message.role === 'user' && !message.notice && message.seq < keepFrom ? message : [],
  );
  const inputs = [...state.compactedInputs, ...leaving];
  // After a refusal the quotes shrink too, or they could fill the context again.
  const share = QUOTED_SHARE / 2 ** Math.min(3, state.turn?.failures ?? 0);
  const budget = Math.min(MAX_QUOTED_CHARACTERS, windowOf(state) * CHARACTERS_PER_TOKEN * share);
  const each = fairShare(
    inputs.map(({ text }) => text),
    budget,
  );
  const quotes = inputs.map(({ seq, text }) => `> ${shorten(text, each, `e${seq}`)}`);
  // With very many messages, the first and the latest are kept. A note on a shortened one takes room too.
  return clip(quotes.join('\n\n'), budget * 1.5);
}

export function summaryMessage(state: SessionState, summary: string): string {
  const todos = state.todos.map(({ text, status }) => `- [${status}] ${text}`).join('\n');
  const said = quotedInputs(state);
  return [
    'The earlier part of this conversation was summarised to make room. Read a file again before you change it.',
    clip(summary, windowOf(state) * CHARACTERS_PER_TOKEN * 0.15),
    said && `In that part, the person wrote:\n${said}`,
    todos && `Your to-do list:\n${todos}`,
  ]
    .filter(Boolean)
    .join('\n\n');
}
