/** The hunks of a session that the person has looked at and chosen to keep. One that changes gets a new id, and so is new again. */
import { join } from 'node:path';
import * as z from 'zod';
import { lock } from '../../../router/base/lock';
import { readStored, writeStored } from '../../../router/base/stored';
import { existingSession } from '../sessions/folder';
import type { Workspace } from '../workspace/workspace';

const Reviewed = z.object({ format: z.literal(1), kept: z.array(z.string()) });
const LOCK_TIMEOUT_MS = 5000;

const reviewedPath = (workspace: Workspace, session: string): string =>
  join(existingSession(workspace, session).folder, 'reviewed.json');

export const readKept = (workspace: Workspace, session: string): Set<string> =>
  new Set(readStored(reviewedPath(workspace, session), Reviewed)?.kept);

export async function setKept(workspace: Workspace, session: string, ids: string[], isKept: boolean): Promise<void> {
  const path = reviewedPath(workspace, session);
  const unlock = await lock(`${path}.lock`, LOCK_TIMEOUT_MS);
  try {
    const kept = readKept(workspace, session);
    for (const id of ids) {
      if (isKept) kept.add(id);
      else kept.delete(id);
    }
    writeStored(path, { format: 1, kept: [...kept] });
  } finally {
    unlock();
  }
}
