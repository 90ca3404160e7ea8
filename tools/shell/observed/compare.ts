/** Compares a root with its baseline, and stores both sides of each changed file as blobs. */
import { readFileSync, type Stats } from 'node:fs';
import { join, posix } from 'node:path';
import { hashInBackground } from '../../../router/journal/blob-files';
import { putBlobs } from '../../../router/journal/blobs';
import type { KeyChange } from '../../../router/protocol/anchor';
import { type FileState, fileState, usualMode } from '../../lib/contracts/files';
import { isUnicode } from '../../lib/workspace/file-names';
import { stampOf } from '../../lib/workspace/stamp';
import { type Baseline, CopyBudget, type FileRecord, ifReadable, listRoot, pacer, statOf } from './baseline';
import { changedBetween, checkOut, committed } from './git';

const MAX_CHANGES = 1000;

interface ObservedChanges {
  /** Keyed by path within the root. */
  changes: KeyChange<FileState>[];
  /** Files that changed too, of which no copy is kept. */
  unrecorded: string[];
}

interface CompareOptions {
  home: string;
  copies: string;
  blobs: string;
  /** What was written after this time is not the command's doing. */
  until: number;
}

/** Null stands for no file. Where a side is undefined, its content cannot or may not be kept. */
type Side = { bytes: Buffer; mode: number } | null;

/** The files that may have changed, each as it is now. */
type Touched = Map<string, Stats | undefined>;

export async function compareRoot(
  baseline: Baseline,
  { home, copies, blobs, until }: CompareOptions,
): Promise<ObservedChanges> {
  const seen = new Map(baseline.files);
  const touched = await touchedSince(baseline, seen, home);
  const budget = new CopyBudget();
  const fromHead = await sidesAtHead(
    baseline,
    new Map([...touched].filter(([path]) => !seen.has(path))),
    copies,
    budget,
  );
  const pace = pacer();
  const result: ObservedChanges = { changes: [], unrecorded: [] };
  const contents = new Map<string, Buffer>();
  const stateOf = async (side: Side): Promise<FileState> => {
    if (!side) return null;
    const hash = await hashInBackground(side.bytes);
    contents.set(hash, side.bytes);
    return fileState(hash, side.mode);
  };
  const sideNow = (path: string, stats: Stats): Side | undefined =>
    stats.isFile() && stats.ctimeMs <= until && budget.admits(path, stats.size)
      ? readSide(join(baseline.root, path), stats.mode)
      : undefined;

  for (const [path, stats] of touched) {
    await pace(stats?.size);
    const was = seen.get(path);
    const before = was === undefined ? fromHead.get(path) : was && sideInCopy(was, copies);
    const after = stats && before !== undefined ? sideNow(path, stats) : null;
    if (before !== undefined && after !== undefined && isSame(before, after)) continue;
    if (before === undefined || after === undefined || result.changes.length === MAX_CHANGES)
      result.unrecorded.push(path);
    else result.changes.push({ key: path, before: await stateOf(before), after: await stateOf(after) });
  }
  await putBlobs(blobs, contents);
  return result;
}

async function touchedSince(baseline: Baseline, seen: Map<string, FileRecord | null>, home: string): Promise<Touched> {
  const { root, repository, head, unseen } = baseline;
  const now = await listRoot(root, repository, home);
  const moved = repository ? await changedBetween(repository, head, now.head) : [];
  const hidden = new Set(unseen.map((path) => path || '.'));
  // A file that was out of sight before must not pass for a new one, which an undo would delete.
  const wasHidden = (path: string): boolean => hidden.has(path) || (path !== '.' && wasHidden(posix.dirname(path)));
  const touched: Touched = new Map();
  for (const path of new Set([...seen.keys(), ...[...now.dirty, ...moved].filter((path) => !wasHidden(path))])) {
    const [was, stats] = [seen.get(path), statOf(join(root, path))];
    const same = was && stats ? was.stamp === stampOf(stats) && (was.settled || !was.copy) : was === null && !stats;
    if (!same) touched.set(path, stats);
  }
  return touched;
}

/** A file that the baseline does not list was either as the head has it, or not there. */
async function sidesAtHead(
  { repository, head }: Baseline,
  touched: Touched,
  scratch: string,
  budget: CopyBudget,
): Promise<Map<string, Side | undefined>> {
  const paths = [...touched.keys()].filter(isUnicode).slice(0, MAX_CHANGES);
  const sides = new Map<string, Side | undefined>(paths.map((path) => [path, null]));
  if (!repository || !head) return sides;
  const files = await committed(repository, head, paths);
  const wanted = files.filter(({ path, regular, size }) => regular && budget.admits(path, size));
  const contents = await checkOut(repository, wanted, scratch);
  for (const { path, executable } of files) {
    const bytes = contents.get(path);
    // Git knows only whether a file was executable. The rest of its permissions are taken to be as they are now.
    const now = touched.get(path);
    const kept = now && (process.platform === 'win32' || executable === ((now.mode & 0o100) !== 0));
    sides.set(path, bytes && { bytes, mode: kept ? now.mode : usualMode(executable) });
  }
  return sides;
}

function readSide(file: string, mode: number): Side | undefined {
  return ifReadable(() => ({ bytes: readFileSync(file), mode }));
}

function sideInCopy({ copy, size, mode }: FileRecord, copies: string): Side | undefined {
  const side = copy ? readSide(join(copies, copy), mode) : undefined;
  // A copy is not synced, so a power cut can leave it short.
  return side?.bytes.length === size ? side : undefined;
}

function isSame(a: Side, b: Side): boolean {
  return a && b ? (a.mode & 0o777) === (b.mode & 0o777) && a.bytes.equals(b.bytes) : a === b;
}
