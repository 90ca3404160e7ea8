/** A file's bytes as a list of lines and back, with no byte lost, whatever its encoding. Pure. */
import type { FileState } from '../contracts/files';

/**
 * Lines hold no line feed, and this stands last in a file that ends with one. So a line stays the same line when
 * another is appended, and only a file that does not exist has no lines at all.
 */
export const END = '\n';

/** The line feed of UTF-16 by its byte order mark, both read as little-endian. */
const WIDE_LINE_FEEDS = new Map([
  ['\ufeff', '\n'],
  ['\ufffe', '\u0a00'],
]);

/** Each character is one byte, or in UTF-16 two, and then each line begins with the mark. Binary content is one line. */
export function toLines(bytes: Buffer | undefined): string[] {
  if (!bytes) return [];
  const mark = bytes.length % 2 === 0 ? bytes.toString('utf16le', 0, 2) : '';
  const wide = WIDE_LINE_FEEDS.get(mark);
  if (!wide && bytes.includes(0)) return [bytes.toString('latin1')];
  const lines = wide ? bytes.toString('utf16le', 2).split(wide) : bytes.toString('latin1').split('\n');
  const isClosed = lines.at(-1) === '' && !(wide && lines.length === 1);
  const marked = wide ? lines.map((line) => mark + line) : lines;
  return isClosed ? marked.with(-1, END) : marked;
}

export function toBytes(lines: string[]): Buffer | undefined {
  if (lines.length === 0) return undefined;
  const mark = lines[0]?.[0] ?? '';
  const wide = WIDE_LINE_FEEDS.get(mark);
  const text = lines.filter((line) => line !== END).map((line) => (wide ? line.slice(1) : line));
  if (lines.at(-1) === END) text.push('');
  return wide ? Buffer.from(mark + text.join(wide), 'utf16le') : Buffer.from(text.join('\n'), 'latin1');
}

/** The text of some lines, to show to a person. Undefined for binary content. */
export function toText(lines: string[]): string | undefined {
  const bytes = toBytes(lines) ?? Buffer.alloc(0);
  const mark = lines[0]?.[0];
  const encoding = mark === '\ufeff' ? 'utf-16le' : mark === '\ufffe' ? 'utf-16be' : 'utf-8';
  const text = new TextDecoder(encoding, { ignoreBOM: encoding === 'utf-8' }).decode(bytes);
  return text.includes('\0') ? undefined : text;
}

export const sameLines = (a: string[], b: string[]): boolean =>
  a.length === b.length && a.every((line, index) => line === b[index]);

type LineEnd = '\n' | '\r\n';

/** Undefined unless there are line ends, and all are the same. */
export function lineEndOf(lines: string[]): LineEnd | undefined {
  const ends = new Set(lines.slice(0, -1).map((line): LineEnd => (line.endsWith('\r') ? '\r\n' : '\n')));
  return ends.size === 1 ? [...ends][0] : undefined;
}

export const withLineEnd = (lines: string[], end: LineEnd): string[] =>
  lines.map((line, index) => (index === lines.length - 1 ? line : line.replace(/\r$/, '') + end.slice(0, -1)));

/** As in git, two texts are versions of one file if they have more than this in common. */
export const SIMILAR = 0.5;

/** How much of the longer text the other has too, from 0 to 1. */
export function similarity(a: string[], b: string[]): number {
  const weight = (lines: string[]): number => lines.reduce((sum, line) => sum + line.trim().length, 0);
  const [inA, inB] = [new Set(a), new Set(b)];
  return weight([...inA].filter((line) => inB.has(line))) / Math.max(1, weight([...inA]), weight([...inB]));
}

/** All that the account needs to know of the world. */
export interface Disk {
  /** The file as it is now. */
  stateOf(key: string): Promise<FileState>;
  exists(key: string): boolean;
  /** What would have to go before a file could be made at a key: a file there or above it, or all in a folder there. */
  inTheWayOf(key: string): string[];
  /** The content that an edit or `stateOf` has named. */
  linesOf(state: FileState): Promise<string[]>;
  /** The files that were written or renamed since a time. */
  touchedSince(time: number): Promise<string[]>;
}
