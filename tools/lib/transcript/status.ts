/** The state of a session in the words that people see. */
import * as z from 'zod';
import { OpenQuestion, type SessionState } from './state';

export const Status = z.object({
  state: z.enum(['running', 'waiting', 'stalled', 'idle', 'stopped', 'failed', 'damaged']),
  /** What it waits for, or what went wrong. */
  reason: z.string().optional(),
  /** When a wait for a retry ends. */
  until: z.number().optional(),
  /** Whether only the person can end the wait. */
  needsPerson: z.boolean().optional(),
  question: OpenQuestion.pick({ seq: true, kind: true, call: true }).optional(),
});
export type Status = z.infer<typeof Status>;

export const isBusy = ({ state }: Status): boolean => state === 'running' || state === 'waiting';

export const canResume = ({ state }: Status): boolean => ['stalled', 'stopped', 'failed'].includes(state);

export const canStop = ({ state }: Status): boolean => ['running', 'waiting', 'stalled'].includes(state);

/** The status that the entries imply, given that a harness is at work on whatever is open. */
export function statusOf({ turn, calls, question, request, ended }: SessionState): Status {
  if (!turn && calls.length === 0) {
    return !ended || ended.outcome === 'done' ? { state: 'idle' } : { state: ended.outcome, reason: ended.error };
  }
  if (question && !turn?.stopping) {
    const { seq, kind, call, reason } = question;
    return { state: 'waiting', reason, needsPerson: true, question: { seq, kind, call } };
  }
  const failure = request ? undefined : turn?.failure;
  if (failure?.kind === 'transient' && failure.retryAt !== undefined) {
    return { state: 'waiting', reason: `Trying again soon: ${failure.message}`, until: failure.retryAt };
  }
  return { state: 'running' };
}
