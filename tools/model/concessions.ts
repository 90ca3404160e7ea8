/**
 * Providers differ in what they accept, and often only their refusal tells. A concession is a change to the request
 * that answers one such refusal, so that it does not fail every later request of the session too.
 */
import type { ModelRequest } from '../lib/contracts/model';
import type { Refusal } from './refusal';
import { EAGER_INPUT } from './wordings';

/** The first that matches, and has not been made, is made. */
const REFUSALS = [
  ['noStreamUsage', /stream_options|include_usage/],
  ['noEagerInput', EAGER_INPUT],
  // OpenAI's reasoning models, also at Azure.
  ['maxCompletionTokens', /use .?max_completion_tokens/i],
  // DeepSeek and Kimi, about calls that another model made.
  ['emptyReasoning', /missing .?reasoning_content|reasoning_content.{0,40}(must be passed back|is missing)/i],
  // Gemini behind an OpenAI-compatible endpoint, likewise.
  ['placeholderSignatures', /missing a .?thought_signature/i],
  // A signature can be bound to an account, or to a conversation that has since been pruned.
  ['unsigned', /signature|encrypted.content|reasoning.{0,3} item|thinking.{0,40}cannot be modified/i],
  ['noSummaries', /reasoning.summar/i],
  ['noReasoning', /reasoning_content|reasoning_details|(property|field|assistant).{0,4}reasoning\b/i],
  ['noEffort', /effort|thinking|include_thoughts|\breasoning\b/i],
  // Mistral, and chat templates like its own.
  ['replyAfterResults', /role .user. after role .tool.|roles must alternate/i],
] as const;

type Concession = (typeof REFUSALS)[number][0];

/** Those made to one model in one session. */
export class Concessions {
  private readonly made = new Set<Concession>();
  /** Replies up to this seq are sent without their reasoning and signatures. Later ones were signed as things now are. */
  unsignedUpTo = 0;
  /** The size of the context, if the provider has stated it in a refusal. */
  contextWindow: number | undefined;

  has(concession: Concession): boolean {
    return this.made.has(concession);
  }

  /** Makes the concession that a refusal calls for. False if there is none left to make. */
  answer({ status, text }: Refusal, { messages }: ModelRequest): boolean {
    // Local servers report the objection of a chat template as their own fault.
    const isObjection = status === 400 || status === 422 || (status === 500 && /template|jinja|alternate/i.test(text));
    if (!isObjection) return false;
    const latest = messages.findLast(({ role }) => role === 'assistant')?.seq ?? 0;
    const isOpen = (name: Concession): boolean => (name === 'unsigned' ? latest > this.unsignedUpTo : !this.has(name));
    const [concession] = REFUSALS.find(([name, pattern]) => isOpen(name) && pattern.test(text)) ?? [];
    if (concession === 'unsigned') this.unsignedUpTo = latest;
    else if (concession) this.made.add(concession);
    return concession !== undefined;
  }
}
