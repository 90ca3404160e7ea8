/** The entries of the event stream: every change to the routing table, in the one order that all observers see. */
import * as z from 'zod';
import { Claim, JsonObject, Name, Party } from './node';

export const EVENTS_FORMAT = 1;

export const Rejection = z.object({
  capability: z.string(),
  claimant: Party,
  holder: Party.nullable(),
  reason: z.enum(['conflict', 'version', 'schema', 'consent']),
  /** What happened, and how to put it right. */
  message: z.string(),
  /** The claimant stays queued for the name, so it can be handed over. */
  waiting: z.boolean().optional(),
});
export type Rejection = z.infer<typeof Rejection>;

export const OfflineReason = z.enum(['left', 'replaced', 'restarting', 'lost', 'hung']);
export type OfflineReason = z.infer<typeof OfflineReason>;

const stamp = { epoch: z.int(), seq: z.int(), at: z.number() };

export const RejectionReceipt = z.object({ ...stamp, type: z.literal('rejected'), ...Rejection.shape });
export type RejectionReceipt = z.infer<typeof RejectionReceipt>;

export const BusEvent = z.discriminatedUnion('type', [
  z.object({
    ...stamp,
    type: z.literal('epoch'),
    format: z.int(),
    pid: z.int(),
    version: z.string(),
    /** When the previous router last showed that it was alive. */
    lastAlive: z.number().optional(),
  }),
  z.object({ ...stamp, type: z.literal('online'), id: Name, node: Claim }),
  z.object({ ...stamp, type: z.literal('state'), id: Name, state: JsonObject }),
  z.object({ ...stamp, type: z.literal('leaving'), id: Name }),
  z.object({
    ...stamp,
    type: z.literal('offline'),
    id: Name,
    reason: OfflineReason,
    /** The whole bus was being shut down, so the node ended on purpose. */
    shutdown: z.boolean().optional(),
  }),
  /** A lost provider did not come back, so callers stop waiting for it. */
  z.object({ ...stamp, type: z.literal('gone'), id: Name }),
  RejectionReceipt,
]);
export type BusEvent = z.infer<typeof BusEvent>;

/** `Omit` for each member of a union. */
export type DistributiveOmit<Union, Key extends PropertyKey> = Union extends unknown ? Omit<Union, Key> : never;

/** An event before the router has given it its number and time. */
export type UnnumberedEvent = DistributiveOmit<BusEvent, keyof typeof stamp>;
