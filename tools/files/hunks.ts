/** Finds the places of a patch's hunks in a file. Their order helps to tell places apart, but none is ever guessed. */
import { LogosError } from '../../router/base/errors';
import { afterLines } from '../lib/text/lines';
import type { PatchHunk } from '../lib/text/patch';
import { LooseMatcher } from './loose-match';
import { linesAt, looseMatchNote, type Match, nearest, unclearIndentation } from './match';
import type { Replacement, Span } from './text';
import { withFinalNewline } from './views';

const MAX_CANDIDATES = 1000;

interface HunkMatch extends Span {
  isLoose?: boolean;
}

const joined = (lines: string[]): string => lines.map((line) => `${line}\n`).join('');

export function matchHunks(key: string, original: string, hunks: PatchHunk[]): Match {
  const text = withFinalNewline(original);
  let matcher: LooseMatcher | undefined;
  const loose = (): LooseMatcher => (matcher ??= new LooseMatcher(text));
  const candidates = hunks.map((hunk) => candidatesFor(text, hunk, loose));

  // Working backwards gives the latest start of each hunk that still leaves a place for those after it.
  const limits = [text.length];
  for (const spans of candidates.toReversed()) {
    const [limit = 0] = limits;
    limits.unshift(spans.findLast(({ end }) => end <= limit)?.start ?? limit);
  }

  const replacements: Replacement[] = [];
  const notes: string[] = [];
  let cursor = 0;
  for (const [index, hunk] of hunks.entries()) {
    const [name, old, fresh] = [`hunk ${index + 1} for ${key}`, joined(hunk.old), joined(hunk.fresh)];
    const all = candidates[index] ?? [];
    const inOrder = all.filter(({ start, end }) => start >= cursor && end <= (limits[index + 1] ?? 0));
    const spans = inOrder.length > 0 ? inOrder : all;
    const [span] = spans;
    if (!span)
      throw new LogosError('NoMatch', `Nothing was written: ${name} is not in the file. ${nearest(key, text, old)}`);
    if (spans.length > 1) {
      const message = `Nothing was written: ${name} fits more than one place (${linesAt(text, spans)}). Add context lines, or name its function after @@.`;
      throw new LogosError('Ambiguous', message);
    }
    const [anchor = 0] = anchorLines(text, hunk.anchors);
    if (old && anchor >= span.end) {
      const message = `Nothing was written: ${name} fits only at ${linesAt(text, spans)}, which is above its @@ line (${linesAt(text, [{ start: anchor }])}). Copy the lines that follow that one, or leave it out.`;
      throw new LogosError('NoMatch', message);
    }
    cursor = span.end;
    if (old === fresh) continue;
    const replacement = span.isLoose ? loose().restyle(span, old, fresh) : fresh;
    if (replacement === undefined) throw unclearIndentation(`Nothing was written: ${name}`, key, text, span);
    if (span.isLoose) notes.push(looseMatchNote(name, text, span));
    replacements.push(narrowed(text, { start: span.start, end: span.end, text: replacement }));
  }

  replacements.sort((a, b) => a.start - b.start || a.end - b.end);
  if (replacements.some(({ start }, index) => start < (replacements[index - 1]?.end ?? 0)))
    throw new LogosError('InvalidArguments', `Nothing was written: two hunks change the same lines of ${key}.`);
  return {
    replacements: text === original ? replacements : withoutFinalNewline(original, replacements),
    note: notes[0],
  };
}

