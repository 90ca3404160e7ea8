/** A peer's link to the router. It keeps a copy of the table, and registers again with each router that it finds. */

import { fromFailure, hasCode, type LogosError } from '../base/errors';
import { Signal } from '../base/signal';
import { ifPresent } from '../base/stored';
import { watchPath } from '../base/watch';
import { parseLine, readLines } from '../journal/lines';
import { BusEvent } from '../protocol/events';
import type { Frame, FrameOf, Receipt, Vitals } from '../protocol/frames';
import { PROTOCOL_VERSION } from '../protocol/limits';
import { type Claim, type OnConflict, type Party, ROUTER } from '../protocol/node';
import { routerAddress, statePaths } from '../protocol/state-dir';
import { applyEvent, type BusNode, emptyTable, type Table } from '../protocol/table';
import { pidOf } from '../supervisor/processes';
import { Exchange } from './exchange';
import { dial, type Link, type LinkHandlers } from './link';

export interface RouterInfo {
  pid: number;
  url: string;
  version: string;
}

const REDIAL_MS = 1000;

export class Membership {
  /** Fires when the table, the vitals, the receipt or the link changes. */
  readonly changed = new Signal();
  /** Every event since the first table, once each and in order, across cut links and new routers (E3). */
  readonly events = new Signal<BusEvent>();
  /** Fires for a router or a tool that has stopped answering. */
  readonly hung = new Signal<Party>();
  table: Table = emptyTable;
  vitals: Vitals = { observers: 0, alarms: {} };
  router: RouterInfo | undefined;
  exchange: Exchange | undefined;
  /** The answer to the latest claim, or the router's complaint about its form. */
  receipt: Receipt | LogosError<string> | undefined;
  /** The length of the event stream at the time of `table`. */
  private offset: number | undefined;
  closed = false;
  /** A node that is leaving does not register again. */
  withdrawn = false;
  private alarm: string | null = null;
  private catchingUp: Promise<void> | undefined;

  constructor(
    private readonly stateDir: string,
    public claim: Claim,
    readonly onConflict: OnConflict,
    private readonly serveForwarded: (link: Link) => LinkHandlers,
  ) {
    this.events.on((event) => {
      if (event.type !== 'offline' || event.reason !== 'hung') return;
      // An event that is replayed late may be about an earlier process with the id of a healthy node.
      const node = this.table.nodes.find(({ id, presence }) => id === event.id && presence === 'lost');
      if (node) this.hung.emit(node);
    });
  }

  get self(): BusNode | undefined {
    return this.table.nodes.find((node) => node.instance === this.claim.instance);
  }

  /** Stays linked to whichever router is the current one, until `close`. `beforeJoining` runs when one is found. */
  async run(beforeJoining: () => Promise<void>): Promise<void> {
    while (!this.closed) {
      let moved = false;
      const onChange = (name: string | null): void => {
        if (name !== null && name !== 'router.json') return;
        moved = true;
        this.changed.emit();
      };
      const unwatch = ifPresent(() => watchPath(this.stateDir, onChange, () => undefined));
      const linked = await this.connect(beforeJoining);
      if (!linked) await this.changed.until(() => moved || this.closed, { timeoutMs: REDIAL_MS });
      unwatch?.();
      if (linked) await this.changed.until(() => !this.exchange);
    }
  }

  send(frame: Frame): void {
    this.exchange?.link.send(frame);
  }

  register(claim: Claim): void {
    this.claim = claim;
    this.receipt = undefined;
    this.send({ type: 'register', protocol: PROTOCOL_VERSION, node: claim, onConflict: this.onConflict });
  }

  raiseAlarm(message: string | null): void {
    this.alarm = message;
    this.send({ type: 'alarm', message });
  }

  close(): void {
    this.closed = true;
    this.exchange?.link.close();
    this.changed.emit();
  }

  private async connect(beforeJoining: () => Promise<void>): Promise<boolean> {
    const address = routerAddress(this.stateDir);
    // The port of a router that has died may be anyone's by now.
    if (!address || address.pid !== pidOf(this.stateDir, ROUTER)) return false;
    await beforeJoining();
    const { pid, url, token } = address;
    const link = await dial(url, token, this.claim, (opened) => {
      const exchange = new Exchange(opened);
      const forwarded = this.serveForwarded(opened);
      this.exchange = exchange;
      // Registering clears the last router's receipt, which must happen before the new router's table is read.
      if (!this.withdrawn) this.register(this.claim);
      if (this.alarm) this.raiseAlarm(this.alarm);
      return {
        frame: (frame) => exchange.receive(frame) || this.receive(frame, { pid, url }, forwarded),
        closed: (cause) => {
          this.exchange = undefined;
          this.router = undefined;
          exchange.lost();
          forwarded.closed(cause);
          if (cause === 'hung') this.hung.emit({ id: ROUTER, pid });
          this.changed.emit();
        },
      };
    }).catch((error: unknown) => {
      if (hasCode(error, 'Unavailable')) this.hung.emit({ id: ROUTER, pid });
    });
    if (this.closed) link?.close();
    return link !== undefined;
  }

  private receive(frame: Frame, address: Omit<RouterInfo, 'version'>, forwarded: LinkHandlers): void {
    switch (frame.type) {
      case 'table':
        this.router = { ...address, version: frame.version };
        this.catchUp(frame);
        break;
      case 'event':
        this.table = applyEvent(this.table, frame.event);
        this.offset = frame.offset;
        if (this.catchingUp) this.inOrder(async () => this.events.emit(frame.event));
        else this.events.emit(frame.event);
        break;
      case 'receipt':
        this.receipt = frame.receipt;
        break;
      case 'error':
        this.receipt ??= fromFailure(frame);
        break;
      case 'vitals':
        this.vitals = frame.vitals;
        break;
      default:
        forwarded.frame(frame);
        return;
    }
    this.changed.emit();
  }

  /** Takes a new table, and reads from the event stream whatever was broadcast while the link was down. */
  private catchUp({ table, offset: until }: FrameOf<'table'>): void {
    const { offset } = this;
    this.table = table;
    this.offset = until;
    if (offset === undefined || offset >= until) return;
    this.inOrder(() =>
      readLines(
        statePaths.events(this.stateDir),
        (text, { line }) => this.events.emit(parseLine(BusEvent, text, line)),
        {
          from: { offset, line: 1 },
          until,
        },
      ),
    );
  }

  private inOrder(deliver: () => Promise<unknown>): void {
    const delivered = (this.catchingUp ?? Promise.resolve())
      .then(deliver)
      .catch((error: unknown) => console.error('Events were missed while the router was away:', error))
      .then(() => {
        if (this.catchingUp === delivered) this.catchingUp = undefined;
      });
    this.catchingUp = delivered;
  }
}
