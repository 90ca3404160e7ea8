/** Anthropic's Messages API. */
import type { AnthropicLanguageModelOptions } from '@ai-sdk/anthropic';
import type { LanguageModelV3Prompt } from '@ai-sdk/provider';
import { type Adapter, type ApiRequest, THINKING_BUDGETS, withPlaceholderKey } from './adapter';

/** The API demands a limit, and counts it against the context. */
const MAX_OUTPUT_TOKENS = 32_000;
/** Claude up to 4.5, and other makers' models behind this API, know no adaptive thinking. */
const USES_THINKING_BUDGET = /^(?!.*claude)|claude-3|claude-[a-z]+-4(?![-.][6-9](?!\d))/;

export const anthropic: Adapter = {
  connect: async (id, connection) =>
    (await import('@ai-sdk/anthropic')).createAnthropic(withPlaceholderKey(connection))(id),
  options: (apiRequest) => ({
    prompt: withCacheMarks(apiRequest.prompt),
    maxOutputTokens: apiRequest.endpoint.maxOutputTokens ?? MAX_OUTPUT_TOKENS,
    providerOptions: {
      anthropic: { ...thinking(apiRequest), toolStreaming: !apiRequest.workarounds.has('noEagerInput') },
    },
  }),
};

function thinking({ id, effort }: ApiRequest) {
  if (!effort) return {};
  return (
    USES_THINKING_BUDGET.test(id)
      ? { thinking: { type: 'enabled', budgetTokens: THINKING_BUDGETS[effort] } }
      : { thinking: { type: 'adaptive', display: 'summarized' }, effort }
  ) satisfies AnthropicLanguageModelOptions;
}

/**
 * Marks the system prompt, which sessions share, and the end of this request. The end of the previous request is
 * marked again, because the cache is searched only 20 blocks back from a mark.
 */
function withCacheMarks(prompt: LanguageModelV3Prompt): LanguageModelV3Prompt {
  const marked = [0, prompt.findLastIndex(({ role }) => role === 'assistant') - 1, prompt.length - 1];
  const providerOptions = { anthropic: { cacheControl: { type: 'ephemeral' } } };
  return prompt.map((message, index) => (marked.includes(index) ? { ...message, providerOptions } : message));
}
