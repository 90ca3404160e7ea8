/** Finds the link to a provider: straight to its listener if it has one, else through the router. */
import type { Caller } from '../protocol/node';
import type { BusNode } from '../protocol/table';
import { readToken } from './access';
import { Exchange } from './exchange';
import { dial } from './link';
import { loopbackUrl } from './listener';
import type { Membership } from './membership';

export class Routes {
  /** By the provider's instance. */
  private readonly direct = new Map<string, Exchange | Promise<Exchange | undefined>>();
  private closed = false;

  constructor(
    private readonly stateDir: string,
    private readonly self: Caller,
    private readonly membership: Membership,
  ) {
    membership.changed.on(() => this.retireUnlisted());
  }

  /** Undefined means that the provider cannot be reached just now. */
  to(node: BusNode): Exchange | undefined | Promise<Exchange | undefined> {
    if (node.port === undefined) return this.membership.exchange;
    let route = this.direct.get(node.instance);
    if (!route) {
      route = this.connect(node, node.port).catch(() => void this.direct.delete(node.instance));
      this.direct.set(node.instance, route);
    }
    return route;
  }

  close(): void {
    this.closed = true;
    for (const route of this.direct.values()) if (route instanceof Exchange) route.link.close();
  }

  private async connect({ pid, instance }: BusNode, port: number): Promise<Exchange | undefined> {
    let exchange: Exchange | undefined;
    await dial(loopbackUrl(port), readToken(this.stateDir, pid, port), this.self, (link) => {
      const opened = new Exchange(link);
      exchange = opened;
      this.direct.set(instance, opened);
      return {
        frame: (frame) => void opened.receive(frame),
        closed: () => {
          if (this.direct.get(instance) === opened) this.direct.delete(instance);
          opened.lost();
        },
      };
    });
    if (this.closed) exchange?.link.close();
    this.retireUnlisted();
    return exchange;
  }

  /** A provider that has left waits for its callers to disconnect, so that no call is cut off in flight. */
  private retireUnlisted(): void {
    for (const [instance, route] of this.direct) {
      const listed = (node: BusNode): boolean => node.instance === instance && node.presence !== 'lost';
      if (!(route instanceof Exchange) || this.membership.table.nodes.some(listed)) continue;
      this.direct.delete(instance);
      route.retire();
    }
  }
}
