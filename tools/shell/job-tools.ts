/** The tools for jobs that have outlived their calls. A session sees only its own; the person sees all. */
import * as z from 'zod';
import { LogosError } from '../../router/base/errors';
import type { Call } from '../../router/peer/call';
import { type Tool, tool } from '../../router/peer/tool';
import { STOP_JOB_TOOL } from '../lib/contracts/shell';
import { type Job, JobId } from './job';
import type { Jobs } from './jobs';
import { describeState, isActive, report } from './report';

export function jobTools(jobs: Jobs): Tool[] {
  function find(id: string, { session }: Call): Job {
    const found = jobs.background(session?.id).find(({ job }) => job.id === id);
    if (!found) throw new LogosError('InvalidArguments', `There is no job ${id}. check_job {} lists them.`);
    return found.job;
  }

  function list({ session }: Call): string {
    const lines = jobs
      .background(session?.id)
      .map(
        ({ job, handle }) =>
          `${job.id} ${JSON.stringify(handle.command.slice(0, 200))}: ${describeState(job, job.state)}.`,
      );
    return lines.join('\n') || 'There are no background jobs.';
  }

  return [
    tool({
      name: 'check_job',
      category: 'job',
      title: 'Check on a job',
      subject: 'job',
      description: 'Show the state and output of a background job. With no job, list them.',
      effect: 'read',
      input: z.object({
        job: JobId.optional(),
        offset: z.int().min(0).default(0).describe('Where the last report ended.'),
        wait_seconds: z.number().min(0).max(3600).default(0).describe('Wait this long for the job to end.'),
      }),
      async run({ job: id, offset, wait_seconds }, call) {
        if (id === undefined) return list(call);
        const job = find(id, call);
        await job.follow(call, offset, wait_seconds * 1000, () => !isActive(job, job.state));
        return report(job, job.state, job.output(offset));
      },
    }),
    tool({
      name: STOP_JOB_TOOL,
      category: 'job',
      title: 'Stop the job',
      subject: 'job',
      description: 'End a background job and all that it started.',
      input: z.object({ job: JobId }),
      async run({ job: id }, call) {
        const job = find(id, call);
        if (!job.alive) return `Job ${id} had already ended. ${describeState(job, job.state)}.`;
        await job.stop();
        return `Job ${id} was stopped.`;
      },
      // Stopping a job twice is the same as stopping it once.
      reconcile: () => ({ happened: false }),
    }),
  ];
}
