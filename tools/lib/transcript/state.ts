/** All that is known of a session after some entry. It is plain JSON, so that it can be cached as a snapshot. */
import * as z from 'zod';
import { Effect, Traits } from '../../../router/protocol/node';
import { HarnessCall, Header, Question, Sender, Settings, Todo, TurnOutcome } from './entries';
import { CallError, Message, ToolMessage, ToolSchema, Usage, UserMessage } from './messages';
import { noReads, Reads } from './read-set';
import { Confirmation, noRefusals, Refusals } from './refusals';
import { ShardReads } from './shard-reads';

/** A call's id on the bus, and the journal that it went to. */
const Dispatched = z.object({ id: z.string(), journal: z.string().nullable() });
export type Dispatched = z.infer<typeof Dispatched>;

const OpenCall = z.object({
  id: z.string(),
  name: z.string(),
  args: z.record(z.string(), z.unknown()),
  malformed: z.string().optional(),
  traits: Traits.optional(),
  error: CallError.optional(),
  note: z.string().optional(),
  by: z.enum(['model', 'undo', 'resume', 'external']),
  confirms: Confirmation.optional(),
  dispatches: z.int(),
  /** The dispatch that has no result yet. */
  dispatch: Dispatched.extend({ seq: z.int(), effect: Effect }).optional(),
  /** Its latest dispatch was refused as stale, and so is known to have had no effect. */
  refused: z.boolean().optional(),
  /** The person's latest answer about it. */
  answer: z.object({ to: Question, yes: z.boolean(), text: z.string().optional() }).optional(),
  result: ToolMessage.optional(),
});
export type OpenCall = z.infer<typeof OpenCall>;

const OpenRequest = Dispatched.extend({
  seq: z.int(),
  model: z.string(),
  summary: z.object({ keepFrom: z.int(), prompt: z.string() }).optional(),
});
export type OpenRequest = z.infer<typeof OpenRequest>;

const Turn = z.object({
  yes: z.boolean(),
  stopping: z.boolean(),
  /** Counted from the person's latest message or answer, for the limits that pause a runaway session. */
  rounds: z.int(),
  cost: z.number(),
  /** What replies with no known price would have cost at an assumed one. */
  assumedCost: z.number().optional(),
  tokens: z.number(),
  repeats: z.int(),
  /** Replies in a row that neither answered nor made a call that could run. */
  unusable: z.int(),
  /** What the model has yet to be told about the latest of them. */
  correction: z.string().optional(),
  /** The size of the context, as an error stated it. A server's limit can be raised, so it is kept for this turn only. */
  learnedWindow: z.number().optional(),
  /** Requests that have failed in a row, and the last of them. */
  failures: z.int(),
  failure: z.object({ seq: z.int(), kind: z.string(), message: z.string(), retryAt: z.number().optional() }).optional(),
});
export type Turn = z.infer<typeof Turn>;

export const OpenQuestion = Question.extend({ seq: z.int() });
export type OpenQuestion = z.infer<typeof OpenQuestion>;

export const SessionState = z.object({
  header: Header.optional(),
  seq: z.int(),
  updatedAt: z.number(),
  settings: Settings,
  /** The latest commands, which are not carried out again. */
  commands: z.array(z.string()),

  prompt: z
    .object({
      system: z.string(),
      tools: z.array(ToolSchema),
      sources: z.array(z.string()),
      digest: z.string(),
      characters: z.int(),
    })
    .optional(),
  /** The messages that the model sees, and the digest that chains them. */
  context: z.array(Message),
  chain: z.string(),
  /** Messages and notices that join the context with the next request. */
  inbox: z.array(UserMessage),
  /** Whether the inbox holds a message from the person. */
  unread: z.boolean(),
  /** Whether the model has something to answer. */
  due: z.boolean(),
  /** Instruction files that notices have put into the context. */
  sources: z.array(z.object({ seq: z.int(), source: z.string() })),
  /** The person's messages that compactions have taken out of the context. Each summary quotes them. */
  compactedInputs: z.array(z.object({ seq: z.int(), text: z.string() })),
  /** Where the person's latest message came from. */
  sender: Sender.optional(),
  withheldTools: z.array(z.string()),
  /** The seq of the latest prune. */
  prunedAt: z.int(),
  reads: Reads,
  shardReads: ShardReads,
  refusals: Refusals,
  todos: z.array(Todo),
  /** The background jobs of whose end the model has not been told. */
  jobs: z.array(z.string()).optional(),

  turn: Turn.optional(),
  ended: z.object({ outcome: TurnOutcome, error: z.string().optional() }).optional(),
  request: OpenRequest.optional(),
  /** The calls of the latest reply or undo, until all have their results. */
  calls: z.array(OpenCall),
  lastCall: z.int(),
  unfinished: HarnessCall.omit({ id: true }).optional(),
  question: OpenQuestion.optional(),
  /** The latest settled calls, which their providers may not have been told to release. */
  settled: z.array(Dispatched),

  usage: Usage,
  /** The size of the context as the provider last counted it, at the reply `seq`. */
  measured: z.object({ tokens: z.number(), seq: z.int() }).optional(),
  contextWindow: z.number().optional(),
  /** The model that `contextWindow` is true of. */
  windowModel: z.string().optional(),
});
export type SessionState = z.infer<typeof SessionState>;

export function initialState(): SessionState {
  return {
    seq: 0,
    updatedAt: 0,
    settings: {},
    commands: [],
    context: [],
    chain: '',
    inbox: [],
    unread: false,
    due: false,
    sources: [],
    compactedInputs: [],
    withheldTools: [],
    prunedAt: 0,
    reads: noReads(),
    shardReads: [],
    refusals: noRefusals(),
    todos: [],
    calls: [],
    lastCall: 0,
    settled: [],
    usage: { input: 0, output: 0, cached: 0 },
  };
}

export const newTurn = (): Turn => ({
  yes: false,
  stopping: false,
  rounds: 0,
  cost: 0,
  tokens: 0,
  repeats: 0,
  unusable: 0,
  failures: 0,
});
