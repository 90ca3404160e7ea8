/**
 * The account of who changed what: for some selected edits, the net change that remains of them in each file, as hunks
 * with authors. Undo, redo, review and `logos diff` are all views of it. It reads only through `Disk`.
 */
import { isDeepStrictEqual } from 'node:util';
import { hashOf } from '../../../router/journal/blobs';
import type { FileState } from '../contracts/files';
import { type Disk, END, lineEndOf, SIMILAR, similarity, withLineEnd } from './content';
import { type Author, type Edit, takesBack } from './edits';
import { type History, lastSeen, latest, traceFiles, type Version } from './history';
import { type Overlap, Weave, type WeaveStep } from './weave';

export type Permissions = Omit<NonNullable<FileState>, 'hash'>;

/** One thing that differs from what it would be without the selected edits. */
export interface Difference<Value> {
  /** It stays the same for as long as the difference does. */
  id: string;
  before: Value;
  now: Value;
  authors: Author[];
  overlap?: Overlap<Value>;
}

export interface RemainingHunk extends Difference<string[]> {
  /** The index of its first line in the file as it is now. */
  start: number;
}

export interface FileChange {
  /** Where the file is now, or last was. */
  key: string;
  state: FileState;
  /** Those that it has now, or last had. */
  permissions: Permissions;
  status: 'added' | 'deleted' | 'modified';
  hunks: RemainingHunk[];
  move?: Difference<string>;
  chmod?: Difference<Permissions>;
  /** The selected edits that touched it, oldest first. */
  edits: Edit[];
}

export const differencesOf = ({ move, chmod, hunks }: FileChange): Difference<unknown>[] =>
  [move, chmod, ...hunks].filter((difference) => difference !== undefined);

export function countChangedLines(hunks: RemainingHunk[]): { added: number; removed: number } {
  const count = (side: 'now' | 'before'): number =>
    hunks.flatMap((hunk) => hunk[side]).filter((line) => line !== END && !line.includes('\0')).length;
  return { added: count('now'), removed: count('before') };
}

/** What was worked out for each history, so that a view that stays open weaves only the files that have changed. */
interface Memo {
  get(signature: string): { change?: FileChange } | undefined;
  set(signature: string, value: { change?: FileChange }): unknown;
}

/** `sessions` holds the edits of files by every session. The file that was edited last comes first. */
export async function remainingChanges(
  sessions: Edit[][],
  selected: Edit[],
  disk: Disk,
  memo?: Memo,
): Promise<FileChange[]> {
  const ids = new Set(selected.map(({ id }) => id));
  const isSelected = (author: Author): author is Edit => author.kind !== 'person' && ids.has(author.id);
  // An undo that is selected by itself, in order to redo, is a change like any other.
  const followsSelected = ({ kind, undoes }: Edit): boolean => kind === 'undo' && undoes.every((id) => ids.has(id));
  const stepOf = (author: Author): WeaveStep => ({
    author,
    isSelected: isSelected(author),
    mayRollBack: !isSelected(author) || followsSelected(author),
  });
  const changes: FileChange[] = [];
  for (const history of await traceFiles(sessions, isSelected, disk)) {
    const signature = JSON.stringify(
      history.map(({ key, state, author }) => [key, state, author.kind !== 'person' && author.id, isSelected(author)]),
    );
    const known = memo?.get(signature) ?? { change: await changeIn(inSteps(history), stepOf, disk) };
    memo?.set(signature, known);
    if (known.change) changes.push(known.change);
  }
  const lastEdited = ({ edits }: FileChange): number => edits.at(-1)?.ended ?? 0;
  return changes.reverse().sort((a, b) => lastEdited(b) - lastEdited(a));
}

/**
 * An undo that recreates a file does two things: it takes back the deletion, and then whatever came before. Its redo
 * does them the other way round. With a version in between, each of the two is a plain return to an earlier state.
 */
function inSteps([first, ...rest]: History): History {
  const steps: History = [first];
  const recreated: Version[] = [];
  for (const version of rest) {
    const { author, state } = version;
    const last = lastSeen(steps);
    const recreates = author.kind === 'undo' && state && !latest(steps).state && last.state;
    const between = recreates ? last : state ? undefined : recreated.findLast((one) => takesBack(author, one.author));
    if (between) steps.push({ key: between.key, state: between.state, author });
    if (recreates) recreated.push(latest(steps));
    steps.push(between && !state ? { ...version, key: between.key } : version);
  }
  return steps;
}

