/** Asks an endpoint which models it serves, and what it says of their context sizes and prices. */
import * as z from 'zod';
import { LogosError, messageOf } from '../../../router/base/errors';
import { parseJson } from '../../../router/journal/lines';
import { type Credentials, isLocal, Price, type ResolvedEndpoint, secretsIn } from '../config/endpoints';
import type { ListedModel } from '../contracts/model';
import { maskValues } from '../secrets/mask';
import { asSentence, BAD_KEY, codeOf, connectionProblem, messageIn } from './responses';

const TIMEOUT_MS = 15_000;
/** These are listed beside the models that can hold a conversation, with nothing but the name to tell them by. */
const NOT_FOR_CHAT = /embed|whisper|tts|dall-e|moderation|transcribe|realtime|-audio|-image|^sora|^(davinci|babbage)-/;

/** A field of an unexpected type is left out, so that it does not cost the whole list. */
const lenient = <T>(schema: z.ZodType<T>): z.ZodType<T | undefined> => schema.optional().catch(undefined);
const size = lenient(z.number().positive());
const text = lenient(z.string());
const strings = lenient(z.array(z.string()));

/** OpenRouter and Vercel write dollars for one token, as strings. Together writes dollars for a million, as numbers. */
const dollars = lenient(z.union([z.number(), z.string().transform((perToken) => Number(perToken) * 1e6)]));
const Pricing = z
  .object({
    prompt: dollars,
    input: dollars,
    completion: dollars,
    output: dollars,
    input_cache_read: dollars,
    input_cache_write: dollars,
  })
  .transform((listed) => ({
    input: listed.prompt ?? listed.input,
    output: listed.completion ?? listed.output,
    cacheRead: listed.input_cache_read,
    cacheWrite: listed.input_cache_write,
  }))
  // A router that picks the model for each request lists -1.
  .transform((price) => Price.safeParse(price).data);

const Model = z.object({
  id: z.string(),
  name: text,
  display_name: text,
  owned_by: text,
  created: size,
  supported_parameters: strings,
  pricing: lenient(Pricing),
  /** LM Studio, for a model that is loaded. */
  loaded_context_length: size,
  /** llama.cpp. */
  meta: lenient(z.object({ n_ctx: size })),
  /** vLLM and SGLang. */
  max_model_len: size,
  /** Anthropic. */
  max_input_tokens: size,
  /** OpenRouter and Together. */
  context_length: size,
  /** Groq and Vercel. */
  context_window: size,
  /** Mistral and LM Studio. */
  max_context_length: size,
});
type Model = z.infer<typeof Model>;

const GeminiModel = z.object({
  name: z.string(),
  displayName: text,
  inputTokenLimit: size,
  supportedGenerationMethods: strings,
});

