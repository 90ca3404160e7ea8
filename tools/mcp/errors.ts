/** What the errors of the MCP client show about a request: whether it arrived, and whether it was answered. */
import { ProtocolError, SdkError, SdkErrorCode, SdkHttpError, SseError } from '@modelcontextprotocol/client';
import { hasCode } from '../../router/base/errors';

export const isTimeout = (error: unknown): boolean =>
  error instanceof SdkError && error.code === SdkErrorCode.RequestTimeout;

export const isClosed = (error: unknown): boolean =>
  error instanceof SdkError && error.code === SdkErrorCode.ConnectionClosed;

/** The data of the error that stands in for a reply that could not be parsed. */
export const UNREADABLE_REPLY = 'logos:unreadable-reply';

export const isUnreadable = (error: unknown): boolean =>
  error instanceof ProtocolError && error.data === UNREADABLE_REPLY;

/** An error that the server itself sent, which shows that it is there. */
export const isAnswer = (error: unknown): boolean => error instanceof ProtocolError && !isUnreadable(error);

/** The status of an HTTP refusal, or 0 for any other error. */
export const statusOf = (error: unknown): number =>
  (error instanceof SdkHttpError && error.status) || (error instanceof SseError && error.code) || 0;

/** No connection was made, so nothing was sent. */
export const isUnreachable = (error: unknown): boolean =>
  error instanceof Error && hasCode(error.cause, 'ECONNREFUSED', 'ENOTFOUND', 'EAI_AGAIN', 'UND_ERR_CONNECT_TIMEOUT');
