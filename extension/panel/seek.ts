/** Finds rounds and entries in a transcript by reading only the bytes around them. */
import { stat } from 'node:fs/promises';
import { LogosError } from '../../router/base/errors';
import { readLines } from '../../router/journal/lines';
import type { Entry } from '../../tools/lib/transcript/entries';
import { beginsRound, entryIn } from './row-fold';

const FIRST_SPAN = 128 * 1024;
const MAY_BEGIN_ROUND = /"type":\s*"(request|undo)"/;
const MAY_END_TURN = /"type":\s*"end"/;

/** Visits the lines between two offsets. One that either offset cuts is not an entry. */
export async function linesBetween(
  path: string,
  from: number,
  until: number | undefined,
  visit: (line: string, offset: number) => void,
): Promise<void> {
  await readLines(path, (line, { offset }) => visit(line, offset), { from: { offset: from, line: 1 }, until });
}

async function roundsBetween(path: string, from: number, until: number): Promise<number[]> {
  const offsets: number[] = [];
  await linesBetween(path, from, until, (line, offset) => {
    const entry = MAY_BEGIN_ROUND.test(line) && entryIn(line);
    if (entry && beginsRound(entry)) offsets.push(offset);
  });
  return offsets;
}

/** The offset of a round at least one, and at most `rounds`, before `offset`; or the start of the file. */
export async function roundBefore(path: string, offset: number, rounds: number): Promise<number> {
  for (let span = FIRST_SPAN; ; span *= 4) {
    const from = Math.max(0, offset - span);
    const found = await roundsBetween(path, from, offset);
    const start = found.at(-rounds) ?? (from === 0 ? 0 : found[0]);
    if (start !== undefined) return start;
  }
}

/** The same in the other direction, up to `limit`. */
export async function roundAfter(path: string, offset: number, rounds: number, limit: number): Promise<number> {
  for (let span = FIRST_SPAN; ; span *= 4) {
    const until = Math.min(limit, offset + span);
    const found = await roundsBetween(path, offset + 1, until);
    const end = found[rounds - 1] ?? (until === limit ? limit : found.at(-1));
    if (end !== undefined) return end;
  }
}

interface Located {
  entry: Entry;
  offset: number;
}

async function firstFrom(path: string, from: number, size: number): Promise<Located | undefined> {
  let found: Located | undefined;
  for (let span = 4096, until = from; !found && until < size; span *= 4) {
    until = from + span;
    await linesBetween(path, from, until, (line, offset) => {
      const entry = !found && entryIn(line);
      if (entry) found = { entry, offset };
    });
  }
  return found;
}

/** The last entry whose seq is at most `seq`. Seqs rise, so the file is bisected. */
export async function locate(path: string, seq: number): Promise<Located | undefined> {
  let best: Located | undefined;
  const { size } = await stat(path);
  let low = 0;
  let high = size;
  while (low < high && best?.entry.seq !== seq) {
    const middle = Math.floor((low + high) / 2);
    const found = await firstFrom(path, middle, size);
    if (found && found.entry.seq <= seq) {
      best = found;
      low = found.offset + 1;
    } else high = middle;
  }
  return best;
}

export async function entryAt(path: string, seq: number): Promise<Entry> {
  const entry = (await locate(path, seq))?.entry;
  if (entry?.seq !== seq) throw new LogosError('InvalidArguments', `The transcript has no entry ${seq}.`);
  return entry;
}

/** The seq of the end of the turn before the one that ends at `end`, or of the header if that is the first. */
export async function previousEnd(path: string, end: number): Promise<number> {
  const until = (await locate(path, end))?.offset ?? 0;
  for (let span = FIRST_SPAN; ; span *= 4) {
    const from = Math.max(0, until - span);
    let found: number | undefined;
    await linesBetween(path, from, until, (line) => {
      const entry = MAY_END_TURN.test(line) && entryIn(line);
      if (entry && entry.type === 'end') found = entry.seq;
    });
    if (found !== undefined || from === 0) return found ?? 1;
  }
}
