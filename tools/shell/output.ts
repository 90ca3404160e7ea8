/** A job's output on disk: files named by the offset of their first byte, of which the first and the last two are kept. */
import { closeSync, fstatSync, openSync, readSync, rmSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { ifPresent, isDiskFull, namesIn } from '../../router/base/stored';

const PIECE_BYTES = 256 * 1024;
const SUFFIX = '.out';

const piecePath = (folder: string, offset: number): string => join(folder, offset + SUFFIX);

export class OutputWriter {
  /** All bytes so far, kept or not. */
  length = 0;
  private readonly offsets: number[] = [];
  private piece: { fd: number; offset: number } | undefined;
  private unstored = Buffer.alloc(0);

  constructor(private readonly folder: string) {}

  /** With the disk full, the latest text waits in memory: holding the command up could keep it from making room. */
  write(text: string): void {
    const bytes = Buffer.from(text);
    const overflows = this.unstored.length >= PIECE_BYTES;
    // A piece that ends in the middle of a write is continued, so that no character is split between two.
    const isDone = this.piece && this.unstored.length === 0 && this.length - this.piece.offset >= PIECE_BYTES;
    if (overflows || isDone) this.closePiece();
    this.unstored = overflows ? bytes : Buffer.concat([this.unstored, bytes]);
    this.length += bytes.length;
    this.flush();
  }

  /** Stores as much of the waiting text as there is room for. */
  flush(): void {
    try {
      while (this.unstored.length > 0) {
        this.piece ??= this.openPiece(this.length - this.unstored.length);
        this.unstored = this.unstored.subarray(writeSync(this.piece.fd, this.unstored));
      }
    } catch (error) {
      if (!isDiskFull(error)) throw error;
    }
  }

  private openPiece(offset: number): { fd: number; offset: number } {
    const fd = openSync(piecePath(this.folder, offset), 'a', 0o600);
    this.offsets.push(offset);
    const [dropped] = this.offsets.length > 3 ? this.offsets.splice(1, 1) : [];
    if (dropped !== undefined) rmSync(piecePath(this.folder, dropped), { force: true });
    return { fd, offset };
  }

  private closePiece(): void {
    if (this.piece) closeSync(this.piece.fd);
    this.piece = undefined;
  }
}

export interface Printed {
  text: string;
  /** Where the next read begins. */
  end: number;
}

/** The whole characters from byte `from` on, with a note for each gap. `length` reveals a gap at the very end. */
export function readOutput(folder: string, from = 0, length = 0): Printed {
  const offsets = namesIn(folder)
    .filter((name) => name.endsWith(SUFFIX))
    .map((name) => Number.parseInt(name, 10))
    .sort((a, b) => a - b);
  const gap = (bytes: number): string => (bytes > 0 ? `\n[${bytes} bytes of output were not kept.]\n` : '');
  let text = '';
  let end = from;
  for (const offset of offsets) {
    const start = Math.max(offset, end);
    const bytes = ifPresent(() => readFrom(piecePath(folder, offset), start - offset));
    // A piece that is being written may end within a character, which a streaming decoder holds back.
    const part = new TextDecoder('utf-8', { ignoreBOM: true }).decode(bytes, { stream: true });
    if (!part) continue;
    text += gap(start - end) + part;
    end = start + Buffer.byteLength(part);
  }
  return { text: text + gap(length - end), end: Math.max(end, length) };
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
