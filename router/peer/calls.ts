/**
 * The calling half of a peer. A call outlives its link: it waits for a provider that is coming back and is sent again
 * under the same id, but only to the journal that may already hold it.
 */
import { randomBytes } from 'node:crypto';
import { hasCode, LogosError } from '../base/errors';
import { type Outcome, type Progress, QUIESCE, type SessionRef, Stats } from '../protocol/frames';
import { RESTART_TIMEOUT_MS } from '../protocol/limits';
import { availability, type BusNode, type Supply, supplies, unmet } from '../protocol/table';
import type { Call } from './call';
import type { Exchange, Request } from './exchange';
import type { Membership } from './membership';
import type { Routes } from './routes';
import { outcomeUnknown } from './tool';

export interface FindOptions {
  /** Cancels the call. It still settles with what became of it, since a cancelled effect may have happened. */
  signal?: AbortSignal;
  /** How long to wait for a provider that no one expects back. By default a missing one is an error at once. */
  findTimeoutMs?: number;
  /** Told why the call cannot be delivered yet, and an empty reason once it can. */
  onWaiting?(reason: string): void;
}

export interface CallOptions extends FindOptions {
  /** An id that the caller has stored, and will `release`. Without one, the peer sees to both. */
  id?: string;
  /** For a call that may have been sent before: the journal it went to, or null if its provider had none. */
  sentTo?: string | null;
  /** The outward call that a tool is serving, whose approval covers this one. */
  within?: Call;
  session?: SessionRef;
  context?: Record<string, unknown>;
  onProgress?(progress: Progress): void;
}

const MAX_PAUSE_MS = 250;
/** Nothing waits for a release, so those of many quick calls share one frame. */
const RELEASE_BATCH_MS = 20;

export class Calls {
  private readonly prefix = randomBytes(9).toString('base64url');
  private count = 0;
  private readonly toRelease = new Map<string, string[]>();
  private readonly releasing = new Set<Promise<void>>();

  constructor(
    private readonly membership: Membership,
    private readonly routes: Routes,
  ) {}

  /** Resolves once `name` can be called. */
  async find(name: string, { signal, findTimeoutMs = 0, onWaiting }: FindOptions = {}): Promise<Supply> {
    const { membership } = this;
    const began = performance.now();
    for (let waited = false; ; waited = true) {
      if (membership.closed) throw new LogosError('Closed', `The bus was closed before ${name} answered.`);
      const ready = this.ready(name);
      if (ready) {
        if (waited) onWaiting?.('');
        return ready;
      }
      const { table } = membership;
      const supply = supplies(table).get(name);
      const reason = supply ? this.whyUnavailable(supply) : `No process on the bus provides ${name}`;
      const left = began + Math.max(findTimeoutMs, supply ? RESTART_TIMEOUT_MS : 0) - performance.now();
      if (signal?.aborted) throw new LogosError('Cancelled', `${reason}, and the call was cancelled.`);
      if (left <= 0) throw new LogosError('NoProvider', `${reason}. "logos status" lists what is there.`);
      onWaiting?.(reason);
      await membership.changed.until(() => membership.table !== table || membership.closed, {
        abort: signal,
        timeoutMs: left,
      });
    }
  }

  async call(name: string, args: unknown, options: CallOptions): Promise<Outcome> {
    let { id, sentTo } = options;
    let failingSince: number | undefined;
    for (let pause = 2; ; pause = Math.min(pause * 2, MAX_PAUSE_MS)) {
      const { node, capability } = this.ready(name) ?? (await this.findAgain(name, options, sentTo));
      const hasEffect = capability.effect !== 'read';
      if (hasEffect && sentTo !== undefined && sentTo !== node.journal) {
        throw outcomeUnknown(name, 'the provider that it was sent to is gone, and left no record of it');
      }
      if (hasEffect) id ??= `${this.prefix}/${++this.count}`;
      const ownId = options.id === undefined ? id : undefined;

      const route = this.routes.to(node);
      const exchange = route instanceof Promise ? await route : route;
      try {
        if (exchange) {
          const { session, context, within, signal } = options;
          const journal = sentTo ?? undefined;
          const cancelled = signal?.aborted || undefined;
          const request: Request = {
            type: 'call',
            name,
            args,
            id,
            journal,
            cancelled,
            within: within?.id,
            session,
            context,
          };
          const outcome = await ask(exchange, request, options);
          this.releaseSoon(node, ownId);
          return outcome;
        }
      } catch (error) {
        if (hasCode(error, 'LinkLost')) {
          if (hasEffect) sentTo = node.journal ?? null;
          failingSince = undefined;
        } else if (!hasCode(error, 'Unavailable')) {
          this.releaseSoon(node, ownId);
          throw error;
        }
      }

      failingSince ??= performance.now();
      const failingMs = performance.now() - failingSince;
      if (
        failingMs > Math.max(options.findTimeoutMs ?? 0, RESTART_TIMEOUT_MS) ||
        (!hasEffect && options.signal?.aborted)
      ) {
        if (hasEffect && sentTo !== undefined) throw outcomeUnknown(name, `${node.id} stopped answering`);
        throw new LogosError('NoProvider', `${node.id}, which provides ${name}, does not answer.`);
      }
      if (pause === MAX_PAUSE_MS) options.onWaiting?.(`${node.id}, which provides ${name}, does not answer`);
      const { table } = this.membership;
      await this.membership.changed.until(() => this.membership.table !== table, { timeoutMs: pause });
    }
  }

