/** The lines of a transcript. All text that a model is shown is stored in them, so a later version rebuilds the same requests. */
import * as z from 'zod';
import { Anchor } from '../../../router/protocol/anchor';
import type { DistributiveOmit } from '../../../router/protocol/events';
import { Effect, Traits } from '../../../router/protocol/node';
import { CallId, Effort, FailureKind, Finish, Image, ReplyPart, ToolSchema, Usage } from './messages';
import { ToolOutput } from './output';
import { Delivery } from './read-set';

export const TRANSCRIPT_FORMAT = 3;

/** `plan` only reads, `ask` asks before edits, `default` asks before outward calls, and `auto` approves all. */
export const Mode = z.enum(['plan', 'ask', 'default', 'auto']);
export type Mode = z.infer<typeof Mode>;

export const Settings = z.object({
  model: z.string().optional(),
  mode: Mode.optional(),
  effort: Effort.optional(),
  title: z.string().optional(),
  archived: z.boolean().optional(),
  /** Globs of the paths that only this session may write. */
  owns: z.array(z.string()).optional(),
});
export type Settings = z.infer<typeof Settings>;

/** A file or a selection that came with a message. `text` is exactly what the model is shown. */
export const Attachment = z.object({ label: z.string(), text: z.string() });
export type Attachment = z.infer<typeof Attachment>;

export const Sender = z.object({
  /** The folder of the terminal, relative to the workspace's root, if it is not the root. */
  cwd: z.string().optional(),
  /** A script sent the message, and no one is there to answer a question. */
  unattended: z.boolean().optional(),
});
export type Sender = z.infer<typeof Sender>;

export const Todo = z.object({ text: z.string(), status: z.enum(['pending', 'active', 'done']) });
export type Todo = z.infer<typeof Todo>;

/**
 * What a yes and a no mean for each kind: `approval`, allow or deny; `unknown`, run again or go on; `stale`, write
 * anyway or leave it; `limit`, continue or stop; `question`, the answer's text or no answer.
 */
export const Question = z.object({
  kind: z.enum(['approval', 'unknown', 'stale', 'limit', 'question']),
  call: CallId.optional(),
  /** One line for the person. */
  reason: z.string(),
  /** What `reason` says besides the call itself, for a view that shows the call. It may be empty. */
  why: z.string().optional(),
  /** The rule that "always allow" would store. */
  rule: z.string().optional(),
  options: z.array(z.string()).optional(),
  /** The output so far, or a diff. */
  detail: z.string().optional(),
});
export type Question = z.infer<typeof Question>;

export const TurnOutcome = z.enum(['done', 'stopped', 'failed']);

/** The id of the command that caused an entry, by which a command sent twice counts once. */
const command = z.string();

/** A call that the harness makes itself. The model is told its result as a notice. */
export const HarnessCall = z.object({ id: CallId, name: z.string(), args: z.record(z.string(), z.unknown()) });

/** A file that an undo moves to `key`, or that it recreates there. This lets the file keep its history. */
export const Placement = z.object({ key: z.string(), from: z.string().optional(), deletedAt: z.string().optional() });
export type Placement = z.infer<typeof Placement>;

function entry<Type extends string, Shape extends z.ZodRawShape>(
  type: Type,
  shape: Shape,
): z.ZodObject<{ seq: z.ZodInt; type: z.ZodLiteral<Type>; at: z.ZodNumber } & Shape> {
  return z.object({ seq: z.int(), type: z.literal(type), at: z.number(), ...shape });
}

export const Header = entry('session', {
  format: z.int(),
  id: z.string(),
  workspace: z.string(),
  /** The session and call that handed this one its task. */
  parent: z.object({ session: z.string(), call: CallId }).optional(),
  /** Entries up to `seq` are inherited. */
  forkedFrom: z.object({ session: z.string(), seq: z.int() }).optional(),
});

