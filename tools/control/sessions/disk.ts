/** What a session takes on disk, and how it is deleted. */

import { readdir, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { lock } from '../../../router/journal/lock';
import { rename } from '../../../router/journal/rename';
import { hasCode, LogosError } from '../../../router/protocol/errors';
import { runPath, vacate } from '../../../router/supervisor/processes';
import { harnessId } from '../services/session';
import type { Workspace } from '../workspace';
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

/** The session vanishes in one step, while the lock of its harness keeps any from starting. */
export async function deleteSession(workspace: Workspace, id: string): Promise<void> {
  const { folder } = existingSession(workspace, id);
  const unlock = await lock(runPath(workspace.stateDir, harnessId(id), 'lock'), EXIT_MS).catch((error: unknown) => {
    throw hasCode(error, 'Locked') ? new LogosError('Busy', `Session ${id} is at work. Stop it first.`) : error;
  });
  const doomed = `${folder}.deleted`;
  try {
    rename(folder, doomed);
  } finally {
    vacate(workspace.stateDir, harnessId(id));
    unlock();
  }
  await rm(doomed, { recursive: true, force: true, maxRetries: 3 });
}
