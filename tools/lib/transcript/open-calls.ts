/** The part of the fold that takes calls from the entry that makes them to their results. */
import type { EntryOf } from './entries';
import { callNumber } from './invariants';
import type { ToolMessage } from './messages';
import { extendContext } from './projection';
import { type Delivery, noteDeliveries } from './read-set';
import { dropConfirmable, noteAsked, noteOutcome, resolveConfirmation } from './refusals';
import { withShardReads } from './shard-reads';
import type { Dispatched, OpenCall, SessionState } from './state';

const REMEMBERED_SETTLED = 64;
/** Node has a function that strips these, but what the model was shown must not depend on the version of Node. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: it is there to find them
const ANSI_COLOURS = /\x1b\[[\d;]*[mK]/g;

/** A fork copies entries, but the calls and children that they name still belong to the original session. */
const isInherited = ({ header }: SessionState, seq: number): boolean => seq <= (header?.forkedFrom?.seq ?? 0);

export const openCall = ({ calls }: SessionState, id: string | undefined): OpenCall | undefined =>
  calls.find((call) => call.id === id);

export function noteSettled(state: SessionState, sent: (Dispatched & { seq: number }) | undefined): void {
  if (!sent?.journal || isInherited(state, sent.seq)) return;
  if (state.settled.push({ id: sent.id, journal: sent.journal }) > REMEMBERED_SETTLED) state.settled.shift();
}

export function deliver({ reads, refusals }: SessionState, seq: number, delivered: Delivery[] | undefined): void {
  if (delivered) dropConfirmable(refusals, noteDeliveries(reads, seq, delivered));
}

/** For a call in a transcript that is older than format 3, where a reply records no errors. */
const MALFORMED = { code: 'InvalidArguments', message: 'The arguments were not a JSON object, or were cut off.' };

export function openCalls(
  state: SessionState,
  calls: Pick<OpenCall, 'id' | 'name' | 'args' | 'malformed' | 'traits' | 'error' | 'note'>[],
  by: OpenCall['by'],
): void {
  state.calls = calls.map((call) => {
    const { id, name, args, confirms } = resolveConfirmation(state.refusals, call);
    const traits = confirms ? undefined : call.traits;
    const { malformed, note, error = malformed === undefined ? undefined : MALFORMED } = call;
    return { id, name, args, confirms, malformed, traits, error, note, by, dispatches: 0 };
  });
  state.lastCall = Math.max(state.lastCall, callNumber(calls.at(-1)?.id ?? 'c0'));
}

export function applyDispatch(
  state: SessionState,
  { seq, call: callId, id, journal, effect }: EntryOf<'dispatch'>,
): void {
  const call = openCall(state, callId);
  if (!call) return;
  call.dispatch = { seq, id, journal, effect };
  call.dispatches++;
  call.refused = false;
}

export function applyAsk(state: SessionState, { type: _type, at: _at, ...question }: EntryOf<'ask'>): void {
  state.question = question;
  if (question.kind === 'stale') noteAsked(state.refusals);
  const call = openCall(state, question.call);
  if (!call) return;
  // The dispatch came back with this question. If the call goes on, it is dispatched anew.
  noteSettled(state, call.dispatch);
  call.dispatch = undefined;
  call.answer = undefined;
  call.refused = question.kind === 'stale';
}

export function applyResult(state: SessionState, entry: EntryOf<'result'>): void {
  const { seq, isError, images, details } = entry;
  // A command's colours help the person, and only cost the model tokens.
  const text = details?.exitCode === undefined ? entry.text : entry.text.replace(ANSI_COLOURS, '');
  const call = openCall(state, entry.call);
  if (!call) return;
  noteSettled(state, call.dispatch);
  deliver(state, seq, entry.delivered);
  noteOutcome(state.refusals, call, entry);
  call.dispatch = undefined;
  call.result = { role: 'tool', seq, call: call.id, name: call.confirms?.calledAs ?? call.name, text, isError, images };

  if (state.question?.call === call.id) state.question = undefined;
  if (entry.shards) state.shardReads = withShardReads(state.shardReads, seq, entry.shards);
  if (details?.job && !state.jobs?.includes(details.job)) state.jobs = [...(state.jobs ?? []), details.job];
  noteJobEnded(state, details?.endedJob);
  if (entry.todos) state.todos = entry.todos;
  if ((entry.unfinished || call.by === 'resume') && !isInherited(state, seq)) state.unfinished = entry.unfinished;

  const results = state.calls.map(({ result }) => result);
  if (!results.every((result) => result !== undefined)) return;
  if (call.by === 'model') {
    countRepeats(state, results);
    extendContext(state, results);
  } else state.inbox.push(...results.map(({ seq, text }) => ({ role: 'user' as const, seq, text, notice: true })));
  state.calls = [];
}

export function noteJobEnded(state: SessionState, job: string | undefined): void {
  if (job && state.jobs) state.jobs = state.jobs.filter((other) => other !== job);
}

/** A round repeats the last one if its results say the same, and it made the same calls. */
function countRepeats({ turn, context }: SessionState, results: ToolMessage[]): void {
  if (!turn) return;
  const callsAt = (index: number): string => {
    const reply = context.at(index);
    const parts = reply?.role === 'assistant' ? reply.parts : [];
    return JSON.stringify(parts.flatMap((part) => (part.type === 'call' ? [[part.name, part.args]] : [])));
  };
  // Notices may stand between the two rounds.
  const before = context.findLastIndex(({ role }, index) => role === 'assistant' && index < context.length - 1);
  const repeats =
    before !== -1 &&
    results.every(({ text }, index) => {
      const earlier = context[before + 1 + index];
      return earlier?.role === 'tool' && earlier.text === text;
    }) &&
    callsAt(-1) === callsAt(before);
  turn.repeats = repeats ? turn.repeats + 1 : 1;
}
