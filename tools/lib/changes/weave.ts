/**
 * Finds what remains of some selected edits in a file that others have edited too. Pure.
 *
 * As in SCCS, the weave holds every line that the file ever had, in order, so a line that returns is known again. Each
 * line says whether it is in the file now, and whether it would be without the selected edits. A hunk is a run of lines
 * for which those differ, and it overlaps if someone else has since changed something inside it.
 *
 * An undo, a redo and a revert by hand all put some lines back as they once were. Those lines then get back the status
 * that they had at that time, as if nothing had happened since.
 */
import { hunksBetween, type Hunk as Replacement } from '../text/lines';
import { sameLines } from './content';
import { type Author, takesBack } from './edits';

interface LineStatus {
  /** `own` lines come from a selected edit, `foreign` ones from someone else inside a hunk. All others are `shared`. */
  origin: 'shared' | 'own' | 'foreign';
  /** Whether it is in the file now, without the selected edits, and as those who overlap them last left it. */
  now: boolean;
  before: boolean;
  kept: boolean;
  /** It was removed, and is part of no hunk. */
  settled: boolean;
  /** The selected edit that last added or removed it, and at which line of the file. */
  selected: { author: Author; line: number } | undefined;
  /** Someone else, who added or removed it inside a hunk. */
  contestedBy: Author | undefined;
}

/** A status since the version `step`, and the one before that. */
interface Stage extends LineStatus {
  step: number;
  /** The step at which it was last added or removed, not counting those that have been rolled back. */
  since: number;
  previous: Stage | undefined;
}

interface WovenLine extends Stage {
  text: string;
}

const UNMARKED = { origin: 'shared', selected: undefined, contestedBy: undefined } as const;
const PLAIN: LineStatus = { ...UNMARKED, now: true, before: true, kept: true, settled: false };
const GONE: LineStatus = { ...UNMARKED, now: false, before: false, kept: false, settled: true };

/** Others have changed the same thing since the selected edits did. `kept` is what it becomes if their changes stay. */
export interface Overlap<Value> {
  authors: Author[];
  kept: Value;
}

interface WovenHunk {
  /** The index of its first line in the file as it is now. */
  start: number;
  now: string[];
  before: string[];
  authors: Author[];
  /** Tells it from an equal hunk elsewhere in the file, however the lines around it move. */
  line: number;
  overlap?: Overlap<string[]>;
}

/** Who made a version. `mayRollBack` is false for an edit that is to count as a change even if it restores old lines. */
export interface WeaveStep {
  author: Author;
  isSelected: boolean;
  mayRollBack: boolean;
}

/** One replacement, laid over the weave. */
interface Splice {
  /** The lines between its two neighbours, those that were removed earlier included. */
  span: WovenLine[];
  neighbours: WovenLine[];
  removed: WovenLine[];
  added: WovenLine[];
  /** Those of `added` that were in the span already. */
  revived: Set<WovenLine>;
}

export class Weave {
  private lines: WovenLine[];
  /** Who made each version from the one with that index. */
  private readonly authors: Author[] = [];
  /** The lines around which others have just changed something inside a hunk. */
  private readonly contested = new Set<WovenLine>();

  constructor(private current: string[]) {
    this.lines = current.map((text) => newLine(text, PLAIN));
  }

  private get step(): number {
    return this.authors.length;
  }

  /** Takes in the next version of the file. */
  add(next: string[], step: WeaveStep): void {
    const { author, isSelected, mayRollBack } = step;
    const { lines } = this;
    this.authors.push(author);
    const positions: number[] = [];
    for (const [index, line] of lines.entries()) if (line.now) positions.push(index);
    // A file that is being deleted, or that only the selected edits brought about, is all one hunk.
    const isWhole = next.length === 0 || (positions.length > 0 && !lines.some((line) => line.before));
    const parts: WovenLine[][] = [];
    let copied = 0;
    for (const { start, end, lines: texts } of replacements(this.current, next)) {
      const [from, to] = [(positions[start - 1] ?? -1) + 1, positions[end] ?? lines.length];
      const span = lines.slice(from, to);
      const neighbours = [lines[from - 1], lines[to]].filter((line) => line !== undefined);
      if (mayRollBack && this.rollBack(span, neighbours, texts, step)) continue;
      const splice = spliceOf(span, neighbours, texts, author);
      parts.push(lines.slice(copied, from), interleave(splice, lines[from - 1]));
      copied = to;
      if (isSelected) this.applySelected(splice, { author, line: start });
      else this.applyOther(splice, author, isWhole || touchesHunk(splice));
    }
    this.lines = [...parts, lines.slice(copied)].flat();
    this.current = next;
    for (const { run } of this.runs()) this.review(run);
    this.contested.clear();
  }

