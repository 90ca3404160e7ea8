/** A command's job as seen from outside its runner. All that it knows is in files, so any process can pick it up. */
import { existsSync, mkdirSync, rmdirSync, rmSync, statfsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { Signal } from '../../../router/base/signal';
import { DISK_FULL, ifPresent, makeFolder, readStored, writeCache } from '../../../router/base/stored';
import { watchPath } from '../../../router/base/watch';
import { hashOf } from '../../../router/journal/blobs';
import type { Call } from '../../../router/peer/call';
import { PROGRESS_BACKLOG } from '../../../router/protocol/limits';
import { endProcess, isRunning, releaseId } from '../../../router/supervisor/processes';
import { type JobPaths, jobPaths, jobsFolder, runnerId } from './job-files';
import { type OutputSlice, readOutput } from './output';

export const JobExit = z.object({
  format: z.literal(1),
  code: z.number().nullable(),
  signal: z.string().nullable(),
  /** Logos ended it. */
  stopped: z.boolean(),
  /** It left processes behind, which the runner still looks after. */
  lingering: z.boolean(),
  /** The bytes that it had printed. */
  length: z.number(),
  at: z.number(),
});
export type JobExit = z.infer<typeof JobExit>;

/** Saved for a job that outlives its call. */
const Handle = z.object({
  format: z.literal(1),
  command: z.string(),
  session: z.string().optional(),
  at: z.number(),
  /** Until its call is released, its folder is the proof that it started. */
  released: z.boolean(),
  /** The latest call that showed its owner the output, and the bytes that it showed. */
  read: z.object({ call: z.string(), from: z.int(), end: z.int() }).optional(),
});
export type Handle = z.infer<typeof Handle>;

/** `lost` means that the runner was killed before it could record an exit. */
export type JobState = JobExit | 'running' | 'lost';

export const JOB_ID = /^[0-9a-f]{12}$/;

/** No event tells that a lock was released, so a waiting call polls for it. */
const POLL_MS = 250;
const BATCH_MS = 10;
const STOP_GRACE_MS = 2500;

export class Job {
  readonly paths: JobPaths;

  constructor(
    private readonly stateDir: string,
    readonly id: string,
  ) {
    this.paths = jobPaths(stateDir, id);
  }

  static ofCall(stateDir: string, call: string): Job {
    return new Job(stateDir, hashOf(call).slice(0, 12));
  }

  get started(): boolean {
    return existsSync(this.paths.folder);
  }

  get alive(): boolean {
    return isRunning(this.stateDir, runnerId(this.id));
  }

  get state(): JobState {
    // In this order, because a runner records the exit before it lets go of its lock.
    const { alive } = this;
    return readStored(this.paths.exit, JobExit, { cache: true }) ?? (alive ? 'running' : 'lost');
  }

  get handle(): Handle | undefined {
    return readStored(join(this.paths.folder, 'handle.json'), Handle, { cache: true });
  }

  saveHandle(handle: Omit<Handle, 'format'>): void {
    writeCache(join(this.paths.folder, 'handle.json'), { ...handle, format: 1 });
  }

  updateHandle(changes: Partial<Handle>): void {
    const { handle } = this;
    if (handle) this.saveHandle({ ...handle, ...changes });
  }

  /** Lets one runner start the command. */
  permit(): void {
    makeFolder(jobsFolder(this.stateDir));
    mkdirSync(this.paths.pending, { recursive: true, mode: 0o700 });
  }

  /** Takes the permit back. True means that the command has not started, and that no runner can start it now. */
  revoke(): boolean {
    ifPresent(() => rmdirSync(this.paths.pending));
    return !this.started;
  }

  output(from = 0): OutputSlice {
    const { state } = this;
    return readOutput(this.paths.folder, from, typeof state === 'string' ? 0 : state.length);
  }

  /** Streams the output to a call until it is cancelled, the time is up, or `isDone` holds, which is given what is new. */
  async follow(call: Call, from: number, timeoutMs: number, isDone: (text: string) => boolean): Promise<void> {
    const changed = new Signal();
    const deadline = performance.now() + timeoutMs;
    let dirty = false;
    let full = false;
    const markDirty = (): void => {
      dirty = true;
      changed.emit();
    };
    const unwatch = watchPath(this.paths.folder, markDirty, console.error);
    try {
      for (let position = from; !call.signal.aborted && performance.now() < deadline; ) {
        const { text, end } = readOutput(this.paths.folder, position);
        const latest = text.slice(-PROGRESS_BACKLOG);
        position = end;
        if (text) call.progress(latest, 'output', text.length - latest.length);
        if (isDone(text)) return;
        if (latest !== text) await sleep(BATCH_MS);
        await changed.until(() => dirty, { abort: call.signal, timeoutMs: POLL_MS });
        // The runner has no way to say that it cannot store the command's output or its end.
        if (full !== this.isDiskFull()) {
          full = !full;
          call.waiting(full ? DISK_FULL : '');
        }
        dirty = false;
      }
    } finally {
      unwatch();
    }
  }

  private isDiskFull(): boolean {
    const { blocks, bavail } = statfsSync(this.stateDir);
    return blocks > 0 && bavail === 0;
  }

  /** Ends the command and all that it started. */
  async stop(): Promise<void> {
    await endProcess(this.stateDir, runnerId(this.id), STOP_GRACE_MS);
  }

  remove(): void {
    this.revoke();
    rmSync(this.paths.folder, { recursive: true, force: true });
    releaseId(this.stateDir, runnerId(this.id));
  }
}
