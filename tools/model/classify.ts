/** Decides what kind of failure a provider's error is, which tells the harness what to do, and adds advice for the person. */
import { type Endpoint, splitModelName } from '../lib/config/endpoints';
import type { ModelFailure, ModelRequest } from '../lib/contracts/model';
import { asSentence, BAD_KEY, connectionProblem, WORKSPACE_HEADER } from '../lib/models/responses';
import { escapeRegExp } from '../lib/text/escape';
import type { FailureKind, ToolSchema } from '../lib/transcript/messages';
import { promptTokens } from '../lib/transcript/tokens';
import {
  CONTEXT_FULL,
  EAGER_INPUT,
  IMAGE,
  INVALID_CALL,
  OUT_OF_CREDIT,
  STATED_WINDOW,
  TOO_MANY_TOOLS,
  UNNAMED_SCHEMA,
} from './error-patterns';
import type { ProviderError } from './errors';
import { wireName } from './tools';

const SCHEMA = /schema|parameters|function_declarations|\btools\b/i;
const DECLARATION_INDEX = /function_declarations\[(\d+)\]/;
const TOOL_INDEX = /\btools(?:\.|\[|\/|",\s*)(\d+)/;

/** Errors of Logos's own that come from the config, or over the bus from the editor. Their messages are kept. */
const OWN_CODES = new Map<string, FailureKind>([
  ['NoVision', 'image'],
  ['BadConfig', 'fatal'],
  ['NoModel', 'fatal'],
]);

interface FailureContext {
  request: ModelRequest;
  /** Where the request went, in words. */
  target: string;
  /** Whether the model has answered this session before. */
  hasAnswered: boolean;
  redact(text: string): string;
}

export function classify(error: ProviderError, { request, target, hasAnswered, redact }: FailureContext): ModelFailure {
  const { status = 0, code = '', retryAfterMs } = error;
  const { model, tools, messages } = request;
  const quoted = asSentence(redact(error.message));
  const { endpoint, id } = splitModelName(model);
  const failure = (kind: FailureKind, message: string): ModelFailure => ({ type: 'failure', kind, message });

  const own = OWN_CODES.get(code);
  if (own) return failure(own, error.message);
  const problem = connectionProblem(code, target);
  // An endpoint that has answered this session is probably restarting. One that never has is probably not set up.
  if (problem) return failure(problem.mayPass && hasAnswered ? 'transient' : 'fatal', problem.message);
  if (code === 'Unreadable') {
    const advice = 'Check "api" for its endpoint in config.json. Most servers need "openai-compatible".';
    return failure(
      hasAnswered ? 'transient' : 'fatal',
      `${target} sent an event that its API lacks: ${quoted} ${advice}`,
    );
  }
  const [, proxyStatus] = /^Proxy [\w ]+\((4\d\d)\)/.exec(quoted) ?? [];
  if (proxyStatus) {
    return failure(
      'fatal',
      `Your proxy answered ${proxyStatus} on the way to ${target}. Check its address and password.`,
    );
  }

  // A model's name may have a word such as "vision" in it.
  const text = error.text.replaceAll(new RegExp(`\\b${escapeRegExp(id)}\\b`, 'g'), '');
  const heading = status >= 300 ? `${model} answered ${status}` : `${model} failed`;
  const message = `${heading}: ${quoted}`;
  if (text.includes(WORKSPACE_HEADER)) {
    const advice = `Enter the workspace's ID with "Logos: Choose Model", or add it to "headers" of ${endpoint} in config.json.`;
    return failure('fatal', `${message} ${advice}`);
  }
  if (status === 401 || BAD_KEY.test(text)) {
    return failure('fatal', `${message} Enter a key with "Logos: Choose Model", or set it in the environment.`);
  }
  if (status === 402 || OUT_OF_CREDIT.test(text)) return failure('fatal', message);
  if (status === 429 && !/request too large/i.test(text)) return { ...failure('transient', message), retryAfterMs };

  if (INVALID_CALL.test(text)) return failure('transient', message);
  if (TOO_MANY_TOOLS.test(text)) {
    const advice = 'Turn off an MCP server with "Logos: Turn Off MCP Server" or "logos unmount", then resume.';
    return failure('fatal', `${message} The session has ${tools.length} tools. ${advice}`);
  }
  const tool = refusedTool(text, tools);
  if (tool) return { ...failure('tool', message), tool };
  if (CONTEXT_FULL.test(text)) {
    return { ...failure('context', message), contextWindow: statedWindow(text) };
  }
  const hasImages = messages.some((sent) => sent.role !== 'assistant' && sent.images?.length);
  if (hasImages && (status === 413 || (status <= 500 && IMAGE.test(text)))) return failure('image', message);
  if (status === 413 || status === 429) return failure('context', message);
  if (status === 404 || (status >= 300 && status < 400)) {
    return failure(
      'fatal',
      `${message} Check the address ${target}, and that "logos models ${endpoint}" lists the model.`,
    );
  }
  const isRefused = (status >= 400 && status < 500 && status !== 408 && status !== 409) || code === 'Refused';
  return isRefused ? failure('fatal', message) : { ...failure('transient', message), retryAfterMs };
}

/** A context with less than this left beside the instructions and tools cannot be worked in. */
const MIN_ROOM_TOKENS = 1000;

/** Compaction shortens only the messages, so it cannot help if the instructions and tools alone fill the context. */
export function unlessContextTooSmall(failure: ModelFailure, request: ModelRequest, { api }: Endpoint): ModelFailure {
  const { contextWindow } = failure;
  const needed = Math.round(promptTokens(request));
  if (!contextWindow || contextWindow - needed >= MIN_ROOM_TOKENS) return failure;
  const problem = `${request.model} has a context of ${contextWindow} tokens, and the instructions and tools alone take about ${needed}.`;
  const how =
    api === 'ollama'
      ? `in Ollama's settings, with OLLAMA_CONTEXT_LENGTH, or with "contextWindow" in config.json`
      : "where it is served (llama.cpp's --ctx-size, vLLM's --max-model-len, LM Studio's Context Length)";
  const advice = `Raise the context to 32768 or more ${how}, or choose a model that takes more. Then resume.`;
  return { type: 'failure', kind: 'fatal', message: `${problem} ${advice}` };
}

/** Whether the server rejected the schema of some tool. Older builds of llama.cpp answer 500 for that. */
export const isSchemaError = ({ status = 0, text }: ProviderError): boolean =>
  [400, 422, 500].includes(status) && UNNAMED_SCHEMA.test(text) && !INVALID_CALL.test(text);

/** Providers point at a tool by its index in the request, or by its name in quotes. */
function refusedTool(text: string, tools: ToolSchema[]): string | undefined {
  if (!SCHEMA.test(text) || !/schema|invalid|unknown|unsupported/i.test(text) || EAGER_INPUT.test(text))
    return undefined;
  const byIndex = tools[Number((DECLARATION_INDEX.exec(text) ?? TOOL_INDEX.exec(text))?.[1])];
  const isNamed = ({ name }: ToolSchema): boolean => new RegExp(`['"\`]${wireName(name)}\\\\?['"\`]`).test(text);
  return (byIndex ?? tools.find(isNamed))?.name;
}

const statedWindow = (text: string): number | undefined =>
  Number(STATED_WINDOW.exec(text)?.groups?.size?.replaceAll(',', '')) || undefined;
