/** This service's copy of the shards. It changes only by applying the next entry of the log, whoever appended it. */
import * as z from 'zod';
import { parseJson } from '../../router/journal/lines';
import { encodeCheckpoint, type Head, loadCheckpoint, saveCheckpoint } from './checkpoint';
import { Ledger } from './ledger';
import type { Log } from './log';
import { COMPACTED_FORMAT, damaged, type LogEntry, type LogPosition, parseEntry, type ShardEvent } from './log';

/** A checkpoint is made once the log has grown by this much, plus the size of the last checkpoint. */
const CHECKPOINT_AFTER = 1024 * 1024;
const EVENT_OVERHEAD = 100;

const Identified = z.object({ id: z.string() });

/** About how many characters an event takes up in the log. */
export function estimateSize(event: ShardEvent): number {
  const texts = Object.values(event);
  if (event.type === 'write') texts.push(event.origin?.goal, event.origin?.owner);
  return texts.reduce((sum: number, text) => sum + (typeof text === 'string' ? text.length : 0), EVENT_OVERHEAD);
}

export class Replica {
  private growth = 0;

  private constructor(
    private readonly log: Log,
    private readonly checkpointPath: string,
    readonly ledger: Ledger,
    private head: Head | undefined,
    private checkpointSize: number,
  ) {}

  /** Starts from the newest checkpoint of this log, its own or another service's. */
  static async restore(log: Log, checkpointPath: string): Promise<Replica> {
    const own = await Replica.fromCheckpoint(log, checkpointPath);
    const newer = await log.sharedCheckpoint?.(own?.head?.place ?? 0);
    if (newer) saveCheckpoint(checkpointPath, newer);
    const shared = newer && (await Replica.fromCheckpoint(log, checkpointPath));
    return shared ?? own ?? new Replica(log, checkpointPath, new Ledger(), undefined, 0);
  }

  private static async fromCheckpoint(log: Log, checkpointPath: string): Promise<Replica | undefined> {
    const saved = await loadCheckpoint(checkpointPath);
    const text = saved && (await log.entryAt(saved.head.place));
    return saved && text && Identified.safeParse(parseJson(text)).data?.id === saved.head.id
      ? new Replica(log, checkpointPath, saved.ledger, saved.head, saved.size)
      : undefined;
  }

  get lastId(): string {
    return this.head?.id ?? '';
  }

  get waste(): number {
    return this.head?.waste ?? 0;
  }

  /** A replica for a log that is to replace this one's. */
  blank(): Replica {
    return new Replica(this.log, this.checkpointPath, new Ledger(), undefined, 0);
  }

  /** Applies the entries that it lacks, and tells `applied` the id of each. */
  catchUp(applied?: (id: string) => void): Promise<void> {
    const { log } = this;
    const known = this.head?.place;
    return log.read(known !== undefined && log.end <= known ? known : log.end, (text, position) => {
      if (position === known) return;
      const entry = parseEntry(text, log.describe(position));
      if (entry.after !== this.lastId) throw damaged(log.describe(position), 'it does not follow the entry before it');
      this.apply(entry, position);
      applied?.(entry.id);
    });
  }

  apply({ format, id, at, events }: LogEntry, position: LogPosition): void {
    const stamp = { at, position };
    let { waste } = this;
    for (const event of events) {
      this.ledger.apply(event, stamp);
      const size = estimateSize(event);
      this.growth += size;
      if (event.type !== 'write' && format !== COMPACTED_FORMAT) waste += size;
    }
    this.growth += EVENT_OVERHEAD;
    this.head = { id, place: position, waste };
  }

  checkpointIfDue(): void {
    const { ledger, head } = this;
    if (!head || this.growth < CHECKPOINT_AFTER + this.checkpointSize) return;
    this.growth = 0;
    const content = encodeCheckpoint({ ledger, head });
    this.checkpointSize = content.length;
    saveCheckpoint(this.checkpointPath, content);
    this.log.shareCheckpoint?.(content, head.place);
  }
}
