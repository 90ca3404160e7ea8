/** Closes whatever was open at the entry where a session is forked, so the fork never dispatches a call that it inherited. */
import type { Draft } from './entries';
import { notRun } from './recovery';
import type { SessionState } from './state';

export function closingDrafts({ request, calls, turn, due }: SessionState): Draft[] {
  const why = 'the session was forked here';
  const drafts: Draft[] = calls.filter(({ result }) => !result).map((call) => notRun(call, why));
  if (request)
    drafts.push({ type: 'failure', request: request.seq, kind: 'stopped', message: 'The session was forked here.' });
  if (turn) drafts.push({ type: 'end', outcome: due ? 'stopped' : 'done' });
  return drafts;
}
