/** Takes one change back from a file that has changed again since: a three-way merge, with the change's result as its base. */
import { type Hunk, hunksBetween, linesOf } from '../lib/text/lines';
import { type Decoded, encode } from './encoding';
import { decode } from './text';

const same = (a: Hunk, b: Hunk): boolean =>
  a.start === b.start && a.end === b.end && a.lines.join('') === b.lines.join('');

/** Changes to neighbouring lines do not overlap. Two insertions at one place do, since their order is unknown. */
const overlap = (a: Hunk, b: Hunk): boolean =>
  (a.start < b.end && b.start < a.end) || (a.start === b.start && a.end === b.end);

/** Text is merged byte for byte, whatever its encoding, unless a character takes two bytes. */
function unitsOf(bytes: Buffer): Decoded | undefined {
  const file = decode(bytes);
  return file?.encoding === 'utf8' ? { encoding: 'latin1', raw: bytes.toString('latin1') } : file;
}

/** Undefined if the later changes overlap it. */
export function takeBack(before: Buffer, after: Buffer, current: Buffer): Buffer | undefined {
  const [old, base, now] = [before, after, current].map(unitsOf);
  if (!old || !base || !now || base.encoding !== old.encoding || base.encoding !== now.encoding) return undefined;
  const lines = linesOf(base.raw);
  const hunks = [...hunksBetween(lines, linesOf(old.raw)), ...hunksBetween(lines, linesOf(now.raw))];
  hunks.sort((a, b) => a.start - b.start || a.end - b.end);

  let merged = '';
  let last: Hunk | undefined;
  for (const hunk of hunks) {
    if (last && same(last, hunk)) continue;
    if (last && overlap(last, hunk)) return undefined;
    const next = lines.slice(last?.end ?? 0, hunk.start).join('') + hunk.lines.join('');
    // A last line that has no ending cannot be followed by another.
    if (next && last?.lines.at(-1)?.endsWith('\n') === false) return undefined;
    merged += next;
    last = hunk;
  }
  return encode(merged + lines.slice(last?.end ?? 0).join(''), base.encoding);
}
