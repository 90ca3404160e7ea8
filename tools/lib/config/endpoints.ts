/** Where models are served, and which environment variables hold their keys. */
import * as z from 'zod';
import { LogosError } from '../../../router/base/errors';

export const Api = z.enum(['openai-compatible', 'anthropic', 'openai', 'google', 'ollama']);
export type Api = z.infer<typeof Api>;

const perMillion = z.number().nonnegative();

export const Price = z.strictObject({
  input: perMillion,
  output: perMillion,
  cacheRead: perMillion.optional().describe('The price of input, if left out.'),
  cacheWrite: perMillion.optional().describe('The price of input, if left out.'),
});
export type Price = z.infer<typeof Price>;

export const BaseUrl = z.url({ protocol: /^https?$/ });

const seconds = z.number().positive().max(86_400).optional();

export const HeaderName = z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/, 'a header has no spaces or colons in its name');
export const HeaderValue = z.string().regex(/^[ -~]+$/, 'write the value on one line, in ASCII');

export const Endpoint = z.strictObject({
  api: Api.optional().describe('The wire format. Leave it out to amend the built-in endpoint of the same name.'),
  baseUrl: BaseUrl.optional().describe('The URL that the paths of the API are added to.'),
  apiKeyEnv: z.string().optional().describe('The environment variable that holds the key.'),
  headers: z
    .record(HeaderName, HeaderValue)
    .optional()
    // biome-ignore lint/suspicious/noTemplateCurlyInString: the syntax of the config
    .describe('HTTP headers for every request. ${NAME} stands for a secret, which is kept as a key is.'),
  contextWindow: z.int().positive().optional().describe('The size of the context in tokens.'),
  maxOutputTokens: z.int().positive().optional().describe('The greatest length of one reply.'),
  firstTokenSeconds: seconds.describe('How long to wait for a reply to begin.'),
  silenceSeconds: seconds.describe('How long a reply that has begun may stay silent.'),
  prices: z.record(z.string(), Price).optional().describe('US dollars for a million tokens, by model.'),
});
export type Endpoint = z.infer<typeof Endpoint>;

/** The name under which the editor's own models are found. They have no URL and need no key. */
export const EDITOR = 'vscode';

export const PRESETS = new Map<string, Endpoint & { title: string }>(
  Object.entries({
    anthropic: {
      title: 'Anthropic',
      api: 'anthropic',
      baseUrl: 'https://api.anthropic.com/v1',
      apiKeyEnv: 'ANTHROPIC_API_KEY',
    },
    openai: { title: 'OpenAI', api: 'openai', baseUrl: 'https://api.openai.com/v1', apiKeyEnv: 'OPENAI_API_KEY' },
    google: {
      title: 'Google Gemini',
      api: 'google',
      baseUrl: 'https://generativelanguage.googleapis.com/v1beta',
      apiKeyEnv: 'GEMINI_API_KEY',
    },
    openrouter: {
      title: 'OpenRouter',
      api: 'openai-compatible',
      baseUrl: 'https://openrouter.ai/api/v1',
      apiKeyEnv: 'OPENROUTER_API_KEY',
    },
    deepseek: {
      title: 'DeepSeek',
      api: 'openai-compatible',
      baseUrl: 'https://api.deepseek.com/v1',
      apiKeyEnv: 'DEEPSEEK_API_KEY',
    },
    ollama: { title: 'Ollama', api: 'ollama', baseUrl: 'http://127.0.0.1:11434/v1' },
  } as const),
);

const KEY_ALIASES = new Map([['GEMINI_API_KEY', ['GOOGLE_GENERATIVE_AI_API_KEY']]]);

/** An endpoint with its preset filled in. */
export interface ResolvedEndpoint extends Endpoint {
  name: string;
  api: Api;
  baseUrl: string;
  /** The name of the preset that it is, or amends. */
  preset: string | undefined;
  /** The variables that may hold its key, the preferred one first. None if it needs no key. */
  keyNames: string[];
  /** The variables that its headers name. All are needed. */
  headerVariables: string[];
}

