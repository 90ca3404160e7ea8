/** The one error type of Logos. Its code is stable, and its message says what happened and what to do next. */
import type * as z from 'zod';
import type { Failure } from '../protocol/frames';

/** The codes that the bus itself raises. A tool may add its own. */
type BusCode =
  | 'BadFrame'
  | 'FrameTooLarge'
  | 'Rejected'
  | 'NoRouter'
  | 'NoProvider'
  | 'InvalidArguments'
  | 'Forbidden'
  | 'Cancelled'
  | 'OutcomeUnknown'
  | 'Compensated'
  | 'Unavailable'
  | 'LinkLost'
  | 'Closed'
  | 'Locked'
  | 'Damaged'
  | 'NewerFormat'
  | 'Failed';

type ErrorCode = BusCode | (string & {});

export class LogosError extends Error {
  override readonly name = 'LogosError';

  constructor(
    readonly code: ErrorCode,
    message: string,
    readonly data?: unknown,
  ) {
    super(message);
  }
}

/** Anything thrown, in the shape that travels in a frame. */
export function toFailure(error: unknown): Failure {
  if (error instanceof LogosError) return { code: error.code, message: error.message, data: error.data };
  return { code: 'Failed', message: messageOf(error) };
}

export function fromFailure({ code, message, data }: Failure): LogosError {
  return new LogosError(code, message, data);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Whether a Logos or system error has one of these codes. */
export function hasCode(error: unknown, ...codes: ErrorCode[]): boolean {
  return error instanceof Error && 'code' in error && codes.some((code) => code === error.code);
}

/** The result of an operation, or undefined if it fails with one of these codes. */
export function ignoring<T>(codes: ErrorCode[], operation: () => T): T | undefined {
  try {
    return operation();
  } catch (error) {
    if (hasCode(error, ...codes)) return undefined;
    throw error;
  }
}

/** A schema's complaints on one line, each with the path of its field. */
export function explain(error: z.ZodError): string {
  const problems = error.issues.slice(0, 5);
  return problems.map(({ path, message }) => (path.length ? `${path.join('.')}: ${message}` : message)).join('; ');
}
