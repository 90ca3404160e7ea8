/** All the jobs of a workspace: which of them run, whose they are, and when their files can go. */
import { namesIn } from '../../../router/base/stored';
import { type Handle, JOB_ID, Job } from './job';
import { jobsFolder } from './job-files';

/** How many background jobs can still be checked on after they have ended. */
const MAX_ENDED_JOBS = 20;

export interface BackgroundJob {
  job: Job;
  handle: Handle;
}

export class Jobs {
  constructor(private readonly stateDir: string) {}

  ofCall(call: string): Job {
    return Job.ofCall(this.stateDir, call);
  }

  /** Those that have outlived their calls, newest first: a session's own, or with no session, all. */
  background(session?: string): BackgroundJob[] {
    return namesIn(jobsFolder(this.stateDir))
      .filter((id) => JOB_ID.test(id))
      .flatMap((id) => {
        const job = new Job(this.stateDir, id);
        const { handle } = job;
        return handle && (session === undefined || handle.session === session) ? { job, handle } : [];
      })
      .sort((a, b) => b.handle.at - a.handle.at);
  }

  /** Ends the jobs of sessions that were deleted, and removes their output. */
  async removeAllOf(sessions: string[]): Promise<void> {
    const orphans = this.background().filter(({ handle }) => handle.session && sessions.includes(handle.session));
    await Promise.all(orphans.map(({ job }) => job.stop().then(() => job.remove())));
  }

  /** The result of the job's call is stored. Only a job with a handle is of further use. */
  release(job: Job): void {
    const { handle, state } = job;
    if (handle) job.saveHandle({ ...handle, released: true });
    // On a full disk, a job that goes on may have no handle. Its lock must stay, so that `logos down` finds it.
    else if (!job.alive || (typeof state === 'object' && !state.lingering)) job.remove();
    const ended = this.background().filter(({ job, handle }) => handle.released && !job.alive);
    for (const { job } of ended.slice(MAX_ENDED_JOBS)) job.remove();
  }
}
