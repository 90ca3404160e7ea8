/** The tools for jobs that have outlived their calls. A session sees only its own; the person sees all. */
import * as z from 'zod';
import { LogosError } from '../../router/base/errors';
import type { Call } from '../../router/peer/call';
import { implement, type Tool, tool } from '../../router/peer/tool';
import { endedJobs, STOP_JOB_TOOL } from '../lib/contracts/shell';
import type { Handle } from '../lib/jobs/job';
import type { BackgroundJob, Jobs } from '../lib/jobs/jobs';
import { withoutColours } from '../lib/text/failures';
import type { ToolOutput } from '../lib/transcript/output';
import { describeState, isActive, report } from './report';
import { finalScreen } from './screen';

/** How long `wait_for` waits, unless `wait_seconds` says. */
const WAIT_FOR_SECONDS = 60;
/** How much of its unread output comes with the news that a job has ended. */
const TAIL_CHARACTERS = 1000;

const CheckInput = z.object({
  job: z.string().optional(),
  wait_seconds: z.number().min(0).max(3600).optional().describe('Wait up to this long for its end.'),
  wait_for: z.string().optional().describe('Or for this text.'),
  offset: z.int().min(0).optional(),
});
type CheckInput = z.infer<typeof CheckInput>;

export function jobTools(jobs: Jobs): Tool[] {
  function find(id: string, { session }: Call): BackgroundJob {
    const found = jobs.background(session?.id).find(({ job }) => job.id === id);
    if (!found) throw new LogosError('InvalidArguments', `There is no job ${id}. check_job {} lists them.`);
    return found;
  }

  return [
    tool({
      name: 'check_job',
      aliases: ['bash_output'],
      category: 'job',
      title: 'Check on a job',
      subject: 'job',
      description: "Show a background job's state and new output. With no job, list them.",
      effect: 'read',
      input: CheckInput,
      run: (input, call) =>
        input.job
          ? check(find(input.job, call), input, call)
          : jobs.background(call.session?.id).map(describeJob).join('\n') || 'There are no background jobs.',
    }),
    tool({
      name: STOP_JOB_TOOL,
      aliases: ['kill_shell', 'kill_bash'],
      category: 'job',
      title: 'Stop the job',
      subject: 'job',
      description: 'End a background job and all that it started.',
      input: z.object({ job: z.string() }),
      async run({ job: id }, call): Promise<ToolOutput> {
        const { job } = find(id, call);
        const details = { endedJob: id };
        if (!job.alive) return { text: `Job ${id} had already ended. ${describeState(job, job.state)}.`, details };
        await job.stop();
        return { text: `Job ${id} was stopped.`, details };
      },
      // Stopping a job twice is the same as stopping it once.
      reconcile: () => ({ happened: false }),
    }),
    implement(endedJobs, ({ ids }, { session }) => {
      const known = new Map(jobs.background(session?.id).map((found) => [found.job.id, found]));
      return ids.flatMap((id) => {
        const found = known.get(id);
        if (!found) return { id, text: `Job ${id} is not among this session's jobs any more.` };
        return isActive(found.job, found.job.state) ? [] : { id, text: describeEnd(found) };
      });
    }),
  ];
}

const describeJob = ({ job, handle }: BackgroundJob): string =>
  `${job.id} ${JSON.stringify(handle.command.slice(0, 200))}: ${describeState(job, job.state)}.`;

function describeEnd(found: BackgroundJob): string {
  const { job, handle } = found;
  const unread = withoutColours(finalScreen(job.output(handle.read?.end).text)).trimEnd();
  const news = `A background job has ended. Job ${describeJob(found)}`;
  if (!unread) return news;
  // Only whole lines, since a secret that is cut in two would not be masked.
  const start =
    unread.length > TAIL_CHARACTERS ? unread.indexOf('\n', unread.length - TAIL_CHARACTERS) + 1 || unread.length : 0;
  const lead = start > 0 ? `check_job {"job": "${job.id}"} shows its new output, which ends` : 'Its new output';
  return `${news}\n${lead}:\n${unread.slice(start).replace(/^/gm, '> ')}`;
}

/** A call that is sent again after a crash starts where it started before, so that its output is not lost. */
const unreadFrom = ({ read }: Handle, call: Call): number => (read?.call === call.id ? read.from : (read?.end ?? 0));

async function check({ job, handle }: BackgroundJob, input: CheckInput, call: Call): Promise<ToolOutput> {
  // The person may look at a session's job, but that must not use up what the model has yet to see.
  const isOwner = call.session?.id === handle.session;
  const from = input.offset ?? (isOwner ? unreadFrom(handle, call) : 0);
  const awaited = input.wait_for ? new AwaitedText(input.wait_for) : undefined;
  const seconds = input.wait_seconds ?? (awaited ? WAIT_FOR_SECONDS : 0);
  await job.follow(call, from, seconds * 1000, (text) => awaited?.isIn(text) || !isActive(job, job.state));

  const { state } = job;
  const { text, end } = job.output(from);
  if (isOwner && !call.signal.aborted) job.updateHandle({ read: { call: call.id, from, end } });
  const remark = awaited && !awaited.isIn(text) ? `${JSON.stringify(input.wait_for)} has not appeared.` : undefined;
  return report(job, state, finalScreen(text), { isUpdate: true, remark });
}

/** Looks for a text, in any case and colour, in output that arrives in pieces. */
class AwaitedText {
  private readonly wanted: string;
  private recent = '';
  private found = false;

  constructor(text: string) {
    this.wanted = text.toLowerCase();
  }

  isIn(piece: string): boolean {
    const text = this.recent + piece;
    this.found ||= withoutColours(text).toLowerCase().includes(this.wanted);
    // Colour codes can make the text many times longer.
    this.recent = text.slice(-20 * this.wanted.length);
    return this.found;
  }
}