  hunks(): WovenHunk[] {
    // Equal lines can be matched in more than one way, so hunks that lie apart may cancel out.
    if (sameLines(this.current, textOf(this.lines, 'before'))) return [];
    return this.runs().flatMap(({ start, run }) => {
      const [now, before] = [textOf(run, 'now'), textOf(run, 'before')];
      if (now.length + before.length === 0) return [];
      const marks = run.flatMap(({ selected }) => selected ?? []);
      const authors = distinct(marks.map(({ author }) => author));
      const overlap = { authors: distinct(run.flatMap((line) => line.contestedBy ?? [])), kept: textOf(run, 'kept') };
      return { start, now, before, authors, line: marks[0]?.line ?? 0, overlap: overlaps(run) ? overlap : undefined };
    });
  }

  /** The stretches between the lines that are there both now and before. */
  private runs(): { start: number; run: WovenLine[] }[] {
    const runs: { start: number; run: WovenLine[] }[] = [];
    let open: WovenLine[] | undefined;
    let start = 0;
    for (const line of this.lines) {
      if (line.now && line.before) open = undefined;
      else if (open) open.push(line);
      else {
        open = [line];
        runs.push({ start, run: open });
      }
      if (line.now) start++;
    }
    return runs;
  }

  private set(line: WovenLine, status: Partial<Stage>): void {
    if (Object.entries(status).every(([name, value]) => Reflect.get(line, name) === value)) return;
    if (line.step < this.step) Object.assign(line, { previous: { ...line }, step: this.step });
    if (status.now === !line.now) line.since = this.step;
    Object.assign(line, status);
  }

  /** If the span has held exactly these texts before, takes it back to that time. */
  private rollBack(
    span: WovenLine[],
    neighbours: WovenLine[],
    texts: string[],
    { author, isSelected }: WeaveStep,
  ): boolean {
    if (span.filter(({ now }) => !now).length < texts.length) return false;
    const textAt = (step: number, side: 'now' | 'before'): string[] =>
      span.filter((line) => stageAt(line, step)[side]).map(({ text }) => text);
    const fits = (step: number): boolean =>
      // If a neighbour has changed too, the span was only part of a larger change.
      !neighbours.some((line) => hasChangedSince(line, step)) &&
      sameLines(textAt(step, 'now'), texts) &&
      (!isSelected || sameLines(textAt(step, 'before'), textOf(span, 'before')));
    const step = this.earlierSteps(span, neighbours, texts, author).find(fits);
    if (step === undefined) return false;
    for (const line of span) {
      const { origin, now, before, kept, settled, selected, contestedBy, since } = stageAt(line, step);
      this.set(line, { origin, now, before, kept, settled, selected, contestedBy, since });
    }
    return true;
  }

  /** The steps to which a span may have been taken back, the likeliest first. */
  private earlierSteps(span: WovenLine[], neighbours: WovenLine[], texts: string[], author: Author): number[] {
    // To delete lines, or to add a brace, is too common to be taken for more than the revert of a hunk's last change.
    if (author.kind !== 'undo' && !texts.some((text) => /\w/.test(text))) {
      const last = span.reduce((latest, { since }) => Math.max(latest, since), 0);
      return neighbours.length > 0 && span.some(isInHunk) ? [last - 1] : [];
    }
    const steps = new Set<number>();
    for (const line of span) {
      for (let stage: Stage = line; stage.previous; stage = stage.previous) steps.add(stage.step - 1);
    }
    const recent = [...steps].sort((a, b) => b - a);
    const undone = recent.filter((step) => takesBack(author, this.authors[step]));
    return [...undone.filter((step) => this.authors[step]?.kind !== 'undo'), ...undone, ...recent];
  }

  private applySelected({ removed, added }: Splice, selected: LineStatus['selected']): void {
    for (const line of removed) this.set(line, { now: false, selected });
    for (const line of added) {
      this.set(line, line.before ? PLAIN : { ...GONE, origin: 'own', now: true, settled: false, selected });
    }
  }

  private applyOther({ span, removed, added, revived }: Splice, author: Author, isInside: boolean): void {
    const isRestored = (line: WovenLine): boolean => revived.has(line) && (line.before || line.origin === 'own');
    // To bring back some lines that the selected edits wrote or removed is a partial revert, and contests nothing.
    const contests = isInside && !added.some(isRestored);
    for (const line of removed) {
      if (line.origin === 'foreign' || (line.before && !contests)) this.set(line, GONE);
      else this.set(line, { now: false, contestedBy: contests ? author : undefined });
    }
    for (const line of added) {
      if (isRestored(line)) this.set(line, line.before ? PLAIN : { now: true, contestedBy: undefined });
      else
        this.set(
          line,
          isInside ? { ...GONE, origin: 'foreign', now: true, settled: false, contestedBy: author } : PLAIN,
        );
    }
    if (isInside) for (const line of [...span, ...added]) this.contested.add(line);
  }

