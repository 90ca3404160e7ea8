/** Asks an endpoint which models it serves. The editor's `fetch` follows the editor's proxy settings. */
import * as z from 'zod';
import { LogosError, messageOf } from '../../router/base/errors';
import type { Api, ResolvedEndpoint } from '../../tools/lib/config/endpoints';

export interface ListedModel {
  id: string;
  title?: string;
  contextWindow?: number;
}

const TIMEOUT_MS = 15_000;
/** These are listed beside the models that can hold a conversation, with nothing but the name to tell them by. */
const NOT_FOR_CHAT = /embed|whisper|tts|dall-e|moderation|transcribe|realtime|-audio|-image|^sora|^(davinci|babbage)-/;

const size = z.number().optional().catch(undefined);
const title = z.string().optional().catch(undefined);
const strings = z.array(z.string()).optional().catch(undefined);

const Model = z.object({
  id: z.string(),
  name: title,
  display_name: title,
  created: size,
  context_length: size,
  max_input_tokens: size,
  max_model_len: size,
  context_window: size,
  max_context_length: size,
  meta: z.object({ n_ctx: size }).optional().catch(undefined),
  supported_parameters: strings,
});
const GeminiModel = z.object({
  name: z.string(),
  displayName: title,
  inputTokenLimit: size,
  supportedGenerationMethods: strings,
});

function newestFirst(models: z.infer<typeof Model>[]): ListedModel[] {
  return models
    .filter((model) => model.supported_parameters?.includes('tools') ?? true)
    .sort((a, b) => (b.created ?? 0) - (a.created ?? 0))
    .map((model) => ({
      id: model.id,
      title: model.display_name ?? model.name,
      contextWindow:
        model.context_length ??
        model.max_input_tokens ??
        model.max_model_len ??
        model.context_window ??
        model.max_context_length ??
        model.meta?.n_ctx,
    }));
}

const Listing = z.union([
  // Ollama with no model sends null.
  z.object({ data: z.array(Model).nullable() }).transform(({ data }) => newestFirst(data ?? [])),
  z.array(Model).transform(newestFirst),
  z.object({ models: z.array(GeminiModel) }).transform(({ models }) =>
    models
      .filter((model) => model.supportedGenerationMethods?.includes('generateContent'))
      .map((model) => ({
        id: model.name.replace(/^models\//, ''),
        title: model.displayName,
        contextWindow: model.inputTokenLimit,
      })),
  ),
]);

/** Anthropic and Google page their lists, and take up to 1000 on a page. */
function listRequest(api: Api, key = ''): { path: string; headers: Record<string, string> } {
  if (api === 'google') return { path: '/models?pageSize=1000', headers: { 'x-goog-api-key': key } };
  if (api === 'anthropic') {
    return { path: '/models?limit=1000', headers: { 'x-api-key': key, 'anthropic-version': '2023-06-01' } };
  }
  return { path: '/models', headers: key ? { authorization: `Bearer ${key}` } : {} };
}

/** Throws `BadKey` if the endpoint refuses the key, or wants one. */
export async function listModels({ api, baseUrl }: ResolvedEndpoint, key?: string): Promise<ListedModel[]> {
  const { path, headers } = listRequest(api, key);
  const { origin } = new URL(baseUrl);
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const response = await fetch(baseUrl + path, { headers, signal, redirect: 'manual' }).catch((error: unknown) => {
    const cause = error instanceof Error && error.cause instanceof Error ? error.cause : undefined;
    const why = signal.aborted ? 'it does not answer' : messageOf(cause ?? '') || 'the connection failed';
    throw new LogosError('Unreachable', `Cannot reach ${origin}: ${why}.`);
  });
  const body: unknown = await response.json().catch(() => undefined);
  if (response.status === 401 || JSON.stringify(body ?? '').includes('API_KEY_INVALID')) {
    throw new LogosError('BadKey', key ? `${origin} refused that key.` : `${origin} asks for a key.`);
  }
  const listed = Listing.safeParse(body);
  if (response.ok && listed.success) return listed.data.filter(({ id }) => !NOT_FOR_CHAT.test(id));
  const hint = /\/v\d/.test(baseUrl) ? '' : ' Most addresses end in /v1.';
  throw new LogosError('NoListing', `${origin} answered ${response.status}, and not with a list of models.${hint}`);
}