  async stats(node: BusNode): Promise<Stats | undefined> {
    const exchange = node.port === undefined ? undefined : await this.routes.to(node);
    return exchange && Stats.parse((await ask(exchange, { type: 'stats' }, {})).value);
  }

  async quiesce(node: BusNode): Promise<boolean> {
    const exchange = node.port === undefined ? undefined : await this.routes.to(node);
    const outcome = exchange && (await ask(exchange, { type: 'call', name: QUIESCE }, {}).catch(() => undefined));
    return outcome !== undefined;
  }

  /** Tells the holder of a journal that these outcomes are safe with their caller. */
  release(journal: string, ids: string[]): void {
    if (this.toRelease.size === 0) setTimeout(() => this.sendReleases(), RELEASE_BATCH_MS);
    const queued = this.toRelease.get(journal);
    if (queued) queued.push(...ids);
    else this.toRelease.set(journal, [...ids]);
  }

  /** Resolves when every release has been taken, or given up. */
  async released(): Promise<void> {
    this.sendReleases();
    await Promise.all(this.releasing);
  }

  private ready(name: string): Supply | undefined {
    const { table, self, closed } = this.membership;
    const supply = supplies(table).get(name);
    if (!supply || closed) return undefined;
    const state = availability(table, supply.node);
    // A node that is draining still serves the dependents that are draining with it.
    return state === 'ready' || (state === 'draining' && self && availability(table, self) === 'draining')
      ? supply
      : undefined;
  }

  private whyUnavailable({ node, capability }: Supply): string {
    const missing = unmet(this.membership.table, node).map(({ name }) => name);
    const state =
      node.presence === 'lost' ? 'is down' : missing.length > 0 ? `waits for ${missing.join(', ')}` : 'is leaving';
    return `${node.id}, which provides ${capability.name}, ${state}`;
  }

  private async findAgain(name: string, options: FindOptions, sentTo: string | null | undefined): Promise<Supply> {
    if (sentTo === null) throw outcomeUnknown(name, 'its provider died during the call, and keeps no journal');
    // The call may be in the provider's journal, so wait for a restart even if the provider has left the table.
    const findTimeoutMs = Math.max(options.findTimeoutMs ?? 0, sentTo === undefined ? 0 : RESTART_TIMEOUT_MS);
    try {
      return await this.find(name, { ...options, findTimeoutMs });
    } catch (error) {
      if (sentTo === undefined || hasCode(error, 'Closed')) throw error;
      throw outcomeUnknown(name, 'its provider died during the call, and has not come back');
    }
  }

  private releaseSoon({ journal }: BusNode, id: string | undefined): void {
    if (journal !== undefined && id !== undefined) this.release(journal, [id]);
  }

  private sendReleases(): void {
    for (const [journal, ids] of this.toRelease) {
      const sending = this.sendRelease(journal, ids).finally(() => this.releasing.delete(sending));
      this.releasing.add(sending);
    }
    this.toRelease.clear();
  }

  /** A release that never arrives costs only the space of its records. */
  private async sendRelease(journal: string, ids: string[]): Promise<void> {
    const { membership } = this;
    const deadline = performance.now() + RESTART_TIMEOUT_MS;
    while (!membership.closed && performance.now() < deadline) {
      const { table } = membership;
      const node = table.nodes.find((candidate) => candidate.journal === journal);
      if (!node) return;
      const exchange = node.presence === 'lost' ? undefined : await this.routes.to(node);
      if (exchange && (await ask(exchange, { type: 'release', journal, ids }, {}).catch(() => undefined))) return;
      await membership.changed.until(() => membership.table !== table || membership.closed, {
        timeoutMs: MAX_PAUSE_MS,
      });
    }
  }
}

function ask(exchange: Exchange, request: Request, { signal, onProgress }: CallOptions): Promise<Outcome> {
  let n = 0;
  const answered = new Promise<Outcome>((resolve, reject) => {
    n = exchange.send(request, { resolve, reject, progress: onProgress });
  });
  if (!signal) return answered;
  const cancel = (): void => exchange.cancel(n);
  signal.addEventListener('abort', cancel);
  return answered.finally(() => signal.removeEventListener('abort', cancel));
}
