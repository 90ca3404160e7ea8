/** Turns whatever an AI SDK provider throws or streams into one shape, which `classify` and `Workarounds` read. */
import { APICallError, TypeValidationError } from '@ai-sdk/provider';
import * as z from 'zod';
import { messageOf } from '../../router/base/errors';
import type { ModelFailure } from '../lib/contracts/model';
import { codeOf, ErrorBody, messageIn } from '../lib/models/responses';
import type { FailureKind } from '../lib/transcript/messages';

/** A failure that the model client found itself, so it needs no classifying. */
export class KnownFailure extends Error {
  readonly failure: ModelFailure;

  constructor(kind: FailureKind, message: string, details: Pick<ModelFailure, 'tool' | 'contextWindow'> = {}) {
    super(message);
    this.failure = { type: 'failure', kind, message, ...details };
  }
}

export interface ProviderError {
  /** The message for a person to read. */
  message: string;
  /** The whole response body, for telling kinds of failure apart. */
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
const StreamError = z.object({ message: z.string(), code: httpStatus, statusCode: httpStatus });

export function parseError(error: unknown): ProviderError {
  const none = { status: undefined, code: codeOf(error), retryAfterMs: undefined };
  if (APICallError.isInstance(error)) {
    const { statusCode: status, responseBody = '', responseHeaders = {}, cause } = error;
    const text = responseBody.slice(0, MAX_TEXT);
    const message = text ? messageIn(text) : messageOf(cause ?? error);
    return { ...none, message, text: text || message, status, retryAfterMs: retryAfter(responseHeaders, text) };
  }
  // A validation error's own message lists every expected shape, so words such as "image" in it would mislead.
  if (TypeValidationError.isInstance(error)) {
    const inner = parseError(error.value);
    return ErrorBody.safeParse(error.value).success ? inner : { ...inner, code: 'Unreadable' };
  }
  if (error instanceof Error) return { ...none, message: error.message, text: error.message.slice(0, MAX_TEXT) };
  const text = JSON.stringify(error ?? '').slice(0, MAX_TEXT);
  const { code, statusCode } = StreamError.safeParse(error).data ?? {};
  return { ...none, message: messageIn(text), text, status: statusCode ?? code };
}

/** Retry-After holds seconds or a date. Google puts its delay in the body instead. */
function retryAfter(headers: Record<string, string>, body: string): number | undefined {
  const stated = headers['retry-after'] || /"retryDelay":\s*"([\d.]+)s"/.exec(body)?.[1];
  const readings = [Number(headers['retry-after-ms']), Number(stated) * 1000, Date.parse(stated ?? '') - Date.now()];
  const delay = readings.find((reading) => !Number.isNaN(reading));
  return delay === undefined ? undefined : Math.round(Math.min(Math.max(delay, 0), MAX_RETRY_AFTER_MS));
}
