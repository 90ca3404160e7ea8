/** Anthropic's Messages API. */
import type { AnthropicLanguageModelOptions } from '@ai-sdk/anthropic';
import type { LanguageModelV3Prompt } from '@ai-sdk/provider';
import { type Adapter, type ApiRequest, THINKING_BUDGETS, withPlaceholderKey } from './adapter';

/** The API demands a limit. Claude's thinking counts towards it, and other makers' models often take less. */
const MAX_OUTPUT_TOKENS = { claude: 64_000, other: 32_000 };
/** Claude up to 4.5, and other makers' models behind this API, know no adaptive thinking. */
const USES_THINKING_BUDGET = /^(?!.*claude)|claude-3|claude-[a-z]+-4(?![-.][6-9](?!\d))/;
/** Claude from version 5 thinks unasked, and streams nothing of it unless `display` is set. */
const THINKS_UNASKED = /claude-(?!3|[a-z]+-4(?!\d))/;

export const anthropic: Adapter = {
  connect: async (id, connection) =>
    (await import('@ai-sdk/anthropic')).createAnthropic(withPlaceholderKey(connection))(id),
  options: (apiRequest) => ({
    prompt: withCacheMarks(apiRequest.prompt),
    maxOutputTokens:
      apiRequest.maxOutputTokens ?? MAX_OUTPUT_TOKENS[apiRequest.id.includes('claude') ? 'claude' : 'other'],
    providerOptions: {
      anthropic: { ...thinking(apiRequest), toolStreaming: !apiRequest.workarounds.has('noEagerInput') },
    },
  }),
};

function thinking({ id, effort, workarounds }: ApiRequest) {
  if (workarounds.has('noEffort') || (!effort && !THINKS_UNASKED.test(id))) return {};
  return (
    effort && USES_THINKING_BUDGET.test(id)
      ? { thinking: { type: 'enabled', budgetTokens: THINKING_BUDGETS[effort] } }
      : { thinking: { type: 'adaptive', display: 'summarized' }, ...(effort && { effort }) }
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
