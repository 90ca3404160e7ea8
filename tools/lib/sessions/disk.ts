/** What a session takes on disk, and how it is deleted. */

import { readdir, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { hasCode, LogosError } from '../../../router/base/errors';
import { lock } from '../../../router/base/lock';
import { rename } from '../../../router/base/rename';
import { releaseId, runPath } from '../../../router/supervisor/processes';
import { harnessId } from '../contracts/session';
import type { Workspace } from '../workspace/workspace';
import { existingSession, sessionPaths } from './folder';

/** How long a harness that has been stopped may take to exit. */
const EXIT_MS = 5000;

export async function bytesOf(workspace: Workspace, id: string): Promise<number> {
  const { folder } = sessionPaths(workspace, id);
  const files = await readdir(folder, { recursive: true });
  // A draft can be renamed between the listing and the look at it.
  const found = await Promise.all(files.map((name) => stat(join(folder, name)).catch(() => undefined)));
  return found.reduce((sum, file) => sum + (file?.isFile() ? file.size : 0), 0);
}

/** All vanish before any is removed, so whoever watches the folder lists it a few times, and not once for each. */
export async function deleteSessions(workspace: Workspace, ids: string[]): Promise<void> {
  const doomed: string[] = [];
  try {
    for (const id of ids) doomed.push(await moveToTrash(workspace, id));
  } finally {
    await Promise.all(doomed.map((folder) => rm(folder, { recursive: true, force: true, maxRetries: 3 })));
  }
}

/** The session vanishes in one step, while the lock of its harness keeps any from starting. */
async function moveToTrash(workspace: Workspace, id: string): Promise<string> {
  const { folder } = existingSession(workspace, id);
  const unlock = await lock(runPath(workspace.stateDir, harnessId(id), 'lock'), EXIT_MS).catch((error: unknown) => {
    throw hasCode(error, 'Locked') ? new LogosError('Busy', `Session ${id} is at work. Stop it first.`) : error;
  });
  const doomed = `${folder}.deleted`;
  try {
    rename(folder, doomed);
  } finally {
    releaseId(workspace.stateDir, harnessId(id));
    unlock();
  }
  return doomed;
}
