/** What a process tells the bus about itself. */
import * as z from 'zod';
import { MAX_DEPTH } from './limits';

export const Name = z.string().regex(/^[\w.:@/-]{1,160}$/, 'use 1 to 160 letters, digits and _ . : @ / -');

/** The names that every model provider accepts. */
export const TOOL_NAME = /^[A-Za-z_][\w-]{0,63}$/;

/** The id of the router's process. It is no node of its own table. */
export const ROUTER = 'router';

export const Role = z.enum(['harness', 'tool', 'observer']);
export type Role = z.infer<typeof Role>;

export const Effect = z.enum(['read', 'reversible', 'outward']);
export type Effect = z.infer<typeof Effect>;

function nestsWithin(value: unknown, levels: number): boolean {
  if (typeof value !== 'object' || value === null) return true;
  return levels > 0 && Object.values(value).every((child) => nestsWithin(child, levels - 1));
}

export const JsonObject = z
  .record(z.string(), z.unknown())
  .refine((value) => nestsWithin(value, MAX_DEPTH), `nested more than ${MAX_DEPTH} levels deep`);
export type JsonObject = z.infer<typeof JsonObject>;

/** What sort of thing a tool does. It decides how a call is approved and how it is drawn. */
export const Category = z.enum([
  'read',
  'list',
  'search',
  'create',
  'edit',
  'move',
  'delete',
  'command',
  'job',
  'fetch',
  'check',
  'plan',
  'question',
  'delegate',
  'other',
]);
export type Category = z.infer<typeof Category>;

/** What a tool says about its calls, so that no other part of Logos needs to know it by name. */
export const Traits = z.object({
  category: Category.catch('other').optional(),
  /** The words that stand before the subject of a call, such as "Read". By default they are made from the name. */
  title: z.string().max(80).optional(),
  /** The argument that says most about a call. By default, the paths are the subject. */
  subject: z.string().optional(),
  /** The arguments that hold paths. */
  paths: z.array(z.string()).optional(),
  /** The argument that holds a patch in the format of apply_patch. The paths that it names count as the call's. */
  patch: z.string().optional(),
});
export type Traits = z.infer<typeof Traits>;

export const Capability = z.object({
  name: Name,
  version: z.string().default('1.0.0'),
  /** A tool is offered to models. A service is for programs. */
  kind: z.enum(['tool', 'service']).default('tool'),
  effect: Effect.default('outward'),
  description: z.string().default(''),
  /** A JSON schema. */
  input: JsonObject.default({ type: 'object' }),
  /** The parts of its caller's context that it asks to be sent with each call. */
  context: z.array(z.string()).optional(),
  /** Other names that models call it by, such as those of other agents' tools. */
  aliases: z.array(z.string()).optional(),
  /** It is offered only to models with one of these in their names, and there in place of the tools that it `replaces`. */
  models: z.array(z.string()).optional(),
  replaces: z.array(z.string()).optional(),
  ...Traits.shape,
});
export type Capability = z.infer<typeof Capability>;

export const Requirement = z.object({ name: Name, range: z.string().default('*') });
export type Requirement = z.infer<typeof Requirement>;

export const Claim = z.object({
  id: Name,
  role: Role,
  pid: z.int().positive(),
  /** Random for each start, which tells a node that returns from a rival with the same id. */
  instance: z.string().max(64),
  version: z.string().max(64).default('0.0.0'),
  provides: z.array(Capability).default([]),
  requires: z.array(Requirement).default([]),
  /** Its own listener on 127.0.0.1. A node without one is reached through the router. */
  port: z.int().min(1).max(65_535).optional(),
  /** The id of its call journal. */
  journal: z.string().max(64).optional(),
  /** Whatever it wants every observer to know, such as the state of a session. */
  state: JsonObject.optional(),
});
export type Claim = z.infer<typeof Claim>;

/**
 * What a claimant wants if a name is taken: a rejection (`fail`), a rejection and a place in the queue (`wait`),
 * a place in the queue alone (`standby`), or the holder's place (`replace`).
 */
export const OnConflict = z.enum(['fail', 'wait', 'standby', 'replace']);
export type OnConflict = z.infer<typeof OnConflict>;

export const Party = z.object({ id: Name, pid: z.int() });
export type Party = z.infer<typeof Party>;

export const Caller = z.object({ id: Name, role: Role });
export type Caller = z.infer<typeof Caller>;
