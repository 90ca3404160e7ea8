/** Models that are served over HTTP: one request and its streamed reply. */
import { type LanguageModelV3, UnsupportedFunctionalityError } from '@ai-sdk/provider';
import type { Api, Credentials, Price, ResolvedEndpoint } from '../lib/config/endpoints';
import type { ListedModel, ModelReply, ModelRequest } from '../lib/contracts/model';
import type { Adapter, ApiConnection, ApiRequest } from './apis/adapter';
import { anthropic } from './apis/anthropic';
import { chat } from './apis/chat';
import { google } from './apis/google';
import { Ollama } from './apis/ollama';
import { openai } from './apis/openai';
import { KnownFailure } from './errors';
import { Listings } from './listings';
import { type Collected, collect, earlyFinish } from './reply';
import { toFunctionTool } from './tools';
import type { Transport } from './transport';
import { costAt, lookUp, reportedCost, type Tokens, tokensUsed, toUsage } from './usage';
import type { Watchdog } from './watchdog';

const ADAPTERS: Record<Api, Adapter> = { 'openai-compatible': chat, ollama: chat, anthropic, openai, google };

export interface HttpRequest extends ApiRequest {
  request: ModelRequest;
  credentials: Credentials;
}

export class HttpModels {
  /** Making a model builds its schemas, which takes longer than a request to a fast server. */
  private readonly models = new Map<string, Promise<LanguageModelV3>>();

  private readonly listings: Listings;

  constructor(private readonly transport: Transport) {
    this.listings = new Listings(transport.fetch);
  }

  async warmUp(endpoint: ResolvedEndpoint, id: string): Promise<void> {
    const anonymous = { apiKey: undefined, headers: {} };
    await Promise.all([this.model(endpoint, id, anonymous), this.transport.dispatcherFor(endpoint.baseUrl)]);
  }

  list(endpoint: ResolvedEndpoint, credentials: Credentials): Promise<ListedModel[]> {
    return this.listings.list(endpoint, credentials);
  }

  async ask(httpRequest: HttpRequest, watchdog: Watchdog): Promise<ModelReply> {
    const { endpoint, id, credentials, request } = httpRequest;
    const fromOllama =
      endpoint.api === 'ollama'
        ? await new Ollama(httpRequest, this.connection(endpoint, credentials), watchdog).ask()
        : undefined;
    const listing = fromOllama ? undefined : this.listings.prefetch(endpoint, credentials, id);
    const collected = fromOllama ?? (await this.askThroughSdk(httpRequest, watchdog));
    const tokens = tokensUsed(collected.usage, request, collected.parts);
    const [listed, catalogued] = await Promise.all([listing?.(), lookUp(endpoint, id, tokens)]);

    const at = (price: Price | undefined): number | undefined => price && costAt(price, tokens);
    const cost =
      at(endpoint.prices?.[id]) ?? reportedCost(collected.usage) ?? at(listed?.price) ?? catalogued?.total_price;
    const stated = fromOllama?.contextWindow ?? listed?.contextWindow;
    const known = catalogued?.model.context_window ?? ADAPTERS[endpoint.api].contextWindow?.(id);
    // A size that this very request exceeded is wrong.
    const contextWindow = [stated, endpoint.contextWindow, known].find((size) => size && size >= tokens.input);
    const finish =
      collected.finish === 'stop' && endedAtLimit(httpRequest, tokens, stated) ? 'length' : collected.finish;
    return { type: 'reply', parts: collected.parts, finish, usage: toUsage(tokens, cost, endpoint), contextWindow };
  }

  private async askThroughSdk(httpRequest: HttpRequest, watchdog: Watchdog): Promise<Collected> {
    const { endpoint, id, credentials, tools, maxOutputTokens } = httpRequest;
    const adapter = ADAPTERS[endpoint.api];
    const reader = adapter.chunkReader?.();
    const model = await this.model(endpoint, id, credentials);
    const options = {
      maxOutputTokens,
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

  private connection({ baseUrl }: ResolvedEndpoint, { apiKey, headers }: Credentials): ApiConnection {
    return { baseURL: baseUrl, apiKey, fetch: this.transport.withHeaders(headers) };
  }

  private model(endpoint: ResolvedEndpoint, id: string, credentials: Credentials): Promise<LanguageModelV3> {
    const key = JSON.stringify([endpoint.api, endpoint.baseUrl, id, credentials]);
    const model = this.models.get(key) ?? ADAPTERS[endpoint.api].connect(id, this.connection(endpoint, credentials));
    this.models.set(key, model);
    return model;
  }
}

/** Some servers report `tool_calls` whenever a reply has a call, even if it was cut off. The count of tokens shows that. */
function endedAtLimit({ endpoint, maxOutputTokens }: HttpRequest, { input, output }: Tokens, window?: number): boolean {
  return endpoint.api === 'openai-compatible' && (output === maxOutputTokens || input + output === window);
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
