/** Takes a request from the name of its model to an answer. Whatever goes wrong on the way becomes a failure value. */
import Recent from 'quick-lru';
import { hasCode, ignoring, messageOf } from '../../router/base/errors';
import { getBlob } from '../../router/journal/blobs';
import type { Call } from '../../router/peer/call';
import type { Peer } from '../../router/peer/peer';
import { readConfig } from '../lib/config/config';
import { EDITOR, type Endpoint, isLoopback, resolveEndpoint, splitModelName } from '../lib/config/endpoints';
import type { ModelAnswer, ModelRequest } from '../lib/contracts/model';
import type { Image, Message } from '../lib/transcript/messages';
import { Concessions } from './concessions';
import { askEditor, waitForWindow } from './editor';
import { Endpoints, type Exchange } from './endpoints';
import { blamesSomeSchema, classify } from './failures';
import type { Keys } from './keys';
import { toPrompt } from './prompt';
import { refusalOf } from './refusal';
import { findRefusedTool } from './suspects';
import { offer, withBusNames } from './tools';
import { Transport } from './transport';
import { Watchdog } from './watchdog';

/** The way to one model, once whatever it had to wait for is there. */
interface Route {
  place: string;
  settings: Endpoint;
  send(
    sending: Pick<Exchange, 'prompt' | 'tools' | 'effort' | 'concessions'>,
    watchdog: Watchdog,
  ): Promise<ModelAnswer>;
}

/** A session that has been forgotten only has to be refused once more. */
const REMEMBERED = { maxSize: 500 };

export class ModelClient {
  private readonly endpoints: Endpoints;
  private readonly concessions = new Recent<string, Concessions>(REMEMBERED);
  /** Sessions and models that have met. A request for a summary has no earlier reply to show for it. */
  private readonly answered = new Recent<string, true>(REMEMBERED);

  constructor(
    private readonly home: string,
    private readonly keys: Keys,
    private readonly joining: Promise<Peer>,
  ) {
    this.endpoints = new Endpoints(new Transport(keys));
  }

  /** Loads what the default model needs. A mistake in the config is reported when a request meets it. */
  async warmUp(): Promise<void> {
    try {
      const { model, endpoints } = readConfig(this.home);
      const { endpoint, id } = splitModelName(model ?? EDITOR);
      if (endpoint !== EDITOR) await this.endpoints.warmUp(resolveEndpoint(endpoint, endpoints), id);
    } catch (error) {
      if (!hasCode(error, 'BadConfig', 'NewerFormat')) throw error;
    }
  }

  async ask(request: ModelRequest, call: Call): Promise<ModelAnswer> {
    let route: Route;
    try {
      route = await this.route(request, call);
    } catch (error) {
      return { type: 'failure', kind: 'fatal', message: messageOf(error) };
    }
    const concessions = this.concessionsFor(request, call);
    const answer = await this.negotiate(request, call, route, concessions);
    if (answer.type === 'reply') {
      answer.parts = withBusNames(answer.parts, request.tools);
      this.answered.set(pairOf(request, call), true);
    } else concessions.contextWindow = answer.contextWindow ?? concessions.contextWindow;
    const sizes = [answer.contextWindow, route.settings.contextWindow].filter((size) => size !== undefined);
    return { ...answer, contextWindow: sizes.length > 0 ? Math.min(...sizes) : undefined };
  }

  private async route(request: ModelRequest, call: Call): Promise<Route> {
    const { endpoint: name, id } = splitModelName(request.model);
    const { endpoints } = readConfig(this.home);
    if (name === EDITOR) {
      const peer = await this.joining;
      await waitForWindow(peer, request.model, call);
      return {
        place: 'the editor',
        settings: endpoints[EDITOR] ?? {},
        send: ({ prompt, tools }, watchdog) => askEditor(peer, { model: id, prompt, tools }, watchdog),
      };
    }
    const endpoint = resolveEndpoint(name, endpoints);
    // The backup holds the editor's proxy too.
    if (endpoint.keyNames.length > 0 || !isLoopback(endpoint.baseUrl)) await this.keys.recalled;
    const apiKey = await this.keys.require(endpoint.keyNames, name, call);
    const { origin, pathname } = new URL(endpoint.baseUrl);
    const session = call.session?.id;
    return {
      place: origin + pathname,
      settings: endpoint,
      send: (sending, watchdog) => this.endpoints.ask({ ...sending, endpoint, id, apiKey, request, session }, watchdog),
    };
  }

  /** Sends the request, and again at once for each refusal that a concession answers. */
  private async negotiate(
    request: ModelRequest,
    call: Call,
    route: Route,
    concessions: Concessions,
  ): Promise<ModelAnswer> {
    const tools = request.tools.map(offer);
    for (;;) {
      const prompt = toPrompt(request, { concessions, readImage: (image) => readImage(image, call) });
      const effort = request.effort === 'default' || concessions.has('noEffort') ? undefined : request.effort;
      const watchdog = new Watchdog(request.model, route.settings, call);
      try {
        return await route.send({ prompt, tools, effort, concessions }, watchdog);
      } catch (error) {
        const refusal = refusalOf(watchdog.signal.aborted ? watchdog.signal.reason : error);
        watchdog.abort();
        watchdog.dispose();
        const hasAnswered = this.hasAnswered(request, call);
        const failure = classify(refusal, { request, place: route.place, hasAnswered, redact: this.keys.redact });
        if (failure.kind !== 'tool' && blamesSomeSchema(refusal)) {
          const tool = await findRefusedTool(request, route.settings, call, (trial, watch) =>
            route.send({ ...trial, effort: undefined, concessions }, watch),
          );
          if (tool) return { type: 'failure', kind: 'tool', tool, message: `${failure.message} The tool is ${tool}.` };
        }
        const negotiable = failure.kind === 'fatal' || failure.kind === 'transient';
        if (!negotiable || !concessions.answer(refusal, request)) return failure;
        console.error(`Asking again in another form. ${failure.message}`);
      } finally {
        watchdog.dispose();
      }
    }
  }

  private hasAnswered(request: ModelRequest, call: Call): boolean {
    const isItsReply = (message: Message): boolean => message.role === 'assistant' && message.model === request.model;
    return this.answered.has(pairOf(request, call)) || request.messages.some(isItsReply);
  }

  /** Another effort gets a fresh start, since a model may refuse one level and take the next. */
  private concessionsFor(request: ModelRequest, call: Call): Concessions {
    const key = `${pairOf(request, call)} ${request.effort}`;
    const concessions = this.concessions.get(key) ?? new Concessions();
    this.concessions.set(key, concessions);
    return concessions;
  }
}

const pairOf = ({ model }: ModelRequest, { session }: Call): string => `${session?.id} ${model}`;

function readImage({ blob }: Image, { session }: Call): string | undefined {
  return session && ignoring(['Damaged', 'InvalidArguments'], () => getBlob(session.blobs, blob).toString('base64'));
}
