/**
 * The append-only log under every stored history. It has one writer, and an append resolves only when it is synced.
 * All appends of one turn of the event loop share one write and one sync.
 */
import {
  appendFileSync,
  closeSync,
  fdatasync,
  fdatasyncSync,
  fstatSync,
  ftruncateSync,
  openSync,
  readSync,
  writeSync,
} from 'node:fs';
import { dirname } from 'node:path';
import { hasCode, LogosError } from '../base/errors';
import { lock, type Unlock } from '../base/lock';
import { DISK_FULL, DISK_FULL_RETRY_MS, isDiskFull, isStillAt, replaceFile, syncFolder } from '../base/stored';
import { type Position, readLines, START } from './lines';

interface JournalOptions {
  /** How long to wait for another writer to finish. */
  lockTimeoutMs?: number;
  /** Reads what is there, under the lock, and returns where the last whole record ends. It throws to refuse the file. */
  replay?: () => Promise<Position>;
  /** Told why appends are held up while the disk is full, and null once they go on. */
  onBlocked?: (reason: string | null) => void;
  /** Sync on another thread, for a writer that has other work meanwhile. Such a journal is never rewritten. */
  backgroundSync?: boolean;
}

interface Batch {
  text: string;
  synced: Promise<void>;
  resolve: () => void;
}

export class Journal<Item> {
  private filling: Batch | undefined;
  private writing: { batch: Batch; rest: Buffer } | undefined;
  private timer: NodeJS.Timeout | undefined;
  private latest = Promise.resolve();
  private syncing = false;
  private blocked = false;
  private closed = false;

  private constructor(
    readonly path: string,
    private fd: number,
    /** The position after the last append, synced or not. */
    public end: Position,
    private readonly unlock: Unlock,
    private readonly options: JournalOptions,
  ) {}

  static async open<Item>(path: string, options: JournalOptions = {}): Promise<Journal<Item>> {
    const unlock = await lock(`${path}.lock`, options.lockTimeoutMs);
    let fd: number | undefined;
    try {
      fd = openSync(path, 'a+', 0o600);
      const end = await (options.replay?.() ?? readLines(path, () => undefined));
      if (end.offset === 0) syncFolder(dirname(path));
      return new Journal(path, fd, repairTail(path, fd, end), unlock, options);
    } catch (error) {
      if (fd !== undefined) closeSync(fd);
      unlock();
      throw error;
    }
  }

  append(item: Item): Promise<void> {
    const scheduled = this.filling !== undefined && this.timer === undefined;
    const synced = this.enqueue(item);
    if (!scheduled && !this.blocked) {
      clearTimeout(this.timer);
      this.timer = undefined;
      setImmediate(() => this.flush());
    }
    return synced;
  }

  /** Appends a record that can wait up to `delayMs` to share the sync of another. */
  appendSoon(item: Item, delayMs: number): Promise<void> {
    if (!this.filling && !this.blocked) this.timer = setTimeout(() => this.flush(), delayMs);
    return this.enqueue(item);
  }

  /** Resolves when everything appended so far is synced. */
  synced(): Promise<void> {
    return this.latest;
  }

  /** Atomically replaces the file with records that stand for all appended so far. If it cannot, it does nothing. */
  rewrite(items: Iterable<Item>): void {
    this.flush();
    if (this.blocked || !this.isInPlace()) return;
    const lines = Array.from(items, (item) => `${JSON.stringify(item)}\n`);
    const content = Buffer.from(lines.join(''));
    // Windows cannot replace a file that is open.
    closeSync(this.fd);
    try {
      replaceFile(this.path, content);
      this.end = { offset: content.length, line: START.line + lines.length };
    } catch (error) {
      // On Windows a virus scanner may have the file open as well.
      if (!isDiskFull(error) && !hasCode(error, 'EPERM', 'EBUSY')) throw error;
    } finally {
      this.fd = openSync(this.path, 'a+');
    }
  }

  close(): void {
    if (this.closed) return;
    this.flush();
    this.closed = true;
    clearTimeout(this.timer);
    closeSync(this.fd);
    this.unlock();
  }

  private enqueue(item: Item): Promise<void> {
    if (this.closed) throw new LogosError('Closed', `${this.path} is closed.`);
    const line = `${JSON.stringify(item)}\n`;
    if (!this.filling) {
      let resolve = (): void => undefined;
      this.latest = new Promise((done) => {
        resolve = done;
      });
      this.filling = { text: '', synced: this.latest, resolve };
    }
    this.filling.text += line;
    this.end = { offset: this.end.offset + Buffer.byteLength(line), line: this.end.line + 1 };
    return this.filling.synced;
  }

  /** A failed sync is not caught, and so ends the process: what reached the disk is then unknown, and only a replay can tell. */
  private flush(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    while (!this.closed && !this.syncing) {
      if (!this.writing) {
        if (!this.filling) break;
        this.writing = { batch: this.filling, rest: Buffer.from(this.filling.text) };
        this.filling = undefined;
      }
      const writing = this.writing;
      try {
        while (writing.rest.length > 0) writing.rest = writing.rest.subarray(writeSync(this.fd, writing.rest));
      } catch (error) {
        if (!isDiskFull(error)) throw error;
        this.setBlocked(DISK_FULL);
        this.timer = setTimeout(() => this.flush(), DISK_FULL_RETRY_MS);
        return;
      }
      this.writing = undefined;
      if (this.options.backgroundSync) this.syncInBackground(writing.batch);
      else {
        fdatasyncSync(this.fd);
        this.acknowledge(writing.batch);
      }
    }
    this.setBlocked(null);
  }

  private syncInBackground(batch: Batch): void {
    this.syncing = true;
    fdatasync(this.fd, (error) => {
      if (this.closed) return;
      if (error) throw error;
      this.syncing = false;
      this.acknowledge(batch);
      this.flush();
    });
  }

  private isInPlace(): boolean {
    return isStillAt(this.path, fstatSync(this.fd).ino);
  }

  /** A write to a deleted file succeeds but records nothing, so this ends the process as a failed sync does. */
  private acknowledge(batch: Batch): void {
    if (!this.isInPlace()) {
      throw new LogosError('StateLost', `${this.path} was deleted or replaced while it was being written.`);
    }
    batch.resolve();
  }

  private setBlocked(reason: string | null): void {
    if (this.blocked === (reason !== null)) return;
    this.blocked = reason !== null;
    this.options.onBlocked?.(reason);
  }
}

/** Moves a torn last line to a file beside the journal, and leaves the journal synced and ending in a newline. */
function repairTail(path: string, fd: number, end: Position): Position {
  const read = (offset: number, length: number): Buffer => {
    const bytes = Buffer.alloc(length);
    readSync(fd, bytes, 0, length, offset);
    return bytes;
  };
  const torn = fstatSync(fd).size - end.offset;
  if (torn > 0) {
    appendFileSync(`${path}.torn`, Buffer.concat([read(end.offset, torn), Buffer.from('\n')]), {
      mode: 0o600,
      flush: true,
    });
    // Windows cannot truncate through a handle that only appends.
    const writable = openSync(path, 'r+');
    ftruncateSync(writable, end.offset);
    closeSync(writable);
  }
  const unterminated = end.offset > 0 && read(end.offset - 1, 1).toString() !== '\n';
  if (unterminated) writeSync(fd, '\n');
  // The last writer may have died between its write and its sync.
  fdatasyncSync(fd);
  return unterminated ? { offset: end.offset + 1, line: end.line + 1 } : end;
}
