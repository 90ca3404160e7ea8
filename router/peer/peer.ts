/** The one handle that every process on the bus holds: it provides, calls and observes. */
import { randomUUID } from 'node:crypto';
import type * as z from 'zod';
import { LogosError, messageOf } from '../base/errors';
import { type Dispose, Signal } from '../base/signal';
import type { BusEvent, Rejection } from '../protocol/events';
import type { Outcome, Stats, Vitals } from '../protocol/frames';
import { RESTART_TIMEOUT_MS } from '../protocol/limits';
import { Claim, type JsonObject, type OnConflict, type Party, type Role } from '../protocol/node';
import type { BusNode, Supply, Table } from '../protocol/table';
import { type CallOptions, Calls, type FindOptions } from './calls';
import { Lifecycle } from './lifecycle';
import { Membership, type RouterInfo } from './membership';
import { Provider } from './provider';
import { ProviderResources } from './resources';
import { Routes } from './routes';
import type { Service, Tool } from './tool';

export interface PeerOptions {
  stateDir: string;
  id: string;
  role: Role;
  version?: string;
  provides?: Tool[];
  /** Version ranges by capability name. The node gets no calls until all are met. */
  requires?: Record<string, string>;
  onConflict?: OnConflict;
  state?: JsonObject;
  /** Ports to try for its listener, before any other. */
  ports?: number[];
  /** How long `connect` waits for a router. */
  connectTimeoutMs?: number;
}

export class Peer {
  /** Resolves when the peer has closed: with nothing if it left or was replaced, else with what went wrong. */
  readonly ended: Promise<LogosError<string> | undefined>;
  private readonly ending = new Signal<LogosError<string> | undefined>();
  private readonly provider = new Provider();
  private readonly membership: Membership;
  private readonly routes: Routes;
  private readonly calls: Calls;
  private readonly resources: ProviderResources;
  private readonly lifecycle: Lifecycle;

  private constructor(private readonly options: PeerOptions) {
    const { stateDir, id, role, version, state, onConflict = 'fail' } = options;
    const requires = Object.entries(options.requires ?? {}).map(([name, range]) => ({ name, range }));
    const claim = Claim.parse({ id, role, version, state, requires, pid: process.pid, instance: randomUUID() });
    this.membership = new Membership(stateDir, claim, onConflict, (link) => this.provider.accept(link, 'router'));
    this.routes = new Routes(stateDir, claim, this.membership);
    this.calls = new Calls(this.membership, this.routes);
    this.resources = new ProviderResources(stateDir, this.membership, this.provider, (cause) => this.close(cause));
    this.lifecycle = new Lifecycle(this.membership, this.provider, this.calls, (cause) => this.close(cause));
    this.ended = new Promise((resolve) => this.ending.on(resolve));
  }

  /** Joins the bus. It throws `Rejected`, with the receipt as its data, if the claim is refused. */
  static async connect(options: PeerOptions): Promise<Peer> {
    const peer = new Peer(options);
    try {
      await peer.resources.prepare(options.provides ?? [], options.ports);
      peer.membership
        .run(() => peer.resources.renewIfLost())
        .catch((error: unknown) => peer.close(new LogosError('Failed', messageOf(error))));
      await peer.awaitReceipt();
      return peer;
    } catch (error) {
      peer.close();
      throw error;
    }
  }

  get id(): string {
    return this.options.id;
  }

  /** The routing table, which keeps its last state while the router is down. */
  get table(): Table {
    return this.membership.table;
  }

  get vitals(): Vitals {
    return this.membership.vitals;
  }

  /** Undefined while there is no link to a router. */
  get router(): RouterInfo | undefined {
    return this.membership.router;
  }

  /** Whether it holds its names, as opposed to standing by for them. */
  get holding(): boolean {
    return this.membership.self !== undefined;
  }

