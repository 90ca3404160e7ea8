/** What sessions take on disk, how they are deleted, and how their space is freed. */
import { readdir, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import pMap from 'p-map';
import { hasCode, LogosError } from '../../../router/base/errors';
import { lock } from '../../../router/base/lock';
import { rename } from '../../../router/base/rename';
import { namesIn } from '../../../router/base/stored';
import { prunePool } from '../../../router/journal/blob-pool';
import { releaseId, runPath } from '../../../router/supervisor/processes';
import { harnessId } from '../contracts/session';
import { Jobs } from '../jobs/jobs';
import type { Workspace } from '../workspace/workspace';
import { existingSession, sessionPaths, sessionsFolder } from './folder';
import type { SessionSummary } from './list';

/** How long a harness that has been stopped may take to exit. */
const EXIT_MS = 5000;
const TRASH_SUFFIX = '.deleted';

export const DELETE_WARNING =
  'A deleted transcript cannot be brought back, and its edits can no longer be undone. Your files stay as they are.';

interface DiskUse {
  /** A content that several sessions share counts once. */
  total: number;
  /** A shared content counts for each session that has it. */
  bySession: Map<string, number>;
}

export async function diskUse(workspace: Workspace, ids: string[]): Promise<DiskUse> {
  const sessions = await pMap(ids, async (id) => ({ id, sizes: await sizesByInode(workspace, id) }), {
    concurrency: 4,
  });
  const sum = (sizes: Map<bigint, number>): number => [...sizes.values()].reduce((a, b) => a + b, 0);
  return {
    total: sum(new Map(sessions.flatMap(({ sizes }) => [...sizes]))),
    bySession: new Map(sessions.map(({ id, sizes }) => [id, sum(sizes)])),
  };
}

export const bytesOf = async (workspace: Workspace, id: string): Promise<number> =>
  (await diskUse(workspace, [id])).total;

async function sizesByInode(workspace: Workspace, id: string): Promise<Map<bigint, number>> {
  const { folder } = sessionPaths(workspace, id);
  // The session can be deleted, and a temporary file renamed, while they are being measured.
  const names = await readdir(folder, { recursive: true }).catch(() => []);
  const found = await Promise.all(names.map((name) => stat(join(folder, name), { bigint: true }).catch(() => null)));
  return new Map(found.flatMap((file) => (file?.isFile() ? [[file.ino, Number(file.size)]] : [])));
}

/** The sessions with these ids, and after them all their sub-sessions, which are deleted with them. Forks are not. */
export function withSubSessions(all: readonly SessionSummary[], ids: string[]): SessionSummary[] {
  const family = new Set(all.filter(({ id }) => ids.includes(id)));
  for (const { id } of family) for (const child of all) if (child.parent === id) family.add(child);
  return [...family];
}

/** All vanish before any is removed, so whoever watches the folder lists it a few times, and not once for each. */
export async function deleteSessions(workspace: Workspace, ids: string[]): Promise<void> {
  const deleted: string[] = [];
  try {
    // Sub-sessions go first, so that a delete which is cut short can be repeated with the parent's id.
    for (const id of ids.toReversed()) {
      await moveToTrash(workspace, id);
      deleted.push(id);
    }
  } finally {
    await new Jobs(workspace.stateDir).removeAllOf(deleted);
    await freeSpace(workspace);
  }
}

/** Removes deleted sessions, also those that a kill left behind, and the contents that no session has any longer. */
export async function freeSpace(workspace: Workspace): Promise<void> {
  const folder = sessionsFolder(workspace);
  const trash = namesIn(folder).filter((name) => name.endsWith(TRASH_SUFFIX));
  await Promise.all(trash.map((name) => rm(join(folder, name), { recursive: true, force: true, maxRetries: 3 })));
  await prunePool(workspace.stateDir);
}

/** The session vanishes in one step, while the lock of its harness keeps any from starting. */
async function moveToTrash(workspace: Workspace, id: string): Promise<void> {
  const { folder } = existingSession(workspace, id);
  const unlock = await lock(runPath(workspace.stateDir, harnessId(id), 'lock'), EXIT_MS).catch((error: unknown) => {
    throw hasCode(error, 'Locked') ? new LogosError('Busy', `Session ${id} is at work. Stop it first.`) : error;
  });
  try {
    rename(folder, folder + TRASH_SUFFIX);
  } finally {
    releaseId(workspace.stateDir, harnessId(id));
    unlock();
  }
}
