/**
 * Rewrites a local log as its versions and the current state, without the deliveries and refusals that led there. Most
 * is copied while the service goes on. The copy is synced and then renamed into place, so a crash finds one log or the
 * other, and both say the same.
 */
import { randomBytes } from 'node:crypto';
import { appendFile, rm } from 'node:fs/promises';
import { LogosError, messageOf } from '../../router/base/errors';
import { readLines } from '../../router/journal/lines';
import { nextLinks } from './history';
import type { Ledger } from './ledger';
import type { LocalLog } from './local-log';
import {
  COMPACTED_FORMAT,
  damaged,
  type LogEntry,
  type LogPosition,
  parseEntry,
  type ShardEvent,
  type Write,
} from './log';
import type { Replica } from './replica';

/** A log is rewritten once this much of it, and half of it, is waste. That keeps the amortised cost linear. */
const MIN_WASTE_BYTES = 1024 * 1024;
const EVENTS_PER_ENTRY = 256;
const RETRY_AFTER_MS = 60_000;

export class Compactor {
  private copying = false;
  private copied: CompactedCopy | undefined;
  private notBefore = 0;
  private closed = false;

  constructor(
    private readonly log: LocalLog,
    /** Called when a copy is ready for `finish`. */
    private readonly wake: () => void,
  ) {}

  /** Whether a copy waits for `finish`. It begins one if that is due. No append may be under way. */
  isReady(replica: Replica): boolean {
    const isDue = replica.waste > Math.max(MIN_WASTE_BYTES, this.log.end / 2);
    if (isDue && !this.copying && performance.now() > this.notBefore) void this.begin(replica);
    return this.copied !== undefined;
  }

  /**
   * No append may begin meanwhile. `adopt` is called in the same instant as the log is closed, with the replica of the new
   * one, or with nothing if it is not known which of the two is in place.
   */
  async finish({ ledger }: Replica, adopt: (replica: Replica | undefined) => void): Promise<void> {
    const { copied: copy, log } = this;
    if (!copy) return;
    this.copied = undefined;
    await this.attempt(async () => {
      await copy.addVersions(log.end);
      await copy.addState(ledger);
      if (this.closed) throw new LogosError('Closed', 'The service has stopped.');
      adopt(undefined);
      log.replaceWith(copy.path);
      adopt(copy.replica);
      this.copying = false;
    });
  }

  close(): void {
    this.closed = true;
  }

  private begin(replica: Replica): Promise<void> {
    this.copying = true;
    const { end } = this.log;
    return this.attempt(async () => {
      const copy = new CompactedCopy(this.log, replica.blank());
      await rm(copy.path, { force: true });
      // A copy that filled the disk would fail the commits meanwhile, and the writes of every other program.
      if (this.log.freeBytes() < end) throw new LogosError('Failed', 'The disk is nearly full.');
      await copy.addVersions(end);
      this.copied = copy;
      if (!this.closed) this.wake();
    });
  }

  /** A full disk, or damage in an old entry, leaves the log as it is. */
  private async attempt(work: () => Promise<void>): Promise<void> {
    try {
      await work();
    } catch (error) {
      if (this.closed) return;
      console.error(`The log was not compacted. ${messageOf(error)}`);
      await rm(draftOf(this.log), { force: true }).catch(console.error);
      this.notBefore = performance.now() + RETRY_AFTER_MS;
      this.copying = false;
    }
  }
}

const draftOf = ({ path }: LocalLog): string => `${path}.tmp`;

/** Its entries get new ids, so a checkpoint of the old log cannot be mistaken for one of the new. */
class CompactedCopy {
  readonly path: string;
  private readonly prefix = randomBytes(9).toString('base64url');
  private source = { position: 0, lastId: '' };
  private end: LogPosition = 0;
  private unwritten = '';

  constructor(
    private readonly log: LocalLog,
    readonly replica: Replica,
  ) {
    this.path = draftOf(log);
  }

  async addVersions(until: LogPosition): Promise<void> {
    const { log, source } = this;
    const visit = (text: string, position: LogPosition): void => {
      const { id, after, at, events } = parseEntry(text, log.describe(position));
      if (after !== source.lastId) throw damaged(log.describe(position), 'it does not follow the entry before it');
      source.lastId = id;
      const writes = events.filter((event) => event.type === 'write');
      if (writes.length > 0) this.add(at, this.relinked(writes, at));
    };
    const from = { offset: source.position, line: 1 };
    await readLines(log.path, (text, { offset }) => visit(text, offset), { from, until, ready: () => this.write() });
    source.position = until;
    await this.write({ flush: true });
  }

  async addState(ledger: Ledger): Promise<void> {
    const events = [...stateOf(ledger, this.replica.ledger)];
    for (let start = 0; start < events.length; start += EVENTS_PER_ENTRY) {
      this.add(Date.now(), events.slice(start, start + EVENTS_PER_ENTRY));
      if (this.unwritten.length > MIN_WASTE_BYTES) await this.write();
    }
    await this.write({ flush: true });
  }

  /** A version links to the positions of earlier ones, which may lie in the same entry. */
  private relinked(writes: Write[], at: number): Write[] {
    const { ledger } = this.replica;
    ledger.withRollback(() => {
      for (const write of writes) {
        const shard = ledger.shards.get(write.key);
        if (shard) write.earlier = nextLinks(shard);
        ledger.apply(write, { at, position: this.end });
      }
    });
    return writes;
  }

  private add(at: number, events: ShardEvent[]): void {
    const { replica, end } = this;
    const entry: LogEntry = {
      format: COMPACTED_FORMAT,
      id: `${this.prefix}.${end.toString(36)}`,
      after: replica.lastId,
      at,
      events,
    };
    const line = `${JSON.stringify(entry)}\n`;
    replica.apply(entry, end);
    this.unwritten += line;
    this.end += Buffer.byteLength(line);
  }

  private write({ flush = false } = {}): Promise<void> {
    const text = this.unwritten;
    this.unwritten = '';
    return appendFile(this.path, text, { mode: 0o600, flush });
  }
}

/** The events that turn a ledger of the versions alone into the whole one. */
function* stateOf(whole: Ledger, versions: Ledger): Generator<ShardEvent> {
  for (const { key, owner, conflicts, crossConflicts } of whole.shards.values()) {
    if (owner !== versions.shards.get(key)?.owner) yield { type: 'own', key, owner };
    if (conflicts > 0) yield { type: 'tally', key, conflicts, crossConflicts };
  }
  for (const [agent, reads] of whole.deliveries) {
    for (const [key, version] of reads) yield { type: 'deliver', agent, key, version };
  }
  for (const call of versions.calls.keys()) if (!whole.calls.has(call)) yield { type: 'release', call };
}
