/** Where the text that a model was shown stands in a file now. A part depends only on its text, wherever that has moved. */
import { afterLines, countLines, diffBody, linesOf } from '../lib/text/lines';
import type { Replacement } from './text';

/** A view with its text at hand. */
export interface TextView {
  text: string;
  line?: number;
  shown?: number[];
}

/** In characters. */
interface Span {
  start: number;
  end: number;
}

/** In lines. Text that is further off is not taken for the rest of a changed part. */
const NEARBY = 200;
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

/** The views as they stand once the model has been shown `diff`, which tells how others have changed their text. */
export function viewsAfterChange(views: TextView[], text: string): { views: TextView[]; diff: string } {
  const spans = locate(views, text);
  const wholeIsStale = views.some(({ line }, index) => !line && !spans[index]);
  const successor = successorsIn(
    text,
    views.filter(({ line }, index) => line && !spans[index]),
  );
  const diffs = new Set<string>();
  const updated = views.flatMap((view, index) => {
    const span = spans[index];
    if (span) return [{ ...view, line: span.line }];
    if (wholeIsStale && view.line) return [];
    const next = view.line ? successor(view, view.line) : { ...view, text };
    diffs.add(diffBody(view.text, next.text, { oldLine: view.line, newLine: next.line }));
    return next.line && next.text === '' ? [] : [next];
  });
  return { views: distinct(updated), diff: [...diffs].join('') };
}

/** Finds what stands in the place of a part that no longer holds, and that began at `line`. */
function successorsIn(text: string, parts: TextView[]): (view: TextView, line: number) => TextView {
  const now = new LineIndex(text);
  const wanted = new Set(parts.flatMap((part) => linesOf(part.text)));
  const places = new Map<string, number | undefined>();
  for (let index = 0; index < now.length && wanted.size > 0; index++) {
    const line = now.slice(index, index + 1);
    if (wanted.has(line)) places.set(line, places.has(line) ? undefined : index);
  }
  return (view, line) => {
    const old = linesOf(view.text);
    // Each line that is still there, and only once, says how far the part has moved.
    const shifts = old.flatMap((oldLine, index) => {
      const place = places.get(oldLine);
      return place === undefined ? [] : [place - index];
    });
    const median = shifts.toSorted((a, b) => a - b)[shifts.length >> 1] ?? mostSimilarLine(old[0] ?? '', now, line - 1);
    const near = shifts.filter((shift) => Math.abs(shift - median) <= Math.max(old.length, NEARBY));
    const start = Math.max(0, near[0] ?? median);
    return { ...view, line: start + 1, text: now.slice(start, (near.at(-1) ?? median) + old.length) };
  };
}

/** The index of the nearby line that shares most of its beginning and end with `line`, if that is over half; else `near`. */
function mostSimilarLine(line: string, lines: LineIndex, near: number): number {
  const wanted = line.trim();
  let best = { index: near, score: wanted.length / 2 };
  for (let index = Math.max(0, near - NEARBY); index < Math.min(lines.length, near + NEARBY); index++) {
    const other = lines.slice(index, index + 1).trim();
    const most = Math.min(wanted.length, other.length);
    let [head, tail] = [0, 0];
    while (head < most && wanted[head] === other[head]) head++;
    while (head + tail < most && wanted.at(-1 - tail) === other.at(-1 - tail)) tail++;
    const closer = Math.abs(index - near) < Math.abs(best.index - near);
    if (head + tail > best.score || (head + tail === best.score && closer)) best = { index, score: head + tail };
  }
  return best.index;
}
