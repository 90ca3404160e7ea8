/** How full the context is. The provider's own count is used as far as it goes, and the rest is estimated. */
import type { SessionState } from '../lib/transcript/state';
import { CHARACTERS_PER_TOKEN, tokensIn } from '../lib/transcript/tokens';

const DEFAULT_WINDOW = 128_000;
const MAX_RESULT_CHARACTERS = 60_000;

export function windowOf({ contextWindow, turn }: SessionState): number {
  const stated = [contextWindow, turn?.learnedWindow].filter((size) => size !== undefined);
  return stated.length > 0 ? Math.min(...stated) : DEFAULT_WINDOW;
}

/** The most characters of one result that the model is shown. */
export function resultBudget(state: SessionState): number {
  return Math.min(MAX_RESULT_CHARACTERS, Math.floor((windowOf(state) * CHARACTERS_PER_TOKEN) / 5));
}

/** The size of the next request. */
export function contextTokens({ prompt, context, inbox, measured }: SessionState): number {
  const counted = measured ? context.findLastIndex(({ seq }) => seq === measured.seq) + 1 : 0;
  const known = measured?.tokens ?? (prompt?.characters ?? 0) / CHARACTERS_PER_TOKEN;
  return known + tokensIn(context.slice(counted)) + tokensIn(inbox);
}
