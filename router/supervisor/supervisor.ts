/** Keeps programs running: starts them, adopts those that already run, and restarts them with back-off when they exit. */
import type { ChildProcess } from 'node:child_process';
import * as z from 'zod';
import { Signal } from '../base/signal';
import { statePaths } from '../protocol/state-dir';
import { endProcess, exited, isRunning, type Launch, launch, logTail } from './processes';
import { ALREADY_RUNNING } from './program';

export const ProgramStatus = z.object({
  id: z.string(),
  state: z.enum(['running', 'restarting', 'failed']),
  /** The last line of its log, if it crashed. */
  error: z.string().optional(),
});
export type ProgramStatus = z.infer<typeof ProgramStatus>;

export type Program = Pick<Launch, 'id' | 'script' | 'args'> & Partial<Pick<Launch, 'env'>>;

interface Supervised {
  program: Program;
  status: ProgramStatus;
  child?: ChildProcess;
  /** Crashes in a row. */
  failures: number;
  /** When its current process came into service. */
  servingSince?: number;
  timer?: NodeJS.Timeout;
}

/** The pause before each further try. After the last, the program stays down until it is asked for again. */
const BACKOFF_MS = [0, 0, 100, 250, 500, 1000, 2000, 4000, 8000];
const STABLE_MS = 10_000;
/** A socket can close a moment before the lock of the same dying process is released. */
const EXIT_TIMEOUT_MS = 500;
/** An adopted process is not our child, so until it has joined the bus only polling can detect its exit. */
const ADOPTED_POLL_MS = 100;
const LAUNCH_MS = 500;

export class Supervisor {
  readonly changed = new Signal();
  /** Fires for each exit with an error, with the last line of the log. */
  readonly crashed = new Signal<{ id: string; error: string }>();
  private readonly programs = new Map<string, Supervised>();
  private readonly launched: Set<string>;

  constructor(
    private readonly stateDir: string,
    private readonly env: NodeJS.ProcessEnv,
    /** Programs that were launched along with this process, and may not hold their locks yet. */
    launched: string[] = [],
  ) {
    this.launched = new Set(launched);
    setTimeout(() => this.launched.clear(), LAUNCH_MS).unref();
  }

  statuses(): ProgramStatus[] {
    return [...this.programs.values()].map(({ status }) => status);
  }

  supervises(id: string): boolean {
    return this.programs.has(id);
  }

  /** Starts or adopts a program. One that had failed for good gets a new set of tries. */
  supervise(program: Program): void {
    const entry = this.programs.get(program.id) ?? {
      program,
      status: { id: program.id, state: 'running' },
      failures: 0,
    };
    this.programs.set(program.id, Object.assign(entry, { program, failures: 0 }));
    this.start(entry);
  }

  /** Stops restarting a program, and leaves its process alone. */
  forget(id: string): void {
    clearTimeout(this.programs.get(id)?.timer);
    if (this.programs.delete(id)) this.changed.emit();
  }

  /** Ends a process that is not on the bus, even one too new to hold its lock. Its exit does not count as a crash. */
  interrupt(id: string): Promise<void> {
    const entry = this.programs.get(id);
    if (entry) {
      entry.child?.kill();
      entry.child = undefined;
      entry.servingSince = undefined;
    }
    return endProcess(this.stateDir, id, 1000);
  }

  markServing(id: string): void {
    const entry = this.programs.get(id);
    if (!entry) return;
    this.launched.delete(id);
    entry.servingSince ??= performance.now();
    if (entry.child && entry.status.state === 'restarting') this.setStatus(entry, { id, state: 'running' });
  }

  /** Restarts an adopted process if it exits within `timeoutMs`. It is not our child, so it fires no exit event. */
  async check(id: string, timeoutMs: number = EXIT_TIMEOUT_MS): Promise<void> {
    const entry = this.programs.get(id);
    const adopted = (): boolean =>
      this.programs.get(id) === entry && !entry?.child && entry?.status.state === 'running';
    if (entry && adopted() && (await exited(this.stateDir, id, timeoutMs)) && adopted()) this.start(entry);
  }

  /** Kills a process that is hung or outdated, and starts its program again. A successor of that process is spared. */
  async replace(id: string, pid: number): Promise<void> {
    if (!this.programs.has(id)) return;
    await endProcess(this.stateDir, id, 0, pid);
    await this.check(id);
  }

  private start(entry: Supervised): void {
    const { id } = entry.program;
    clearTimeout(entry.timer);
    const runs = entry.child || this.launched.has(id) || isRunning(this.stateDir, id);
    // A program in a crash loop counts as restarting until it serves again.
    if (runs || entry.status.state !== 'restarting') this.setStatus(entry, { id, state: 'running' });
    if (runs) {
      const recheck = (): void => void (entry.child || entry.servingSince !== undefined || this.start(entry));
      entry.timer = setTimeout(recheck, ADOPTED_POLL_MS).unref();
      return;
    }
    entry.servingSince = undefined;
    const ended = (code: number | null, signal?: NodeJS.Signals | null): void => {
      if (entry.child !== child) return;
      entry.child = undefined;
      // A program that worked until it was killed, or that worked for a good while, is in no crash loop.
      const served = performance.now() - (entry.servingSince ?? Number.POSITIVE_INFINITY);
      if (served > (signal === 'SIGKILL' ? 0 : STABLE_MS)) entry.failures = 0;
      if (this.programs.get(id) === entry) this.restart(entry, code);
    };
    const child = launch({ ...entry.program, stateDir: this.stateDir, env: { ...this.env, ...entry.program.env } });
    entry.child = child.on('exit', ended).on('error', () => ended(1));
  }

  private restart(entry: Supervised, code: number | null): void {
    const { id } = entry.program;
    if (code === ALREADY_RUNNING) {
      this.start(entry);
      return;
    }
    const pause = BACKOFF_MS[entry.failures++];
    const error = code ? logTail(statePaths.log(this.stateDir, id)) : undefined;
    if (error !== undefined) this.crashed.emit({ id, error });
    if (pause === 0) this.start(entry);
    else if (pause === undefined) this.setStatus(entry, { id, state: 'failed', error });
    else {
      this.setStatus(entry, { id, state: 'restarting', error });
      entry.timer = setTimeout(() => this.start(entry), pause);
    }
  }

  private setStatus(entry: Supervised, status: ProgramStatus): void {
    entry.status = status;
    this.changed.emit();
  }
}
