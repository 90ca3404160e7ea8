/** Chat completions, the API of OpenAI-compatible servers. */
import type { JSONObject } from '@ai-sdk/provider';
import type { AssistantMessage } from '../prompt';
import type { Workarounds } from '../workarounds';
import type { Adapter, ApiRequest } from './adapter';
import { ChatChunks } from './chat-chunks';

/** Google's documented stand-in for the signature of a call that Gemini did not make. */
const PLACEHOLDER_SIGNATURE = { google: { thoughtSignature: 'skip_thought_signature_validator' } };

export const chat: Adapter = {
  async connect(id, connection) {
    const { createOpenAICompatible } = await import('@ai-sdk/openai-compatible');
    return createOpenAICompatible({
      ...connection,
      name: 'chat',
      transformRequestBody: ({ streamUsage, ...body }) =>
        streamUsage ? { ...body, stream_options: { include_usage: true } } : body,
    })(id);
  },
  options(apiRequest) {
    const { prompt, workarounds, maxOutputTokens } = apiRequest;
    const limit = workarounds.has('maxCompletionTokens') && { max_completion_tokens: maxOutputTokens };
    return {
      ...(limit && { maxOutputTokens: undefined }),
      prompt: prompt.map((message) =>
        message.role === 'assistant' ? withReasoningFields(message, workarounds) : message,
      ),
      providerOptions: {
        chat: { streamUsage: !workarounds.has('noStreamUsage'), ...limit, ...requestFields(apiRequest) },
      },
    };
  },
  chunkReader: () => new ChatChunks(),
};

function requestFields({ endpoint, id, effort }: ApiRequest): JSONObject {
  if (endpoint.preset !== 'openrouter') return { reasoningEffort: effort };
  // Of the models behind OpenRouter, only Anthropic's have to be asked to cache.
  return {
    reasoning: effort && { effort },
    cache_control: id.includes('anthropic/') ? { type: 'ephemeral' } : undefined,
  };
}

/** Reasoning goes back in the fields that it came in. The AI SDK provider knows only `reasoning_content`. */
function withReasoningFields(message: AssistantMessage, workarounds: Workarounds): AssistantMessage {
  const reasoning = message.content.filter((part) => part.type === 'reasoning');
  const text = reasoning.map((thought) => thought.text).join('');
  const { field, details } = reasoning[0]?.providerOptions?.chat ?? {};
  const fields: JSONObject = field === 'reasoning' ? { reasoning: text, reasoning_content: undefined } : {};
  if (details) fields.reasoning_details = details;
  if (workarounds.has('emptyReasoning')) fields.reasoning_content = text;
  const content = workarounds.has('placeholderSignatures')
    ? withPlaceholderSignature(message.content)
    : message.content;
  return { role: 'assistant', content, providerOptions: { openaiCompatible: fields } };
}

/** Gemini signs the first call of a reply. */
function withPlaceholderSignature(content: AssistantMessage['content']): AssistantMessage['content'] {
  const first = content.find(({ type }) => type === 'tool-call');
  return content.map((part) =>
    part === first ? { ...part, providerOptions: part.providerOptions ?? PLACEHOLDER_SIGNATURE } : part,
  );
}