const Listing: z.ZodType<Model[]> = z.union([
  // Ollama with no model sends null.
  z.object({ data: z.array(Model).nullable() }).transform(({ data }) => data ?? []),
  z.array(Model),
  z
    .object({ models: z.array(GeminiModel) })
    .transform(({ models }) =>
      models
        .filter((model) => model.supportedGenerationMethods?.includes('generateContent'))
        .map(({ name, displayName, inputTokenLimit }) =>
          Model.parse({ id: name.replace(/^models\//, ''), name: displayName, context_length: inputTokenLimit }),
        ),
    ),
]);

function toListed(model: Model): ListedModel {
  const { loaded_context_length: loaded, meta, max_model_len: served } = model;
  const greatest = model.max_input_tokens ?? model.context_length ?? model.context_window ?? model.max_context_length;
  return {
    id: model.id,
    title: model.display_name ?? model.name,
    contextWindow: loaded ?? meta?.n_ctx ?? served ?? greatest,
    price: model.pricing,
  };
}

/**
 * The models that can hold a conversation and call tools, the newest first. Throws `BadKey` if the endpoint refuses the
 * key or wants one, `Unreachable`, or `Unavailable` or `NoListing` with the server's own reason.
 */
export async function listModels(
  endpoint: ResolvedEndpoint,
  credentials: Credentials,
  fetchWith: typeof fetch,
): Promise<ListedModel[]> {
  const { baseUrl, api } = endpoint;
  const get = (url: string): Promise<Model[]> => getListing(url, endpoint, credentials, fetchWith);
  // Anthropic and Google page their lists, and take up to 1000 on a page.
  const query = api === 'google' ? '?pageSize=1000' : api === 'anthropic' ? '?limit=1000' : '';
  let models = await get(`${baseUrl}/models${query}`);
  // LM Studio, which signs its list so, gives the sizes only in an API of its own.
  if (models[0]?.owned_by === 'organization_owner') {
    const own = await get(`${baseUrl.replace(/\/v1$/, '')}/api/v0/models`).catch((): Model[] => []);
    models = models.map((model) => own.find(({ id }) => id === model.id) ?? model);
  }
  return models
    .filter((model) => !NOT_FOR_CHAT.test(model.id) && (model.supported_parameters?.includes('tools') ?? true))
    .sort((a, b) => (b.created ?? 0) - (a.created ?? 0))
    .map(toListed);
}

function keyHeaders({ api }: ResolvedEndpoint, key: string | undefined): Record<string, string> {
  if (api === 'anthropic') return { 'anthropic-version': '2023-06-01', ...(key && { 'x-api-key': key }) };
  if (!key) return {};
  return api === 'google' ? { 'x-goog-api-key': key } : { authorization: `Bearer ${key}` };
}

async function getListing(
  url: string,
  endpoint: ResolvedEndpoint,
  credentials: Credentials,
  fetchWith: typeof fetch,
): Promise<Model[]> {
  const { origin } = new URL(url);
  const quote = (said: string): string => asSentence(maskValues(said, secretsIn(credentials), '[key]'));
  const headers = { ...keyHeaders(endpoint, credentials.apiKey), ...credentials.headers };
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const { status, body } = await fetchWith(url, { headers, signal, redirect: 'manual' })
    .then(async (response) => ({ status: response.status, body: await response.text() }))
    .catch((error: unknown) => {
      const cause = error instanceof Error && error.cause instanceof Error ? error.cause : error;
      const why = signal.aborted ? 'it does not answer.' : quote(messageOf(cause));
      const known = connectionProblem(codeOf(error) ?? '', origin);
      throw new LogosError('Unreachable', known?.message ?? `Cannot reach ${origin}: ${why}`);
    });

  const listed = status < 300 ? Listing.safeParse(parseJson(body)).data : undefined;
  if (listed) return listed;
  const reason = messageIn(body).trim();
  const answered = `${origin} answered ${status}${reason ? `: ${quote(reason)}` : '.'}`;
  if (status === 401 || BAD_KEY.test(body)) {
    const problem = credentials.apiKey ? 'refused that key' : 'asks for a key';
    throw new LogosError('BadKey', `${origin} ${problem}${reason ? `: ${quote(reason)}` : '.'}`);
  }
  if (status >= 400 && status !== 404) throw new LogosError(status === 503 ? 'Unavailable' : 'NoListing', answered);
  const hint = /\/v\d/.test(endpoint.baseUrl) ? '' : ' Most addresses end in /v1.';
  throw new LogosError('NoListing', `${origin} answered ${status}, and not with a list of models.${hint}`);
}

/** An alias stands for a dated snapshot, OpenRouter's `:nitro` only picks a route, and llama.cpp answers to any name. */
export function findModel(endpoint: ResolvedEndpoint, models: ListedModel[], id: string): ListedModel | undefined {
  return (
    models.find((model) => model.id === id) ??
    models.find(
      (model) => model.id.replace(/(-\d{8}|:latest)$/, '') === id.replace(/:(nitro|floor|online|exacto)$/, ''),
    ) ??
    (isLocal(endpoint) && endpoint.api !== 'ollama' && models.length === 1 ? models[0] : undefined)
  );
}

const compact = (tokens: number): string => tokens.toLocaleString('en', { notation: 'compact' });
const amount = (price: number): number => Number(price.toPrecision(3));

/** What is known of a model besides its id, for a list that a person reads. */
export function describeModel({ id, title, contextWindow, price }: ListedModel): string {
  const facts = [
    title !== id && title,
    contextWindow && `${compact(contextWindow)} tokens`,
    price && `$${amount(price.input)} in, $${amount(price.output)} out per million`,
  ];
  return facts.filter(Boolean).join(' · ');
}
