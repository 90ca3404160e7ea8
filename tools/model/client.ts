/** Routes a request to its model and returns the answer. Whatever goes wrong becomes a failure value. */
import QuickLRU from 'quick-lru';
import { hasCode, ignoring, messageOf } from '../../router/base/errors';
import { getBlobIfPresent } from '../../router/journal/blobs';
import type { Call } from '../../router/peer/call';
import type { Peer } from '../../router/peer/peer';
import { readConfig } from '../lib/config/config';
import { EDITOR, type Endpoint, isLocal, resolveEndpoint, splitModelName } from '../lib/config/endpoints';
import type { ListedModel, ModelAnswer, ModelReply, ModelRequest } from '../lib/contracts/model';
import type { Image, Message } from '../lib/transcript/messages';
import { bisectTools } from './bisect';
import { classify, isSchemaError, unlessContextTooSmall } from './classify';
import { askEditor, waitForWindow, withCost } from './editor';
import { KnownFailure, parseError } from './errors';
import { HttpModels, type HttpRequest } from './http';
import type { Keys } from './keys';
import { toPrompt } from './prompt';
import { interpret } from './text/interpret';
import { LiveText } from './text/live';
import { toFunctionTool } from './tools';
import { Transport } from './transport';
import { LOCAL_LIMITS, Watchdog } from './watchdog';
import { Workarounds } from './workarounds';

/** How to reach one model, once its key or its editor window is there. */
interface ModelRoute {
  target: string;
  settings: Endpoint;
  redact(text: string): string;
  send(
    content: Pick<HttpRequest, 'prompt' | 'tools' | 'effort' | 'maxOutputTokens' | 'workarounds'>,
    watchdog: Watchdog,
  ): Promise<ModelReply>;
}

/** An evicted session only has to learn its workarounds again. */
const CACHE_SIZE = { maxSize: 500 };

export class ModelClient {
  private readonly http: HttpModels;
  private readonly workarounds = new QuickLRU<string, Workarounds>(CACHE_SIZE);
  /** Which models have answered which sessions. A request for a summary holds no earlier reply that would show it. */
  private readonly answered = new QuickLRU<string, true>(CACHE_SIZE);

  constructor(
    private readonly home: string,
    private readonly keys: Keys,
    private readonly joining: Promise<Peer>,
  ) {
    this.http = new HttpModels(new Transport(keys));
  }

  /** Loads what the default model needs. A mistake in the config is reported when a request meets it. */
  async warmUp(): Promise<void> {
    try {
      const { model, endpoints } = readConfig(this.home);
      const { endpoint, id } = splitModelName(model ?? EDITOR);
      if (endpoint !== EDITOR) await this.http.warmUp(resolveEndpoint(endpoint, endpoints), id);
    } catch (error) {
      if (!hasCode(error, 'BadConfig', 'NewerFormat')) throw error;
    }
  }

  async ask(request: ModelRequest, call: Call): Promise<ModelAnswer> {
    let route: ModelRoute;
    try {
      route = await this.route(request, call);
    } catch (error) {
      return { type: 'failure', kind: 'fatal', message: messageOf(error) };
    }
    const answer = await this.sendWithWorkarounds(request, call, route);
    if (answer.type === 'reply') this.answered.set(sessionModelKey(request, call), true);
    else if (answer.kind !== 'context') return answer;
    const sized = { ...answer, contextWindow: smallest(answer.contextWindow, route.settings.contextWindow) };
    return sized.type === 'reply' ? sized : unlessContextTooSmall(sized, request, route.settings);
  }

  async list(name: string): Promise<ListedModel[]> {
    const endpoint = resolveEndpoint(name, readConfig(this.home).endpoints);
    return this.http.list(endpoint, await this.keys.credentials(endpoint));
  }

