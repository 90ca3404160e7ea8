/** What `import … from 'logos'` gives: tools for the bus of the current folder, and the way to serve and to call them. */
import * as z from 'zod';
import { LogosError as BusError } from '../../router/base/errors';
import type { Call } from '../../router/peer/call';
import type { Peer } from '../../router/peer/peer';
import type { Tool } from '../../router/peer/tool';
import type { BusEvent } from '../../router/protocol/events';
import type { Progress } from '../../router/protocol/frames';
import type { OnConflict } from '../../router/protocol/node';
import type { Table } from '../../router/protocol/table';
import { joinAsCaller, joinAsTool } from '../lib/client/guest';
import { requirePerson } from '../lib/config/environment';

export { type Plan, type ReversibleTool, reversible, type Store } from '../../router/peer/reversible';
export { type OutwardTool, type ReadTool, type Reconciled, tool } from '../../router/peer/tool';
export type { BusEvent, Call, Progress, Table, Tool };
export { z };

/** A tool may use any code that it likes. */
export const LogosError: new (code: string, message: string, data?: unknown) => LogosError = BusError<string>;
export type LogosError = BusError<string>;

export interface ConnectOptions {
  /** A folder of the workspace. By default, the current one. */
  cwd?: string;
  /** Gives `LOGOS_HOME`, and the environment of the bus if it has to be started. By default, this process's own. */
  env?: Record<string, string | undefined>;
}

export interface ServeOptions extends ConnectOptions {
  /** The node is `tool:NAME`. Its journal goes by that id, so keep the name from one start to the next. */
  name: string;
  tools: Tool[];
  /** Version ranges by capability name. The node gets no calls until all are met. */
  requires?: Record<string, string>;
  /** What to do if a name is taken. By default `serve` fails, with the receipt as the error's data. */
  onConflict?: OnConflict;
}

export interface CallOptions {
  signal?: AbortSignal;
  /** How long to wait for a provider that is not there yet. */
  patienceMs?: number;
  /** The outward call that this tool is serving, whose approval covers a further outward call. */
  within?: Call;
  onProgress?(progress: Progress): void;
  /** Told why the call cannot be delivered yet, and an empty reason once it can. */
  onWaiting?(reason: string): void;
}

export interface Connection {
  readonly id: string;
  /** Every node, with what it provides and requires. */
  readonly table: Table;
  /** Resolves when the connection has closed: with nothing if it left or was replaced, else with what went wrong. */
  readonly ended: Promise<LogosError | undefined>;
  call(name: string, args?: unknown, options?: CallOptions): Promise<unknown>;
  /** Returns the way to stop listening. */
  onEvent(listener: (event: BusEvent) => void): () => void;
  /** Lets its dependents finish, finishes its own calls, and closes. */
  leave(): Promise<void>;
  /** Closes at once. */
  close(): void;
}

export interface Serving extends Connection {
  /** Whether it holds its names, as opposed to standing by for them. */
  readonly holding: boolean;
  /** Changes what it provides. If the new claim is refused, this throws and the old one stands. */
  provide(tools: Tool[]): Promise<void>;
}

/** Joins the bus as a caller, starting it if need be. Inside a session's command, it has only the rights of a tool. */
export async function connect({ cwd = process.cwd(), env = process.env }: ConnectOptions = {}): Promise<Connection> {
  return handleOf(await joinAsCaller({ name: 'sdk', cwd, env }));
}

/** Puts tools on the bus, starting it if need be. The first Ctrl+C or SIGTERM lets their calls finish. */
export async function serve(options: ServeOptions): Promise<Serving> {
  const { name, tools: provides, requires, onConflict = 'fail', cwd = process.cwd(), env = process.env } = options;
  if (onConflict !== 'fail') requirePerson(process.env, "take over another tool's names");
  const peer = await joinAsTool({ name: 'sdk', cwd, env }, { id: `tool:${name}`, provides, requires, onConflict });

  const signals = ['SIGINT', 'SIGTERM'] as const;
  const stopListening = (): void => {
    for (const signal of signals) process.off(signal, leave);
  };
  function leave(signal: NodeJS.Signals): void {
    stopListening();
    // A program with no handler of its own expects the signal to end it.
    void peer.leave().then(() => process.listenerCount(signal) === 0 && process.exit());
  }
  for (const signal of signals) process.on(signal, leave);
  void peer.ended.then(stopListening);
  return handleOf(peer);
}

/** The public part of a peer. */
function handleOf(peer: Peer): Serving {
  return {
    id: peer.id,
    ended: peer.ended,
    get table() {
      return peer.table;
    },
    get holding() {
      return peer.holding;
    },
    call: (name, args, { patienceMs, ...options } = {}) =>
      peer.call(name, args, { ...options, findTimeoutMs: patienceMs }),
    onEvent: (listener) => peer.onEvent(listener),
    provide: (tools) => peer.provide(tools),
    leave: () => peer.leave(),
    close: () => peer.close(),
  };
}
