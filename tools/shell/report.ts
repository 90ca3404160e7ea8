/** Puts a job's output and state into words for the model. */
import { BRIEF_CHARACTERS } from '../lib/calls/cut-log';
import type { Job, JobState } from '../lib/jobs/job';
import type { ToolOutput } from '../lib/transcript/output';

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

interface ReportOptions {
  /** The output is what the model asked to see, such as a file or a diff, and not a log of some work. */
  isContent?: boolean;
  /** The model knows of the job already. */
  isUpdate?: boolean;
  /** A further sentence for the closing note. */
  remark?: string;
}

/** `state` must be read before `text`, so that no job is said to be over with output still to come. */
export function report(job: Job, state: JobState, text: string, options: ReportOptions = {}): ToolOutput {
  const { isContent, isUpdate, remark } = options;
  const exit = typeof state === 'object' ? state : undefined;
  const succeeded = exit?.code === 0 && !exit.stopped;
  const isError = !succeeded && state !== 'running';
  const active = isActive(job, state);
  const details = {
    exitCode: exit?.code ?? null,
    job: active ? job.id : undefined,
    endedJob: isUpdate && !active ? job.id : undefined,
    brief: (!isContent && !isError && text.length > BRIEF_CHARACTERS) || undefined,
  };
  if (succeeded && !active && !isUpdate && text) return { text, details };

  const advice = ` as job ${job.id}. check_job {"job": "${job.id}"} shows new output, and stop_job ends it`;
  const sentences = [
    !text && (isUpdate ? 'No new output.' : 'No output.'),
    remark,
    `${describeState(job, state)}${active && !isUpdate ? advice : ''}.`,
  ];
  const note = `[${sentences.filter(Boolean).join(' ')}]`;
  return { text: `${text}${text && !text.endsWith('\n') ? '\n' : ''}${note}`, isError: isError || undefined, details };
}
