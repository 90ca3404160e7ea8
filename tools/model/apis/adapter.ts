/** What is particular to one API. Its wire format is the work of the AI SDK provider. */
import type {
  LanguageModelV3,
  LanguageModelV3CallOptions,
  LanguageModelV3FunctionTool,
  LanguageModelV3Prompt,
} from '@ai-sdk/provider';
import type { ResolvedEndpoint } from '../../lib/config/endpoints';
import type { Effort, ModelPart } from '../../lib/transcript/messages';
import type { Workarounds } from '../workarounds';

export interface ApiConnection {
  baseURL: string;
  apiKey: string | undefined;
  fetch: typeof fetch;
}

export interface ApiRequest {
  endpoint: ResolvedEndpoint;
  /** The model's name at its endpoint. */
  id: string;
  prompt: LanguageModelV3Prompt;
  tools: LanguageModelV3FunctionTool[];
  /** Undefined leaves it to the provider. */
  effort: Exclude<Effort, 'default'> | undefined;
  /** Undefined leaves it to the provider. */
  maxOutputTokens: number | undefined;
  session: string | undefined;
  workarounds: Workarounds;
}

/** Sees the chunks of one reply as they were sent, for what the AI SDK provider gets wrong or leaves out. */
export interface ChunkReader {
  /** True if the chunk carried a piece of a call. */
  read(chunk: unknown): boolean;
  amend(parts: ModelPart[]): ModelPart[];
  /** Why the reply ended, if a chunk said so in a field that the AI SDK provider does not read. */
  readonly finishReason: string | undefined;
}

export interface Adapter {
  /** Loads the AI SDK provider. */
  connect(id: string, connection: ApiConnection): Promise<LanguageModelV3>;
  options(apiRequest: ApiRequest): LanguageModelV3CallOptions;
  chunkReader?(): ChunkReader;
  /** For a model whose context the catalogue does not give. */
  contextWindow?(id: string): number | undefined;
}

/** For models that take their effort as a number of tokens. */
export const THINKING_BUDGETS = { low: 2048, medium: 8192, high: 24_576 };

/** Without a key, an AI SDK provider would look for one in the environment, and fail. */
export const withPlaceholderKey = (connection: ApiConnection): ApiConnection => ({
  ...connection,
  apiKey: connection.apiKey ?? 'none',
});
