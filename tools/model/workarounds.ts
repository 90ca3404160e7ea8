/**
 * Providers differ in what they accept, and often only an error reveals it. A workaround is a change to the request
 * that avoids one such error. It is kept for the session, so that later requests do not fail the same way.
 */
import type { ModelRequest } from '../lib/contracts/model';
import { AFFORDABLE_OUTPUT, EAGER_INPUT, GREATEST_OUTPUT } from './error-patterns';
import type { ProviderError } from './errors';

/** Each workaround with the error that calls for it. The first match that is not yet enabled wins. */
const TRIGGERS = [
  ['noStreamUsage', /stream_options|include_usage/],
  ['noEagerInput', EAGER_INPUT],
  // OpenAI's reasoning models, also at Azure.
  ['maxCompletionTokens', /use .?max_completion_tokens/i],
  // DeepSeek and Kimi want reasoning with every call, also with one that another model made.
  ['emptyReasoning', /missing .?reasoning_content|reasoning_content.{0,40}(must be passed back|is missing)/i],
  // Gemini behind an OpenAI-compatible endpoint wants a signature with every call.
  ['placeholderSignatures', /missing a .?thought_signature/i],
  // A signature can be bound to an account, or to a conversation that has since been pruned.
  ['unsigned', /signature|encrypted.content|reasoning.{0,3} item|thinking.{0,40}cannot be modified/i],
  ['noSummaries', /reasoning.summar/i],
  ['noReasoning', /reasoning_content|reasoning_details|(property|field|assistant).{0,4}reasoning\b/i],
  ['noEffort', /effort|thinking|include_thoughts|\breasoning\b/i],
  // Mistral, and chat templates like its own.
  ['replyAfterResults', /role .user. after role .tool.|roles must alternate/i],
] as const;

/** Other sessions spend the same credit between the error and the next try. */
const CREDIT_MARGIN = 0.9;
/** With credit for less than this, the person is told instead. */
const USEFUL_OUTPUT_TOKENS = 1000;

type Workaround = (typeof TRIGGERS)[number][0];

/** The workarounds that are enabled for one model in one session. */
export class Workarounds {
  private readonly enabled = new Set<Workaround>();
  /** Replies up to this seq are sent without their reasoning and signatures. Later ones have valid signatures. */
  unsignedUpTo = 0;
  /** The longest reply that the model can write, if the provider has stated it in an error. */
  private greatestOutput: number | undefined;
  /** What the person's credit covers. It changes with every request, so it is kept for only one. */
  private affordableOutput: number | undefined;

  /** The limit that errors have put on the length of a reply. */
  get maxOutputTokens(): number | undefined {
    return this.affordableOutput ?? this.greatestOutput;
  }

  beginRequest(): void {
    this.affordableOutput = undefined;
  }

  has(workaround: Workaround): boolean {
    return this.enabled.has(workaround);
  }

  /** Enables the workaround that an error calls for. False if there is none left to try. */
  enableFor({ status, text }: ProviderError, { messages }: ModelRequest): boolean {
    if (this.lowerOutputLimit(text)) return true;
    // Local servers answer 500 when their chat template rejects the messages.
    const isBadRequest = status === 400 || status === 422 || (status === 500 && /template|jinja|alternate/i.test(text));
    if (!isBadRequest) return false;
    const latest = messages.findLast(({ role }) => role === 'assistant')?.seq ?? 0;
    const isUntried = (name: Workaround): boolean =>
      name === 'unsigned' ? latest > this.unsignedUpTo : !this.has(name);
    const [workaround] = TRIGGERS.find(([name, pattern]) => isUntried(name) && pattern.test(text)) ?? [];
    if (workaround === 'unsigned') this.unsignedUpTo = latest;
    else if (workaround) this.enabled.add(workaround);
    return workaround !== undefined;
  }

  private lowerOutputLimit(text: string): boolean {
    const statedBy = (pattern: RegExp): number => Number(pattern.exec(text)?.groups?.tokens);
    const greatest = statedBy(GREATEST_OUTPUT);
    if (greatest && this.greatestOutput === undefined) {
      this.greatestOutput = greatest;
      return true;
    }
    const affordable = Math.floor(statedBy(AFFORDABLE_OUTPUT) * CREDIT_MARGIN);
    const mayRetry = affordable >= USEFUL_OUTPUT_TOKENS && this.affordableOutput === undefined;
    if (mayRetry) this.affordableOutput = affordable;
    return mayRetry;
  }
}
