/** Carries calls over the router's own links, for nodes that have no listener or cannot dial one. It reads no payload. */

import { LogosError, toFailure } from '../base/errors';
import { Exchange } from '../peer/exchange';
import type { Link } from '../peer/link';
import type { Frame, FrameOf } from '../protocol/frames';
import { CONGESTED_BYTES, MAX_CALLS_PER_LINK } from '../protocol/limits';
import type { Caller } from '../protocol/node';
import { supplies, type Table } from '../protocol/table';

/** One link's part in forwarding, as a caller and as a provider. */
interface End {
  exchange: Exchange;
  /** The way to cancel each call that it has made, by its own number for it. */
  made: Map<number, () => void>;
}

export class Forwarding {
  private readonly ends = new WeakMap<Link, End>();

  constructor(
    private readonly table: () => Table,
    private readonly linkOf: (id: string) => Link | undefined,
  ) {}

  forward(from: Link, caller: Caller, frame: FrameOf<'call' | 'release'>): void {
    const { n } = frame;
    const { made } = this.end(from);
    const reply = (answer: Frame): void => {
      made.delete(n);
      try {
        from.send(answer);
      } catch (error) {
        from.send({ type: 'error', n, ...toFailure(error) });
      }
    };
    const reject = (error: unknown): void => reply({ type: 'error', n, ...toFailure(error) });
    try {
      if (made.size >= MAX_CALLS_PER_LINK) throw new LogosError('Unavailable', 'Too many calls are under way.');
      const { exchange } = this.end(this.provider(frame));
      const sent = exchange.send(frame.type === 'call' ? { ...frame, caller } : frame, {
        resolve: ({ value, anchor, recovered }) => reply({ type: 'result', n, value, anchor, recovered }),
        reject,
        progress: (progress) => from.unsentBytes < CONGESTED_BYTES && from.send({ type: 'progress', n, ...progress }),
      });
      made.set(n, () => exchange.cancel(sent));
    } catch (error) {
      reject(error);
    }
  }

  cancel(from: Link, n: number): void {
    this.end(from).made.get(n)?.();
  }

  /** Takes a frame if it answers a forwarded call, and says whether it did. */
  answered(by: Link, frame: Frame): boolean {
    return this.end(by).exchange.receive(frame);
  }

  closed(link: Link): void {
    this.ends.get(link)?.exchange.lost();
  }

  private provider(frame: FrameOf<'call' | 'release'>): Link {
    const table = this.table();
    const name = frame.type === 'call' ? frame.name : `the journal ${frame.journal}`;
    const node =
      frame.type === 'call'
        ? supplies(table).get(name)?.node
        : table.nodes.find(({ journal }) => journal === frame.journal);
    if (!node) throw new LogosError('NoProvider', `No process on the bus provides ${name}.`);
    const link = this.linkOf(node.id);
    if (!link) throw new LogosError('Unavailable', `${node.id}, which provides ${name}, is down. Send the call again.`);
    return link;
  }

  private end(link: Link): End {
    const end = this.ends.get(link) ?? { exchange: new Exchange(link), made: new Map() };
    this.ends.set(link, end);
    return end;
  }
}
