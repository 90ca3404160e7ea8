/** Starting, joining and ending the bus of a workspace, for the extension and the CLI alike. */
import { randomBytes } from 'node:crypto';
import { hasCode } from '../../../router/base/errors';
import { lock } from '../../../router/base/lock';
import { Peer, type PeerOptions } from '../../../router/peer/peer';
import { ROUTER } from '../../../router/protocol/node';
import { statePaths } from '../../../router/protocol/state-dir';
import { type BusNode, livingNode } from '../../../router/protocol/table';
import { endProcess, isRunning, pidOf, runningIds } from '../../../router/supervisor/processes';
import { versionOf } from '../../../router/supervisor/program';
import { keysIn, withoutKeys } from '../config/environment';
import { giveKeys } from '../contracts/model';
import { sessionOfNode } from '../contracts/session';
import { BUILT_IN, SUPERVISOR, startProgram } from '../contracts/supervisor';
import { rememberWorkspace, type Workspace } from '../workspace/workspace';
import { ensureSupervisor, keepSupervisorAlive } from './keep-alive';
import { isNewer, markBusDown, markBusUp } from './runtime';
import { awaitStartup } from './startup';

/** What it takes to steer sessions. `runtime` is the folder of this client's own build. */
export interface Client {
  peer: Peer;
  workspace: Workspace;
  runtime: string;
  env: NodeJS.ProcessEnv;
}

export interface BusOptions extends Omit<Client, 'peer'>, Pick<PeerOptions, 'provides' | 'onConflict' | 'ports'> {
  /** Begins the id of the client's node, such as "cli". */
  name: string;
  /** Keys from somewhere other than the environment, by the name of their variable. */
  keys?: () => Promise<Record<string, string>>;
}

const END_GRACE_MS = 2000;
/** How long a client waits for an idle bus to finish ending. */
const SHUTDOWN_TIMEOUT_MS = 30_000;

export class Bus implements Client {
  readonly workspace: Workspace;
  readonly runtime: string;
  readonly env: NodeJS.ProcessEnv;

  private constructor(
    readonly peer: Peer,
    private readonly options: BusOptions,
  ) {
    this.workspace = options.workspace;
    this.runtime = options.runtime;
    this.env = options.env;
  }

  /** Joins the bus, starting it if need be, and resolves once the built-in tools are ready. */
  static async start(options: BusOptions): Promise<Bus> {
    const { workspace, env } = options;
    const release = await lock(statePaths.useLock(workspace.stateDir), SHUTDOWN_TIMEOUT_MS, 'shared');
    const peer = await launchAndConnect(options).catch((error: unknown) => {
      release();
      throw error;
    });
    const bus = new Bus(peer, options);
    const stops = [
      release,
      keepSupervisorAlive(peer, workspace.stateDir, withoutKeys(env, workspace.home)),
      peer.onEvent((event) => {
        if (event.type === 'online' && event.id === 'model') bus.sendKeys().catch(() => undefined);
      }),
    ];
    void peer.ended.then(() => stops.map((stop) => stop()));
    try {
      await bus.ready();
      return bus;
    } catch (error) {
      peer.close();
      throw error;
    }
  }

  /** Joins the bus only if it runs, and starts nothing. */
  static async join(options: BusOptions): Promise<Bus | undefined> {
    if (!isRunning(options.workspace.stateDir, ROUTER)) return undefined;
    const peer = await connect(options, END_GRACE_MS);
    return peer && new Bus(peer, options);
  }

  /** Brings the bus back if it has been taken down since this client joined. */
  async up(): Promise<void> {
    launchBus(this.options);
    await this.ready();
  }

  /** Hands this client's keys to the model process. */
  async sendKeys(): Promise<void> {
    const keys = { ...keysIn(this.env, this.workspace.home), ...(await this.options.keys?.()) };
    if (Object.keys(keys).length > 0) await this.peer.request(giveKeys, keys);
  }

  close(): void {
    this.peer.close();
  }

  private async ready(): Promise<void> {
    const { peer } = this;
    const { stateDir } = this.workspace;
    const isUp = (id: string): boolean => servingNode(this, id) !== undefined;
    const until = (ids: string[]): Promise<unknown> =>
      awaitStartup(
        stateDir,
        (timeoutMs) => peer.changed.until(() => peer.router && ids.every(isUp), { timeoutMs }),
        () => (peer.router && ids.find((id) => !isUp(id))) ?? ROUTER,
        () => launchBus(this.options),
      );

    await until([SUPERVISOR]);
    const supervisor = livingNode(peer.table, SUPERVISOR);
    if (supervisor && isNewer(versionOf(this.runtime), supervisor.version)) {
      await endProcess(stateDir, SUPERVISOR, END_GRACE_MS, supervisor.pid);
      launchBus(this.options);
      await until([SUPERVISOR]);
    }
    // The supervisor may have given up on one, or been told to stop it.
    const stopped = BUILT_IN.filter((id) => !isRunning(stateDir, id));
    await Promise.all(stopped.map((id) => peer.request(startProgram, { id, program: id })));
    await until(BUILT_IN);
    await this.sendKeys();
  }
}

/** The node of a program, if it can be called. The table may still list a dead process, so its lock is checked too. */
export function servingNode({ peer, workspace }: Pick<Client, 'peer' | 'workspace'>, id: string): BusNode | undefined {
  const node = livingNode(peer.table, id);
  return node?.presence === 'online' && node.pid === pidOf(workspace.stateDir, id) ? node : undefined;
}

function launchBus({ workspace, runtime, env }: BusOptions): void {
  rememberWorkspace(workspace);
  markBusUp(workspace, runtime);
  ensureSupervisor(workspace.stateDir, withoutKeys(env, workspace.home));
}

async function launchAndConnect(options: BusOptions): Promise<Peer> {
  launchBus(options);
  return awaitStartup(
    options.workspace.stateDir,
    (timeoutMs) => connect(options, timeoutMs),
    () => ROUTER,
    () => launchBus(options),
  );
}

/** Undefined if no router answers in time. */
async function connect(
  { workspace, runtime, name, provides, onConflict, ports }: BusOptions,
  timeoutMs: number,
): Promise<Peer | undefined> {
  const id = `${name}:${randomBytes(3).toString('hex')}`;
  const version = versionOf(runtime);
  try {
    return await Peer.connect({
      stateDir: workspace.stateDir,
      id,
      role: 'observer',
      version,
      provides,
      onConflict,
      ports,
      connectTimeoutMs: timeoutMs,
    });
  } catch (error) {
    if (hasCode(error, 'NoRouter')) return undefined;
    throw error;
  }
}

/** Ends every process of a bus, other than the caller. A session that was at work is left stalled, ready to resume. */
export async function stopBus(stateDir: string): Promise<void> {
  markBusDown(stateDir);
  const others = (): string[] => runningIds(stateDir).filter((id) => pidOf(stateDir, id) !== process.pid);
  // The supervisor goes first, or it would restart the others. So do sessions, or they would record a stopped tool as
  // a failed call. The router goes last, so that it records every exit.
  const stages = [
    (id: string): boolean => id === SUPERVISOR || sessionOfNode(id) !== undefined,
    (id: string): boolean => id !== ROUTER,
    (): boolean => true,
  ];
  for (let pass = 0; pass < 3 && others().length > 0; pass++) {
    for (const stage of stages)
      await Promise.all(
        others()
          .filter(stage)
          .map((id) => endProcess(stateDir, id, END_GRACE_MS)),
      );
  }
}