function candidatesFor(text: string, { anchors, old, atEnd }: PatchHunk, loose: () => LooseMatcher): HunkMatch[] {
  const anchored = anchorLines(text, anchors);
  if (old.length === 0) {
    if (anchors.length > 0 && !atEnd)
      return anchored.map((at) => afterLines(text, at, 1)).map((at) => ({ start: at, end: at }));
    return [{ start: text.length, end: text.length }];
  }
  const wanted = joined(old);
  const exact: HunkMatch[] = lineStartsOf(text, wanted).map((start) => ({ start, end: start + wanted.length }));
  const isExact = new Set(exact.map(({ start }) => start));
  // After an anchor, a loose match may come before the exact one, and then either could be meant.
  const needsLoose = exact.length === 0 || anchored.length > 0;
  const near = (needsLoose ? loose().find(wanted, true) : []).filter(({ start }) => !isExact.has(start));
  const kinds = [exact, near.map((span) => ({ ...span, isLoose: true }))];
  if (atEnd) {
    const last = kinds.flat().filter(({ end }) => text.slice(end).trim() === '');
    if (last.length > 0) return last;
  }
  const following = anchored.flatMap((at): HunkMatch[] => {
    const [same, alike] = kinds.map((spans) => spans.find(({ start }) => start >= at));
    return [alike && alike.start < (same?.start ?? text.length) ? alike : [], same ?? []].flat();
  });
  const found = following.length > 0 ? [...new Set(following)] : exact.length > 0 ? exact : kinds.flat();
  return found.sort((a, b) => a.start - b.start);
}

function lineStartsOf(text: string, lines: string): number[] {
  const starts: number[] = [];
  for (let at = text.indexOf(lines); at !== -1 && starts.length < MAX_CANDIDATES; at = text.indexOf(lines, at + 1))
    if (at === 0 || text[at - 1] === '\n') starts.push(at);
  return starts;
}

/** The starts of the lines that the innermost anchor can mean. An anchor may be only the beginning of its line. */
function anchorLines(text: string, anchors: string[]): number[] {
  let found: number[] | undefined;
  for (const anchor of anchors) {
    const [whole, begun]: [number[], number[]] = [[], []];
    for (let at = 0, next = 0; at < text.length && whole.length < MAX_CANDIDATES; at = next) {
      next = afterLines(text, at, 1);
      const line = text.slice(at, next).trim();
      if (line === anchor) whole.push(at);
      else if (line.startsWith(anchor) && !/^\w\w$/.test(line.slice(anchor.length - 1, anchor.length + 1)))
        begun.push(at);
    }
    const lines = whole.length > 0 ? whole : begun.slice(0, MAX_CANDIDATES);
    found = found ? [...new Set(found.flatMap((outer) => lines.find((at) => at > outer) ?? []))] : lines;
  }
  return found ?? [];
}

/** Without the context lines at either end, which two hunks may share. */
function narrowed(text: string, { start, end, text: fresh }: Replacement): Replacement {
  const old = text.slice(start, end);
  const shared = Math.min(old.length, fresh.length);
  let [head, tail] = [0, 0];
  while (head < shared && old[head] === fresh[head]) head++;
  while (head > 0 && old[head - 1] !== '\n') head--;
  while (head + tail < shared && old.at(-1 - tail) === fresh.at(-1 - tail)) tail++;
  const beginsLine = (lines: string): boolean => lines.length - tail === head || lines.at(-1 - tail) === '\n';
  while (tail > 0 && !(beginsLine(old) && beginsLine(fresh))) tail--;
  return { start: start + head, end: end - tail, text: fresh.slice(head, fresh.length - tail) };
}

/** The replacements were made for a text with a final line break, which the file lacks and is to go on lacking. */
function withoutFinalNewline(original: string, replacements: Replacement[]): Replacement[] {
  const earlier = [...replacements];
  let [start, text] = [original.length + 1, ''];
  for (let last = earlier.at(-1); last?.end === start; last = earlier.at(-1)) {
    [start, text] = [last.start, last.text + text];
    earlier.pop();
  }
  if (earlier.length === replacements.length) return replacements;
  // The line break before the last lines goes with them, in place of the one after.
  const lines = text && `${start > 0 ? '\n' : ''}${text.slice(0, -1)}`;
  return [...earlier, { start: Math.max(0, start - 1), end: original.length, text: lines }];
}
