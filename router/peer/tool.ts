/** How a capability is defined, and what each effect class does when its provider died in the middle of a call. */
import * as z from 'zod';
import { explain, hasCode, LogosError, messageOf } from '../base/errors';
import type { Anchor } from '../protocol/anchor';
import type { Outcome } from '../protocol/frames';
import { type Capability, type Effect, type JsonObject, Traits } from '../protocol/node';
import type { Call } from './call';

export type Awaitable<T> = T | Promise<T>;

export interface ToolSpec<Input> extends Traits, Pick<Capability, 'models' | 'replaces'> {
  name: string;
  description: string;
  input: z.ZodType<Input>;
  /** The JSON schema to publish, if it is not that of `input`. */
  schema?: JsonObject;
  version?: string;
  kind?: Capability['kind'];
  context?: string[];
  /** Other names that models call it by. */
  aliases?: string[];
  /** The roles, and the ids of single nodes, that may call it. All may, unless this is given. */
  callers?: string[];
}

export interface ReadTool<Input> extends ToolSpec<Input> {
  effect: 'read';
  /** Journal the result, because making it again costs time or money. */
  costly?: boolean;
  run(input: Input, call: Call): unknown;
}

export type Reconciled = { happened: true; result: unknown } | { happened: false } | undefined;

export interface OutwardTool<Input> extends ToolSpec<Input> {
  effect?: 'outward';
  run(input: Input, call: Call): unknown;
  /** After a crash, finds out whether the call happened. If it did not, it is run. Undefined means no one can tell. */
  reconcile?(input: Input, call: Call): Awaitable<Reconciled>;
  /** After a crash that `reconcile` cannot settle, cancels out the effect, whether or not it happened. */
  compensate?(input: Input, call: Call): Awaitable<void>;
  /** Told when the caller has stored the result, so that whatever was kept for this call can go. */
  released?(id: string): void;
}

/** What is durable before an effect begins. */
export interface Intent {
  anchor?: Anchor;
  value?: unknown;
}

/** Resolves when the intent is synced. */
export type Intend = (intent: Intent) => Promise<void>;

/** A capability in the form that a peer serves. */
export interface Tool {
  capability: Capability;
  callers?: string[];
  journalled: boolean;
  run(args: unknown, call: Call, intend: Intend): Awaitable<Outcome>;
  /** Settles a call that has an intent and no outcome. Undefined means that it never happened. */
  recover?(args: unknown, call: Call, intent: Intent): Promise<Outcome | undefined>;
  released?(id: string): void;
  /** The name of the store that it writes. One process at a time does. */
  store?: string;
  /** Services that are provided along with it. */
  companions?: () => Tool[];
}

/** Zod bounds every integer by the largest safe one, which tells a model nothing and costs tokens. */
const withoutSafeBounds = (key: string, value: unknown): unknown =>
  (key === 'maximum' && value === Number.MAX_SAFE_INTEGER) || (key === 'minimum' && value === Number.MIN_SAFE_INTEGER)
    ? undefined
    : value;

export function describe<Input>(spec: ToolSpec<Input>, effect: Effect): Pick<Tool, 'capability' | 'callers'> {
  const { name, description, version = '1.0.0', kind = 'tool', context, aliases, models, replaces, callers } = spec;
  const schema = spec.schema ?? z.toJSONSchema(spec.input, { io: 'input', unrepresentable: 'any' });
  const { $schema: _, ...input }: Capability['input'] = JSON.parse(JSON.stringify(schema, withoutSafeBounds));
  return {
    capability: {
      name,
      version,
      kind,
      effect,
      description,
      input,
      context,
      aliases,
      models,
      replaces,
      ...Traits.parse(spec),
    },
    callers,
  };
}

export function parseInput<Input>({ name, input }: ToolSpec<Input>, args: unknown): Input {
  const parsed = input.safeParse(args ?? {});
  if (parsed.success) return parsed.data;
  throw new LogosError('InvalidArguments', `Invalid arguments for ${name}: ${explain(parsed.error)}`);
}

export function outcomeUnknown(name: string, why: string, output?: string): LogosError {
  return new LogosError('OutcomeUnknown', `The outcome of ${name} is unknown: ${why}.`, { output });
}

export function tool<Input>(spec: ReadTool<Input> | OutwardTool<Input>): Tool {
  return spec.effect === 'read' ? readTool(spec) : outwardTool(spec);
}

function readTool<Input>(spec: ReadTool<Input>): Tool {
  return {
    ...describe(spec, 'read'),
    journalled: spec.costly ?? false,
    run(args, call) {
      const result = spec.run(parseInput(spec, args), call);
      return result instanceof Promise ? result.then((value: unknown) => ({ value })) : { value: result };
    },
  };
}

function outwardTool<Input>(spec: OutwardTool<Input>): Tool {
  return {
    ...describe(spec, 'outward'),
    journalled: true,
    released: spec.released,
    async run(args, call, intend) {
      const input = parseInput(spec, args);
      await intend({});
      return { value: await spec.run(input, call) };
    },
    // A failure here must not pass for a failure of the call, which its caller would simply make again.
    recover: (args, call) =>
      settleOutward(spec, args, call).catch((error: unknown) => {
        if (hasCode(error, 'OutcomeUnknown', 'Compensated')) throw error;
        throw outcomeUnknown(spec.name, `${DIED}, and then could not settle it (${messageOf(error)})`);
      }),
  };
}

const DIED = 'its provider died during the call';

async function settleOutward<Input>(spec: OutwardTool<Input>, args: unknown, call: Call): Promise<Outcome | undefined> {
  const input = parseInput(spec, args);
  try {
    const found = await spec.reconcile?.(input, call);
    if (found) return found.happened ? { value: found.result } : undefined;
  } catch (error) {
    if (!spec.compensate) throw error;
  }
  if (!spec.compensate) throw outcomeUnknown(spec.name, DIED);
  await spec.compensate(input, call);
  throw new LogosError('Compensated', `${spec.name} was interrupted, and its effect was cancelled out. Call it again.`);
}

/** A capability for programs, declared once for its provider and its callers. It must be safe to send twice. */
export interface Service<Input extends z.ZodType, Output extends z.ZodType> {
  name: string;
  description: string;
  input: Input;
  output: Output;
  callers?: string[];
  costly?: boolean;
}

export function service<Input extends z.ZodType, Output extends z.ZodType>(
  contract: Service<Input, Output>,
): Service<Input, Output> {
  return contract;
}

export function implement<Input, Output extends z.ZodType>(
  contract: Service<z.ZodType<Input>, Output>,
  run: (input: Input, call: Call) => Awaitable<z.input<Output>>,
): Tool {
  // Both ends of a service share its contract, so its schema need not burden the event stream.
  return readTool({ ...contract, kind: 'service', effect: 'read', schema: { type: 'object' }, run });
}
