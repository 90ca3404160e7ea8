/** What the model is asked when the context is compacted, and what then stands in for the older messages. Pure. */

import type { Message } from '../lib/transcript/messages';
import { clip } from '../lib/transcript/output';
import type { SessionState } from '../lib/transcript/state';
import { CHARACTERS_PER_TOKEN } from '../lib/transcript/tokens';
import { windowOf } from './budget';

export const SUMMARY_SYSTEM_PROMPT =
  'You summarise the work of a coding agent, so that it can go on from your summary alone.';

const REQUEST = `Summarise the conversation above under these headings: Task (what the person asked for, in their own words where the wording matters, with every constraint), Done (what was changed and checked, with paths), Learned (facts, decisions and dead ends that still matter), Next (what remains, in order). Keep exact names, paths, commands and error messages. Answer with the summary only.`;

/** A summary may drop a request, so this much of what the person wrote is kept as it was. */
const QUOTED_CHARACTERS = 3000;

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
  const texts = older.map(asText);
  let each = budget;
  while (each > 200 && texts.reduce((sum, text) => sum + Math.min(text.length, each), 0) > budget) each /= 2;
  const weighted = texts.map((text, index) =>
    clip(text, older[index]?.role === 'user' ? Math.max(each, budget / 8) : each),
  );
  return `<conversation>\n${clip(weighted.join('\n\n'), budget)}\n</conversation>\n\n${REQUEST}`;
}

export function summaryMessage(state: SessionState, summary: string): string {
  const todos = state.todos.map(({ text, status }) => `- [${status}] ${text}`).join('\n');
  const keepFrom = state.request?.summary?.keepFrom ?? 0;
  const said = state.context.flatMap((message) =>
    message.role === 'user' && !message.notice && message.seq < keepFrom
      ? `> ${clip(message.text, QUOTED_CHARACTERS / 2)}`
      : [],
  );
  return [
    'The earlier part of this conversation was summarised to make room. Read a file again before you change it.',
    clip(summary, windowOf(state) * CHARACTERS_PER_TOKEN * 0.15),
    said.length > 0 && `In that part, the person wrote:\n${clip(said.join('\n\n'), QUOTED_CHARACTERS)}`,
    todos && `Your to-do list:\n${todos}`,
  ]
    .filter(Boolean)
    .join('\n\n');
}
