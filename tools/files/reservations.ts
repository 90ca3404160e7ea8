/**
 * Reserves files for a writer that was refused. While it prepares its next attempt, later writers of those files wait.
 * A session waits only for reservations older than its own, so no two can wait for each other.
 */
import { LogosError } from '../../router/base/errors';
import { Signal } from '../../router/base/signal';
import type { Call } from '../../router/peer/call';
import type { Peer } from '../../router/peer/peer';
import { livingNode } from '../../router/protocol/table';
import { harnessId } from '../lib/contracts/session';
import { isBusy, Status } from '../lib/transcript/status';

/** Time for one reply of a model. */
const RESERVATION_MS = 60_000;

interface Reservation {
  keys: Set<string>;
  /** Infinite while its own write waits. */
  until: number;
}

interface Writer {
  session: string;
  author: { parent?: string };
}

export class Reservations {
  /** By session, oldest first. */
  private readonly queue = new Map<string, Reservation>();
  private readonly changed = new Signal();

  constructor(private readonly joined: Promise<Peer>) {
    void joined.then((peer) => peer.changed.on(() => this.changed.emit()));
  }

  async wait(writer: Writer, keys: string[], call: Call): Promise<void> {
    const peer = await this.joined;
    const { session } = writer;
    let ahead = this.ahead(peer, writer, keys);
    if (!ahead) return;
    this.hold(session, keys, Number.POSITIVE_INFINITY);
    while (ahead && !call.signal.aborted) {
      const { other, key, until } = ahead;
      call.waiting(`Session ${other} has the next turn to write ${key}`);
      const hasMoved = (): boolean => {
        const now = this.ahead(peer, writer, keys);
        return now?.other !== other || now.until !== until;
      };
      await this.changed.until(hasMoved, { abort: call.signal, timeoutMs: until - performance.now() + 1 });
      ahead = this.ahead(peer, writer, keys);
    }
    call.waiting('');
    this.hold(session, keys);
    if (!call.signal.aborted) return;
    this.release(writer, keys);
    throw new LogosError('Cancelled', 'Nothing was written: the call was stopped while it waited for its turn.');
  }

  /** A session keeps its position in the queue. A new one joins at the end. */
  hold(session: string, keys: string[], until: number = performance.now() + RESERVATION_MS): void {
    this.queue.set(session, { keys: new Set([...(this.queue.get(session)?.keys ?? []), ...keys]), until });
    this.changed.emit();
  }

  /** A session that writes other files than those it was refused has moved on. */
  release({ session, author }: Writer, keys: string[]): void {
    // What a child writes, its parent need not write again.
    for (const key of keys) this.queue.get(author.parent ?? '')?.keys.delete(key);
    const reservation = this.queue.get(session);
    const served = keys.filter((key) => reservation?.keys.delete(key));
    if (served.length === 0 || reservation?.keys.size === 0) this.queue.delete(session);
    this.changed.emit();
  }

  private ahead(
    peer: Peer,
    { session, author }: Writer,
    keys: string[],
  ): { other: string; key: string; until: number } | undefined {
    for (const [other, { until }] of this.queue) {
      if (until < performance.now() || (Number.isFinite(until) && !isWorking(peer, other))) this.queue.delete(other);
    }
    for (const [other, reservation] of this.queue) {
      if (other === session) break;
      const key = keys.find((wanted) => reservation.keys.has(wanted));
      // A parent waits for its child, so the child writes in its parent's turn.
      if (key && other === author.parent) break;
      if (key) return { other, key, until: reservation.until };
    }
    return undefined;
  }
}

/** No one is kept waiting for a session that has ended, has died, or waits for the person. */
function isWorking({ table }: Peer, session: string): boolean {
  const node = livingNode(table, harnessId(session));
  const status = Status.safeParse(node?.state).data;
  return node !== undefined && (!status || (isBusy(status) && !status.needsPerson));
}
