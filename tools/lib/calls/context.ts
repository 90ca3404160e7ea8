/** What a tool may ask to be sent with each call, beside its arguments. The context is never stored. */
import * as z from 'zod';
import type { Call } from '../../../router/peer/call';
import { WriterContext } from '../contracts/files';
import { ShardRead } from '../transcript/shard-reads';

const PARTS = {
  /** The environment of the person for whom the call is made, without their keys. */
  environment: z.record(z.string(), z.string().optional()),
  /** What the caller has been shown of files. It can hold thousands, so the schema is compiled at its first use. */
  readSet: z.lazy(() => z.compile(WriterContext)),
  /** What the caller has been shown of shards. */
  shardReads: z.array(ShardRead),
  /** The most characters of a result that the caller's model is shown. */
  budget: z.number(),
  /**
   * In place of `readSet`, the id of the write that was sent just before this one, whose read set it shares. A provider
   * that has finished that write answers `NotHeld`, and this one is sent again with a read set of its own.
   */
  follows: z.string(),
};

export type CallContext = { [Part in keyof typeof PARTS]: z.infer<(typeof PARTS)[Part]> };
export type ContextPart = keyof CallContext;

const SCHEMAS: { [Part in ContextPart]: z.ZodType<CallContext[Part]> } = PARTS;

export const isContextPart = (name: string): name is ContextPart => Object.hasOwn(PARTS, name);

/** For the `context` of a tool's definition. */
export const needs = (...parts: ContextPart[]): string[] => parts;

export const wants = ({ context }: { context?: string[] }, part: ContextPart): boolean =>
  context?.includes(part) ?? false;

/** Undefined if the caller sent none. The person, through `logos call`, has no read set, for instance. */
export function contextOf<Part extends ContextPart>({ context }: Call, part: Part): CallContext[Part] | undefined {
  return context[part] === undefined ? undefined : SCHEMAS[part].parse(context[part]);
}
