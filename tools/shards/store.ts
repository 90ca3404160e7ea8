/**
 * Runs rules against a log. The requests that are waiting are decided in order and appended as one entry, at the very
 * position that they were decided for. If another service has taken that position, they are decided again. No one is answered
 * before the entry is durable.
 */
import { randomBytes } from 'node:crypto';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { LogosError, messageOf } from '../../router/base/errors';
import { Signal } from '../../router/base/signal';
import { Compactor } from './compaction';
import type { Ledger } from './ledger';
import { LocalLog } from './local-log';
import type { Log, LogListener } from './log';
import { LOG_FORMAT, type LogEntry, type LogPosition } from './log';
import { estimateSize, Replica } from './replica';
import type { Rule, Transaction } from './rules';

/** The code of an error that may pass. The request that got it may or may not have been applied. */
export const STORE_UNAVAILABLE = 'StoreUnavailable';

interface ShardStoreOptions {
  openLog(listener: LogListener): Log;
  checkpointPath: string;
  /** How long a request waits for a log that does not answer. */
  timeoutMs?: number;
  onBlocked?(reason: string | null): void;
}

interface PendingRequest {
  /** May run more than once. Only the last decision is answered. */
  decide(tx: Transaction): void;
  answer(): void;
  fail(error: unknown): void;
}

/** An entry takes no further request once it is this large, which keeps it within one NATS message. */
const MAX_ENTRY_SIZE = 64 * 1024;
const MAX_WAITING = 16_384;
const TIMEOUT_MS = 5000;
const RETRY_MS = 50;

export class ShardStore {
  /** Fires after the ledger may have changed. */
  readonly changed = new Signal();
  private readonly log: Log;
  private readonly compactor: Compactor | undefined;
  private readonly prefix = randomBytes(9).toString('base64url');
  private drafted = 0;
  private replica: Replica | undefined;
  private readonly waiting: PendingRequest[] = [];
  /** The requests that were decided for the entry that is being appended. */
  private inFlight: PendingRequest[] = [];
  private working = false;
  /** It has read the log to its end once. */
  private loaded = false;
  /** Another service has said that it appended, or there is other cause to look at the log. */
  private behind = false;
  private blocked: string | null = null;

  constructor(private readonly options: ShardStoreOptions) {
    const wake = (): void => {
      this.behind = true;
      void this.work();
    };
    this.log = options.openLog({
      grew: wake,
      blocked: (reason) => {
        this.blocked = reason;
        if (reason !== null) this.failAll(new LogosError(STORE_UNAVAILABLE, reason));
        options.onBlocked?.(reason);
      },
    });
    this.compactor = this.log instanceof LocalLog ? new Compactor(this.log, wake) : undefined;
  }

  /** What is durable, as far as this service has read. On a shared log it can lag: it is for showing, not for deciding. */
  get ledger(): Ledger | undefined {
    return this.loaded ? this.replica?.ledger : undefined;
  }

  /** Changes with `ledger`. */
  get revision(): string | undefined {
    return this.loaded ? this.replica?.lastId : undefined;
  }

  run<Answer>(rule: Rule<Answer>): Promise<Answer> {
    return new Promise((resolve, fail) => {
      if (this.blocked !== null) throw new LogosError(STORE_UNAVAILABLE, this.blocked);
      if (this.waiting.length >= MAX_WAITING) throw new LogosError(STORE_UNAVAILABLE, 'Too many requests are waiting.');
      let answer: Answer;
      const decide = (tx: Transaction): void => {
        answer = rule(tx);
      };
      this.waiting.push({ decide, answer: () => resolve(answer), fail });
      if (!this.working) void this.work();
    });
  }

  /**
   * Like `run`, for a rule that often records nothing. If no one else appends to the log, the ledger is current, so such
   * an answer need not wait for the sync of other requests.
   */
  query<Answer>(rule: Rule<Answer>): Answer | Promise<Answer> {
    const { ledger } = this;
    if (!ledger || this.log.shared) return this.run(rule);
    let records = false;
    const record = (): void => {
      records = true;
    };
    const answer = rule({ ledger, record });
    return records ? this.run(rule) : answer;
  }

