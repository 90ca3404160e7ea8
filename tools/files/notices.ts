/** Tells a model what changed in its read set, in bounded space. A file whose diff does not fit leaves the read set. */
import { resolve } from 'node:path';
import { implement, type Tool } from '../../router/peer/tool';
import { authorsSinceRead } from '../lib/changes/authors';
import { unsavedPaths } from '../lib/contracts/editor';
import { changesIn, type ReadSetEntry, readSetOf } from '../lib/contracts/files';
import { sessionPaths } from '../lib/sessions/folder';
import { loadSession } from '../lib/sessions/load';
import { clipDiff, linesOf } from '../lib/text/lines';
import { type Delivery, type FileRead, latestReads } from '../lib/transcript/read-set';
import { PERSON } from './authors';
import { type ChangeSinceRead, Comparison, MAX_TRACED_BYTES } from './comparison';
import { statsOf } from './disk';
import type { Services } from './services';

const MAX_CHARACTERS = 12_000;
const MAX_DIFF_CHARACTERS = 8000;
/** Kept free of diffs, so that further files can at least be named. */
const NAMES_SHARE = 0.2;

interface ChangeReport {
  text: string;
  diff: string;
  delivered: Delivery[];
  changes: ChangeSinceRead[];
}

export function reportChanges(comparison: Comparison, stale: FileRead[], budget: number): ChangeReport {
  const room = Math.min(budget, MAX_CHARACTERS);
  const report: ChangeReport = { text: '', diff: '', delivered: [], changes: [] };
  for (const file of stale) {
    const { path } = file;
    const change = report.text.length + 2 * path.length + 200 < room ? comparison.changeIn(file) : undefined;
    const diffRoom = Math.min(MAX_DIFF_CHARACTERS, room * (1 - NAMES_SHARE) - report.text.length);
    const update =
      change?.update && change.update.diff.length + change.update.excerpts.length <= diffRoom
        ? change.update
        : undefined;
    report.delivered.push({ path, views: update?.views() ?? [], after: 'change' });
    if (!change) continue;
    report.changes.push(change);
    report.diff += update?.diff ?? '';
    if (update) report.text += `${path} was changed by ${change.by}:\n${update.diff}${update.excerpts}`;
    else if (change.gone) report.text += `${path} was moved or deleted by ${change.by}.\n`;
    else report.text += `${path} was changed by ${change.by}. Read it again before you rely on it.\n`;
  }
  const unnamed = stale.length - report.changes.length;
  if (unnamed > 0) report.text += `${unnamed} more files have changed. Read any file again before you rely on it.\n`;
  return report;
}

export function noticeServices({ workspace, joined, store }: Services): Tool[] {
  return [
    implement(changesIn, async ({ files, room }, call) => {
      const comparison = await Comparison.of(workspace, await joined, store.blobsOf(call), files);
      const stale = files.filter((file) => !comparison.holds(file));
      const { text, delivered } = reportChanges(comparison, stale, room);
      return { text, delivered };
    }),
    implement(readSetOf, async ({ session }) => {
      const files = latestReads((await loadSession(workspace, session)).state.reads);
      const comparison = await Comparison.of(workspace, await joined, sessionPaths(workspace, session).blobs, files);
      // The account knows of commands and undos too, but nothing of unsaved text.
      const unsaved = unsavedPaths(await joined);
      const isTraceable = (path: string): boolean =>
        !unsaved.has(path) && (statsOf(path)?.size ?? 0) <= MAX_TRACED_BYTES;
      const stale = new Map(files.filter((file) => !comparison.holds(file)).map((file) => [file.path, file]));
      const traced = [...stale.values()].filter(({ path }) => isTraceable(resolve(workspace.root, path)));
      const authors = await authorsSinceRead(workspace, session, traced, (path, bytes) =>
        comparison.wasSeenAs({ path, views: stale.get(path)?.views ?? [] }, bytes),
      );
      const entryFor = (file: FileRead): ReadSetEntry => {
        const change = stale.has(file.path) ? comparison.changeIn(file) : undefined;
        const parts = file.views.every(({ line }) => line) ? comparison.open(file.views) : undefined;
        return {
          path: file.path,
          absolute: resolve(workspace.root, file.path),
          lines: parts
            ?.map(({ line = 1, text }): [number, number] => [line, line + linesOf(text).length - 1])
            .sort(([a], [b]) => a - b),
          stale: change !== undefined,
          by: traced.includes(file) ? (authors.get(file.path) ?? PERSON) : change?.by,
          diff: change?.update && clipDiff(change.update.diff + change.update.excerpts, MAX_CHARACTERS),
        };
      };
      return { files: files.map(entryFor).sort((a, b) => (a.path < b.path ? -1 : 1)) };
    }),
  ];
}
