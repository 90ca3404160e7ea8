/** Reads a journal line by line in bounded memory, while its writer may still be appending. */
import { type FileHandle, open } from 'node:fs/promises';
import * as z from 'zod';
import { explain, LogosError } from '../base/errors';
import { hot } from '../protocol/hot';

/** A position between two records: a byte offset, and the number of the line that it lies on. */
export const Position = z.object({ offset: z.int(), line: z.int() });
export type Position = z.infer<typeof Position>;
export const START: Position = { offset: 0, line: 1 };

/** Receives a line and the position where it starts. */
export type Visit = (text: string, start: Position) => void;

interface ReadOptions {
  from?: Position;
  /** The offset to stop at. */
  until?: number;
  /** Sync before visiting, for a reader that shows what it reads: the writer may not have synced yet. */
  durable?: boolean;
  /** Awaited before each chunk, so that a slow consumer sets the pace. */
  ready?: () => Promise<unknown> | undefined;
}

const CHUNK_BYTES = 512 * 1024;
const MAX_LINE_BYTES = 128 * 1024 * 1024;
const NEWLINE = 0x0a;

/** Visits each whole record, and returns the position after the last. Whatever lies beyond it is a torn tail. */
export async function readLines(path: string, visit: Visit, options: ReadOptions = {}): Promise<Position> {
  // Windows syncs only a file that is open for writing.
  const file = await open(path, options.durable && process.platform === 'win32' ? 'r+' : 'r');
  try {
    const end = Math.min(options.until ?? Number.POSITIVE_INFINITY, (await file.stat()).size);
    if (options.durable) await file.datasync();
    return await scan(file, end, visit, options);
  } finally {
    await file.close();
  }
}

async function scan(
  file: FileHandle,
  end: number,
  visit: Visit,
  { from = START, ready }: ReadOptions,
): Promise<Position> {
  let { offset, line } = from;
  let buffer = Buffer.allocUnsafe(Math.max(1, Math.min(CHUNK_BYTES, end - offset)));
  const decode = (start: number, stop: number): string => buffer.toString('utf8', start, stop).trim();

  while (offset < end) {
    await ready?.();
    const wanted = Math.min(buffer.length, end - offset);
    const { bytesRead } = await file.read(buffer, 0, wanted, offset);
    const chunk = buffer.subarray(0, bytesRead);
    let start = 0;
    for (let stop = chunk.indexOf(NEWLINE); stop !== -1; stop = chunk.indexOf(NEWLINE, start)) {
      const text = decode(start, stop);
      if (text) visit(text, { offset: offset + start, line });
      start = stop + 1;
      line++;
    }
    offset += start;
    if (start > 0) continue;

    if (bytesRead < wanted || offset + bytesRead === end) {
      // A whole record that lacks only its newline, as an editor may leave it, is not torn.
      const text = decode(0, bytesRead);
      if (hasCrLineEnds(text)) throw new DamagedLine(line, notJson(text));
      if (parseJson(text) === undefined) break;
      visit(text, { offset, line });
      return { offset: offset + bytesRead, line };
    }
    if (buffer.length >= MAX_LINE_BYTES) throw new DamagedLine(line, 'it is longer than 128 MiB');
    buffer = Buffer.allocUnsafe(buffer.length * 2);
  }
  return { offset, line };
}

/** A line that cannot be accepted. It is never skipped and never overwritten. */
export class DamagedLine extends LogosError {
  constructor(
    readonly line: number,
    readonly problem: string,
  ) {
    super('Damaged', `Line ${line} is damaged: ${problem}.`);
  }
}

/** The value of a JSON text, or undefined if it is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** JSON escapes CR inside strings, so a raw CR between braces means several records, not one torn record. */
const hasCrLineEnds = (text: string): boolean => /\}\r+\{/.test(text);

function notJson(text: string): string {
  if (hasCrLineEnds(text)) return 'it ends in CR alone, so save the file with LF or CRLF line ends';
  if (text.startsWith('\uFFFD\uFFFD{\0')) return 'it is UTF-16, so save the file as UTF-8';
  return text.includes('\0') ? 'it holds NUL bytes' : 'it is not JSON';
}

export function parseLine<T>(schema: z.ZodType<T>, text: string, line: number): T {
  const content = parseJson(text);
  if (content === undefined) throw new DamagedLine(line, notJson(text));
  const parsed = hot(schema).safeParse(content);
  if (!parsed.success) throw new DamagedLine(line, explain(parsed.error));
  return parsed.data;
}
