/** Plans the writes that take back some of the changes in an account. It reads only through `Disk`. */
import { posix } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { hashOf } from '../../../router/journal/blobs';
import type { KeyChange } from '../../../router/protocol/anchor';
import type { FileState } from '../contracts/files';
import type { Placement } from '../transcript/entries';
import { type Difference, differencesOf, type FileChange, type RemainingHunk } from './account';
import { type Disk, toBytes } from './content';
import { isUnder, type UndoScope } from './scope';

/** What becomes of one file. */
export interface FileRevert {
  change: FileChange;
  /** Its key and its state afterwards. */
  key: string;
  state: FileState;
  isChanged: boolean;
  /** The name that it should get back, where another file or a folder now is. No choice displaces that. */
  nameTaken?: string;
}

export interface RevertPlan {
  /** Only those that change, or that would but for their name. */
  files: FileRevert[];
  /** In an order that is safe to write them in. */
  writes: KeyChange<FileState>[];
  /** The contents that the writes name, by hash. */
  contents: Map<string, Buffer>;
  placed: Placement[];
}

/** Whether to overwrite the later changes that overlap a difference. Otherwise they stay. */
export type Overwrite = (difference: Difference<unknown>) => boolean;

/** The part of an account that the keys and the hunks of a scope name. */
export function narrow(changes: FileChange[], { keys, hunks }: UndoScope): FileChange[] {
  const ids = new Set(hunks);
  const isNamed = ({ id }: Difference<unknown>): boolean => !hunks || ids.has(id);
  const named = <T extends Difference<unknown>>(difference?: T): T | undefined =>
    difference && isNamed(difference) ? difference : undefined;
  return changes
    .filter(({ key, move }) => !keys || isUnder(keys, key) || (move && isUnder(keys, move.before)))
    .map((change) => ({
      ...change,
      hunks: change.hunks.filter(isNamed),
      move: named(change.move),
      chmod: named(change.chmod),
    }))
    .filter((change) => differencesOf(change).length > 0);
}

const reverted = <Value>(difference: Difference<Value>, overwrite: Overwrite): Value =>
  difference.overlap && !overwrite(difference) ? difference.overlap.kept : difference.before;

/** The lines of a file with these of its hunks taken back. */
export function revertLines(lines: string[], hunks: RemainingHunk[], overwrite: Overwrite = () => true): string[] {
  const parts: string[][] = [];
  let at = 0;
  for (const hunk of hunks) {
    parts.push(lines.slice(at, hunk.start), reverted(hunk, overwrite));
    at = hunk.start + hunk.now.length;
  }
  return [...parts, lines.slice(at)].flat();
}

export async function planRevert(changes: FileChange[], disk: Disk, overwrite: Overwrite): Promise<RevertPlan> {
  const contents = new Map<string, Buffer>();
  const files: FileRevert[] = [];
  for (const change of changes) {
    const { hunks, move, chmod } = change;
    const bytes = toBytes(revertLines(await disk.linesOf(change.state), hunks, overwrite));
    const state = bytes ? { hash: hashOf(bytes), ...(chmod ? reverted(chmod, overwrite) : change.permissions) } : null;
    if (bytes && state) contents.set(state.hash, bytes);
    files.push({ change, key: move && state ? reverted(move, overwrite) : change.key, state, isChanged: false });
  }
  yieldTakenNames(files, disk);

  for (const file of files)
    file.isChanged = file.key !== file.change.key || !isDeepStrictEqual(file.state, file.change.state);
  const changed = files.filter(({ isChanged }) => isChanged);
  const writes = new Map<string, KeyChange<FileState>>();
  for (const { change } of changed) {
    if (change.state) writes.set(change.key, { key: change.key, before: change.state, after: null });
  }
  const placed: Placement[] = [];
  for (const { change, key, state } of changed) {
    if (!state) continue;
    writes.set(key, { key, before: writes.get(key)?.before ?? null, after: state });
    if (!change.state) placed.push({ key, deletedAt: change.key });
    else if (key !== change.key) placed.push({ key, from: change.key });
  }
  return {
    files: files.filter((file) => file.isChanged || file.nameTaken),
    writes: inSafeOrder([...writes.values()]),
    contents,
    placed,
  };
}

/** A file whose old name is taken stays where it is. That can take the name that another file wanted, and so on. */
function yieldTakenNames(files: FileRevert[], disk: Disk): void {
  const stays = ({ change, key, state }: FileRevert): boolean => Boolean(state && change.state && key === change.key);
  const ours = new Set(files.filter(({ change }) => change.state).map(({ change }) => change.key));
  for (let isSettled = false; !isSettled; ) {
    isSettled = true;
    const taken = new Set(files.filter(stays).map(({ key }) => key));
    const remains = (other: string): boolean => taken.has(other) || !ours.has(other);
    for (const file of files.filter((one) => one.state && !stays(one))) {
      const { key, change } = file;
      if (taken.has(key) || disk.inTheWayOf(key).some(remains)) {
        file.nameTaken ??= key;
        // A deleted file comes back under its last name, or if that is taken too, not at all.
        if (key === change.key) file.state = null;
        file.key = change.key;
        isSettled = false;
        break;
      }
      taken.add(key);
    }
  }
}

export const foldersOf = (key: string): string[] =>
  posix.dirname(key) === key ? [] : [posix.dirname(key), ...foldersOf(posix.dirname(key))];

/** A moved file gets its new name before it loses the old. Only a file in the way of a folder, or the reverse, goes first. */
function inSafeOrder(writes: KeyChange<FileState>[]): KeyChange<FileState>[] {
  const written = new Set(writes.filter(({ after }) => after).map(({ key }) => key));
  const needed = new Set([...written].flatMap(foldersOf));
  const rank = ({ key, after }: KeyChange<FileState>): number =>
    after ? 1 : needed.has(key) || foldersOf(key).some((folder) => written.has(folder)) ? 0 : 2;
  return writes.toSorted((a, b) => rank(a) - rank(b));
}
