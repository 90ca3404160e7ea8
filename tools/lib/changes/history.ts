/**
 * Turns the edits of all sessions into the history of each file: its versions in order, each with its author. A file
 * keeps its identity through moves, and through being deleted and made again. Where an edit did not find a file as the
 * last one left it, the person changed it in between.
 */
import { posix } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { KeyChange } from '../../../router/protocol/anchor';
import { FileState } from '../contracts/files';
import { type Disk, SIMILAR, similarity } from './content';
import type { Author, Edit } from './edits';

export interface Version {
  key: string;
  /** Null while the file does not exist. */
  state: FileState;
  author: Author;
  /** Nothing recorded this move. The file was recognised by its content. */
  guessed?: boolean;
}

/** It starts with the file as it was first found, and ends with the file as it is now. */
export type History = [Version, ...Version[]];

export const latest = (history: History): Version => history.at(-1) ?? history[0];

/** Of many files that could be the moved one, only so many are read, those with the same name first. */
const MAX_COMPARED = 20;

const changesOf = ({ changes }: Edit): KeyChange<FileState>[] =>
  changes.map(({ key, before, after }) => ({ key, before: FileState.parse(before), after: FileState.parse(after) }));

/** The histories of the files that the selected edits touched. `edits` holds each session's edits in its own order. */
export async function traceFiles(
  edits: Edit[][],
  isSelected: (author: Author) => boolean,
  disk: Disk,
): Promise<History[]> {
  const ordered = inOrder(edits);
  const tracer = new Tracer(ordered, isSelected, disk);
  for (const edit of ordered) await tracer.add(edit);
  return tracer.finish();
}

/**
 * A result can be recorded long after its write, as when a killed session is resumed. So edits go by the time of their
 * results, except that one comes after an edit whose output it found, if that had begun by then.
 */
function inOrder(sessions: Edit[][]): Edit[] {
  const label = (key: string, state: unknown): string => `${key}\0${JSON.stringify(state)}`;
  const previous = new Map(sessions.flatMap((edits) => edits.map((edit, index) => [edit, edits[index - 1]])));
  const byTime = sessions.flat().sort((a, b) => a.ended - b.ended);
  const makers = new Map<string, Edit[]>();
  for (const edit of byTime.filter(({ kind }) => kind !== 'command')) {
    for (const { key, after } of edit.changes) {
      const made = label(key, after);
      makers.set(made, [...(makers.get(made) ?? []), edit]);
    }
  }

  const ordered: Edit[] = [];
  const placed = new Set<Edit>();
  const states = new Map<string, string>();
  const place = (edit: Edit | undefined): void => {
    if (!edit || placed.has(edit)) return;
    placed.add(edit);
    place(previous.get(edit));
    for (const { key, before } of edit.changes) {
      const found = label(key, before);
      const ranMeanwhile = (other: Edit): boolean =>
        !placed.has(other) && other.session !== edit.session && other.began <= edit.ended;
      if (states.get(key) !== found) place(makers.get(found)?.find(ranMeanwhile));
    }
    for (const { key, after } of edit.changes) states.set(key, label(key, after));
    ordered.push(edit);
  };
  byTime.forEach(place);
  return ordered;
}

class Tracer {
  /** The files that exist, by key, and those that were deleted, in that order. */
  private readonly present = new Map<string, History>();
  private readonly deleted = new Set<History>();
  /** Those that the person has removed, or will have by the time that anyone next looks. They may turn up elsewhere. */
  private readonly missing = new Set<History>();
  /** The files that a selected edit touched, each with the time at which an edit last did. */
  private readonly selected = new Map<History, number>();
  private readonly writtenAt = new Map<string, number>();
  /** For each key, whether each of the edits that are still to come found a file there. The next one is last. */
  private readonly upcoming = new Map<string, boolean[]>();

  constructor(
    edits: Edit[],
    private readonly isSelected: (author: Author) => boolean,
    private readonly disk: Disk,
  ) {
    for (const { key, before } of edits.flatMap(({ changes }) => changes).reverse()) {
      const found = this.upcoming.get(key) ?? [];
      found.push(before !== null);
      this.upcoming.set(key, found);
    }
  }

  async add(edit: Edit): Promise<void> {
    const changes = changesOf(edit);
    for (const { key, before } of changes) {
      // What was recorded while a command ran is not the command's doing, though it is part of what it saw change.
      const isOutdated = edit.kind === 'command' && (this.writtenAt.get(key) ?? 0) > edit.began;
      if (!isOutdated) await this.find(key, before);
    }
    const made = changes.filter(
      ({ key, after }) => !isDeepStrictEqual(after, this.stateAt(key)) || isPlaced(edit, key),
    );
    const leaving = new Map<string, History>();
    for (const { key, after } of made) {
      const file = this.present.get(key);
      if (!file || (after && !isPlaced(edit, key))) continue;
      leaving.set(key, file);
      this.present.delete(key);
    }
    // Known moves go first, so that no guess takes the file that one of them names.
    const isKnown = ({ key }: KeyChange): number => Number(edit.placed.some((placed) => placed.key === key));
    for (const { key, after: state } of made.toSorted((a, b) => isKnown(b) - isKnown(a))) {
      if (!state) continue;
      const file = this.present.get(key) ?? (await this.arriving(key, state, edit, leaving));
      this.record(file, { key, state, author: edit });
    }
    for (const [key, file] of leaving) this.record(file, { key, state: null, author: edit });
    for (const { key } of changes) {
      this.upcoming.get(key)?.pop();
      this.writtenAt.set(key, edit.ended);
      const file = this.present.get(key);
      if (file && !(this.upcoming.get(key)?.at(-1) ?? this.disk.exists(key))) this.missing.add(file);
    }
  }

