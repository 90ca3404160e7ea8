/** The programs that a bus keeps running: the router, the built-in tools, and those that the person has added. */

import { join } from 'node:path';
import * as z from 'zod';
import { LogosError } from '../../router/base/errors';
import { readStored, writeStored } from '../../router/base/stored';
import type { Peer } from '../../router/peer/peer';
import { ROUTER } from '../../router/protocol/node';
import { livingNode } from '../../router/protocol/table';
import type { ProgramStart } from '../../router/supervisor/program';
import { type Program, Supervisor } from '../../router/supervisor/supervisor';
import { scriptOf } from '../lib/client/runtime';
import { isMountNode } from '../lib/config/servers/names';
import { BUILT_IN, ProgramSpec } from '../lib/contracts/supervisor';
import { updatePrograms } from './updates';

const Added = z.object({ format: z.literal(1), programs: z.array(ProgramSpec) });

/** `env` adds to the environment of the program. It is held only in memory. */
type SupervisedSpec = ProgramSpec & Pick<Program, 'env'>;

export class Programs {
  readonly supervisor: Supervisor;
  private readonly specs = new Map<string, SupervisedSpec>();
  private added: ProgramSpec[];
  /** The added programs that have been stopped. One that is started again is added again. */
  private readonly stopped = new Set<string>();
  private peer: Peer | undefined;

  constructor(private readonly start: ProgramStart) {
    this.supervisor = new Supervisor(start.stateDir, process.env, start.args);
    for (const id of [ROUTER, ...BUILT_IN]) this.supervise({ id, program: id, args: [] });
    this.added = readStored(this.addedPath, Added)?.programs ?? [];
    for (const spec of this.added) this.supervise(spec);
  }

  startable(): string[] {
    return [...this.specs.keys()].filter((id) => id !== ROUTER && !isMountNode(id));
  }

  /** Keeps a program running for as long as this supervisor lives. */
  supervise(spec: SupervisedSpec): void {
    this.specs.set(spec.id, spec);
    this.supervisor.supervise({ ...spec, script: scriptOf(this.start.runtime, spec.program) });
  }

  /** Keeps a program running, in later buses too. */
  add(spec: ProgramSpec): void {
    if (!BUILT_IN.includes(spec.id)) this.store([...this.added.filter(({ id }) => id !== spec.id), spec]);
    this.supervise(spec);
  }

  async stop(id: string): Promise<void> {
    if (id === ROUTER) throw new LogosError('Forbidden', 'The router stops only with the bus. Run "logos down".');
    if (this.added.some((spec) => spec.id === id)) {
      this.store(this.added.filter((spec) => spec.id !== id));
      this.stopped.add(id);
    }
    const drained = this.drain(id);
    this.supervisor.forget(id);
    await drained;
  }

  async restart(id: string): Promise<void> {
    const spec = this.specs.get(id);
    if (!spec) throw new LogosError('NoProvider', `Logos did not start ${id}, so it cannot restart it.`);
    if (this.stopped.delete(id)) this.store([...this.added.filter((other) => other.id !== id), spec]);
    await this.change(spec);
  }

  /** Lets a program finish its calls, and starts this in its place. Its callers wait meanwhile. */
  async change(spec: SupervisedSpec): Promise<void> {
    const drained = this.drain(spec.id, spec.id);
    this.supervise(spec);
    await drained;
  }

  /** Follows the bus, whose events tell of the exits of adopted processes and of hung ones. */
  watch(peer: Peer): void {
    const { supervisor, start } = this;
    this.peer = peer;
    peer.onHung(({ id, pid }) => void supervisor.replace(id, pid));
    peer.onEvent((event) => {
      if (event.type !== 'offline' || event.reason === 'hung') return;
      // One that left on purpose exits when its last call is done, however long that takes.
      void supervisor.check(event.id, event.reason === 'lost' ? undefined : Number.POSITIVE_INFINITY);
    });
    const update = (): void => {
      if (peer.router) supervisor.markServing(ROUTER);
      else void supervisor.check(ROUTER);
      for (const { id, presence } of peer.table.nodes) if (presence === 'online') supervisor.markServing(id);
    };
    peer.changed.on(update);
    update();
    updatePrograms(peer, supervisor, start.version);
  }

  private get addedPath(): string {
    return join(this.start.stateDir, 'programs.json');
  }

  private store(programs: ProgramSpec[]): void {
    writeStored(this.addedPath, { format: 1, programs });
    this.added = programs;
  }

  private async drain(id: string, successor?: string): Promise<void> {
    if (this.peer && livingNode(this.peer.table, id)) this.peer.dismiss(id, successor);
    else await this.supervisor.interrupt(id);
  }
}