  private async route(request: ModelRequest, call: Call): Promise<ModelRoute> {
    const { endpoint: name, id } = splitModelName(request.model);
    const { endpoints } = readConfig(this.home);
    if (name === EDITOR) {
      const peer = await this.joining;
      await waitForWindow(peer, request.model, call);
      const settings = endpoints[EDITOR] ?? {};
      return {
        target: 'the editor',
        settings,
        redact: (text) => this.keys.redact(text),
        send: async ({ prompt, tools }, watchdog) =>
          withCost(await askEditor(peer, { model: id, prompt, tools }, watchdog), request, settings.prices?.[id]),
      };
    }
    const endpoint = resolveEndpoint(name, endpoints);
    const credentials = await this.keys.credentials(endpoint, call);
    const { origin, pathname } = new URL(endpoint.baseUrl);
    const session = call.session?.id;
    return {
      target: origin + pathname,
      settings: { ...(isLocal(endpoint) && LOCAL_LIMITS), ...endpoint },
      redact: (text) => this.keys.redact(text, credentials),
      send: (content, watchdog) => this.http.ask({ ...content, endpoint, id, credentials, request, session }, watchdog),
    };
  }

  /** Sends the request, and sends it again at once after each error that has a workaround. */
  private async sendWithWorkarounds(request: ModelRequest, call: Call, route: ModelRoute): Promise<ModelAnswer> {
    const workarounds = this.workaroundsFor(request, call);
    workarounds.beginRequest();
    const tools = request.tools.map(toFunctionTool);
    for (;;) {
      const prompt = toPrompt(request, { workarounds, readImage: (image) => readImage(image, call) });
      const effort = request.effort === 'default' || workarounds.has('noEffort') ? undefined : request.effort;
      const maxOutputTokens = smallest(workarounds.maxOutputTokens, route.settings.maxOutputTokens);
      const live = new LiveText((text, channel) => call.progress(text, channel));
      const watchdog = new Watchdog(request.model, route.settings, {
        signal: call.signal,
        waiting: (reason) => call.waiting(reason),
        progress: (text, channel) => (channel === 'text' ? live.push(text) : call.progress(text, channel)),
      });
      try {
        const reply = await route.send({ prompt, tools, effort, maxOutputTokens, workarounds }, watchdog);
        const parts = interpret(reply, request);
        live.end(parts);
        return { ...reply, parts };
      } catch (thrown) {
        const cause: unknown = watchdog.signal.aborted ? watchdog.signal.reason : thrown;
        watchdog.abort();
        watchdog.dispose();
        if (cause instanceof KnownFailure) return cause.failure;
        const error = parseError(cause);
        const hasAnswered = this.hasAnswered(request, call);
        const failure = classify(error, { request, target: route.target, hasAnswered, redact: route.redact });
        if (failure.kind !== 'tool' && isSchemaError(error)) {
          const tool = await bisectTools(request, route.settings, call, (trial, watch) =>
            route.send({ ...trial, effort: undefined, maxOutputTokens, workarounds }, watch),
          );
          if (tool) return { type: 'failure', kind: 'tool', tool, message: `${failure.message} The tool is ${tool}.` };
        }
        const mayHaveWorkaround = failure.kind === 'fatal' || failure.kind === 'transient';
        if (!mayHaveWorkaround || !workarounds.enableFor(error, request)) return failure;
        console.error(`Asking again in another form. ${failure.message}`);
      } finally {
        watchdog.dispose();
      }
    }
  }

  private hasAnswered(request: ModelRequest, call: Call): boolean {
    const isItsReply = (message: Message): boolean => message.role === 'assistant' && message.model === request.model;
    return this.answered.has(sessionModelKey(request, call)) || request.messages.some(isItsReply);
  }

  /** Another effort gets a fresh start, since a model may refuse one level and take the next. */
  private workaroundsFor(request: ModelRequest, call: Call): Workarounds {
    const key = `${sessionModelKey(request, call)} ${request.effort}`;
    const workarounds = this.workarounds.get(key) ?? new Workarounds();
    this.workarounds.set(key, workarounds);
    return workarounds;
  }
}

const smallest = (a: number | undefined, b: number | undefined): number | undefined =>
  a && b ? Math.min(a, b) : (a ?? b);

const sessionModelKey = ({ model }: ModelRequest, { session }: Call): string => `${session?.id} ${model}`;

function readImage({ blob }: Image, { session }: Call): string | undefined {
  return session && ignoring(['InvalidArguments'], () => getBlobIfPresent(session.blobs, blob)?.toString('base64'));
}
