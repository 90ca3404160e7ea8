/** Models that are served over HTTP: one request and its streamed reply. */
import { type LanguageModelV3, UnsupportedFunctionalityError } from '@ai-sdk/provider';
import { LogosError } from '../../router/base/errors';
import type { Api, ResolvedEndpoint } from '../lib/config/endpoints';
import type { ModelAnswer, ModelRequest } from '../lib/contracts/model';
import { anthropic } from './apis/anthropic';
import { chat } from './apis/chat';
import type { Asking, Connection, Dialect } from './apis/dialect';
import { google } from './apis/google';
import { Ollama } from './apis/ollama';
import { openai } from './apis/openai';
import { type Collected, collect } from './reply';
import type { Transport } from './transport';
import { estimateTokens, priced, tokensOf } from './usage';
import type { Watchdog } from './watchdog';

const DIALECTS: Record<Api, Dialect> = { 'openai-compatible': chat, ollama: chat, anthropic, openai, google };

export interface Exchange extends Asking {
  request: ModelRequest;
  apiKey: string | undefined;
}

export class Endpoints {
  /** Making a model builds its schemas, which takes longer than a request to a fast server. */
  private readonly models = new Map<string, Promise<LanguageModelV3>>();

  constructor(private readonly transport: Transport) {}

  async warmUp(endpoint: ResolvedEndpoint, id: string): Promise<void> {
    await Promise.all([this.model(endpoint, id, undefined), this.transport.dispatcherFor(endpoint.baseUrl)]);
  }

  async ask(exchange: Exchange, watchdog: Watchdog): Promise<Extract<ModelAnswer, { type: 'reply' }>> {
    const { endpoint, id, apiKey, request } = exchange;
    const fromOllama =
      endpoint.api === 'ollama'
        ? await new Ollama(exchange, this.connection(endpoint, apiKey), watchdog).ask()
        : undefined;
    const collected = fromOllama ?? (await this.throughPackage(exchange, watchdog));
    const { parts } = collected;
    if (parts.length === 0 && collected.finish === 'stop' && !followsResults(request)) {
      throw new LogosError('CutOff', `${request.model} sent an empty reply.`);
    }

    const tokens = tokensOf(collected.usage);
    // Some servers count nothing, and the harness needs to know how full the context is.
    if (tokens.input === 0) Object.assign(tokens, { input: estimateTokens(request), output: estimateTokens(parts) });
    const { usage, contextWindow: listed } = await priced(endpoint, id, tokens, collected.usage.raw);
    const stated = fromOllama?.contextWindow ?? exchange.concessions.contextWindow;
    const contextWindow = stated ?? endpoint.contextWindow ?? listed ?? DIALECTS[endpoint.api].contextWindow?.(id);
    return { type: 'reply', parts, finish: collected.finish, usage, contextWindow };
  }

  private async throughPackage(exchange: Exchange, watchdog: Watchdog): Promise<Collected> {
    const { endpoint, id, apiKey, tools } = exchange;
    const dialect = DIALECTS[endpoint.api];
    const reader = dialect.chunkReader?.();
    const model = await this.model(endpoint, id, apiKey);
    const options = {
      maxOutputTokens: endpoint.maxOutputTokens,
      tools,
      abortSignal: watchdog.signal,
      includeRawChunks: reader !== undefined,
      ...dialect.options(exchange),
    };
    const { stream } = await Promise.resolve(model.doStream(options)).catch(async (error: unknown) => {
      throw (UnsupportedFunctionalityError.isInstance(error) && (await inconvertibleTool(dialect, exchange))) || error;
    });
    const collected = await collect(stream, watchdog, (chunk) => reader?.read(chunk) && watchdog.alive());
    return { ...collected, parts: reader?.amend(collected.parts) ?? collected.parts };
  }

  private connection({ baseUrl }: ResolvedEndpoint, apiKey: string | undefined): Connection {
    return { baseURL: baseUrl, apiKey, fetch: this.transport.fetch };
  }

  private model(endpoint: ResolvedEndpoint, id: string, apiKey: string | undefined): Promise<LanguageModelV3> {
    const key = JSON.stringify([endpoint.api, endpoint.baseUrl, id, apiKey]);
    const model = this.models.get(key) ?? DIALECTS[endpoint.api].connect(id, this.connection(endpoint, apiKey));
    this.models.set(key, model);
    return model;
  }
}

/** A model may have nothing to add to the results of its calls. To a message, an empty reply is a fault. */
const followsResults = ({ messages }: ModelRequest): boolean =>
  messages.findLast(({ role }) => role !== 'user')?.role === 'tool';

/** A provider package that cannot convert a schema does not say whose it is, so each is tried in a request to nowhere. */
async function inconvertibleTool(dialect: Dialect, { id, tools, endpoint }: Exchange): Promise<LogosError | undefined> {
  const fetch = (): Promise<Response> => Promise.reject(new Error('This request is not to be sent.'));
  const model = await dialect.connect(id, { baseURL: endpoint.baseUrl, apiKey: undefined, fetch });
  for (const tool of tools) {
    const error: unknown = await model.doStream({ prompt: [], tools: [tool] }).then(undefined, (thrown) => thrown);
    if (UnsupportedFunctionalityError.isInstance(error)) {
      return new LogosError('Refused', `The schema of '${tool.name}' is unsupported. ${error.message}`);
    }
  }
  return undefined;
}
