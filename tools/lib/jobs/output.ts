/**
 * A job's output on disk: segments named by the offset of their first byte, of which the first and the last two are kept.
 * Of the others, only the lines that report a failure are.
 */
import { closeSync, fstatSync, openSync, readFileSync, readSync, rmSync, writeFileSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { ignoring } from '../../../router/base/errors';
import { ifPresent, isDiskFull, namesIn } from '../../../router/base/stored';
import { diagnosticsIn } from '../text/failures';

const SEGMENT_BYTES = 256 * 1024;
const SUFFIX = '.out';
const FAILURES = { suffix: '.failures', characters: 32 * 1024, lineCharacters: 1000 };

const segmentPath = (folder: string, offset: number): string => join(folder, offset + SUFFIX);

export class OutputWriter {
  /** All bytes so far, kept or not. */
  length = 0;
  private readonly offsets: number[] = [];
  private segment: { fd: number; offset: number } | undefined;
  private unstored = Buffer.alloc(0);
  private readonly failures = new Set<string>();
  private failureRoom = FAILURES.characters;

  constructor(private readonly folder: string) {}

  /** With the disk full, the latest text waits in memory: blocking the command could keep it from freeing space. */
  write(text: string): void {
    const bytes = Buffer.from(text);
    const overflows = this.unstored.length >= SEGMENT_BYTES;
    // A segment that ends in the middle of a write is continued, so that no character is split between two.
    const isDone = this.segment && this.unstored.length === 0 && this.length - this.segment.offset >= SEGMENT_BYTES;
    if (overflows || isDone) this.closeSegment();
    this.unstored = overflows ? bytes : Buffer.concat([this.unstored, bytes]);
    this.length += bytes.length;
    this.flush();
  }

  /** Stores as much of the waiting text as there is room for. */
  flush(): void {
    try {
      while (this.unstored.length > 0) {
        this.segment ??= this.openSegment(this.length - this.unstored.length);
        this.unstored = this.unstored.subarray(writeSync(this.segment.fd, this.unstored));
      }
    } catch (error) {
      if (!isDiskFull(error)) throw error;
    }
  }

  private openSegment(offset: number): { fd: number; offset: number } {
    const fd = openSync(segmentPath(this.folder, offset), 'a', 0o600);
    this.offsets.push(offset);
    const [dropped] = this.offsets.length > 3 ? this.offsets.splice(1, 1) : [];
    if (dropped !== undefined) this.dropSegment(dropped);
    return { fd, offset };
  }

  private dropSegment(offset: number): void {
    const path = segmentPath(this.folder, offset);
    const lines = this.failureRoom > 0 ? diagnosticsIn(ifPresent(() => readFileSync(path, 'utf8')) ?? '') : [];
    rmSync(path, { force: true });
    let kept = '';
    for (const line of lines) {
      if (this.failures.has(line) || kept.length >= this.failureRoom) continue;
      this.failures.add(line);
      kept += `${line.slice(0, FAILURES.lineCharacters)}\n`;
    }
    this.failureRoom -= kept.length;
    if (kept)
      ignoring(['ENOSPC', 'EDQUOT'], () =>
        writeFileSync(join(this.folder, offset + FAILURES.suffix), kept, { mode: 0o600 }),
      );
  }

  private closeSegment(): void {
    if (this.segment) closeSync(this.segment.fd);
    this.segment = undefined;
  }
}

export interface OutputSlice {
  text: string;
  /** Where the next read begins. */
  end: number;
}

/** The whole characters from byte `from` on, with a note for each gap. `length` reveals a gap at the very end. */
export function readOutput(folder: string, from = 0, length = 0): OutputSlice {
  const names = namesIn(folder);
  const offsetsOf = (suffix: string): number[] =>
    names
      .filter((name) => name.endsWith(suffix))
      .map((name) => Number.parseInt(name, 10))
      .sort((a, b) => a - b);
  const gap = (start: number, stop: number): string => {
    if (stop <= start) return '';
    const failures = offsetsOf(FAILURES.suffix)
      .filter((offset) => offset + SEGMENT_BYTES > start && offset < stop)
      .map((offset) => ifPresent(() => readFileSync(join(folder, offset + FAILURES.suffix), 'utf8')))
      .join('');
    const note = `${stop - start} bytes of output were not kept`;
    return failures
      ? `\n[${note}. Among them were these lines:]\n${failures}[The output goes on.]\n`
      : `\n[${note}.]\n`;
  };
  let text = '';
  let end = from;
  for (const offset of offsetsOf(SUFFIX)) {
    const start = Math.max(offset, end);
    const bytes = ifPresent(() => readFrom(segmentPath(folder, offset), start - offset));
    // A segment that is being written may end within a character, which a streaming decoder holds back.
    const part = new TextDecoder('utf-8', { ignoreBOM: true }).decode(bytes, { stream: true });
    if (!part) continue;
    text += gap(end, start) + part;
    end = start + Buffer.byteLength(part);
  }
  return { text: text + gap(end, length), end: Math.max(end, length) };
}

function readFrom(path: string, position: number): Buffer {
  const fd = openSync(path, 'r');
  try {
    const bytes = Buffer.allocUnsafe(Math.max(0, fstatSync(fd).size - position));
    return bytes.subarray(0, readSync(fd, bytes, { position }));
  } finally {
    closeSync(fd);
  }
}
