/** Where the text that a model was shown stands in a file now. A part depends only on its text, wherever that has moved. */
import { afterLines, countLines, cutLine, diffBody, linesOf } from '../lib/text/lines';
import type { Replacement, Span } from './text';

/** A view with its text at hand. */
export interface TextView {
  text: string;
  line?: number;
  shown?: number[];
}

/** In lines. Text that is further off is not taken for the rest of a changed part. */
const NEARBY = 200;
/** Lines on either side of an excerpt. */
const MARGIN = 5;
const MAX_EXCERPT_WIDTH = 300;
/** The places of one edit that can become views of their own. */
const MAX_WRITTEN = 20;

/** A part's last line counts the same whether or not the file goes on after it. */
export const withFinalNewline = (text: string): string => (text === '' || text.endsWith('\n') ? text : `${text}\n`);

class LineIndex {
  readonly text: string;
  readonly length: number;
  private readonly starts: Uint32Array;

  constructor(text: string) {
    this.text = withFinalNewline(text);
    this.length = countLines(this.text);
    this.starts = new Uint32Array(this.length + 1);
    for (let line = 1; line <= this.length; line++) this.starts[line] = afterLines(this.text, this.startOf(line), 1);
  }

  startOf(line: number): number {
    return this.starts[line - 1] ?? this.text.length;
  }

  /** The lines from one index up to another. */
  slice(start: number, end: number): string {
    if (start < 0) return '';
    return this.text.slice(this.startOf(start + 1), this.startOf(Math.max(start, end) + 1));
  }

  lineAt(offset: number): number {
    let [low, high] = [1, this.starts.length];
    while (low < high) {
      const middle = Math.ceil((low + high) / 2);
      if (this.startOf(middle) <= offset) low = middle;
      else high = middle - 1;
    }
    return low;
  }

  /** The whole lines that a span touches. */
  linesIn({ start, end }: Span): TextView {
    const line = this.lineAt(start);
    return { line, text: this.text.slice(this.startOf(line), this.startOf(this.lineAt(end - 1) + 1)) };
  }
}

/** The place of each view, or undefined for one that no longer holds. Text that was shown twice must be there twice. */
export function locate(views: TextView[], text: string): ((Span & { line?: number }) | undefined)[] {
  const whole = (view: TextView): Span | undefined => (view.text === text ? { start: 0, end: text.length } : undefined);
  if (views.every(({ line }) => !line)) return views.map(whole);
  const page = new LineIndex(text);
  const taken = new Map<string, Set<number>>();
  return views.map((view) => {
    if (!view.line) return whole(view);
    const used = taken.get(view.text) ?? new Set();
    const start = nearest(page.text, view.text, page.startOf(view.line), used);
    if (start === undefined) return undefined;
    taken.set(view.text, used.add(start));
    return { start, end: start + view.text.length, line: page.lineAt(start) };
  });
}

function nearest(text: string, part: string, near: number, used: Set<number>): number | undefined {
  if (text.startsWith(part, near) && !used.has(near)) return near;
  let best: number | undefined;
  for (let at = text.indexOf(part); at !== -1; at = text.indexOf(part, at + 1)) {
    if (best !== undefined && Math.abs(at - near) >= Math.abs(best - near)) break;
    if ((at === 0 || text[at - 1] === '\n') && !used.has(at)) best = at;
    if (at === text.length) break;
  }
  return best;
}

/** Whether the views together show all of the text. A part that has moved does not count, since the order was not seen. */
export function covers(views: TextView[], text: string): boolean {
  const spans = locate(views, text).flatMap((span, index) => (span && span.line === views[index]?.line ? [span] : []));
  let reach = 0;
  for (const { start, end } of spans.sort((a, b) => a.start - b.start))
    if (start <= reach) reach = Math.max(reach, end);
  return reach >= text.length;
}

/** The views as they stand after the model's own edit, and the whole lines that it wrote. A stale view stays as it is. */
export function viewsAfterEdit(
  views: TextView[],
  before: string,
  after: string,
  replacements: Replacement[],
): TextView[] {
  const page = new LineIndex(after);
  let shift = 0;
  const edits = replacements.map((old) => {
    const start = old.start + shift;
    shift += old.text.length - (old.end - old.start);
    return { old, start, end: start + old.text.length };
  });
  const moved = (offset: number, side: keyof Span): number => {
    const edit = edits.findLast(({ old }) => old.start < offset);
    if (!edit) return offset;
    return offset < edit.old.end ? edit[side] : edit.end + offset - edit.old.end;
  };

  const spans = locate(views, before);
  const carried = views.flatMap((view, index): TextView[] => {
    const span = spans[index];
    if (!span) return [view];
    if (!view.line) return [{ ...view, text: after }];
    const [start, end] = [moved(span.start, 'start'), Math.min(moved(span.end, 'end'), page.text.length)];
    if (end <= start) return [];
    const lines = page.linesIn({ start, end });
    // Of a line that was shown only in part, the rest is still unseen.
    const text = view.text.endsWith('\n') ? lines.text : page.text.slice(page.startOf(lines.line ?? 1), end);
    return [{ ...view, line: lines.line, text }];
  });
  if (carried.some(({ line }) => !line)) return carried;

  const written = edits.slice(0, MAX_WRITTEN).flatMap(({ start, end }) => {
    const first = page.lineAt(start - 1) + (start > 0 ? 1 : 0);
    const lines = {
      start: page.startOf(first),
      end: page.startOf(page.lineAt(page.text[end] === '\n' ? end + 1 : end)),
    };
    const part = lines.end > lines.start && end > start ? page.linesIn(lines) : undefined;
    return part && !carried.some(({ text }) => text.includes(part.text)) ? [part] : [];
  });
  return distinct([...carried, ...written]);
}

