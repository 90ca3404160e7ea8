/** The one handle that every process on the bus holds: it provides, calls and observes. */
import { randomUUID } from 'node:crypto';
import type * as z from 'zod';
import { lock } from '../journal/lock';
import { LogosError } from '../protocol/errors';
import type { BusEvent, Rejection } from '../protocol/events';
import type { Outcome, Receipt, Stats, Vitals } from '../protocol/frames';
import { COMEBACK_MS, GRACE_MS } from '../protocol/limits';
import { Claim, type JsonObject, type OnConflict, type Party, type Role } from '../protocol/node';
import { statePaths } from '../protocol/state-dir';
import { availability, type BusNode, type Supply, type Table } from '../protocol/table';
import { CallJournal, callJournalId } from './call-journal';
import { type CallOptions, Calls, type FindOptions } from './calls';
import { listen } from './listener';
import { Membership, type RouterInfo } from './membership';
import { Once } from './once';
import { Provider } from './provider';
import { Routes } from './routes';
import { type Dispose, Signal } from './signal';
import { storeToken } from './tokens';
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
  /** How long `connect` waits for a router. */
  patienceMs?: number;
}

/** How long a provider with nothing left to do waits for its callers to hang up. */
const HANG_UP_MS = 1000;

export class Peer {
  /** Resolves when the peer has closed: with nothing if it left or was replaced, else with what went wrong. */
  readonly ended: Promise<LogosError | undefined>;
  private readonly ending = new Signal<LogosError | undefined>();
  private readonly provider = new Provider();
  private readonly membership: Membership;
  private readonly routes: Routes;
  private readonly calls: Calls;
  private readonly disposers: Dispose[] = [];
  private admitted = false;
  private draining = false;

  private constructor(private readonly options: PeerOptions) {
    const { stateDir, id, role, version, state, onConflict = 'fail' } = options;
    const requires = Object.entries(options.requires ?? {}).map(([name, range]) => ({ name, range }));
    const claim = Claim.parse({ id, role, version, state, requires, pid: process.pid, instance: randomUUID() });
    this.membership = new Membership(stateDir, claim, onConflict, (link) => this.provider.accept(link, 'router'));
    this.routes = new Routes(stateDir, claim, this.membership);
    this.calls = new Calls(this.membership, this.routes);
    this.ended = new Promise((resolve) => this.ending.on(resolve));
    this.membership.changed.on(() => this.reconsider());
  }

