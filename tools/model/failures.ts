/** Decides what kind of failure a refusal is, which tells the harness what to do, and words it for the person. */
import { splitModelName } from '../lib/config/endpoints';
import type { ModelAnswer, ModelRequest } from '../lib/contracts/model';
import type { FailureKind, ToolSchema } from '../lib/transcript/messages';
import type { Refusal } from './refusal';
import { legalName } from './tools';
import {
  BAD_KEY,
  BOTCHED_CALL,
  CONTEXT_FULL,
  EAGER_INPUT,
  IMAGE,
  OUT_OF_CREDIT,
  SOME_SCHEMA,
  STATED_WINDOW,
  TOO_MANY_TOOLS,
} from './wordings';

type Failure = Extract<ModelAnswer, { type: 'failure' }>;

const MAX_QUOTED = 600;

const SCHEMA = /schema|parameters|function_declarations|\btools\b/i;
const DECLARATION_INDEX = /function_declarations\[(\d+)\]/;
const TOOL_INDEX = /\btools(?:\.|\[|\/|",\s*)(\d+)/;

/** What the codes of Logos's own errors mean here. Their messages stand as they are. */
const OWN = new Map<string, FailureKind>([
  ['Silent', 'transient'],
  ['CutOff', 'transient'],
  ['WindowClosed', 'transient'],
  ['ContextFull', 'context'],
  ['ContextTooSmall', 'fatal'],
  ['NoVision', 'image'],
  ['BadConfig', 'fatal'],
  ['NoModel', 'fatal'],
]);

const UNREACHABLE = new Map([
  ['ECONNREFUSED', 'nothing is listening there'],
  ['ENOTFOUND', 'the host is unknown'],
  ['EAI_AGAIN', 'the name of the host cannot be looked up'],
  ['ENETUNREACH', 'there is no network'],
  ['EHOSTUNREACH', 'there is no route to the host'],
  ['UND_ERR_CONNECT_TIMEOUT', 'the host does not answer'],
]);
const UNTRUSTED = /CERT|UNABLE_TO_VERIFY|ERR_SSL|ERR_TLS/;

interface Circumstances {
  request: ModelRequest;
  /** Where the request went, in words. */
  place: string;
  /** Whether the model has answered this session before. */
  hasAnswered: boolean;
  redact(text: string): string;
}

export function classify(refusal: Refusal, { request, place, hasAnswered, redact }: Circumstances): Failure {
  const { status = 0, code = '', retryAfterMs } = refusal;
  const { model, tools, messages } = request;
  const said = redact(refusal.message).replace(/\s+/g, ' ').trim().slice(0, MAX_QUOTED);
  const failure = (kind: FailureKind, message: string): Failure => ({ type: 'failure', kind, message });

  const own = OWN.get(code);
  if (own) return { ...failure(own, refusal.message), contextWindow: statedWindow(refusal.text) };
  const why = UNREACHABLE.get(code);
  if (why) {
    // An endpoint that has answered this session is probably restarting. One that never has is probably not set up.
    const advice = 'Check that the server runs, and its address and your proxy settings.';
    return failure(hasAnswered ? 'transient' : 'fatal', `Cannot reach ${place}: ${why}. ${advice}`);
  }
  if (UNTRUSTED.test(code)) {
    const advice = 'If your network has its own certificate authority, name its file in NODE_EXTRA_CA_CERTS.';
    return failure('fatal', `No secure connection to ${place}: ${said}. ${advice}`);
  }
  if (code === 'Unreadable') {
    const advice = 'Check "api" for its endpoint in config.json. Most servers need "openai-compatible".';
    return failure(
      hasAnswered ? 'transient' : 'fatal',
      `${place} sent an event that its API lacks: ${said}. ${advice}`,
    );
  }
  const [, proxyStatus] = /^Proxy [\w ]+\((4\d\d)\)/.exec(said) ?? [];
  if (proxyStatus) {
    return failure(
      'fatal',
      `Your proxy answered ${proxyStatus} on the way to ${place}. Check its address and password.`,
    );
  }
  if (!status && /ByteString|invalid .*header/.test(said)) {
    return failure('fatal', `The key for ${model} has characters that no key has. Enter it again.`);
  }

  // A model's name may have a word such as "vision" in it.
  const text = refusal.text.replaceAll(new RegExp(`\\b${escaped(splitModelName(model).id)}\\b`, 'g'), '');
  const heading = status >= 300 ? `${model} answered ${status}` : `${model} failed`;
  const message = `${heading}: ${said.replace(/(?<![.!?])$/, '.')}`;
  if (status === 401 || BAD_KEY.test(text)) {
    return failure('fatal', `${message} Enter a key with "Logos: Choose Model", or set it in the environment.`);
  }
  if (status === 402 || OUT_OF_CREDIT.test(text)) return failure('fatal', message);
  if (status === 429 && !/request too large/i.test(text)) return { ...failure('transient', message), retryAfterMs };

  if (BOTCHED_CALL.test(text)) return failure('transient', message);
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
    return failure('fatal', `${message} Check the name of the model, and the address ${place}.`);
  }
  const isRefused = (status >= 400 && status < 500 && status !== 408 && status !== 409) || code === 'Refused';
  return isRefused ? failure('fatal', message) : { ...failure('transient', message), retryAfterMs };
}

/** Older builds of llama.cpp report it as their own fault. */
export const blamesSomeSchema = ({ status = 0, text }: Refusal): boolean =>
  [400, 422, 500].includes(status) && SOME_SCHEMA.test(text) && !BOTCHED_CALL.test(text);

/** Providers point at a tool by its place in the request, or by its name in quotes. */
function refusedTool(text: string, tools: ToolSchema[]): string | undefined {
  if (!SCHEMA.test(text) || !/schema|invalid|unknown|unsupported/i.test(text) || EAGER_INPUT.test(text))
    return undefined;
  const byPlace = tools[Number((DECLARATION_INDEX.exec(text) ?? TOOL_INDEX.exec(text))?.[1])];
  const isNamed = ({ name }: ToolSchema): boolean => new RegExp(`['"\`]${legalName(name)}\\\\?['"\`]`).test(text);
  return (byPlace ?? tools.find(isNamed))?.name;
}

const statedWindow = (text: string): number | undefined =>
  Number(STATED_WINDOW.exec(text)?.groups?.size?.replaceAll(',', '')) || undefined;

const escaped = (text: string): string => text.replace(/\W/g, '\\$&');
