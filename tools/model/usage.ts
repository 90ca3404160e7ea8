/** What a reply used, and what that cost where the price is known. */
import type { LanguageModelV3Usage } from '@ai-sdk/provider';
import type { PriceCalculation } from '@pydantic/genai-prices';
import * as z from 'zod';
import { isLoopback, type Price, type ResolvedEndpoint } from '../lib/config/endpoints';
import type { Usage } from '../lib/transcript/messages';

interface Tokens {
  /** It includes the tokens that were read from a cache or written to one. */
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
}

const count = z.number().nonnegative().optional().catch(undefined);
/** OpenRouter reports a cost in dollars, and xAI in ten-billionths of one. */
const Reported = z.object({ total_tokens: count, cost: count, cost_in_usd_ticks: count }).catch({});

export function countedTokens({ inputTokens, outputTokens, raw }: LanguageModelV3Usage): Tokens {
  const { total: input = 0, cacheRead = 0, cacheWrite = 0 } = inputTokens;
  // xAI counts reasoning in the total only.
  const output = Math.max(outputTokens.total ?? 0, (Reported.parse(raw).total_tokens ?? 0) - input);
  return { input, output, cacheRead, cacheWrite };
}

/** The cost comes from the person's price, else from the provider's own report, else from the catalogue. */
export async function priced(
  endpoint: ResolvedEndpoint,
  id: string,
  tokens: Tokens,
  raw: unknown,
): Promise<{ usage: Usage; contextWindow: number | undefined }> {
  const { cost, cost_in_usd_ticks: ticks } = Reported.parse(raw);
  const price = endpoint.prices?.[id];
  const listed = await lookUp(endpoint, id, tokens);
  return {
    usage: {
      input: tokens.input,
      output: tokens.output,
      cached: tokens.cacheRead,
      cost: price ? costAt(price, tokens) : (cost ?? (ticks ? ticks / 1e10 : listed?.total_price)),
    },
    contextWindow: listed?.model.context_window,
  };
}

function costAt(price: Price, { input, output, cacheRead, cacheWrite }: Tokens): number {
  const cache = cacheRead * (price.cacheRead ?? price.input) + cacheWrite * (price.cacheWrite ?? price.input);
  return ((input - cacheRead - cacheWrite) * price.input + cache + output * price.output) / 1e6;
}

/** The catalogue is the one bundled with Logos. Nothing is fetched. */
async function lookUp(
  { api, preset, baseUrl }: ResolvedEndpoint,
  id: string,
  { input, output, cacheRead, cacheWrite }: Tokens,
): Promise<PriceCalculation | null> {
  const isLocal = api === 'ollama' || (!preset && isLoopback(baseUrl));
  if (isLocal || cacheRead + cacheWrite > input) return null;
  const { calcPrice } = await import('@pydantic/genai-prices');
  return calcPrice(
    { input_tokens: input, output_tokens: output, cache_read_tokens: cacheRead, cache_write_tokens: cacheWrite },
    id,
    preset ? { providerId: preset } : { providerApiUrl: baseUrl },
  );
}
