/** Which session last wrote each file. It is a cache, and serves only to say who made a change. */
import { join } from 'node:path';
import * as z from 'zod';
import { overwriteCache, readStored } from '../../router/base/stored';
import { hashOf } from '../../router/journal/blobs';
import type { Workspace } from '../lib/workspace/workspace';
import { removeOlder } from './disk';

const Written = z.object({ format: z.literal(1), session: z.string(), hash: z.string().nullable() });

const REMEMBERED_MS = 30 * 24 * 60 * 60 * 1000;

const folderOf = ({ stateDir }: Workspace): string => join(stateDir, 'authors');
const recordOf = (workspace: Workspace, key: string): string => join(folderOf(workspace), hashOf(key).slice(0, 24));

const fingerprint = (text: string | undefined): string | null => (text === undefined ? null : hashOf(text));

/** `text` is undefined for a file that is removed. */
export function noteAuthor(workspace: Workspace, key: string, text: string | undefined, session: string): void {
  overwriteCache(recordOf(workspace, key), { format: 1, session, hash: fingerprint(text) });
}

export function lastAuthor(workspace: Workspace, key: string, text: string | undefined): string {
  const written = readStored(recordOf(workspace, key), Written, { cache: true });
  return written?.hash === fingerprint(text) ? `session ${written.session}` : 'the person or another program';
}

export function forgetOldAuthors(workspace: Workspace): void {
  removeOlder(folderOf(workspace), REMEMBERED_MS);
}
