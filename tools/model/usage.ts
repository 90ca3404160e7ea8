/** What a reply used, and what that cost. */
import type { LanguageModelV3Usage } from '@ai-sdk/provider';
import type { PriceCalculation } from '@pydantic/genai-prices';
import * as z from 'zod';
import { isLocal, type Price, type ResolvedEndpoint } from '../lib/config/endpoints';
import type { ModelRequest } from '../lib/contracts/model';
import type { ModelPart, Usage } from '../lib/transcript/messages';
import { partsTokens, requestTokens } from '../lib/transcript/tokens';

export interface Tokens {
  /** It includes the tokens that were read from a cache or written to one. */
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
}

/** About the price of the leading hosted models. The spending limit counts a model with no known price at this. */
export const ASSUMED_PRICE: Price = { input: 5, output: 25, cacheRead: 0.5 };

const count = z.number().nonnegative().optional().catch(undefined);
/** OpenRouter reports a cost in dollars, and xAI in ten-billionths of one. */
const Reported = z.object({ total_tokens: count, cost: count, cost_in_usd_ticks: count }).catch({});

/** Some servers count nothing, and the harness needs to know how full the context is, so those are estimated. */
export function tokensUsed(usage: LanguageModelV3Usage, request: ModelRequest, parts: ModelPart[]): Tokens {
  const { total: input = 0, cacheRead = 0, cacheWrite = 0 } = usage.inputTokens;
  if (input === 0) {
    return { input: Math.ceil(requestTokens(request)), output: Math.ceil(partsTokens(parts)), cacheRead, cacheWrite };
  }
  // xAI counts reasoning in the total only.
  const output = Math.max(usage.outputTokens.total ?? 0, (Reported.parse(usage.raw).total_tokens ?? 0) - input);
  return { input, output, cacheRead, cacheWrite };
}

export function reportedCost({ raw }: LanguageModelV3Usage): number | undefined {
  const { cost, cost_in_usd_ticks: ticks } = Reported.parse(raw);
  return cost ?? (ticks ? ticks / 1e10 : undefined);
}

export function costAt(price: Price, { input, output, cacheRead, cacheWrite }: Tokens): number {
  const cache = cacheRead * (price.cacheRead ?? price.input) + cacheWrite * (price.cacheWrite ?? price.input);
  return (Math.max(0, input - cacheRead - cacheWrite) * price.input + cache + output * price.output) / 1e6;
}

/** A server on this machine that wants a key may be a proxy for a paid model. */
export function toUsage(tokens: Tokens, cost: number | undefined, endpoint: ResolvedEndpoint): Usage {
  const isFree = isLocal(endpoint) && endpoint.keyNames.length === 0 && endpoint.headerVariables.length === 0;
  const assumedCost = cost === undefined && !isFree ? costAt(ASSUMED_PRICE, tokens) : undefined;
  return { input: tokens.input, output: tokens.output, cached: tokens.cacheRead, cost, assumedCost };
}

/** Looks a model up in the catalogue that is bundled with Logos. Nothing is fetched. */
export async function lookUp(
  endpoint: ResolvedEndpoint,
  id: string,
  { input, output, cacheRead, cacheWrite }: Tokens,
): Promise<PriceCalculation | null> {
  if (isLocal(endpoint) || cacheRead + cacheWrite > input) return null;
  const { calcPrice } = await import('@pydantic/genai-prices');
  return calcPrice(
    { input_tokens: input, output_tokens: output, cache_read_tokens: cacheRead, cache_write_tokens: cacheWrite },
    id,
    endpoint.preset ? { providerId: endpoint.preset } : { providerApiUrl: endpoint.baseUrl },
  );
}
