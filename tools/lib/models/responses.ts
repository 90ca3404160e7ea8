/** Words for what an endpoint answered, or for why it could not be reached. */
import * as z from 'zod';

const MAX_QUOTED = 600;

const ErrorObject = z.object({
  message: z.string(),
  metadata: z.object({ raw: z.string() }).optional().catch(undefined),
});
/** The shapes in which servers state an error. OpenRouter wraps the words of the provider behind it in `metadata.raw`. */
export const ErrorBody: z.ZodType<string> = z.union([
  z.string(),
  ErrorObject.transform(({ message, metadata }) => (metadata ? `${message}: ${metadata.raw}` : message)),
  z.object({ error: z.lazy(() => ErrorBody) }).transform(({ error }) => error),
  z.object({ detail: z.string() }).transform(({ detail }) => detail),
  z.tuple([z.lazy(() => ErrorBody)]).transform(([only]) => only),
]);

/** A gateway answers with a page of HTML, of which the title says enough. */
export function messageIn(body: string): string {
  try {
    return ErrorBody.parse(JSON.parse(body));
  } catch {
    return /<title>([^<]*)/i.exec(body)?.[1] ?? body;
  }
}

/** A server's words as one sentence of bounded length. Secrets must be masked first, or half of one could remain. */
export function asSentence(text: string): string {
  const line = text.replace(/\s+/g, ' ').trim().slice(0, MAX_QUOTED);
  return line.replace(/(?<![.!?])$/, '.');
}

export const BAD_KEY = /API_KEY_INVALID|authentication_error|Incorrect API key/;
/** Anthropic wants it with a key that belongs to a person or a service account, and not to one workspace. */
export const WORKSPACE_HEADER = 'anthropic-workspace-id';

/** The code of the innermost cause that has one, such as ECONNREFUSED. */
export function codeOf(error: unknown): string | undefined {
  if (!(error instanceof Error)) return undefined;
  return codeOf(error.cause) ?? ('code' in error && typeof error.code === 'string' ? error.code : undefined);
}

const UNREACHABLE = new Map([
  ['ECONNREFUSED', 'nothing is listening there'],
  ['ENOTFOUND', 'the host is unknown'],
  ['EAI_AGAIN', 'the name of the host cannot be looked up'],
  ['ENETUNREACH', 'there is no network'],
  ['EHOSTUNREACH', 'there is no route to the host'],
  ['UND_ERR_CONNECT_TIMEOUT', 'the host does not answer'],
]);
const NOT_TLS = /^EPROTO$|WRONG_VERSION_NUMBER|PACKET_LENGTH_TOO_LONG|RECORD_LAYER_FAILURE/;
const UNTRUSTED = /CERT|UNABLE_TO_VERIFY|ERR_SSL|ERR_TLS/;

/** What went wrong with a connection and how to mend it, and whether it can pass by itself. */
export function connectionProblem(code: string, target: string): { message: string; mayPass: boolean } | undefined {
  const why = UNREACHABLE.get(code);
  if (why) {
    const advice = 'Check that the server runs, and its address and your proxy settings.';
    return { message: `Cannot reach ${target}: ${why}. ${advice}`, mayPass: true };
  }
  if (NOT_TLS.test(code)) {
    return { message: `${target} does not speak HTTPS. Begin its address with http:// instead.`, mayPass: false };
  }
  if (!UNTRUSTED.test(code)) return undefined;
  const advice = 'If your network has its own certificate authority, name its file in NODE_EXTRA_CA_CERTS.';
  return { message: `No secure connection to ${target} (${code}). ${advice}`, mayPass: false };
}
