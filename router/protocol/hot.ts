/** Compiling a schema takes as long as thousands of checks, so it is done only for one that is used again and again. */
import * as z from 'zod';

const HOT_AFTER_USES = 4096;

const usage = new WeakMap<z.ZodType, { uses: number; fastest: z.ZodType }>();

/** Counts one use of a schema, and returns the form of it to use. */
export function hot<T>(schema: z.ZodType<T>): z.ZodType<T>;
export function hot(schema: z.ZodType): z.ZodType {
  let known = usage.get(schema);
  if (!known) {
    known = { uses: 0, fastest: schema };
    usage.set(schema, known);
  }
  if (++known.uses === HOT_AFTER_USES) known.fastest = z.compile(schema);
  return known.fastest;
}