/** What a request to an endpoint carries to say who sends it. */
export interface Credentials {
  apiKey: string | undefined;
  /** By lower-case name, so that each replaces a header that Logos would send. */
  headers: Record<string, string>;
}

const VARIABLE = /\$\{(?:env:)?(\w+)\}/g;

export const variablesIn = (value: string): string[] => Array.from(value.matchAll(VARIABLE), ([, name = '']) => name);

const headerVariablesOf = ({ headers = {} }: Endpoint): string[] => Object.values(headers).flatMap(variablesIn);

/** Throws `BadKey` for a secret that HTTP cannot carry, since the error of an HTTP library would quote it. */
export function credentialsOf(
  endpoint: ResolvedEndpoint,
  lookUp: (variable: string) => string | undefined,
): Credentials {
  const secretIn = (variable: string): string | undefined => {
    const secret = lookUp(variable);
    if (!secret || HeaderValue.safeParse(secret).success) return secret;
    throw new LogosError('BadKey', `${variable} has characters that no key has. Enter it again.`);
  };
  const headers = Object.entries(endpoint.headers ?? {}).map(([name, value]) => [
    name.toLowerCase(),
    value.replace(VARIABLE, (_, variable: string) => secretIn(variable) ?? ''),
  ]);
  return { apiKey: endpoint.keyNames.map(secretIn).find(Boolean), headers: Object.fromEntries(headers) };
}

/** Any header may hold a secret. A server that quotes one may leave out its scheme, such as "Bearer". */
export const secretsIn = ({ apiKey = '', headers }: Credentials): string[] =>
  [apiKey, ...Object.values(headers)].map((value) => value.replace(/^\w+ /, ''));

const keyNamesOf = ({ apiKeyEnv }: Endpoint): string[] =>
  apiKeyEnv ? [apiKeyEnv, ...(KEY_ALIASES.get(apiKeyEnv) ?? [])] : [];

export function endpointNames(endpoints: Record<string, Endpoint>): string[] {
  return [...new Set([...PRESETS.keys(), ...Object.keys(endpoints)])].filter((name) => name !== EDITOR);
}

/** An entry that states its `api` stands alone, so it never inherits the key of a preset by sharing its name. */
export function resolveEndpoint(name: string, endpoints: Record<string, Endpoint>): ResolvedEndpoint {
  const names = endpointNames(endpoints);
  if (!names.includes(name)) {
    const known = [...names, EDITOR].join(', ');
    throw new LogosError('BadConfig', `There is no endpoint "${name}". Add it to config.json, or use one of ${known}.`);
  }
  const preset = endpoints[name]?.api ? undefined : PRESETS.get(name);
  const endpoint = { ...preset, ...endpoints[name] };
  const { api, baseUrl } = endpoint;
  if (!api || !baseUrl) {
    throw new LogosError('BadConfig', `The endpoint "${name}" in config.json needs both "api" and "baseUrl".`);
  }
  return {
    ...endpoint,
    name,
    api,
    baseUrl: baseUrl.replace(/\/+$/, ''),
    preset: preset && name,
    keyNames: keyNamesOf(endpoint),
    headerVariables: headerVariablesOf(endpoint),
  };
}

/** The name of a model at its endpoint may have slashes of its own. */
export function splitModelName(model: string): { endpoint: string; id: string } {
  const [endpoint = '', ...id] = model.split('/');
  return { endpoint, id: id.join('/') };
}

export function isLoopback(url: string): boolean {
  return /^(127(\.\d+){3}|0\.0\.0\.0|\[::1\]|(.+\.)?localhost)$/.test(new URL(url).hostname);
}

/** Whether the model probably runs on the person's own hardware. */
export const isLocal = ({ api, preset, baseUrl }: ResolvedEndpoint): boolean =>
  api === 'ollama' || (!preset && isLoopback(baseUrl));

/** Every variable that may hold a provider's key, or a secret for its headers. */
export function keyVariables(endpoints: Record<string, Endpoint>): string[] {
  return [...PRESETS.values(), ...Object.values(endpoints)].flatMap((endpoint) => [
    ...keyNamesOf(endpoint),
    ...headerVariablesOf(endpoint),
  ]);
}
