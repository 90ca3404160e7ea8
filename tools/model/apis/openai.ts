/** OpenAI's Responses API. Nothing is stored there: reasoning comes back encrypted, and lives in the transcript. */
import type { OpenAILanguageModelResponsesOptions } from '@ai-sdk/openai';
import { type Adapter, withPlaceholderKey } from './adapter';

export const openai: Adapter = {
  connect: async (id, connection) =>
    (await import('@ai-sdk/openai')).createOpenAI(withPlaceholderKey(connection)).responses(id),
  options: ({ prompt, tools, effort, session, workarounds }) => ({
    prompt,
    // Left unsaid, the API makes a schema strict, and with that every optional argument required.
    tools: tools.map((tool) => ({ ...tool, strict: false })),
    providerOptions: {
      openai: {
        store: false,
        promptCacheKey: session?.slice(-64),
        reasoningEffort: effort,
        reasoningSummary: workarounds.has('noSummaries') ? undefined : 'auto',
      } satisfies OpenAILanguageModelResponsesOptions,
    },
  }),
};
