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
const STEADY_MS = 10_000;
/** A socket can close a moment before the lock of the same dying process is released. */
const DYING_MS = 500;
/** No event tells of the exit of an adopted process that is not on the bus, so until it serves it is looked at. */
const ADOPTED_LOOK_MS = 100;
const LAUNCH_MS = 500;

export class Supervisor {
  readonly changed = new Signal();
  /** Fires for each exit with an error, with the last line of the log. */
  readonly crashed = new Signal<{ id: string; error: string }>();
  private readonly wards = new Map<string, Supervised>();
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
    return [...this.wards.values()].map(({ status }) => status);
  }

  supervises(id: string): boolean {
    return this.wards.has(id);
  }

  /** Takes charge of a program. One that had been given up on gets a new set of tries. */
  supervise(program: Program): void {
    const ward = this.wards.get(program.id) ?? { program, status: { id: program.id, state: 'running' }, failures: 0 };
    this.wards.set(program.id, Object.assign(ward, { program, failures: 0 }));
    this.start(ward);
  }

  /** Stops restarting a program, and leaves its process alone. */
  forget(id: string): void {
    clearTimeout(this.wards.get(id)?.timer);
    if (this.wards.delete(id)) this.changed.emit();
  }

  /** Ends a process that is not on the bus, even one too new to hold its lock. Its exit does not count as a crash. */
  interrupt(id: string): Promise<void> {
    const ward = this.wards.get(id);
    if (ward) {
      ward.child?.kill();
      ward.child = undefined;
      ward.servingSince = undefined;
    }
    return endProcess(this.stateDir, id, 1000);
  }

  markServing(id: string): void {
    const ward = this.wards.get(id);
    if (!ward) return;
    this.launched.delete(id);
    ward.servingSince ??= performance.now();
    if (ward.child && ward.status.state === 'restarting') this.setStatus(ward, { id, state: 'running' });
  }

  /** Looks at a program that seems to be gone. An adopted process is not our child, so this is how its exit is seen. */
  async check(id: string, timeoutMs: number = DYING_MS): Promise<void> {
    const ward = this.wards.get(id);
    const adopted = (): boolean => this.wards.get(id) === ward && !ward?.child && ward?.status.state === 'running';
    if (ward && adopted() && (await exited(this.stateDir, id, timeoutMs)) && adopted()) this.start(ward);
  }

  /** Kills a process that is hung or outdated, and starts its program again. A successor of that process is spared. */
  async replace(id: string, pid: number): Promise<void> {
    if (!this.wards.has(id)) return;
    await endProcess(this.stateDir, id, 0, pid);
    await this.check(id);
  }

  private start(ward: Supervised): void {
    const { id } = ward.program;
    clearTimeout(ward.timer);
    const runs = ward.child || this.launched.has(id) || isRunning(this.stateDir, id);
    // A program in a crash loop counts as restarting until it serves again.
    if (runs || ward.status.state !== 'restarting') this.setStatus(ward, { id, state: 'running' });
    if (runs) {
      const look = (): void => void (ward.child || ward.servingSince !== undefined || this.start(ward));
      ward.timer = setTimeout(look, ADOPTED_LOOK_MS).unref();
      return;
    }
    ward.servingSince = undefined;
    const ended = (code: number | null, signal?: NodeJS.Signals | null): void => {
      if (ward.child !== child) return;
      ward.child = undefined;
      // A program that worked until it was killed, or that worked for a good while, is in no crash loop.
      const served = performance.now() - (ward.servingSince ?? Number.POSITIVE_INFINITY);
      if (served > (signal === 'SIGKILL' ? 0 : STEADY_MS)) ward.failures = 0;
      if (this.wards.get(id) === ward) this.restart(ward, code);
    };
    const child = launch({ ...ward.program, stateDir: this.stateDir, env: { ...this.env, ...ward.program.env } });
    ward.child = child.on('exit', ended).on('error', () => ended(1));
  }

  private restart(ward: Supervised, code: number | null): void {
    const { id } = ward.program;
    if (code === ALREADY_RUNNING) {
      this.start(ward);
      return;
    }
    const pause = BACKOFF_MS[ward.failures++];
    const error = code ? logTail(statePaths.log(this.stateDir, id)) : undefined;
    if (error !== undefined) this.crashed.emit({ id, error });
    if (pause === 0) this.start(ward);
    else if (pause === undefined) this.setStatus(ward, { id, state: 'failed', error });
    else {
      this.setStatus(ward, { id, state: 'restarting', error });
      ward.timer = setTimeout(() => this.start(ward), pause);
    }
  }

  private setStatus(ward: Supervised, status: ProgramStatus): void {
    ward.status = status;
    this.changed.emit();
  }
}
