/** The arguments of a call: read strictly as they arrive, and repaired once the reply is known to be whole. */
import * as z from 'zod';
import type { ProposedCall } from '../../lib/transcript/messages';
import { Cursor, Unreadable } from './literal';

export const JsonObject = z.record(z.string(), z.unknown());

type Parsed = Pick<ProposedCall, 'args' | 'malformed' | 'problem'>;

const OPENING_FENCE = /```\w*/y;
/** Closing brackets with nothing after them cannot change what came before. */
const TRAILING_NOISE = /[\s}\],;`]*$/y;

export function parseArguments(text: string): Parsed {
  const parsed = repairArguments(text);
  return parsed.malformed !== undefined || isStrictObject(text) ? parsed : { args: {}, malformed: text };
}

function isStrictObject(text: string): boolean {
  try {
    return JsonObject.nullable().safeParse(JSON.parse(text.trim() || '{}')).success;
  } catch {
    return false;
  }
}

export function repairArguments(text: string): Parsed {
  try {
    return { args: argumentsIn(text) };
  } catch (error) {
    if (error instanceof Unreadable) return { args: {}, malformed: text, problem: error.message };
    throw error;
  }
}

/** Some gateways send `{}` before the real arguments, or send them twice. */
function argumentsIn(text: string): Record<string, unknown> {
  const cursor = new Cursor(text);
  cursor.match(OPENING_FENCE);
  let args: Record<string, unknown> = {};
  while (!cursor.match(TRAILING_NOISE)) {
    const next = asArguments(cursor.value());
    if (Object.keys(args).length === 0) args = next;
    else if (Object.keys(next).length > 0 && JSON.stringify(next) !== JSON.stringify(args)) {
      throw new Unreadable('There are two sets of arguments. Make one call for each.');
    }
  }
  return args;
}

/** Unwraps arguments that were encoded twice, or put in a list of one. */
export function asArguments(value: unknown): Record<string, unknown> {
  if (typeof value === 'string') return argumentsIn(value);
  if (Array.isArray(value) && value.length <= 1) return asArguments(value[0]);
  const { data } = JsonObject.safeParse(value ?? {});
  if (!data) throw new Unreadable('The arguments must be one JSON object.');
  return data;
}
