/** Notices a runaway. Each count runs from the person's latest message or answer. */
import type { Config } from '../lib/config/config';
import type { Turn } from '../lib/transcript/state';

/** The question to put to the person before another round, if there is one. */
export function limitReached(
  { rounds, cost, assumedCost = 0, tokens, repeats }: Turn,
  limits: Config['limits'],
): string | undefined {
  if (repeats >= limits.repeats)
    return `The model has made the same call ${repeats} times, with the same result. Continue?`;
  if (cost >= limits.dollars) return `This session has spent $${cost.toFixed(2)} since you last spoke. Continue?`;
  if (cost + assumedCost >= limits.dollars) {
    const spent = `$${(cost + assumedCost).toFixed(2)} since you last spoke`;
    return `The model's price is not known. At that of a leading model, this session has spent ${spent}. Continue?`;
  }
  if (tokens >= limits.tokens) return `This session has used ${tokens} uncached tokens since you last spoke. Continue?`;
  if (rounds >= limits.rounds) return `This session has run ${rounds} rounds since you last spoke. Continue?`;
  return undefined;
}
