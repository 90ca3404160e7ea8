/**
 * What each entry must satisfy. I1: entries come in a well-formed order. I2: identifiers rise. I3: each call has
 * exactly one result. I4: the rebuilt projection is what the model was shown.
 */
import { type Entry, TRANSCRIPT_FORMAT } from './entries';
import { projectionDigest } from './projection';
import type { SessionState } from './state';

interface Violation {
  invariant: 'I1' | 'I2' | 'I3' | 'I4';
  problem: string;
}

const broken = (invariant: Violation['invariant'], problem: string): Violation => ({ invariant, problem });

export const callNumber = (id: string): number => Number(id.slice(1));

/** Whether the entry `input` is a message of the person's that the model has not been shown. */
export const isQueued = ({ inbox }: SessionState, input: number): boolean =>
  inbox.some(({ seq, notice }) => seq === input && !notice);

/** Why `entry` cannot come next, if it cannot. */
export function violation(state: SessionState, entry: Entry): Violation | undefined {
  if ((entry.type === 'session') === (state.header !== undefined)) {
    return broken('I1', 'a transcript has one "session" entry, on its first line');
  }
  if (entry.seq <= state.seq) return broken('I2', `seq ${entry.seq} does not rise above ${state.seq}`);
  // If a line is missing, the rule that its absence breaks is a better clue than the gap in the numbers.
  const found = orderViolation(state, entry);
  if (found || entry.seq === state.seq + 1) return found;
  return broken('I2', `seq ${entry.seq} follows ${state.seq}, so an entry is missing`);
}

function orderViolation(state: SessionState, entry: Entry): Violation | undefined {
  switch (entry.type) {
    case 'session':
      return entry.format >= 1 && entry.format <= TRANSCRIPT_FORMAT
        ? undefined
        : broken('I1', `format ${entry.format} is not known`);
    case 'request':
      return (
        outsideTurn(state, entry) ??
        unfinished(state, entry) ??
        (entry.digest === projectionDigest(state)
          ? undefined
          : broken('I4', 'the entries before this request do not rebuild what the model was shown'))
      );
    case 'reply':
      return (
        withoutRequest(state, entry, false) ??
        notRising(
          state,
          entry.parts.filter((part) => part.type === 'call'),
        )
      );
    case 'compaction':
      return withoutRequest(state, entry, true);
    case 'failure':
      return withoutRequest(state, entry);
    case 'delta':
      return state.request?.seq === entry.of || state.calls.some(({ dispatch }) => dispatch?.seq === entry.of)
        ? undefined
        : broken('I1', `a delta belongs to entry ${entry.of}, which is not under way`);
    case 'prompt':
    case 'prune':
      return state.request && broken('I1', `a ${entry.type} comes while request ${state.request.seq} is open`);
    case 'undo':
      return state.turn
        ? broken('I1', 'an undo comes inside a turn')
        : (unfinished(state, entry) ?? notRising(state, entry.calls));
    case 'external':
      return state.turn
        ? broken('I1', "another client's call comes inside a turn")
        : (unfinished(state, entry) ?? notRising(state, [entry.call]));
    case 'ask':
      if (state.question) return broken('I1', `question ${state.question.seq} has not been answered`);
      return entry.call ? notOpen(state, entry.call, entry) : outsideTurn(state, entry);
    case 'answer':
      return state.question?.seq === entry.ask ? undefined : broken('I1', `question ${entry.ask} is not open`);
    case 'dispatch':
      return state.calls.some(({ id, dispatch }) => id === entry.call && dispatch)
        ? broken('I1', `${entry.call} is dispatched while its last dispatch is open`)
        : notOpen(state, entry.call, entry);
    case 'result':
      return notOpen(state, entry.call, entry);
    case 'stop':
      return outsideTurn(state, entry);
    case 'end':
      return outsideTurn(state, entry) ?? unfinished(state, entry);
    case 'resume':
      return entry.calls && (unfinished(state, entry) ?? notRising(state, entry.calls));
    case 'withdraw':
      return isQueued(state, entry.input) ? undefined : broken('I1', `entry ${entry.input} is not a queued message`);
    case 'input':
    case 'settings':
    case 'takeover':
    case 'notice':
      return undefined;
  }
}

function outsideTurn({ turn }: SessionState, { type }: Entry): Violation | undefined {
  return turn ? undefined : broken('I1', `"${type}" comes outside a turn`);
}

function unfinished({ calls, request }: SessionState, { type }: Entry): Violation | undefined {
  const open = calls.find(({ result }) => !result);
  if (open) return broken('I3', `${open.id} (${open.name}) has no result before this "${type}"`);
  return request && broken('I1', `request ${request.seq} has no reply before this "${type}"`);
}

function withoutRequest(
  { request }: SessionState,
  entry: Entry & { request: number },
  summary?: boolean,
): Violation | undefined {
  const fits = request?.seq === entry.request && (summary === undefined || summary === (request.summary !== undefined));
  return fits ? undefined : broken('I1', `"${entry.type}" answers request ${entry.request}, which is not open`);
}

function notRising({ lastCall }: SessionState, calls: { id: string }[]): Violation | undefined {
  const outOfOrder = calls.find(
    ({ id }, index) => callNumber(id) <= callNumber(calls[index - 1]?.id ?? `c${lastCall}`),
  );
  return outOfOrder && broken('I2', `the call id ${outOfOrder.id} does not rise`);
}

function notOpen({ calls, lastCall }: SessionState, call: string, { type }: Entry): Violation | undefined {
  if (calls.some(({ id, result }) => id === call && !result)) return undefined;
  const problem = callNumber(call) <= lastCall ? 'already has its result' : 'was never made';
  return broken(type === 'result' ? 'I3' : 'I1', `"${type}" is for ${call}, which ${problem}`);
}
