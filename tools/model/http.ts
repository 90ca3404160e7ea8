/** Models that are served over HTTP: one request and its streamed reply. */
import { type LanguageModelV3, UnsupportedFunctionalityError } from '@ai-sdk/provider';
import type { Api, ResolvedEndpoint } from '../lib/config/endpoints';
import type { ModelReply, ModelRequest } from '../lib/contracts/model';
import { partsTokens, requestTokens } from '../lib/transcript/tokens';
import type { Adapter, ApiRequest, Connection } from './apis/adapter';
import { anthropic } from './apis/anthropic';
import { chat } from './apis/chat';
import { google } from './apis/google';
import { Ollama } from './apis/ollama';
import { openai } from './apis/openai';
import { KnownFailure } from './errors';
import { type Collected, collect, earlyFinish } from './reply';
import { toFunctionTool } from './tools';
import type { Transport } from './transport';
import { countedTokens, priced } from './usage';
import type { Watchdog } from './watchdog';

const ADAPTERS: Record<Api, Adapter> = { 'openai-compatible': chat, ollama: chat, anthropic, openai, google };

export interface HttpRequest extends ApiRequest {
  request: ModelRequest;
  apiKey: string | undefined;
}

export class HttpModels {
  /** Making a model builds its schemas, which takes longer than a request to a fast server. */
  private readonly models = new Map<string, Promise<LanguageModelV3>>();

  constructor(private readonly transport: Transport) {}

  async warmUp(endpoint: ResolvedEndpoint, id: string): Promise<void> {
    await Promise.all([this.model(endpoint, id, undefined), this.transport.dispatcherFor(endpoint.baseUrl)]);
  }

  async ask(httpRequest: HttpRequest, watchdog: Watchdog): Promise<ModelReply> {
    const { endpoint, id, apiKey, request } = httpRequest;
    const fromOllama =
      endpoint.api === 'ollama'
        ? await new Ollama(httpRequest, this.connection(endpoint, apiKey), watchdog).ask()
        : undefined;
    const collected = fromOllama ?? (await this.askThroughSdk(httpRequest, watchdog));
    const { parts } = collected;
    const tokens = countedTokens(collected.usage);
    // Some servers count nothing, and the harness needs to know how full the context is.
    if (tokens.input === 0)
      Object.assign(tokens, { input: Math.ceil(requestTokens(request)), output: Math.ceil(partsTokens(parts)) });
    const { usage, contextWindow: listed } = await priced(endpoint, id, tokens, collected.usage.raw);
    const stated = fromOllama?.contextWindow ?? httpRequest.workarounds.contextWindow;
    const contextWindow = stated ?? endpoint.contextWindow ?? listed ?? ADAPTERS[endpoint.api].contextWindow?.(id);
    return { type: 'reply', parts, finish: collected.finish, usage, contextWindow };
  }

  private async askThroughSdk(httpRequest: HttpRequest, watchdog: Watchdog): Promise<Collected> {
    const { endpoint, id, apiKey, tools } = httpRequest;
    const adapter = ADAPTERS[endpoint.api];
    const reader = adapter.chunkReader?.();
    const model = await this.model(endpoint, id, apiKey);
    const options = {
      maxOutputTokens: endpoint.maxOutputTokens,
      tools,
      abortSignal: watchdog.signal,
      includeRawChunks: reader !== undefined,
      ...adapter.options(httpRequest),
    };
    const { stream } = await Promise.resolve(model.doStream(options)).catch(async (error: unknown) => {
      throw (
        (UnsupportedFunctionalityError.isInstance(error) && (await inconvertibleTool(adapter, httpRequest))) || error
      );
    });
    const collected = await collect(stream, watchdog, (chunk) => reader?.read(chunk) && watchdog.heartbeat());
    if (!reader) return collected;
    return {
      ...collected,
      parts: reader.amend(collected.parts),
      finish: earlyFinish(reader.finishReason) ?? collected.finish,
    };
  }

  private connection({ baseUrl }: ResolvedEndpoint, apiKey: string | undefined): Connection {
    return { baseURL: baseUrl, apiKey, fetch: this.transport.fetch };
  }

  private model(endpoint: ResolvedEndpoint, id: string, apiKey: string | undefined): Promise<LanguageModelV3> {
    const key = JSON.stringify([endpoint.api, endpoint.baseUrl, id, apiKey]);
    const model = this.models.get(key) ?? ADAPTERS[endpoint.api].connect(id, this.connection(endpoint, apiKey));
    this.models.set(key, model);
    return model;
  }
}

/** An AI SDK provider that cannot convert a schema does not say whose it is, so each is tried alone, in a request that is never sent. */
async function inconvertibleTool(
  adapter: Adapter,
  { id, request, endpoint }: HttpRequest,
): Promise<KnownFailure | undefined> {
  const fetch = (): Promise<Response> => Promise.reject(new Error('This request is not to be sent.'));
  const model = await adapter.connect(id, { baseURL: endpoint.baseUrl, apiKey: undefined, fetch });
  for (const tool of request.tools) {
    const error: unknown = await model
      .doStream({ prompt: [], tools: [toFunctionTool(tool)] })
      .then(undefined, (thrown) => thrown);
    if (UnsupportedFunctionalityError.isInstance(error)) {
      return new KnownFailure('tool', `${request.model} cannot take the schema of ${tool.name}. ${error.message}`, {
        tool: tool.name,
      });
    }
  }
  return undefined;
}
