/** Every frame of the bus: one JSON object in one WebSocket message. */
import * as z from 'zod';
import { Anchor } from './anchor';
import { BusEvent, Rejection, RejectionReceipt } from './events';
import { Caller, Claim, JsonObject, Name, OnConflict } from './node';
import { Table } from './table';

export const Failure = z.object({ code: z.string(), message: z.string(), data: z.unknown().optional() });
export type Failure = z.infer<typeof Failure>;

/** The session that a call belongs to. */
export const SessionRef = z.object({
  id: z.string(),
  /** The folder where its large contents are kept by hash. */
  blobs: z.string(),
  /** The folder that it works in, where its relative paths start. By default, the workspace's root. */
  root: z.string().optional(),
});
export type SessionRef = z.infer<typeof SessionRef>;

/** Pairs the frames of one call on one link. */
const n = z.number();

export const CallFrame = z.object({
  type: z.literal('call'),
  n,
  name: z.string(),
  args: z.unknown().optional(),
  /** The same id, sent again, attaches to the running call or returns its stored outcome. */
  id: z.string().max(256).optional(),
  /** The journal that an earlier copy of this call may have reached. */
  journal: z.string().optional(),
  /** Settle the call, but do not start it. */
  cancelled: z.boolean().optional(),
  /** The id of the outward call that a tool is serving, whose approval covers this one. */
  within: z.string().optional(),
  /** Set by the router on a call that it forwards. */
  caller: Caller.optional(),
  session: SessionRef.optional(),
  /** What the capability asked to be sent. It is never stored. */
  context: z.record(z.string(), z.unknown()).optional(),
});
export type CallFrame = z.infer<typeof CallFrame>;

/** A call to the provider itself. It is answered once no other call is open, and from then on new ones are rejected. */
export const QUIESCE = 'node.quiesce';

export const Outcome = z.object({
  value: z.unknown().optional(),
  anchor: Anchor.optional(),
  /** The call had been sent before, and was collected instead of run again. */
  recovered: z.boolean().optional(),
});
export type Outcome = z.infer<typeof Outcome>;

/** `text` replaces whatever its channel held from `offset` on. A gap before `offset` counts what was dropped. */
export const Progress = z.object({
  channel: z.string(),
  offset: z.int().min(0),
  text: z.string(),
  /** On the channel `waiting`: only the person can end this wait. */
  needsPerson: z.boolean().optional(),
});
export type Progress = z.infer<typeof Progress>;

/** Transient state, which is not recorded in the event stream. An alarm says why a node cannot write to disk. */
export const Vitals = z.object({ observers: z.int(), alarms: z.record(z.string(), z.string()) });
export type Vitals = z.infer<typeof Vitals>;

/** What a provider has served since it started, by capability. */
export const Stats = z.record(z.string(), z.object({ calls: z.int(), failures: z.int(), totalMs: z.number() }));
export type Stats = z.infer<typeof Stats>;

export const Receipt = z.discriminatedUnion('status', [
  z.object({ status: z.literal('accepted') }),
  z.object({ status: z.literal('queued') }),
  z.object({ status: z.literal('rejected'), rejection: RejectionReceipt }),
]);
export type Receipt = z.infer<typeof Receipt>;

export const Frame = z.discriminatedUnion('type', [
  // Between a caller and a provider.
  CallFrame,
  z.object({ type: z.literal('result'), n, ...Outcome.shape }),
  z.object({ type: z.literal('error'), n: n.optional(), ...Failure.shape }),
  z.object({ type: z.literal('progress'), n, ...Progress.shape }),
  z.object({ type: z.literal('cancel'), n }),
  z.object({ type: z.literal('release'), n, journal: z.string(), ids: z.array(z.string()) }),
  z.object({ type: z.literal('stats'), n }),

  // From a node to the router.
  z.object({ type: z.literal('register'), protocol: z.int(), node: Claim, onConflict: OnConflict.default('fail') }),
  z.object({ type: z.literal('publish'), state: JsonObject }),
  z.object({ type: z.literal('alarm'), message: z.string().nullable() }),
  z.object({ type: z.literal('refuse'), rejection: Rejection }),
  z.object({ type: z.literal('dismiss'), id: Name, successor: Name.optional() }),
  z.object({ type: z.literal('leave') }),
  z.object({ type: z.literal('drained') }),

  // From the router to a node. `offset` is the length of the event stream up to and including this point.
  z.object({ type: z.literal('table'), table: Table, offset: z.int(), version: z.string() }),
  z.object({ type: z.literal('event'), event: BusEvent, offset: z.int() }),
  z.object({ type: z.literal('receipt'), receipt: Receipt }),
  z.object({ type: z.literal('vitals'), vitals: Vitals }),
]);
export type Frame = z.infer<typeof Frame>;
export type FrameOf<Type extends Frame['type']> = Extract<Frame, { type: Type }>;
