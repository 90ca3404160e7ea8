/** The one error type of Logos. Its code is stable, and its message says what happened and what to do next. */
import type * as z from 'zod';

/**
 * Every code that Logos raises. These are the bus's own; `tools/lib/contracts/error-codes.ts` adds those of the programs
 * on it, by declaration merging.
 */
export interface ErrorCodes {
  bus:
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
    | 'Overlap'
    | 'Unavailable'
    | 'LinkLost'
    | 'Closed'
    | 'Locked'
    | 'StateLost'
    | 'Damaged'
    | 'NewerFormat'
    | 'Failed';
}

export type ErrorCode = ErrorCodes[keyof ErrorCodes];

/** Those of Node and its libraries, such as ENOENT. */
type SystemCode = Uppercase<string>;

/** An error as it travels in a frame. A third party's tool may use codes of its own. */
interface Failure {
  code: string;
  message: string;
  data?: unknown;
}

export class LogosError<Code extends string = ErrorCode> extends Error {
  override readonly name = 'LogosError';

  constructor(
    readonly code: NoInfer<Code>,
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

export function fromFailure({ code, message, data }: Failure): LogosError<string> {
  return new LogosError<string>(code, message, data);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Whether a Logos or system error has one of these codes. */
export function hasCode(error: unknown, ...codes: (ErrorCode | SystemCode)[]): boolean {
  return error instanceof Error && 'code' in error && codes.some((code) => code === error.code);
}

/** The result of an operation, or undefined if it fails with one of these codes. */
export function ignoring<T>(codes: (ErrorCode | SystemCode)[], operation: () => T): T | undefined {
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
