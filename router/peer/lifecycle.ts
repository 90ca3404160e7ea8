/** How a peer learns that it is admitted to the bus, and how it drains and closes once it has lost its names. */
import { LogosError } from '../base/errors';
import type { Receipt } from '../protocol/frames';
import { DRAIN_TIMEOUT_MS } from '../protocol/limits';
import { availability } from '../protocol/table';
import type { Calls } from './calls';
import type { Membership } from './membership';
import type { Provider } from './provider';

/** How long a provider with nothing left to do waits for its callers to disconnect. */
const DISCONNECT_TIMEOUT_MS = 1000;

export class Lifecycle {
  private admitted = false;
  private draining = false;

  constructor(
    private readonly membership: Membership,
    private readonly provider: Provider,
    private readonly calls: Calls,
    private readonly close: (cause?: LogosError<string>) => void,
  ) {
    membership.changed.on(() => this.update());
  }

  /** Waits for the receipt of the latest claim, and throws if that refuses it. */
  async claimed(): Promise<void> {
    const { membership } = this;
    await membership.changed.until(() => membership.receipt || membership.closed);
    const rejection = this.rejection(membership.receipt);
    if (rejection) throw rejection;
  }

  /** Lets its dependents finish, gives up its names, and goes on to finish its own calls. */
  async leave(): Promise<void> {
    const { membership } = this;
    membership.withdrawn = true;
    membership.send({ type: 'leave' });
    const isOut = (): boolean => !membership.self || !membership.router || membership.closed;
    await membership.changed.until(isOut, { timeoutMs: DRAIN_TIMEOUT_MS + DISCONNECT_TIMEOUT_MS });
    void this.drain();
  }

  private rejection(receipt: Receipt | LogosError<string> | undefined): LogosError<string> | undefined {
    if (receipt instanceof LogosError) return receipt;
    if (receipt?.status !== 'rejected') return undefined;
    const staysQueued = this.membership.onConflict === 'wait' && receipt.rejection.reason === 'conflict';
    return staysQueued && !this.membership.self
      ? undefined
      : new LogosError('Rejected', receipt.rejection.message, receipt.rejection);
  }

  /** Acts on what the router last said about this node. */
  private update(): void {
    const { membership, provider } = this;
    const { self, table, receipt } = membership;
    if (membership.closed || !membership.router) return;
    if (self && self.presence !== 'lost') {
      this.admitted = receipt !== undefined;
      if (availability(table, self) === 'draining') {
        void provider.workEnded.until(() => provider.openCalls === 0).then(() => membership.send({ type: 'drained' }));
      }
    } else if (receipt === undefined) {
      this.admitted = false;
    } else if (this.admitted) {
      void this.drain();
    } else {
      const rejection = this.rejection(receipt);
      if (rejection) void this.drain(rejection);
    }
  }

  private async drain(cause?: LogosError<string>): Promise<void> {
    if (this.draining) return;
    const { provider } = this;
    this.draining = true;
    this.membership.withdrawn = true;
    provider.leaving = true;
    await provider.workEnded.until(() => provider.openCalls === 0);
    await Promise.all([
      provider.workEnded.until(() => provider.links === 0, { timeoutMs: DISCONNECT_TIMEOUT_MS }),
      this.calls.released(),
    ]);
    this.close(cause);
  }
}
