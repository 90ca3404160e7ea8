/** The default log: a journal on this machine, with one entry a line. */
import { createReadStream, existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { Journal } from '../../router/journal/journal';
import { readLines } from '../../router/journal/lines';
import { rename } from '../../router/journal/rename';
import { ifPresent, syncFolder } from '../../router/journal/stored';
import { LogosError } from '../../router/protocol/errors';
import type { Entry, Place } from './entries';
import type { Log, LogSignals } from './log';

const NEWLINE = 0x0a;

export class LocalLog implements Log {
  readonly shared = false;
  private journal: Journal<Entry> | undefined;

  constructor(
    readonly path: string,
    private readonly signals: LogSignals,
  ) {}

  get end(): Place {
    return this.journal?.end.offset ?? 0;
  }

  describe(place: Place): string {
    return `The entry at byte ${place} of ${this.path}`;
  }

  async entryAt(place: Place): Promise<string | undefined> {
    if (!existsSync(this.path)) return undefined;
    const chunks: Buffer[] = [];
    for await (const chunk of createReadStream(this.path, { start: place })) {
      const end = chunk.indexOf(NEWLINE);
      chunks.push(end === -1 ? chunk : chunk.subarray(0, end));
      if (end !== -1) return Buffer.concat(chunks).toString();
    }
    return undefined;
  }

  /** No one else writes here, so there is something to read only once. */
  async read(from: Place, visit: (text: string, place: Place) => void): Promise<void> {
    const { path } = this;
    if (this.journal) return;
    // The name of a compacted log must be durable before anything is appended to it.
    ifPresent(() => syncFolder(dirname(path)));
    this.journal = await Journal.open<Entry>(path, {
      replay: () => readLines(path, (text, { offset }) => visit(text, offset), { from: { offset: from, line: 1 } }),
      onBlocked: this.signals.blocked,
      syncsAside: true,
    });
  }

  async append(entry: Entry): Promise<boolean> {
    if (!this.journal) throw new LogosError('Closed', `${this.path} has not been read yet.`);
    await this.journal.append(entry);
    return true;
  }

  /** Puts a synced file in its place. It must then be read again, even if this throws. */
  replaceWith(draft: string): void {
    this.close();
    this.journal = undefined;
    rename(draft, this.path);
  }

  close(): void {
    this.journal?.close();
  }
}