  /** Fires when `table`, `vitals` or `router` changes. */
  get changed(): Pick<Signal, 'on' | 'until'> {
    return this.membership.changed;
  }

  onEvent(listener: (event: BusEvent) => void): Dispose {
    return this.membership.events.on(listener);
  }

  onHung(listener: (process: Party) => void): Dispose {
    return this.membership.hung.on(listener);
  }

  find(name: string, options?: FindOptions): Promise<Supply> {
    return this.calls.find(name, options);
  }

  async call(name: string, args: unknown = {}, options: CallOptions = {}): Promise<unknown> {
    return (await this.calls.call(name, args, options)).value;
  }

  /** Like `call`, but gives the anchor along with the value. */
  dispatch(name: string, args: unknown, options: CallOptions): Promise<Outcome> {
    return this.calls.call(name, args, options);
  }

  async request<Input extends z.ZodType, Output extends z.ZodType>(
    service: Service<Input, Output>,
    input: z.input<Input>,
    options?: CallOptions,
  ): Promise<z.output<Output>> {
    return service.output.parse(await this.call(service.name, input, options));
  }

  /** What a provider has served. Undefined if it has no listener of its own, or cannot be reached. */
  stats(node: BusNode): Promise<Stats | undefined> {
    return this.calls.stats(node);
  }

  /** Waits until a provider has no call open and takes no new one, ready for `dismiss`. False if it cannot say. */
  quiesce(node: BusNode): Promise<boolean> {
    return this.calls.quiesce(node);
  }

  /** Lets a journal forget calls whose outcomes the caller has made durable. */
  release(journal: string, ids: string[]): void {
    this.calls.release(journal, ids);
  }

  /** Changes what it provides. If the new claim is refused, this throws and the old one stands. */
  async provide(tools: Tool[]): Promise<void> {
    const { claim } = this.membership;
    const previous = this.provider.tools;
    await this.resources.prepare(tools);
    this.membership.register(this.membership.claim);
    await this.awaitReceipt().catch((error: unknown) => {
      this.provider.tools = previous;
      this.membership.claim = { ...this.membership.claim, provides: claim.provides };
      throw error;
    });
  }

  /** Tells every observer the node's state. The latest is told again to each new router. */
  publish(state: JsonObject): void {
    this.membership.claim = { ...this.membership.claim, state };
    this.membership.send({ type: 'publish', state });
  }

  /** Says why the node cannot write to disk, or null once it can. It reaches observers even if the router cannot write. */
  readonly alarm = (message: string | null): void => this.membership.raiseAlarm(message);

  /** Files a rejection receipt for something that was refused before it could claim a name. */
  refuse(rejection: Rejection): void {
    this.membership.send({ type: 'refuse', rejection });
  }

  /** Asks another node to leave. Its names go to `successor`, if that is waiting for them. */
  dismiss(id: string, successor?: string): void {
    this.membership.send({ type: 'dismiss', id, successor });
  }

  /** Lets its dependents finish, gives up its names, finishes its own calls, and closes. */
  async leave(): Promise<void> {
    await this.lifecycle.leave();
    await this.ended;
  }

  /** Closes at once. Calls under way are cut off, and their callers send them again. */
  close(cause?: LogosError<string>): void {
    if (this.membership.closed) return;
    this.membership.close();
    this.routes.close();
    this.resources.close();
    this.ending.emit(cause);
  }

  private async awaitReceipt(): Promise<void> {
    const { membership, options } = this;
    const waitOptions = { timeoutMs: options.connectTimeoutMs ?? RESTART_TIMEOUT_MS };
    const linked = await membership.changed.until(() => membership.router || membership.closed, waitOptions);
    if (!linked) throw new LogosError('NoRouter', `No router answers for ${options.stateDir}. Run "logos up".`);
    await this.lifecycle.claimed();
    if (membership.closed) throw (await this.ended) ?? new LogosError('Closed', `${this.id} was closed as it joined.`);
  }
}
