/** Decides how to shrink the context: leave out images that cannot be sent, prune old results, or summarise. Pure. */

import { LogosError } from '../../router/base/errors';
import type { DraftOf } from '../lib/transcript/entries';
import type { Message } from '../lib/transcript/messages';
import { shorten } from '../lib/transcript/output';
import type { SessionState } from '../lib/transcript/state';
import { CHARACTERS_PER_TOKEN, tokensIn, tokensOf } from '../lib/transcript/tokens';
import { contextTokens, windowOf } from './budget';

type CompactionPlan =
  { by: 'pruning'; draft: DraftOf<'prune'> } | { by: 'summary'; older: Message[]; keepFrom: number };

/** Shares of the context window. */
const SHARE = { full: 0.8, roomy: 0.55, recent: 0.2, oneMessage: 0.5, worthSummarising: 0.1 };
const WORTH_PRUNING_CHARACTERS = 500;

/** After a refusal, no smaller window than this is tried. */
const MIN_WINDOW = 500;

/** The next thing to do before a request, or undefined if it can go as it is. */
export function planCompaction(state: SessionState): CompactionPlan | undefined {
  const failure = state.turn?.failure;
  const images = failure?.kind === 'image' ? pruneImages(state) : undefined;
  if (images) return { by: 'pruning', draft: images };
  if (failure?.kind === 'context') return planAfterRefusal(state, failure);

  const tokens = contextTokens(state);
  const window = windowOf(state);
  if (tokens <= window * SHARE.full) return undefined;
  const older = olderMessages(state, window);
  const draft = pruneOldResults(older, tokens - window * SHARE.roomy) ?? shortenHugeMessage(state, window);
  if (draft) return { by: 'pruning', draft };
  return older.length > 1 && tokensIn(older) > window * SHARE.worthSummarising ? summaryOf(state, older) : undefined;
}

/**
 * The provider refused what seemed to fit: its window is smaller than it said, or the text is dense in tokens, as numbers
 * are. So the window is taken to be smaller and smaller, until something has to go. The same request is never sent again.
 */
function planAfterRefusal(state: SessionState, failure: { seq: number; message: string }): CompactionPlan | undefined {
  const hasPruned = state.prunedAt > failure.seq;
  for (let window = Math.min(windowOf(state), contextTokens(state)); window >= MIN_WINDOW; window /= 2) {
    const draft = hasPruned ? undefined : shortenHugeMessage(state, window);
    if (draft) return { by: 'pruning', draft };
    const older = olderMessages(state, window);
    if (tokensIn(older) > window * SHARE.worthSummarising) return summaryOf(state, older);
    if (hasPruned) return undefined;
  }
  const advice =
    'Nothing more can be left out. Give the model a larger context, turn off some MCP servers, or choose another model.';
  throw new LogosError('TooLarge', `${failure.message} ${advice}`);
}

const olderMessages = ({ context }: SessionState, window: number): Message[] =>
  context.slice(0, recentStart(context, window * SHARE.recent));

const summaryOf = ({ context, seq }: SessionState, older: Message[]): CompactionPlan => ({
  by: 'summary',
  older,
  keepFrom: context[older.length]?.seq ?? seq + 1,
});

/** Where the messages that are kept as they are begin. A result always stays with its call. */
function recentStart(context: Message[], budget: number): number {
  let start = context.length;
  let tokens = 0;
  for (const [index, message] of [...context.entries()].reverse()) {
    tokens += tokensOf(message);
    if (tokens > budget) break;
    if (message.role !== 'tool') start = index;
  }
  return start;
}

/** Prunes the older results, if that frees enough. Those that the model has yet to see are kept. */
function pruneOldResults(older: Message[], wanted: number): DraftOf<'prune'> | undefined {
  const answered = older.slice(
    0,
    Math.max(
      0,
      older.findLastIndex(({ role }) => role === 'assistant'),
    ),
  );
  const bulky = answered.filter(
    (message) => message.role === 'tool' && (message.text.length > WORTH_PRUNING_CHARACTERS || message.images),
  );
  if (bulky.length === 0 || tokensIn(bulky) < wanted) return undefined;
  const stub = '[This result was pruned to make room. read_output {"id": "{call}"} shows it again.]';
  return { type: 'prune', what: 'text', messages: bulky.map(({ seq }) => seq), stub };
}

function shortenHugeMessage({ context, inbox }: SessionState, window: number): DraftOf<'prune'> | undefined {
  const characters = Math.floor(window * SHARE.oneMessage * CHARACTERS_PER_TOKEN);
  const huge = [...context, ...inbox].find(
    (message) => message.role !== 'assistant' && message.text.length > Math.max(characters, 2000),
  );
  if (!huge || huge.role === 'assistant') return undefined;
  const stub = shorten(huge.text, characters / 2, huge.role === 'tool' ? huge.call : `e${huge.seq}`);
  return { type: 'prune', what: 'text', messages: [huge.seq], stub, literal: true };
}

/** The images that the provider has not accepted before go first. If it still refuses, all go. */
function pruneImages({ context, inbox, turn, prunedAt }: SessionState): DraftOf<'prune'> | undefined {
  if (prunedAt > (turn?.failure?.seq ?? 0)) return undefined;
  const withImages = (messages: Message[]): Exclude<Message, { role: 'assistant' }>[] =>
    messages.filter((message) => message.role !== 'assistant').filter(({ images }) => images?.length);
  const all = [...context, ...inbox];
  const newest = withImages(all.slice(all.findLastIndex(({ role }) => role === 'assistant') + 1));
  const refused = newest.length > 0 ? newest : withImages(all);
  if (refused.length === 0) return undefined;
  const names = refused.flatMap(({ images = [], seq }) =>
    images.map(({ name }) => name ?? `the image of entry ${seq}`),
  );
  const stub = `[The provider refused an image, so this is left out: ${names.slice(0, 10).join(', ')}.]`;
  return { type: 'prune', what: 'images', messages: refused.map(({ seq }) => seq), stub, literal: true };
}
