/**
 * The latest writes of each file, to tell a model who has changed it since it was read. It is a cache. The account of
 * changes cannot serve here: a write is refused over another that its own harness has not yet recorded.
 */
import { join } from 'node:path';
import * as z from 'zod';
import { overwriteCache, readStored } from '../../router/base/stored';
import { hashOf } from '../../router/journal/blobs';
import type { Workspace } from '../lib/workspace/workspace';
import { removeOlder } from './disk';

/** `before` and `after` name blobs in the folder `blobs`. Null means that there was no such file. */
const RecordedWrite = z.object({
  author: z.string(),
  at: z.number(),
  blobs: z.string(),
  before: z.string().nullable(),
  after: z.string().nullable(),
});
type RecordedWrite = z.infer<typeof RecordedWrite>;
const Writes = z.object({ format: z.literal(1), writes: z.array(RecordedWrite) });

export const PERSON = 'the person or another program';
const REMEMBERED_WRITES = 8;
const REMEMBERED_MS = 30 * 24 * 60 * 60 * 1000;

const folderOf = ({ stateDir }: Workspace): string => join(stateDir, 'authors');
const recordOf = (workspace: Workspace, key: string): string => join(folderOf(workspace), hashOf(key).slice(0, 24));

const writesOf = (workspace: Workspace, key: string): RecordedWrite[] =>
  readStored(recordOf(workspace, key), Writes, { cache: true })?.writes ?? [];

export function noteWrite(workspace: Workspace, key: string, write: RecordedWrite): void {
  const writes = [...writesOf(workspace, key), write].slice(-REMEMBERED_WRITES);
  overwriteCache(recordOf(workspace, key), { format: 1, writes });
}

/**
 * All who have changed a file since it was last as someone saw it, in order. `wasSeen` says whether a version is that
 * one, and answers true if it cannot tell, so that no one is named on a guess. `seenAfter` is a time before which
 * it was not seen, if one is known.
 */
export function authorsSince(
  workspace: Workspace,
  key: string,
  now: string | null,
  seenAfter: number | undefined,
  wasSeen: (blobs: string, hash: string | null) => boolean,
): string {
  const authors: string[] = [];
  const listed = (): string => [...new Set(authors)].join(' and ');
  let version = now;
  for (const { author, at, blobs, before, after } of writesOf(workspace, key).reverse()) {
    if (after !== version) {
      authors.unshift(PERSON);
      // Equal content further back proves nothing: a checkout or an undo may have brought it back before it was read.
      if (seenAfter === undefined || at <= seenAfter || wasSeen(blobs, after)) return listed();
    }
    authors.unshift(author);
    if (wasSeen(blobs, before)) return listed();
    version = before;
  }
  // It was seen between two changes that no tool made. Only those who wrote after the last of these are sure to be later.
  authors.unshift(PERSON);
  return [...new Set(authors.slice(authors.lastIndexOf(PERSON)))].join(' and ');
}

export function forgetOldAuthors(workspace: Workspace): void {
  removeOlder(folderOf(workspace), REMEMBERED_MS);
}
