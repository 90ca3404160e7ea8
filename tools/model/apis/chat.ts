/** Chat completions, the API of OpenAI-compatible servers. */
import type { JSONObject } from '@ai-sdk/provider';
import type { Concessions } from '../concessions';
import type { AssistantMessage } from '../prompt';
import { ChatChunks } from './chat-chunks';
import type { Asking, Dialect } from './dialect';

/** Google's documented stand-in for the signature of a call that Gemini did not make. */
const PLACEHOLDER_SIGNATURE = { google: { thoughtSignature: 'skip_thought_signature_validator' } };

export const chat: Dialect = {
  async connect(id, connection) {
    const { createOpenAICompatible } = await import('@ai-sdk/openai-compatible');
    return createOpenAICompatible({
      ...connection,
      name: 'chat',
      transformRequestBody: ({ streamUsage, ...body }) =>
        streamUsage ? { ...body, stream_options: { include_usage: true } } : body,
    })(id);
  },
  options(asking) {
    const { prompt, concessions, endpoint } = asking;
    const limit = concessions.has('maxCompletionTokens') && { max_completion_tokens: endpoint.maxOutputTokens };
    return {
      ...(limit && { maxOutputTokens: undefined }),
      prompt: prompt.map((message) => (message.role === 'assistant' ? withOwnFields(message, concessions) : message)),
      providerOptions: { chat: { streamUsage: !concessions.has('noStreamUsage'), ...limit, ...requestFields(asking) } },
    };
  },
  chunkReader: () => new ChatChunks(),
};

function requestFields({ endpoint, id, effort }: Asking): JSONObject {
  if (endpoint.preset !== 'openrouter') return { reasoningEffort: effort };
  // Of the models behind OpenRouter, only Anthropic's have to be asked to cache.
  return {
    reasoning: effort && { effort },
    cache_control: id.includes('anthropic/') ? { type: 'ephemeral' } : undefined,
  };
}

/** Reasoning goes back in the fields that it came in. The provider package knows only `reasoning_content`. */
function withOwnFields(message: AssistantMessage, concessions: Concessions): AssistantMessage {
  const thoughts = message.content.filter((part) => part.type === 'reasoning');
  const text = thoughts.map((thought) => thought.text).join('');
  const { field, details } = thoughts[0]?.providerOptions?.chat ?? {};
  const fields: JSONObject = field === 'reasoning' ? { reasoning: text, reasoning_content: undefined } : {};
  if (details) fields.reasoning_details = details;
  if (concessions.has('emptyReasoning')) fields.reasoning_content = text;
  const content = concessions.has('placeholderSignatures') ? signed(message.content) : message.content;
  return { role: 'assistant', content, providerOptions: { openaiCompatible: fields } };
}

/** Gemini signs the first call of a reply. */
function signed(content: AssistantMessage['content']): AssistantMessage['content'] {
  const first = content.find(({ type }) => type === 'tool-call');
  return content.map((part) =>
    part === first ? { ...part, providerOptions: part.providerOptions ?? PLACEHOLDER_SIGNATURE } : part,
  );
}
