/** The default log: a journal on this machine, with one entry a line. */
import { closeSync, openSync, readSync, statfsSync } from 'node:fs';
import { dirname } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { LogosError } from '../../router/base/errors';
import { rename } from '../../router/base/rename';
import { ifPresent, syncFolder } from '../../router/base/stored';
import { Journal } from '../../router/journal/journal';
import { readLines } from '../../router/journal/lines';
import type { Log, LogEntry, LogListener, LogPosition } from './log';

const NEWLINE = 0x0a;
const FIRST_READ_BYTES = 16 * 1024;

export class LocalLog implements Log {
  readonly shared = false;
  private journal: Journal<LogEntry> | undefined;

  constructor(
    readonly path: string,
    private readonly listener: LogListener,
  ) {}

  get end(): LogPosition {
    return this.journal?.end.offset ?? 0;
  }

  describe(position: LogPosition): string {
    return `The entry at byte ${position} of ${this.path}`;
  }

  /** The file is open only within one turn of the event loop, because Windows would not let it be replaced meanwhile. */
  async entryAt(position: LogPosition): Promise<string | undefined> {
    await nextTurn();
    const fd = ifPresent(() => openSync(this.path, 'r'));
    if (fd === undefined) return undefined;
    try {
      for (let size = FIRST_READ_BYTES; ; size *= 4) {
        const bytes = Buffer.allocUnsafe(size);
        const length = readSync(fd, bytes, { position: position });
        const end = bytes.subarray(0, length).indexOf(NEWLINE);
        if (end !== -1) return bytes.toString('utf8', 0, end);
        if (length < size) return undefined;
      }
    } finally {
      closeSync(fd);
    }
  }

  /** No one else writes here, so there is something to read only once. */
  async read(from: LogPosition, visit: (text: string, position: LogPosition) => void): Promise<void> {
    const { path } = this;
    if (this.journal) return;
    // The name of a compacted log must be durable before anything is appended to it.
    ifPresent(() => syncFolder(dirname(path)));
    this.journal = await Journal.open<LogEntry>(path, {
      replay: () => readLines(path, (text, { offset }) => visit(text, offset), { from: { offset: from, line: 1 } }),
      onBlocked: this.listener.blocked,
      backgroundSync: true,
    });
  }

  async append(entry: LogEntry): Promise<boolean> {
    if (!this.journal) throw new LogosError('Closed', `${this.path} has not been read yet.`);
    await this.journal.append(entry);
    return true;
  }

  /** The free bytes on its disk. */
  freeBytes(): number {
    const { bavail, bsize } = statfsSync(dirname(this.path));
    return bavail * bsize;
  }

  /** Replaces the log with a synced file. The log must then be read again, even if this throws. */
  replaceWith(draft: string): void {
    this.close();
    this.journal = undefined;
    rename(draft, this.path);
  }

  close(): void {
    this.journal?.close();
  }
}
