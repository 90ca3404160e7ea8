/** Puts a job's output and state into words for the model. */
import type { ToolOutput } from '../lib/transcript/output';
import type { Job, JobState } from './job';
import type { OutputSlice } from './output';

/** What became of a command whose runner was killed. Windows has no watchdog. */
export const LOST_RUNNER_EFFECT =
  process.platform === 'win32' ? 'and programs that it started may still run' : 'which ended the command';

export function describeState(job: Job, state: JobState): string {
  if (state === 'running') return 'Still running';
  if (state === 'lost') return `Its runner was killed, ${LOST_RUNNER_EFFECT}; its outcome is unknown`;
  if (state.stopped) return 'Stopped before it finished';
  const exit = state.signal ? `Killed by ${state.signal}` : `Exit code ${state.code}`;
  return isActive(job, state) ? `${exit}. Processes that it started are still running` : exit;
}

export const isActive = (job: Job, state: JobState): boolean =>
  state === 'running' || (state !== 'lost' && state.lingering && job.alive);

/** `state` must be read before `printed`, so that no job is said to be over with output still to come. */
export function report(job: Job, state: JobState, { text, end }: OutputSlice): ToolOutput {
  const exit = typeof state === 'object' ? state : undefined;
  const succeeded = exit?.code === 0 && !exit.stopped;
  const open = isActive(job, state);
  const details = { exitCode: exit?.code ?? null, job: open ? job.id : undefined };
  if (succeeded && !open && text) return { text, details };
  const handle = open
    ? ` as job ${job.id}. check_job {"job": "${job.id}", "offset": ${end}} shows further output, and stop_job ends it`
    : '';
  const note = `[${text ? '' : 'No output. '}${describeState(job, state)}${handle}.]`;
  const isError = !succeeded && state !== 'running';
  return { text: text + (text && !text.endsWith('\n') ? '\n' : '') + note, isError: isError || undefined, details };
}
