/** Finds the sessions of a folder that has been renamed or moved, and brings them to its new place. */
import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { ignoring } from '../../../router/base/errors';
import { rename } from '../../../router/base/rename';
import { makeFolder, syncFolder } from '../../../router/base/stored';
import { poolFolder, shareAll } from '../../../router/journal/blob-pool';
import { stopBus } from '../client/bus';
import { knownStateDirs, rememberWorkspace, type Workspace, workspaceOf } from '../workspace/workspace';
import { sessionIds, sessionPaths, sessionsFolder } from './folder';

interface OtherWorkspace extends Workspace {
  sessions: number;
  /** Its folder no longer exists. */
  missing: boolean;
}

/** A state folder that is damaged, or from a newer Logos, is refused in its own workspace and troubles no other. */
function ifReadable(stateDir: string): Workspace[] {
  return ignoring(['Damaged', 'NewerFormat'], () => [workspaceOf(stateDir)]) ?? [];
}

/** The other workspaces that have sessions, those whose folder is missing first. */
export function otherWorkspaces({ home, stateDir }: Workspace): OtherWorkspace[] {
  return knownStateDirs(home)
    .filter((other) => other !== stateDir)
    .flatMap(ifReadable)
    .map((other) => ({ ...other, sessions: sessionIds(other).length, missing: !existsSync(other.root) }))
    .filter(({ sessions }) => sessions > 0)
    .sort((a, b) => Number(b.missing) - Number(a.missing));
}

/** Ends the bus of `from`, moves its sessions, and returns their ids. */
export async function attachSessions(workspace: Workspace, from: Workspace): Promise<string[]> {
  await stopBus(from.stateDir);
  // The old pool's links would keep the blobs on disk after their sessions are deleted. It is only a cache.
  await rm(poolFolder(from.stateDir), { recursive: true, force: true });
  rememberWorkspace(workspace);
  makeFolder(sessionsFolder(workspace));
  const ids = sessionIds(from);
  for (const id of ids) rename(sessionPaths(from, id).folder, sessionPaths(workspace, id).folder);
  syncFolder(sessionsFolder(workspace));
  for (const id of ids) shareAll(sessionPaths(workspace, id).blobs);
  return ids;
}