async function changeIn(
  history: History,
  stepOf: (author: Author) => WeaveStep,
  disk: Disk,
): Promise<FileChange | undefined> {
  const isSelected = (author: Author): author is Edit => stepOf(author).isSelected;
  // An undo may go back to lines from before the selected edits, which the weave must then know.
  const hasUndo = history.some(({ author }) => author.kind === 'undo');
  const firstSelected = history.findIndex(({ author }) => isSelected(author));
  const woven = history.slice(hasUndo ? 0 : firstSelected - 1);
  const [base = history[0], ...versions] = woven;
  const linesOf = await readerOf(woven, isSelected, disk);
  let lines = await linesOf(base);
  const weave = new Weave(lines);
  for (const version of versions) {
    lines = await linesOf(version);
    weave.add(lines, stepOf(version.author));
  }

  const hunks = weave.hunks().map(({ line, ...hunk }): RemainingHunk => ({ ...hunk, id: idOf(history, hunk, line) }));
  const { key, state } = latest(history);
  const [only] = hunks;
  const isAdded = only?.before.length === 0 && only.now.length === lines.length;
  // A file that was recognised only by its content may be another one, so it is never removed unasked.
  const guess = history.slice(firstSelected).find(({ guessed }) => guessed);
  if (isAdded && guess) only.overlap ??= { authors: [guess.author], kept: only.now };

  const existing = history.filter((version) => version.state);
  const change: FileChange = {
    key,
    state,
    permissions: permissionsOf(lastSeen(history)),
    status: isAdded ? 'added' : state ? 'modified' : 'deleted',
    hunks,
    move: isAdded ? undefined : differenceIn(existing, (version) => version.key, stepOf),
    chmod: isAdded ? undefined : differenceIn(existing, permissionsOf, stepOf),
    edits: history.map(({ author }) => author).filter(isSelected),
  };
  return hunks.length > 0 || (state && (change.move || change.chmod)) ? change : undefined;
}

/**
 * Someone else may have converted all line ends, as a formatter does, or git with `core.autocrlf`. That would overlap
 * every hunk. So the versions before the last such conversion are read as if they had had the new line ends too.
 */
async function readerOf(
  versions: Version[],
  isSelected: (author: Author) => boolean,
  disk: Disk,
): Promise<(version: Version) => Promise<string[]>> {
  const asItWas = ({ state }: Version): Promise<string[]> => disk.linesOf(state);
  for (const [index, version] of [...versions.entries()].reverse()) {
    const previous = versions[index - 1];
    if (!previous || isSelected(version.author)) continue;
    const [before, after] = [await asItWas(previous), await asItWas(version)];
    const [oldEnd, end] = [lineEndOf(before), lineEndOf(after)];
    if (!oldEnd || !end || oldEnd === end || similarity(withLineEnd(before, end), after) <= SIMILAR) continue;
    const earlier = new Set(versions.slice(0, index));
    return async (one) => (earlier.has(one) ? withLineEnd(await asItWas(one), end) : asItWas(one));
  }
  return asItWas;
}

function permissionsOf({ state }: Version): Permissions {
  const { hash: _, ...permissions } = state ?? { hash: '', executable: false };
  return permissions;
}

/** What remains of the selected changes to a single value, such as a name. It follows the same rules as the weave. */
function differenceIn<Value>(
  versions: Version[],
  read: (version: Version) => Value,
  stepOf: (author: Author) => WeaveStep,
): Difference<Value> | undefined {
  /** The value without the selected edits, and all that it has been given since the first of them. */
  type Layers = (WeaveStep & { value: Value })[];
  const past: Layers[] = [];
  let layers: Layers = [];
  for (const version of versions) {
    const layer = { ...stepOf(version.author), value: read(version) };
    const endsInIt = (some: Layers): boolean => isDeepStrictEqual(some.at(-1)?.value, layer.value);
    if (endsInIt(layers)) continue;
    const isOutside = (layers.length <= 1 && !layer.isSelected) || endsInIt(layers.slice(0, 1));
    past.push(layers);
    layers = (layer.mayRollBack && past.findLast(endsInIt)) || (isOutside ? [layer] : [...layers, layer]);
  }
  const [base, ...later] = layers;
  const last = later.at(-1);
  if (!base || !last) return undefined;
  const authorsOf = (selected: boolean): Author[] =>
    later.filter(({ isSelected }) => isSelected === selected).map(({ author }) => author);
  const kept = later.findLast(({ isSelected }) => !isSelected);
  const difference = { before: base.value, now: last.value, authors: authorsOf(true) };
  return {
    ...difference,
    overlap: kept && { authors: authorsOf(false), kept: kept.value },
    id: idOf(versions, difference, 0),
  };
}

function idOf(versions: Version[], { before, now, authors }: Omit<Difference<unknown>, 'id'>, line: number): string {
  const key = versions.find(({ author }) => author === authors[0])?.key;
  const edits = authors.map((author) => author.kind !== 'person' && author.id);
  return hashOf(JSON.stringify([key, edits, line, before, now])).slice(0, 7);
}