  /** Resolves once it has read all of the log, and can append to it. */
  ready(): Promise<void> {
    return this.run(() => undefined);
  }

  entryAt(position: LogPosition): Promise<string | undefined> {
    return retryUntil(this.deadline(), () => this.log.entryAt(position));
  }

  describe(position: LogPosition): string {
    return this.log.describe(position);
  }

  close(): void {
    this.compactor?.close();
    this.log.close();
  }

  private deadline(): number {
    return performance.now() + (this.options.timeoutMs ?? TIMEOUT_MS);
  }

  private failAll(error: unknown): void {
    for (const request of [...this.inFlight.splice(0), ...this.waiting.splice(0)]) request.fail(error);
  }

  private async work(): Promise<void> {
    if (this.working) return;
    this.working = true;
    do {
      // The requests that arrive in this turn of the event loop share an entry.
      await nextTurn();
      try {
        await this.step(this.deadline());
      } catch (error) {
        this.failAll(error);
        break;
      } finally {
        this.changed.emit();
      }
    } while (this.waiting.length > 0 || this.behind);
    this.working = false;
  }

  private async step(deadline: number): Promise<void> {
    this.replica ??= await retryUntil(deadline, () => Replica.restore(this.log, this.options.checkpointPath));
    const { replica, log } = this;
    if (!this.loaded || this.behind) {
      this.behind = false;
      await retryUntil(deadline, () => replica.catchUp()).catch((error: unknown) => {
        this.behind = true;
        throw error;
      });
      this.loaded = true;
    }
    if (this.waiting.length > 0) {
      const { entry, taken } = this.draft(replica);
      this.inFlight = this.waiting.splice(0, taken);
      // On a shared log even an entry with no event is appended: only that proves that its answers are current.
      const settled =
        (entry.events.length === 0 && !log.shared) || (await this.appendOrCatchUp(replica, entry, deadline));
      const requests = this.inFlight.splice(0);
      if (settled) for (const request of requests) request.answer();
      else this.waiting.unshift(...requests);
    }
    replica.checkpointIfDue();
    if (!this.compactor?.isReady(replica)) return;
    await this.compactor.finish(replica, (compacted) => {
      this.replica = compacted;
      this.loaded = compacted !== undefined;
      this.behind = true;
    });
  }

  private draft({ ledger, lastId }: Replica): { entry: LogEntry; taken: number } {
    const id = `${this.prefix}.${(++this.drafted).toString(36)}`;
    const entry: LogEntry = { format: LOG_FORMAT, id, after: lastId, at: Date.now(), events: [] };
    const stamp = { at: entry.at, position: this.log.end };
    let size = 0;
    let taken = 0;
    const tx: Transaction = {
      ledger,
      record(event) {
        entry.events.push(event);
        ledger.apply(event, stamp);
        size += estimateSize(event);
      },
    };
    ledger.withRollback(() => {
      while (taken < this.waiting.length && size < MAX_ENTRY_SIZE) this.waiting[taken++]?.decide(tx);
    });
    return { entry, taken };
  }

  /**
   * Offers an entry for one position until that position is filled, and says whether by this entry. So an append whose
   * acknowledgement was lost is settled by reading the log, and cannot land twice.
   */
  private async appendOrCatchUp(replica: Replica, entry: LogEntry, deadline: number): Promise<boolean> {
    const { log } = this;
    const position = log.end;
    let landed = false;
    await retryUntil(deadline, async () => {
      if (log.end === position && (await log.append(entry))) {
        replica.apply(entry, position);
        landed = true;
        return;
      }
      await replica.catchUp((id) => {
        landed ||= id === entry.id;
      });
      if (log.end === position) throw new Error('the log refuses the next entry, and has none at that position');
    }).catch((error: unknown) => {
      if (!landed) throw error;
    });
    return landed;
  }
}

async function retryUntil<T>(deadline: number, attempt: () => Promise<T>): Promise<T> {
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      if (error instanceof LogosError) throw error;
      if (performance.now() > deadline) {
        throw new LogosError(STORE_UNAVAILABLE, `The shard store does not answer (${messageOf(error)}).`);
      }
    }
    await sleep(RETRY_MS);
  }
}