export const Entry = z.discriminatedUnion('type', [
  Header,

  // What the person did.
  entry('input', {
    command,
    text: z.string(),
    attachments: z.array(Attachment).optional(),
    images: z.array(Image).optional(),
    delivered: z.array(Delivery).optional(),
    sender: Sender.optional(),
    /** Approves commands until the turn ends. */
    yes: z.boolean().optional(),
  }),
  /** Takes back the message `input`, which the model has not been shown. */
  entry('withdraw', { command, input: z.int() }),
  entry('settings', { command: command.optional(), ...Settings.shape }),
  entry('answer', {
    command,
    ask: z.int(),
    yes: z.boolean(),
    text: z.string().optional(),
    rule: z.string().optional(),
  }),
  entry('stop', { command }),
  entry('resume', {
    command,
    yes: z.boolean().optional(),
    automatic: z.boolean().optional(),
    calls: z.array(HarnessCall).optional(),
  }),
  /** Opens one call for each store. `undoes` lists the results whose anchors they take back. */
  entry('undo', {
    command,
    undoes: z.array(z.int()),
    /** The dispatches of child sessions that they take back too. */
    ofChildren: z.array(z.string()).optional(),
    /** What they take back is an undo. */
    redo: z.boolean().optional(),
    placed: z.array(Placement).optional(),
    calls: z.array(HarnessCall),
  }),

  /** A client of `logos mcp` changed something with this call. Its dispatch and its result follow in the same write. */
  entry('external', { call: HarnessCall.extend({ traits: Traits.optional() }) }),

  // A new process took over work that its predecessor left open.
  entry('takeover', { pid: z.int() }),

  // The model.
  entry('prompt', {
    system: z.string(),
    tools: z.array(ToolSchema),
    /** The instruction files in `system`. */
    sources: z.array(z.string()),
  }),
  /** Told to the model with the next request. */
  entry('notice', {
    kind: z.string(),
    text: z.string(),
    source: z.string().optional(),
    delivered: z.array(Delivery).optional(),
    /** The job whose end it reports. */
    endedJob: z.string().optional(),
  }),
  entry('request', {
    id: z.string(),
    journal: z.string().nullable(),
    model: z.string(),
    digest: z.string(),
    /** Asks for a summary of the messages before `keepFrom`. The model is shown only the blob `prompt`. */
    summary: z.object({ keepFrom: z.int(), prompt: z.string() }).optional(),
  }),
  /** Live text of the request or dispatch whose seq is `of`. It replaces whatever its channel held from `offset` on. */
  entry('delta', { of: z.int(), channel: z.string(), offset: z.int(), text: z.string() }),
  entry('reply', {
    request: z.int(),
    parts: z.array(ReplyPart),
    finish: Finish,
    /** The reply cannot end the turn as done. The model is told `notice` and asked again, or the turn fails with `error`. */
    unusable: z.object({ notice: z.string().optional(), error: z.string().optional() }).optional(),
    usage: Usage,
    contextWindow: z.number().optional(),
    recovered: z.boolean().optional(),
  }),
  /** The request got no reply. It is made again at `retryAt`; without that, the turn ends. */
  entry('failure', {
    request: z.int(),
    kind: z.enum([...FailureKind.options, 'stopped']),
    message: z.string(),
    retryAt: z.number().optional(),
    /** The tool whose schema was refused. It is not offered again. */
    tool: z.string().optional(),
    contextWindow: z.number().optional(),
  }),
  /** From now on the model sees `stub` in place of the text, or the images, of these messages. */
  entry('prune', {
    what: z.enum(['text', 'images']),
    messages: z.array(z.int()),
    stub: z.string(),
    /** Unless this is set, `{call}` in the stub stands for the id of a result's call. */
    literal: z.boolean().optional(),
  }),
  /** From now on the model sees `summary` in place of the messages that its request summarised. */
  entry('compaction', { request: z.int(), summary: z.string(), usage: Usage }),

  // Calls.
  entry('ask', Question.shape),
  entry('dispatch', {
    call: CallId,
    id: z.string(),
    provider: z.string(),
    journal: z.string().nullable(),
    effect: Effect,
  }),
  entry('result', {
    call: CallId,
    ...ToolOutput.shape,
    images: z.array(Image).optional(),
    /** The error's code, if the call failed or was not run. */
    code: z.string().optional(),
    /** The blob with the whole text, if `text` is only part of it. */
    full: z.string().optional(),
    anchor: Anchor.optional(),
    todos: z.array(Todo).optional(),
    /** Stop cut the work short. If the turn is resumed, this call continues it. */
    unfinished: HarnessCall.omit({ id: true }).optional(),
    /** Collected from an earlier dispatch, not run again. */
    recovered: z.boolean().optional(),
  }),

  entry('end', { outcome: TurnOutcome, error: z.string().optional() }),
]);
export type Entry = z.infer<typeof Entry>;
export type EntryOf<Type extends Entry['type']> = Extract<Entry, { type: Type }>;

/** An entry that has no place in a transcript yet. */
export type Draft = DistributiveOmit<Entry, 'seq' | 'at'>;
export type DraftOf<Type extends Entry['type']> = Extract<Draft, { type: Type }>;
