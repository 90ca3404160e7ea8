/**
 * Left to itself, Ollama drops the messages that do not fit and the images that a model cannot see, and answers all the
 * same. Only its own API, not its chat completions, can set the size of the context and have it refuse instead.
 */
import { APICallError } from '@ai-sdk/provider';
import QuickLRU from 'quick-lru';
import * as z from 'zod';
import { parseJson } from '../../../router/journal/lines';
import type { ModelRequest } from '../../lib/contracts/model';
import { requestTokens } from '../../lib/transcript/tokens';
import { CONTEXT_FULL } from '../error-patterns';
import { KnownFailure, parseError } from '../errors';
import { type Collected, collect } from '../reply';
import type { Watchdog } from '../watchdog';
import type { ApiConnection, ApiRequest } from './adapter';
import { chatRequest, loadRequest, replyParts } from './ollama-wire';

/** On most laptops Ollama defaults to a context that the prompt alone nearly fills. Logos then asks for a larger one. */
const CONTEXT = { tooSmall: 4096, workable: 32_768 };

/** The estimate runs high on prose, and must not reject a request that did fit. */
const ESTIMATE_MARGIN = 0.85;

/** It expires, because the person can raise Ollama's default. */
const tooSmallByDefault = new QuickLRU<string, true>({ maxSize: 100, maxAge: 3600_000 });

const Running = z.object({ models: z.array(z.object({ name: z.string(), context_length: z.number().optional() })) });
const Shown = z.object({ capabilities: z.array(z.string()).optional() });

export class Ollama {
  constructor(
    private readonly apiRequest: ApiRequest & { request: ModelRequest },
    private readonly connection: ApiConnection,
    private readonly watchdog: Watchdog,
  ) {}

  /** Undefined if a server in front of Ollama passes on nothing but chat completions. */
  async ask(): Promise<(Collected & { contextWindow: number | undefined }) | undefined> {
    const { apiRequest, watchdog } = this;
    const running = await this.running();
    if (!running) return undefined;
    await this.requireVision();
    const context = await this.contextToAskFor(running.context);
    const collected = await this.send('chat', chatRequest(apiRequest, context))
      .then((response) => collect(replyParts(response), watchdog))
      .catch(async (error: unknown) => {
        const given = CONTEXT_FULL.test(parseError(error).text) && (await this.running())?.context;
        throw given ? this.overflow(given) : error;
      });
    // Ollama caps the context at what the model was trained for, so ask what it gave.
    const contextWindow = (await this.running())?.context ?? context;
    // An older Ollama ignores `truncate`, and counts only what it kept.
    const tokens = Math.max(
      collected.usage.inputTokens.total ?? 0,
      requestTokens(apiRequest.request) * ESTIMATE_MARGIN,
    );
    if (contextWindow && tokens >= contextWindow) throw this.overflow(contextWindow);
    return { ...collected, contextWindow };
  }

  private async requireVision(): Promise<void> {
    const { id, prompt, request } = this.apiRequest;
    if (!prompt.some(({ role, content }) => role === 'user' && content.some(({ type }) => type === 'file'))) return;
    const { capabilities } = Shown.parse(await (await this.send('show', { model: id })).json());
    if (capabilities?.includes('vision') === false)
      throw new KnownFailure('image', `${request.model} cannot see images.`);
  }

  /**
   * Ollama loads a model again for a request that names another size than it has. It tells which size it picks by itself
   * only once it has loaded the model, so a default that is too small costs a second load, and is remembered.
   */
  private async contextToAskFor(loaded: number | undefined): Promise<number | undefined> {
    const { id, endpoint } = this.apiRequest;
    if (endpoint.contextWindow) return endpoint.contextWindow;
    const key = `${endpoint.baseUrl} ${id}`;
    if (!loaded && tooSmallByDefault.has(key)) return CONTEXT.workable;
    if (!loaded) await (await this.request('chat', loadRequest(id))).text();
    const own = loaded ?? (await this.running())?.context;
    if (!own || own > CONTEXT.tooSmall) return own;
    tooSmallByDefault.set(key, true);
    return CONTEXT.workable;
  }

  /** A model that is not loaded has no context, nor has one that runs in Ollama's cloud. */
  private async running(): Promise<{ context: number | undefined } | undefined> {
    const response = await this.request('ps');
    if (response.status >= 500) throw await refused(response);
    const { data } = Running.safeParse(parseJson(await response.text()));
    const id = this.apiRequest.id.toLowerCase();
    const model = data?.models.find(({ name }) => [id, `${id}:latest`].includes(name.toLowerCase()));
    return data && { context: model?.context_length || undefined };
  }

  private overflow(context: number): KnownFailure {
    const problem = `Ollama runs ${this.apiRequest.request.model} with a context of ${context} tokens, which this session does not fit.`;
    return new KnownFailure('context', problem, { contextWindow: context });
  }

  private async send(path: string, body: object): Promise<Response> {
    const response = await this.request(path, body);
    if (!response.ok) throw await refused(response);
    return response;
  }

  private request(path: string, body?: object): Promise<Response> {
    const { baseURL, apiKey, fetch } = this.connection;
    const json = 'application/json';
    return fetch(`${baseURL.replace(/\/v1$/, '')}/api/${path}`, {
      method: body ? 'POST' : 'GET',
      headers: { accept: json, 'content-type': json, ...(apiKey && { authorization: `Bearer ${apiKey}` }) },
      body: JSON.stringify(body),
      signal: this.watchdog.signal,
    });
  }
}

async function refused(response: Response): Promise<APICallError> {
  return new APICallError({
    message: 'Ollama refused the request.',
    url: response.url,
    requestBodyValues: undefined,
    statusCode: response.status,
    responseHeaders: Object.fromEntries(response.headers),
    responseBody: await response.text(),
  });
}
