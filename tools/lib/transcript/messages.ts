/** What a model is shown and what it answers, in a form that belongs to no provider. */
import * as z from 'zod';
import { Traits } from '../../../router/protocol/node';

const Json = z.record(z.string(), z.unknown());

/** What every provider that takes images accepts. */
export const IMAGE_TYPES = new Set(['image/png', 'image/jpeg', 'image/gif', 'image/webp']);

/** An image, kept beside the transcript under its hash. */
export const Image = z.object({ blob: z.string(), mediaType: z.string(), name: z.string().optional() });
export type Image = z.infer<typeof Image>;

export const ToolSchema = z.object({ name: z.string(), description: z.string(), input: Json });
export type ToolSchema = z.infer<typeof ToolSchema>;

/** A provider's own fields, such as a signature. They go back to that provider unchanged, and to no other. */
const opaque = Json.optional();

const TextPart = z.object({ type: z.literal('text'), text: z.string(), opaque });
const ReasoningPart = z.object({ type: z.literal('reasoning'), text: z.string(), opaque });

const ProposedCall = z.object({
  type: z.literal('call'),
  providerId: z.string().optional(),
  name: z.string(),
  args: Json,
  /** What the model wrote, if that could not be read as one call with a JSON object for arguments. */
  malformed: z.string().optional(),
  /** What is wrong with a malformed call, in words for the model. */
  problem: z.string().optional(),
  opaque,
});
export type ProposedCall = z.infer<typeof ProposedCall>;

/** A part of a reply as the model gave it. */
export const ModelPart = z.discriminatedUnion('type', [TextPart, ReasoningPart, ProposedCall]);
export type ModelPart = z.infer<typeof ModelPart>;

/** Logos numbers the calls of a session itself: c1, c2 and so on. */
export const CallId = z.string().regex(/^c[1-9]\d*$/);

/** Why a call cannot run at all, in words for the model. */
export const CallError = z.object({ code: z.string(), message: z.string() });

const RecordedCall = ProposedCall.extend({
  id: CallId,
  /** What its tool declared, so that the call can be shown when that tool is long gone. */
  traits: Traits.optional(),
  /** What the model wrote, if `name` or `args` has been corrected. Later requests show the model its own words. */
  original: z.object({ name: z.string(), args: Json }).optional(),
  error: CallError.optional(),
  /** Added to its result. */
  note: z.string().optional(),
});
export type RecordedCall = z.infer<typeof RecordedCall>;

/** A part of a reply as it is recorded. */
export const ReplyPart = z.discriminatedUnion('type', [TextPart, ReasoningPart, RecordedCall]);
export type ReplyPart = z.infer<typeof ReplyPart>;

const images = z.array(Image).optional();

export const UserMessage = z.object({
  role: z.literal('user'),
  seq: z.int(),
  text: z.string(),
  images,
  /** Logos says this, not the person. */
  notice: z.boolean().optional(),
});
export type UserMessage = z.infer<typeof UserMessage>;

export const ToolMessage = z.object({
  role: z.literal('tool'),
  seq: z.int(),
  call: z.string(),
  name: z.string(),
  text: z.string(),
  isError: z.boolean().optional(),
  images,
});
export type ToolMessage = z.infer<typeof ToolMessage>;

/** `seq` names the entry that a message came from. The results of a reply follow it, in the order of its calls. */
export const Message = z.discriminatedUnion('role', [
  UserMessage,
  z.object({ role: z.literal('assistant'), seq: z.int(), model: z.string(), parts: z.array(ReplyPart) }),
  ToolMessage,
]);
export type Message = z.infer<typeof Message>;

/** Tokens, and US dollars where the price is known. `input` includes the cached tokens. */
export const Usage = z.object({
  input: z.number(),
  output: z.number(),
  cached: z.number().default(0),
  cost: z.number().optional(),
  /** In place of `cost` for a paid model whose price is not known: what the spending limit counts. It is not shown as a cost. */
  assumedCost: z.number().optional(),
});
export type Usage = z.infer<typeof Usage>;

export const Effort = z.enum(['default', 'low', 'medium', 'high']);
export type Effort = z.infer<typeof Effort>;

export const Finish = z.enum(['stop', 'length', 'filtered']);

/**
 * Why a request got no reply: it may pass (`transient`), the context is full, the provider refuses an image or the
 * schema of one tool, or trying again cannot help (`fatal`).
 */
export const FailureKind = z.enum(['transient', 'context', 'image', 'tool', 'fatal']);
export type FailureKind = z.infer<typeof FailureKind>;