  /** Dissolves a run in which nothing of the selected edits is left, and notes how others have left one that they contest. */
  private review(run: WovenLine[]): void {
    const remains = run.some((line) => (line.now ? line.origin === 'own' : line.before && !line.contestedBy));
    const wasRewritten = run.some((line) => line.origin === 'own' && line.contestedBy) && run.some((line) => line.now);
    if (!(remains || wasRewritten) || sameLines(textOf(run, 'now'), textOf(run, 'before'))) {
      for (const line of run) this.set(line, line.now ? PLAIN : GONE);
    } else if (!overlaps(run)) {
      for (const line of run) this.set(line, { kept: line.before });
    } else if (run.some((line) => this.contested.has(line))) {
      for (const line of run) this.set(line, { kept: line.now });
    }
  }
}

const newLine = (text: string, status: LineStatus): WovenLine => ({
  text,
  step: 0,
  since: 0,
  previous: undefined,
  ...status,
});

function stageAt(line: WovenLine, step: number): Stage {
  let stage: Stage = line;
  while (stage.step > step && stage.previous) stage = stage.previous;
  return stage;
}

/** Whether a line was something else at that step than it is now, if it existed at all. */
function hasChangedSince(line: WovenLine, step: number): boolean {
  const { now, before, previous } = stageAt(line, step);
  return now ? before !== line.before : previous !== undefined;
}

const isInHunk = (line: WovenLine): boolean => line.now !== line.before;

/** A line that an undo would restore. */
const isOwed = (line: WovenLine): boolean => line.before && !line.now;

const textOf = (lines: WovenLine[], side: 'now' | 'before' | 'kept'): string[] =>
  lines.filter((line) => line[side]).map(({ text }) => text);

const distinct = (authors: Author[]): Author[] => [...new Set(authors)];

/** That others have deleted some of the lines that were only inserted is no overlap: to take out the rest loses nothing. */
function overlaps(run: WovenLine[]): boolean {
  const contested = run.filter(({ contestedBy }) => contestedBy);
  return (
    contested.some(({ origin }) => origin === 'foreign') || (contested.length > 0 && run.some(({ before }) => before))
  );
}

/** An insertion or a deletion among equal lines could be in several places. Always to take the last lets its inverse meet it. */
function replacements(before: string[], after: string[]): Replacement[] {
  const hunks = hunksBetween(before, after);
  return hunks.map(({ start, end, lines }, index) => {
    if (end > start && lines.length > 0) return { start, end, lines };
    const room = (hunks[index + 1]?.start ?? before.length + 1) - 1 - end;
    const moving = lines.length > 0 ? lines : before.slice(start, end);
    let shift = 0;
    while (shift < room && before[end + shift] === moving[shift % moving.length]) shift++;
    const turn = shift % moving.length;
    return { start: start + shift, end: end + shift, lines: [...lines.slice(turn), ...lines.slice(0, turn)] };
  });
}

function spliceOf(span: WovenLine[], neighbours: WovenLine[], texts: string[], author: Author): Splice {
  const gone = span.filter((line) => !line.now && (line.settled ? author.kind === 'undo' : line.origin !== 'foreign'));
  const goneTexts = gone.map(({ text }) => text);
  const parts: WovenLine[][] = [];
  let at = 0;
  for (const { start, end, lines } of hunksBetween(goneTexts, texts)) {
    const fresh = lines.map((text) => newLine(text, GONE));
    parts.push(gone.slice(at, start), fresh);
    at = end;
  }
  const added = [...parts, gone.slice(at)].flat();
  const known = new Set(gone);
  const revived = new Set(added.filter((line) => known.has(line)));
  return { span, neighbours, removed: span.filter(({ now }) => now), added, revived };
}

/** The span with the new lines in it. They follow the line that they replace, or keep clear of a hunk that they only border. */
function interleave({ span, removed, added, revived }: Splice, left: WovenLine | undefined): WovenLine[] {
  const followers = new Map<WovenLine | undefined, WovenLine[]>();
  const bordersHunk = left !== undefined && !left.before;
  let leader = revived.size > 0 ? undefined : (removed.at(-1) ?? (bordersHunk ? span.at(-1) : undefined));
  for (const line of added) {
    if (revived.has(line)) leader = line;
    else if (!followers.get(leader)?.push(line)) followers.set(leader, [line]);
  }
  return [...(followers.get(undefined) ?? []), ...span.flatMap((line) => [line, ...(followers.get(line) ?? [])])];
}

/** A change that only borders a hunk does not touch it. An insertion where lines were deleted does, since their order is unknown. */
function touchesHunk({ span, neighbours, removed, added, revived }: Splice): boolean {
  if (removed.some(isInHunk) || [...revived].some(({ settled }) => !settled)) return true;
  const [first, last] = [removed[0], removed.at(-1)];
  if (first && last) return span.slice(span.indexOf(first), span.indexOf(last)).some(isOwed);
  const bordering = neighbours.filter(isInHunk).length;
  return bordering === 2 || (bordering === 0 && span.some(isOwed) && revived.size < added.length);
}
