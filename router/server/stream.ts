/** The event stream as the router writes it: each change is numbered, synced, and only then announced. */
import * as z from 'zod';
import { LogosError } from '../base/errors';
import { readStored, writeCache } from '../base/stored';
import { Journal } from '../journal/journal';
import { DamagedLine, Position, readLines, START } from '../journal/lines';
import type { BusEvent, UnnumberedEvent } from '../protocol/events';
import { replayEvent } from '../protocol/replay';
import { statePaths } from '../protocol/state-dir';
import { applyEvent, emptyTable, Table } from '../protocol/table';

/** The table as it was just before the line at `before`, which lets a new router skip most of the stream. */
const Checkpoint = z.object({ format: z.literal(1), before: Position, table: Table });
/** One is written after this much of the stream, or after twice its own size if that is more. */
const CHECKPOINT_EVERY_BYTES = 16 * 1024;

interface StreamListener {
  announce(event: BusEvent, offset: number): void;
  blocked(reason: string | null): void;
}

export class EventStream {
  /** The table with every change decided so far. Claims are judged against it. */
  decided: Table;
  /** The table with every change synced so far, and the length of the stream there. It is all that nodes are shown. */
  announced: { table: Table; offset: number };

  private checkpointDue = CHECKPOINT_EVERY_BYTES;

  private constructor(
    private readonly stateDir: string,
    private readonly journal: Journal<BusEvent>,
    private readonly listener: StreamListener,
    table: Table,
  ) {
    this.decided = table;
    this.announced = { table, offset: journal.end.offset };
  }

  static async open(stateDir: string, listener: StreamListener): Promise<EventStream> {
    const path = statePaths.events(stateDir);
    let table = emptyTable;
    const replayFrom = async (before: Position, start: Table): Promise<Position> => {
      table = start;
      const visit = (text: string, { line }: Position): void => {
        ({ table } = replayEvent(table, text, line));
      };
      const end = await readLines(path, visit, { from: before });
      if (before !== START && table === start) throw new DamagedLine(before.line, 'it is missing');
      return end;
    };
    const replay = async (): Promise<Position> => {
      const checkpoint = readStored(statePaths.checkpoint(stateDir), Checkpoint, { cache: true });
      // A checkpoint that does not fit the stream is only a stale cache.
      const end = checkpoint && (await replayFrom(checkpoint.before, checkpoint.table).catch(() => undefined));
      return end ?? replayFrom(START, emptyTable);
    };
    const journal = await Journal.open<BusEvent>(path, { replay, onBlocked: listener.blocked }).catch(
      (error: unknown) => {
        if (!(error instanceof DamagedLine)) throw error;
        throw new LogosError(
          'Damaged',
          `${path}: ${error.message} Move the file away to start anew; no session needs it.`,
        );
      },
    );
    return new EventStream(stateDir, journal, listener, table);
  }

  /** Decides a change at once, and returns it with its number. It is announced once it is synced. */
  record<C extends UnnumberedEvent>(change: C): Pick<Table, 'epoch' | 'seq'> & C & { at: number } {
    const previous = this.decided;
    const before = this.journal.end;
    const number: Pick<Table, 'epoch' | 'seq'> =
      change.type === 'epoch'
        ? { epoch: previous.epoch + 1, seq: 1 }
        : { epoch: previous.epoch, seq: previous.seq + 1 };
    const event = { ...number, ...change, at: Date.now() };
    const synced = this.journal.append(event);
    const now = { table: applyEvent(previous, event), offset: this.journal.end.offset };
    this.decided = now.table;
    void synced.then(() => {
      this.announced = now;
      this.listener.announce(event, now.offset);
      if (before.offset >= this.checkpointDue) this.checkpoint(before, previous);
    });
    return event;
  }

  /** Resolves once every change decided so far has been announced. */
  settled(): Promise<void> {
    return this.journal.synced();
  }

  private checkpoint(before: Position, table: Table): void {
    this.checkpointDue = before.offset + Math.max(CHECKPOINT_EVERY_BYTES, 2 * JSON.stringify(table).length);
    writeCache(statePaths.checkpoint(this.stateDir), { format: 1, before, table });
  }
}