/** Of two views of the same lines, the later one stays. */
function distinct(views: TextView[]): TextView[] {
  return [...new Map(views.map((view) => [`${view.line} ${view.text}`, view])).values()];
}

interface Update {
  views: TextView[];
  diff: string;
  /** The file's lines around each part of which no one can tell exactly what it has become. */
  excerpts: string;
}

/** The views as they stand once the model has been shown how others have changed their text. */
export function viewsAfterChange(views: TextView[], text: string): Update {
  const spans = locate(views, text);
  const wholeIsStale = views.some(({ line }, index) => !line && !spans[index]);
  const now = new LineIndex(text);
  const successorOf = successorsIn(
    now,
    views.filter(({ line }, index) => line && !spans[index]),
  );
  const [diffs, excerpts] = [new Set<string>(), new Set<string>()];
  const updated = views.flatMap((view, index): TextView[] => {
    const span = spans[index];
    if (span) return [{ ...view, line: span.line }];
    if (!view.line) {
      diffs.add(diffBody(view.text, text));
      return [{ ...view, text }];
    }
    if (wholeIsStale) return [];
    const { start, end, isExact } = successorOf(view.text, view.line);
    const next = { ...view, line: start + 1, text: now.slice(start, end) };
    if (isExact) diffs.add(diffBody(view.text, next.text, { oldLine: view.line, newLine: next.line }));
    else excerpts.add(excerptOf(now, view.line, start, end));
    const isShown = isExact || linesOf(next.text).every(({ length }) => length <= MAX_EXCERPT_WIDTH);
    return next.text && isShown ? [next] : [];
  });
  return { views: distinct(updated), diff: [...diffs].join(''), excerpts: [...excerpts].join('') };
}

function excerptOf(now: LineIndex, was: number, start: number, end: number): string {
  const first = Math.max(0, Math.min(start, now.length) - MARGIN);
  const lines = linesOf(now.slice(first, end + MARGIN)).map((line, index) => {
    const shown = line.length > MAX_EXCERPT_WIDTH ? `${cutLine(line, MAX_EXCERPT_WIDTH - 1)}…\n` : line;
    return `${first + index + 1}\t${shown}`;
  });
  const head = `The text that you saw at line ${was} has changed.`;
  return lines.length > 0
    ? `${head} That part of the file now reads:\n${lines.join('')}`
    : `${head} The file is empty.\n`;
}

/** In line indexes. */
interface Successor extends Span {
  /** Both of its ends are known, so a diff with the old part tells the whole change. */
  isExact: boolean;
}

/** Finds what stands in the place of a part that no longer holds, and that began at `line`. */
function successorsIn(now: LineIndex, parts: TextView[]): (part: string, line: number) => Successor {
  const wanted = new Set(parts.flatMap((part) => linesOf(part.text)));
  const places = new Map<string, number | undefined>();
  for (let index = 0; index < now.length && wanted.size > 0; index++) {
    const line = now.slice(index, index + 1);
    if (wanted.has(line)) places.set(line, places.has(line) ? undefined : index);
  }
  return (part, line) => {
    const old = linesOf(part);
    // Each line that is still there, and only once, says how far the part has moved.
    const shifts = old.flatMap((oldLine, index) => {
      const place = places.get(oldLine);
      return place === undefined ? [] : [place - index];
    });
    const median = shifts.toSorted((a, b) => a - b)[shifts.length >> 1] ?? mostSimilarLine(old[0] ?? '', now, line - 1);
    const near = shifts.filter((shift) => Math.abs(shift - median) <= Math.max(old.length, NEARBY));
    const start = Math.max(0, near[0] ?? median);
    const end = Math.max(start, (near.at(-1) ?? median) + old.length);
    const isEdge = (oldLine: string | undefined, index: number, outward: number): boolean =>
      isSameLine(oldLine ?? '', now.slice(index, index + 1), now.slice(index + outward, index + outward + 1));
    return { start, end, isExact: isEdge(old[0], start, -1) && isEdge(old.at(-1), end - 1, 1) };
  };
}

const wordsOf = (line: string): Set<string> => new Set(line.match(/[\p{L}\p{N}_]+/gu));

const bracketDepth = (line: string): number => line.split(/[([{]/).length - line.split(/[)\]}]/).length;

/** Whether `line` is plainly all that `old` has become: it keeps most of its words, and has lost none to its `neighbour`. */
function isSameLine(old: string, line: string, neighbour: string): boolean {
  if (old === line) return true;
  const [words, kept, beside] = [wordsOf(old), wordsOf(line), wordsOf(neighbour)];
  const lost = [...words].filter((word) => !kept.has(word) && (word.length < 3 || !line.includes(word)));
  const isWhole = old.endsWith('\n') && bracketDepth(old) === bracketDepth(line);
  return isWhole && lost.length < words.size / 2 && !lost.some((word) => beside.has(word));
}

/** The index of the nearby line that has most of the words of `line`. Of equals, it is the one closest to `near`. */
function mostSimilarLine(line: string, lines: LineIndex, near: number): number {
  const wanted = wordsOf(line);
  let best = { index: near, score: 0 };
  for (let index = Math.max(0, near - NEARBY); index < Math.min(lines.length, near + NEARBY); index++) {
    const score = [...wordsOf(lines.slice(index, index + 1))].filter((word) => wanted.has(word)).length;
    const closer = Math.abs(index - near) < Math.abs(best.index - near);
    if (score > best.score || (score === best.score && closer)) best = { index, score };
  }
  return best.index;
}