  /** Brings the selected files up to the disk, and looks for those that the person has moved. */
  async finish(): Promise<History[]> {
    const files = [...this.selected.keys()];
    const keys = new Set(files.map((file) => latest(file).key));
    for (const key of keys) if (!this.disk.exists(key)) await this.find(key, null);
    for (const key of keys) await this.find(key, await this.disk.stateOf(key));

    const lost = files.filter(wasRemovedByHand);
    const since = lost.reduce((time, file) => Math.min(time, this.selected.get(file) ?? 0), Number.POSITIVE_INFINITY);
    const touched = lost.length > 0 ? await this.disk.touchedSince(since) : [];
    for (const file of lost) {
      const { key, state } = lastSeen(file);
      const strays = [...file.map((version) => version.key).filter((old) => this.disk.exists(old)), ...touched]
        .filter((stray) => !this.present.has(stray))
        .map((stray) => ({ key: stray, state: () => this.disk.stateOf(stray) }));
      const match = await this.mostSimilar(key, state, strays);
      if (match) this.moveByHand(file, match.key, await match.state());
    }
    return files;
  }

  private stateAt(key: string): FileState {
    const file = this.present.get(key);
    return file ? latest(file).state : null;
  }

  private record(file: History, version: Version): void {
    const { key, state, author } = version;
    const last = latest(file);
    if (this.present.get(last.key) === file) this.present.delete(last.key);
    this.deleted.delete(file);
    file.push(version);
    if (state) this.present.set(key, file);
    else this.deleted.add(file);
    if (wasRemovedByHand(file)) this.missing.add(file);
    else this.missing.delete(file);
    if (author.kind !== 'person' && (this.isSelected(author) || this.selected.has(file))) {
      this.selected.set(file, author.began);
    }
  }

  /** Notes that `key` was found in this state. Any difference from the last version is the person's. */
  private async find(key: string, state: FileState): Promise<void> {
    if (isDeepStrictEqual(state, this.stateAt(key))) return;
    const version: Version = { key, state, author: { kind: 'person' } };
    const known = this.present.get(key);
    if (known) return this.record(known, version);
    const moved = await this.mostSimilar(key, state, [...this.missing].map(candidate));
    if (moved) return this.moveByHand(moved.file, key, state);
    const earlier = [...this.deleted].findLast((file) => latest(file).key === key);
    if (earlier) this.record(earlier, version);
    else this.present.set(key, [version]);
  }

  private moveByHand(file: History, key: string, state: FileState): void {
    if (wasRemovedByHand(file)) file.pop();
    this.record(file, { key, state, author: { kind: 'person' }, guessed: true });
  }

  /** The file that an edit puts at a free key: one that it moves there, one that was there before, or a new one. */
  private async arriving(key: string, state: FileState, edit: Edit, leaving: Map<string, History>): Promise<History> {
    const placement = edit.placed.find((placed) => placed.key === key);
    const from = placement
      ? placement.from
      : (await this.mostSimilar(key, state, [...leaving.values()].map(candidate)))?.key;
    const moved = from === undefined ? undefined : leaving.get(from);
    if (from !== undefined) leaving.delete(from);
    const deleted = [...this.deleted];
    const hadKey = (file: History): boolean => file.some((version) => version.key === key);
    return (
      moved ??
      deleted.findLast((file) => latest(file).key === (placement?.deletedAt ?? key)) ??
      (edit.kind === 'undo' ? deleted.findLast(hadKey) : undefined) ?? [
        { key, state: null, author: { kind: 'person' } },
      ]
    );
  }

  private async mostSimilar<T extends MoveCandidate>(key: string, state: FileState, all: T[]): Promise<T | undefined> {
    const name = posix.basename(key);
    const namesakesFirst = (some: T[]): T[] => [
      ...new Set([...some.filter((other) => posix.basename(other.key) === name), ...some]),
    ];
    const [copy] = namesakesFirst(all.filter((other) => other.hash === state?.hash));
    if (copy || all.length === 0) return copy;
    const lines = await this.disk.linesOf(state);
    let best: { other?: T; score: number } = { score: SIMILAR };
    for (const other of namesakesFirst(all).slice(0, MAX_COMPARED)) {
      const score = similarity(lines, await this.disk.linesOf(await other.state()));
      if (score > best.score) best = { other, score };
    }
    return best.other;
  }
}

/** One end of a possible move. A file on disk is read only if it has to be compared. */
interface MoveCandidate {
  key: string;
  hash?: string;
  state(): FileState | Promise<FileState>;
}

function candidate(file: History): MoveCandidate & { file: History } {
  const { key, state } = lastSeen(file);
  return { file, key, hash: state?.hash, state: () => state };
}

export const lastSeen = (file: History): Version => file.findLast(({ state }) => state) ?? file[0];

const wasRemovedByHand = (file: History): boolean => !latest(file).state && latest(file).author.kind === 'person';

/** Whether an edit says that the file at this key is another than before. */
const isPlaced = ({ placed }: Edit, key: string): boolean => placed.some((one) => one.key === key || one.from === key);
