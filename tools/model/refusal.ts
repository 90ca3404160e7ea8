/** Reads what went wrong out of whatever a provider package throws or streams. */
import { APICallError, TypeValidationError } from '@ai-sdk/provider';
import * as z from 'zod';
import { messageOf } from '../../router/base/errors';

export interface Refusal {
  /** The provider's own sentence. */
  message: string;
  /** Everything that it said, for telling kinds of failure apart. */
  text: string;
  status: number | undefined;
  /** The system's code, such as ECONNREFUSED, if the connection failed. */
  code: string | undefined;
  retryAfterMs: number | undefined;
}

const MAX_TEXT = 20_000;
const MAX_RETRY_AFTER_MS = 24 * 3600_000;

const httpStatus = z.int().min(400).max(599).optional().catch(undefined);
/** An error that arrives inside a stream, after the status 200. */
const Streamed = z.object({ message: z.string(), code: httpStatus, statusCode: httpStatus });

const Said = z.object({ message: z.string(), metadata: z.object({ raw: z.string() }).optional().catch(undefined) });
/** OpenRouter wraps the words of the provider behind it in `metadata.raw`. */
const Body: z.ZodType<string> = z.union([
  z.string(),
  Said.transform(({ message, metadata }) => (metadata ? `${message}: ${metadata.raw}` : message)),
  z.object({ error: z.lazy(() => Body) }).transform(({ error }) => error),
  z.object({ detail: z.string() }).transform(({ detail }) => detail),
  z.tuple([z.lazy(() => Body)]).transform(([only]) => only),
]);

export function refusalOf(error: unknown): Refusal {
  const none = { status: undefined, code: codeOf(error), retryAfterMs: undefined };
  if (APICallError.isInstance(error)) {
    const { statusCode: status, responseBody = '', responseHeaders = {}, cause } = error;
    const text = responseBody.slice(0, MAX_TEXT);
    const message = text ? sentenceIn(text) : messageOf(cause ?? error);
    return { ...none, message, text: text || message, status, retryAfterMs: retryAfter(responseHeaders, text) };
  }
  // Its message lists every form that was expected, with words such as "image" that would mislead.
  if (TypeValidationError.isInstance(error)) {
    const refusal = refusalOf(error.value);
    return Body.safeParse(error.value).success ? refusal : { ...refusal, code: 'Unreadable' };
  }
  if (error instanceof Error) return { ...none, message: error.message, text: error.message.slice(0, MAX_TEXT) };
  const text = JSON.stringify(error ?? '').slice(0, MAX_TEXT);
  const { code, statusCode } = Streamed.safeParse(error).data ?? {};
  return { ...none, message: sentenceIn(text), text, status: statusCode ?? code };
}

/** A gateway answers with a page of HTML, of which the title says enough. */
function sentenceIn(body: string): string {
  try {
    return Body.parse(JSON.parse(body));
  } catch {
    return /<title>([^<]*)/i.exec(body)?.[1] ?? body;
  }
}

function codeOf(error: unknown): string | undefined {
  if (!(error instanceof Error)) return undefined;
  return codeOf(error.cause) ?? ('code' in error && typeof error.code === 'string' ? error.code : undefined);
}

/** Retry-After holds seconds or a date. Google puts its delay in the body instead. */
function retryAfter(headers: Record<string, string>, body: string): number | undefined {
  const stated = headers['retry-after'] || /"retryDelay":\s*"([\d.]+)s"/.exec(body)?.[1];
  const readings = [Number(headers['retry-after-ms']), Number(stated) * 1000, Date.parse(stated ?? '') - Date.now()];
  const delay = readings.find((reading) => !Number.isNaN(reading));
  return delay === undefined ? undefined : Math.round(Math.min(Math.max(delay, 0), MAX_RETRY_AFTER_MS));
}
