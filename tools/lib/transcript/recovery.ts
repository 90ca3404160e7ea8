/**
 * What a session does next, as a pure function of its entries. A harness that has just started asks the same question
 * as one that never stopped, so there is no separate path for recovery.
 */
import type { Draft, DraftOf } from './entries';
import type { OpenCall, OpenQuestion, OpenRequest, SessionState } from './state';

type Step =
  | { do: 'idle' }
  /** Ask the model, though not before `notBefore`. */
  | { do: 'request'; notBefore?: number }
  /** Send a recorded request under its own id, which attaches to the reply if one is under way or stored. */
  | { do: 'reply'; request: OpenRequest }
  /** Send recorded dispatches under their own ids, with the same effect. */
  | { do: 'collect'; calls: OpenCall[] }
  /** Start calls that have not been dispatched, in their order. */
  | { do: 'start'; calls: [OpenCall, ...OpenCall[]] }
  | { do: 'wait'; question: OpenQuestion }
  | { do: 'record'; draft: DraftOf<'result' | 'notice' | 'end'> };

export function nextStep(state: SessionState): Step {
  const { turn, request, question, due } = state;
  const open = state.calls.filter(({ result }) => !result);
  const [first, ...others] = open;

  if (request) return { do: 'reply', request };
  // Such a call is recorded after it has run, so it is open only if a power cut took its result. It must not run again.
  if (first?.by === 'external') return record(notRun({ ...first, dispatches: 1 }, 'its record was cut short'));
  // A call that has come back with a question holds up those that were dispatched along with it.
  if (first?.dispatch) return { do: 'collect', calls: open.filter(({ dispatch }) => dispatch) };
  if (first && turn?.stopping && first.by !== 'undo') return record(notRun(first, 'the person stopped the turn'));
  if (question && !turn?.stopping) return { do: 'wait', question };
  if (first?.answer?.yes === false) return record(declined(first, first.answer));
  if (first) return { do: 'start', calls: [first, ...others] };
  if (!turn) return { do: 'idle' };
  if (turn.stopping) return record({ type: 'end', outcome: 'stopped' });
  if (turn.failure && turn.failure.retryAt === undefined) {
    return record({ type: 'end', outcome: 'failed', error: turn.failure.message });
  }
  if (turn.correction) return record({ type: 'notice', kind: 'correction', text: turn.correction });
  return due ? { do: 'request', notBefore: turn.failure?.retryAt } : record({ type: 'end', outcome: 'done' });
}

const record = (draft: DraftOf<'result' | 'notice' | 'end'>): Step => ({ do: 'record', draft });

/** The result of a call that is given up. One that was dispatched, and not refused, may have had its effect. */
export function notRun({ id, dispatches, refused }: OpenCall, why: string): DraftOf<'result'> {
  return dispatches === 0 || refused
    ? { type: 'result', call: id, isError: true, code: 'Cancelled', text: `This call was not run: ${why}.` }
    : {
        type: 'result',
        call: id,
        isError: true,
        code: 'OutcomeUnknown',
        text: `This call was started, and its outcome is unknown: ${why}. Check its effect before you repeat it.`,
      };
}

function declined({ id }: OpenCall, { to, text }: NonNullable<OpenCall['answer']>): DraftOf<'result'> {
  const said = text ? `\nThey said: ${text}` : '';
  const result = { type: 'result', call: id, isError: true } as const;
  switch (to.kind) {
    case 'unknown': {
      const output = to.detail ? `\nIts output until then:\n${to.detail}` : '';
      const advice = 'The person chose to go on without running it again. Check its effect before you repeat it.';
      return { ...result, code: 'OutcomeUnknown', text: `${to.reason} ${advice}${said}${output}` };
    }
    case 'stale':
      return {
        ...result,
        code: 'Denied',
        text: `The person chose not to let this write through. ${to.detail ?? ''}${said}`,
      };
    case 'question':
      return { ...result, code: 'Denied', text: `The person did not answer.${said}` };
    default:
      return { ...result, code: 'Denied', text: `The person denied this call, so it was not run.${said}` };
  }
}

/** Closes whatever was open at the entry where a session is forked, so the fork never dispatches a call that it inherited. */
export function closingDrafts({ request, calls, turn, due }: SessionState): Draft[] {
  const why = 'the session was forked here';
  const drafts: Draft[] = calls.filter(({ result }) => !result).map((call) => notRun(call, why));
  if (request)
    drafts.push({ type: 'failure', request: request.seq, kind: 'stopped', message: 'The session was forked here.' });
  if (turn) drafts.push({ type: 'end', outcome: due ? 'stopped' : 'done' });
  return drafts;
}
