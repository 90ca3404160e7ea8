/** The calls under way on one link, seen from the caller. Pairs each answer with its own call (E1). */
import { fromFailure, LogosError } from '../base/errors';
import type { DistributiveOmit } from '../protocol/events';
import type { Frame, FrameOf, Outcome, Progress } from '../protocol/frames';
import { MAX_CALLS_PER_LINK } from '../protocol/limits';
import { encode, type Link } from './link';

export type Request = DistributiveOmit<FrameOf<'call' | 'release' | 'stats'>, 'n'> & { n?: number };

interface Waiter {
  resolve(outcome: Outcome): void;
  reject(error: LogosError<string>): void;
  progress?(progress: Progress): void;
}

export class Exchange {
  private readonly waiters = new Map<number, Waiter>();
  /** The frames of the calls that wait for a place on the link, oldest first. */
  private readonly queued = new Map<number, string>();
  private count = 0;
  private retired = false;

  constructor(readonly link: Link) {}

  /** Sends a request, and returns the number by which it can be cancelled. */
  send(request: Request, waiter: Waiter): number {
    if (!this.link.open) throw new LogosError('Unavailable', 'The link has closed.');
    const n = ++this.count;
    const text = encode(Object.assign(request, { n }));
    if (this.queued.size === 0 && this.waiters.size < MAX_CALLS_PER_LINK) this.link.sendEncoded(text);
    else this.queued.set(n, text);
    this.waiters.set(n, waiter);
    return n;
  }

  cancel(n: number): void {
    if (this.queued.has(n)) this.rejectUnsent(n);
    else if (this.waiters.has(n)) this.link.send({ type: 'cancel', n });
  }

  /** Takes a frame if it answers a call, and says whether it did. */
  receive(frame: Frame): boolean {
    if (frame.type === 'progress') {
      const { type: _type, n: _n, ...progress } = frame;
      this.waiters.get(frame.n)?.progress?.(progress);
      return true;
    }
    if ((frame.type !== 'result' && frame.type !== 'error') || frame.n === undefined) return false;
    const waiter = this.waiters.get(frame.n);
    this.waiters.delete(frame.n);
    if (frame.type === 'result') waiter?.resolve(frame);
    else waiter?.reject(fromFailure(frame));
    if (waiter && this.queued.size > 0) this.sendNext();
    if (this.retired) this.retire();
    return true;
  }

  /** Closes the link as soon as its calls are answered. */
  retire(): void {
    this.retired = true;
    for (const n of this.queued.keys()) this.rejectUnsent(n);
    if (this.waiters.size === 0) this.link.close();
  }

  lost(): void {
    for (const n of this.queued.keys()) this.rejectUnsent(n);
    const waiters = [...this.waiters.values()];
    this.waiters.clear();
    for (const waiter of waiters) waiter.reject(new LogosError('LinkLost', 'The link closed during the call.'));
  }

  private sendNext(): void {
    const [[n, text] = [0, '']] = this.queued;
    this.queued.delete(n);
    this.link.sendEncoded(text);
  }

  /** Rejects a queued call with `Unavailable`, which tells its caller that it is safe to send again. */
  private rejectUnsent(n: number): void {
    this.waiters.get(n)?.reject(new LogosError('Unavailable', 'The call was not sent.'));
    this.waiters.delete(n);
    this.queued.delete(n);
  }
}
