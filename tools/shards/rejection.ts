/** Why a request changed nothing. Under contention most commits end this way, so it is a plain value, which is cheaper than an Error. */
import { LogosError } from '../../router/base/errors';

export const STATUS = {
  BadRequest: 400,
  Unauthorized: 401,
  Forbidden: 403,
  NotOwner: 403,
  NotFound: 404,
  ShardNotFound: 404,
  VersionNotFound: 404,
  MethodNotAllowed: 405,
  CrossShardStale: 409,
  VersionMismatch: 409,
  ShardAlreadyExists: 409,
  DeltaTooLarge: 413,
} as const;

export interface StaleShard {
  key: string;
  version_at_read: number;
  current_version: number;
}

export class ShardRejection {
  constructor(
    readonly error: keyof typeof STATUS,
    readonly detail: string,
    readonly stale?: StaleShard[],
  ) {}
}

export const quoted = (text: string): string => JSON.stringify(text);

export const notFound = (key: string): ShardRejection =>
  new ShardRejection('ShardNotFound', `There is no shard ${quoted(key)}.`);

/** For an answer that goes over the bus. */
export function orThrow<T>(answer: T | ShardRejection): T {
  if (answer instanceof ShardRejection) throw new LogosError<ShardRejection['error']>(answer.error, answer.detail);
  return answer;
}
