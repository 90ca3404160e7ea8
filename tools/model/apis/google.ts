/** Google's Gemini API. It caches a stable prefix by itself. */
import type { GoogleLanguageModelOptions } from '@ai-sdk/google';
import { type Adapter, THINKING_BUDGETS, withPlaceholderKey } from './adapter';

export const google: Adapter = {
  connect: async (id, connection) =>
    (await import('@ai-sdk/google')).createGoogleGenerativeAI(withPlaceholderKey(connection))(id),
  options({ id, prompt, effort, workarounds }) {
    if (workarounds.has('noEffort')) return { prompt };
    const amount = id.includes('gemini-2')
      ? { thinkingBudget: effort && THINKING_BUDGETS[effort] }
      : { thinkingLevel: effort };
    const options = { thinkingConfig: { includeThoughts: true, ...amount } } satisfies GoogleLanguageModelOptions;
    return { prompt, providerOptions: { google: options } };
  },
  contextWindow: (id) => (id.includes('gemini-') ? 1_048_576 : undefined),
};
