/** Shortens the output of a command. Its start and its end stay, and so do the lines between that report a failure. Pure. */
import { failureRank } from '../text/failures';

/** What is shown of a log in which nothing went wrong. */
export const BRIEF_CHARACTERS = 6000;

/** The lines before and after a failure that are kept with it, as far as there is room. */
const CONTEXT = { before: 2, after: 12 };
const MAX_LINE_CHARACTERS = 400;
/** About the length of the note that stands for a gap. */
const NOTE_CHARACTERS = 40;

interface LogLine {
  text: string;
  offset: number;
  rank: number;
}

interface Limits {
  /** For the start and the end, if nothing between them reports a failure. */
  usual: number;
  /** With the failures. */
  most: number;
}

/** `id` is what `read_output` knows the whole text by. */
export function cutLog(text: string, { usual, most }: Limits, id: string): string {
  if (text.length <= usual) return text;
  const plain = cutWith(text, usual, 0, id);
  if (plain.hidden === 0) return plain.text;
  // The failures get half of the room, or more if the ends need less.
  const ends = Math.min(usual, Math.floor(most / 2));
  const cut = cutWith(text, ends, most - ends, id);
  return cut.text.length < text.length ? cut.text : text;
}

function cutWith(text: string, ends: number, room: number, id: string): { text: string; hidden: number } {
  const half = Math.max(1, Math.floor(ends / 2));
  const lineStart = (near: number, found: number): number =>
    found >= 0 && Math.abs(found - near) < Math.min(MAX_LINE_CHARACTERS, half / 2) ? found + 1 : near;
  const headEnd = lineStart(half, text.lastIndexOf('\n', half - 1));
  const tailStart = lineStart(text.length - half, text.indexOf('\n', text.length - half - 1));
  const lines = linesOf(text, headEnd, tailStart);
  const kept = choose(lines, room, ends / 3);
  const hidden = lines.filter((line) => line.rank > 0 && !kept.has(line));

  let shown = text.slice(0, headEnd).replace(/[^\n]$/, '$&\n');
  let position = headEnd;
  for (const line of lines.filter((line) => kept.has(line))) {
    if (line.offset > position) shown += `[Left out from offset ${position}.]\n`;
    shown += `${line.text.length > MAX_LINE_CHARACTERS ? `${line.text.slice(0, MAX_LINE_CHARACTERS)}…` : line.text}\n`;
    position = line.offset + line.text.length + 1;
  }
  const [next] = hidden;
  const failures = next ? ` ${hidden.length} more lines speak of a failure, the first at offset ${next.offset}.` : '';
  const what = kept.size > 0 ? 'Only what speaks of a failure is shown of' : 'Left out here are';
  const advice = `read_output {"id": "${id}", "offset": ${headEnd}} shows them.`;
  const note = `[${what} ${tailStart - headEnd} of ${text.length} characters.${failures} ${advice}]`;
  return { text: `${shown}${note}\n${text.slice(tailStart)}`, hidden: hidden.length };
}

function linesOf(text: string, from: number, to: number): LogLine[] {
  let offset = from;
  return text
    .slice(from, to)
    .split('\n')
    .map((text) => {
      const line = { text, offset, rank: failureRank(text) };
      offset += text.length + 1;
      return line;
    });
}

/** First each diagnostic, then the lines around those, and then what only mentions a failure. */
function choose(lines: LogLine[], room: number, roomForMentions: number): Set<LogLine> {
  const kept = new Set<LogLine>();
  const seen = new Set<string>();
  let left = room;
  const keep = (line: LogLine, noteLength: number): boolean => {
    const cost = kept.has(line) ? 0 : Math.min(line.text.length, MAX_LINE_CHARACTERS + 1) + 1 + noteLength;
    if (cost > left) return false;
    left -= cost;
    kept.add(line);
    return true;
  };
  // A line that is repeated without end must not crowd out one that comes once.
  const keepOnce = (line: LogLine): boolean =>
    !seen.has(line.text) && seen.add(line.text) && keep(line, NOTE_CHARACTERS);
  const diagnostics = [...lines.entries()].filter(([, line]) => line.rank === 2 && keepOnce(line));
  for (const [index] of diagnostics) {
    const before = lines.slice(Math.max(0, index - CONTEXT.before), index).reverse();
    for (const side of [lines.slice(index + 1, index + 1 + CONTEXT.after), before]) side.every((line) => keep(line, 0));
  }
  left = Math.min(left, roomForMentions);
  for (const line of lines) if (line.rank === 1) keepOnce(line);
  return kept;
}
