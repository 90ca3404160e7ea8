/** Lines of text, and how two lists of them differ. */
import { diffArrays } from 'diff';

/** Past this many moved lines, the search for the smallest difference would take too long. */
const MAX_EDIT_LENGTH = 1000;
const CONTEXT_LINES = 3;
const MAX_WORD = 200;

/** Each line keeps its ending. */
export const linesOf = (text: string): string[] => text.match(/[^\n]*\n|[^\n]+/g) ?? [];

/** As many as `linesOf` gives, with no memory for each. */
export function countLines(text: string): number {
  let count = 0;
  for (let at = 0; at < text.length; at = afterLines(text, at, 1)) count++;
  return count;
}

/** The offset past the next `count` line ends, or the end of the text. */
export function afterLines(text: string, from: number, count: number): number {
  let at = from;
  for (let left = count; left > 0 && at < text.length; left--) at = text.indexOf('\n', at) + 1 || text.length;
  return at;
}

/** `lines` take the place of the old lines from `start` up to `end`. */
export interface Hunk {
  start: number;
  end: number;
  lines: string[];
}

export function hunksBetween(before: string[], after: string[]): Hunk[] {
  const shared = Math.min(before.length, after.length);
  let head = 0;
  let tail = 0;
  while (head < shared && before[head] === after[head]) head++;
  while (head + tail < shared && before.at(-1 - tail) === after.at(-1 - tail)) tail++;

  const hunks: Hunk[] = [];
  let [start, from] = [head, head];
  const upTo = (end: number, to: number): void => {
    if (end > start || to > from) hunks.push({ start, end, lines: after.slice(from, to) });
    [start, from] = [end + 1, to + 1];
  };
  const kept = commonLines(before.slice(head, before.length - tail), after.slice(head, after.length - tail));
  for (const [old, fresh] of kept) upTo(head + old, head + fresh);
  upTo(before.length - tail, after.length - tail);
  return hunks;
}

/** The indexes of the lines that stay. A line that only one side has cannot stay, so the search is spared it. */
function commonLines(before: string[], after: string[]): [number, number][] {
  const candidates = (lines: string[], others: Set<string>): { line: string; index: number }[] =>
    lines.flatMap((line, index) => (others.has(line) ? [{ line, index }] : []));
  const [old, fresh] = [candidates(before, new Set(after)), candidates(after, new Set(before))];
  const parts = diffArrays(old, fresh, { comparator: (a, b) => a.line === b.line, maxEditLength: MAX_EDIT_LENGTH });
  const pairs: [number, number][] = [];
  let at = 0;
  for (const { added, removed, value } of parts ?? []) {
    if (removed) at += value.length;
    else if (!added) for (const { index } of value) pairs.push([old[at++]?.index ?? 0, index]);
  }
  return pairs;
}

interface DiffOptions {
  /** The numbers of the first lines, if these are excerpts. */
  oldLine?: number;
  newLine?: number;
  context?: number;
}

/** Both texts less the lines that they share at either end, but for `context` of them. A large file is not split whole. */
function trimmed(before: string, after: string, context: number): { before: string; after: string; skipped: number } {
  const shared = Math.min(before.length, after.length);
  let head = 0;
  let tail = 0;
  while (head < shared && before.charCodeAt(head) === after.charCodeAt(head)) head++;
  while (
    head + tail < shared &&
    before.charCodeAt(before.length - 1 - tail) === after.charCodeAt(after.length - 1 - tail)
  )
    tail++;
  const skipped = Math.max(0, countLines(before.slice(0, head)) - 1 - context);
  const start = afterLines(before, 0, skipped);
  const dropped = before.length - afterLines(before, before.length - tail, 1 + context);
  return {
    before: before.slice(start, before.length - dropped),
    after: after.slice(start, after.length - dropped),
    skipped,
  };
}

/** The hunks of a unified diff. */
export function diffBody(oldText: string, newText: string, options: DiffOptions = {}): string {
  const { oldLine = 1, newLine = 1, context = CONTEXT_LINES } = options;
  const { before, after, skipped } = trimmed(oldText, newText, context);
  const old = linesOf(before);
  const groups: Hunk[][] = [];
  for (const hunk of hunksBetween(old, linesOf(after))) {
    const group = groups.at(-1);
    if (group && hunk.start - (group.at(-1)?.end ?? 0) <= 2 * context) group.push(hunk);
    else groups.push([hunk]);
  }
  const marked = (sign: string, lines: string[]): string =>
    lines.map((line) => `${sign}${line}${line.endsWith('\n') ? '' : '\n\\ No newline at end of file\n'}`).join('');
  const span = (first: number, count: number): string => `${count === 0 ? first - 1 : first},${count}`;

  let diff = '';
  let shift = 0;
  for (const group of groups) {
    const from = Math.max(0, (group[0]?.start ?? 0) - context);
    let [at, growth, body] = [from, 0, ''];
    for (const { start, end, lines } of group) {
      body += marked(' ', old.slice(at, start)) + marked('-', old.slice(start, end)) + marked('+', lines);
      growth += lines.length - (end - start);
      at = end;
    }
    const trailing = old.slice(at, at + context);
    const count = at + trailing.length - from;
    diff += `@@ -${span(oldLine + skipped + from, count)} +${span(newLine + skipped + from + shift, count + growth)} @@\n`;
    diff += body + marked(' ', trailing);
    shift += growth;
  }
  return diff;
}

/** The head of a unified diff. An undefined side is a file that does not exist. */
export function diffHead(from: string | undefined, to: string | undefined): string {
  return `--- ${from ? `a/${from}` : '/dev/null'}\n+++ ${to ? `b/${to}` : '/dev/null'}\n`;
}

/** The start of a line. It does not end within a word, since half of a key or a token could not be recognized and masked. */
export function cutLine(line: string, width: number): string {
  if (line.length <= width) return line;
  let end = width;
  while (end > 0 && width - end < MAX_WORD && /[\w+/=.-]/.test(line.charAt(end))) end--;
  const isWhole = end > 0 && width - end < MAX_WORD;
  return line.slice(0, isWhole ? end : width).replace(/[\ud800-\udbff]$/, '');
}

/** A unified diff in at most about `room` characters. If it is cut, its last line says so. */
export function clipDiff(diff: string, room: number): string {
  if (diff.length <= room) return diff;
  const kept = diff.slice(0, diff.lastIndexOf('\n', room) + 1);
  return `${kept}\\ The diff goes on for ${countLines(diff.slice(kept.length))} more lines\n`;
}