  /** Joins the bus. It throws `Rejected`, with the receipt as its data, if the claim is refused. */
  static async connect(options: PeerOptions): Promise<Peer> {
    const peer = new Peer(options);
    try {
      await peer.prepare(options.provides ?? []);
      void peer.membership.run();
      await peer.answer();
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

  /** The length of the event stream at the time of `table`. `onEvent` delivers all that follows. */
  get eventsOffset(): number {
    return this.membership.offset ?? 0;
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

  /** Lets a journal forget calls whose outcomes the caller has made durable. */
  release(journal: string, ids: string[]): void {
    this.calls.release(journal, ids);
  }

  /** Changes what it provides. If the new claim is refused, this throws and the old one stands. */
  async provide(tools: Tool[]): Promise<void> {
    const { claim } = this.membership;
    const previous = this.provider.tools;
    await this.prepare(tools);
    this.membership.register(this.membership.claim);
    await this.answer().catch((error: unknown) => {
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
    const { membership } = this;
    membership.withdrawn = true;
    membership.send({ type: 'leave' });
    const isOut = (): boolean => !membership.self || !membership.router || membership.closed;
    await membership.changed.until(isOut, { timeoutMs: GRACE_MS + HANG_UP_MS });
    void this.drain();
    await this.ended;
  }

  /** Closes at once. Calls under way are cut off, and their callers send them again. */
  close(cause?: LogosError): void {
    if (this.membership.closed) return;
    this.membership.close();
    this.routes.close();
    for (const dispose of this.disposers) dispose();
    this.ending.emit(cause);
  }

  /** Sets up what these tools need, a listener and a journal, and puts them in the claim. */
  private async prepare(tools: Tool[]): Promise<void> {
    const { stateDir, id } = this.options;
    this.provider.provide(tools);
    let { port, journal } = this.membership.claim;
    if (port === undefined && tools.length > 0) {
      const listener = await listen((link, caller) => this.provider.accept(link, caller));
      this.disposers.push(listener.close, storeToken(stateDir, listener.port, listener.token));
      port = listener.port;
    }
    if (journal === undefined && tools.some((tool) => tool.journalled)) {
      const path = statePaths.calls(stateDir, id);
      journal = await callJournalId(path);
      this.provider.journal = { id: journal, opened: this.openJournal(path, journal) };
      this.provider.journal.opened.catch((error: LogosError) => this.close(error));
    }
    const provides = [...this.provider.tools.values()].map((tool) => tool.capability);
    this.membership.claim = { ...this.membership.claim, provides, port, journal };
  }

  /** Only the holder of an id may open its journal: a rival that is about to be refused must not touch it. */
  private async openJournal(path: string, id: string): Promise<Once> {
    const { membership } = this;
    await membership.changed.until(() => membership.self || membership.closed);
    if (membership.closed) throw new LogosError('Unavailable', `${this.id} has closed.`);
    await this.lockStores();
    const once = new Once(await CallJournal.open(path, id, this.alarm), (name) => this.provider.tools.get(name));
    if (membership.closed) once.close();
    else {
      this.disposers.push(() => once.close());
      await once.finishAnchors(membership.claim);
    }
    return once;
  }

  /** A predecessor with another id has another journal, but may still be finishing calls on the same stores. */
  private async lockStores(): Promise<void> {
    const stores = new Set([...this.provider.tools.values()].flatMap(({ store }) => store ?? []));
    for (const store of [...stores].sort()) {
      const unlock = await lock(statePaths.storeLock(this.options.stateDir, store), Number.POSITIVE_INFINITY);
      if (this.membership.closed) unlock();
      else this.disposers.push(unlock);
    }
  }

  private async answer(): Promise<void> {
    const { membership, options } = this;
    const patience = { timeoutMs: options.patienceMs ?? COMEBACK_MS };
    const linked = await membership.changed.until(() => membership.router || membership.closed, patience);
    if (!linked) throw new LogosError('NoRouter', `No router answers for ${options.stateDir}. Run "logos up".`);
    await membership.changed.until(() => membership.receipt || membership.closed);
    const refusal = this.refusal(membership.receipt);
    if (refusal) throw refusal;
    if (membership.closed) throw (await this.ended) ?? new LogosError('Closed', `${this.id} was closed as it joined.`);
  }

  private refusal(receipt: Receipt | LogosError | undefined): LogosError | undefined {
    if (receipt instanceof LogosError) return receipt;
    if (receipt?.status !== 'rejected') return undefined;
    const staysQueued = this.options.onConflict === 'wait' && receipt.rejection.reason === 'conflict';
    return staysQueued && !this.holding
      ? undefined
      : new LogosError('Rejected', receipt.rejection.message, receipt.rejection);
  }

  /** Acts on what the router last said about this node. */
  private reconsider(): void {
    const { membership, provider } = this;
    const { self, table, receipt } = membership;
    if (membership.closed || !membership.router) return;
    if (self && self.presence !== 'lost') {
      this.admitted = receipt !== undefined;
      if (availability(table, self) === 'winding') {
        void provider.quieter.until(() => provider.openCalls === 0).then(() => membership.send({ type: 'drained' }));
      }
    } else if (receipt === undefined) {
      this.admitted = false;
    } else if (this.admitted) {
      void this.drain();
    } else {
      const refusal = this.refusal(receipt);
      if (refusal) void this.drain(refusal);
    }
  }

  private async drain(cause?: LogosError): Promise<void> {
    if (this.draining) return;
    const { provider } = this;
    this.draining = true;
    this.membership.withdrawn = true;
    provider.leaving = true;
    await provider.quieter.until(() => provider.openCalls === 0);
    await Promise.all([
      provider.quieter.until(() => provider.links === 0, { timeoutMs: HANG_UP_MS }),
      this.calls.released(),
    ]);
    this.close(cause);
  }
}
