/** Where sessions are kept, and how a new one is created. */
import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join, sep } from 'node:path';
import { LogosError } from '../../../router/base/errors';
import { namesIn, replaceFile } from '../../../router/base/stored';
import { type EntryOf, TRANSCRIPT_FORMAT } from '../transcript/entries';
import { rememberWorkspace, type Workspace } from '../workspace/workspace';

export interface SessionPaths {
  folder: string;
  transcript: string;
  blobs: string;
  snapshot: string;
  log: string;
}

const SESSIONS = 'sessions';
const SESSION_ID = /^[\w-]{1,120}$/;

export const sessionsFolder = ({ stateDir }: Workspace): string => join(stateDir, SESSIONS);

export function sessionPaths(workspace: Workspace, id: string): SessionPaths {
  const folder = join(workspace.stateDir, SESSIONS, id);
  // Concatenated, because `join` normalises the whole path each time, which slows a list of thousands of sessions.
  return {
    folder,
    transcript: `${folder}${sep}transcript.jsonl`,
    blobs: `${folder}${sep}blobs`,
    snapshot: `${folder}${sep}snapshot.json`,
    log: `${folder}${sep}harness.log`,
  };
}

export function sessionIds(workspace: Workspace): string[] {
  return namesIn(sessionsFolder(workspace)).filter((name) => SESSION_ID.test(name));
}

export function existingSession(workspace: Workspace, id: string): SessionPaths {
  const paths = sessionPaths(workspace, id);
  if (SESSION_ID.test(id) && existsSync(paths.transcript)) return paths;
  throw new LogosError(
    'UnknownSession',
    `There is no session "${id}" in ${workspace.root}. "logos sessions" lists them.`,
  );
}

export const newSessionId = (): string => randomBytes(5).toString('hex');

export function newHeader({ root }: Workspace, id: string): EntryOf<'session'> {
  return { seq: 1, type: 'session', at: Date.now(), format: TRANSCRIPT_FORMAT, id, workspace: root };
}

/** Makes an empty session, unless one with that id is there already, and returns its id. */
export function createSession(
  workspace: Workspace,
  id: string = newSessionId(),
  parent?: EntryOf<'session'>['parent'],
): string {
  const { transcript } = sessionPaths(workspace, id);
  rememberWorkspace(workspace);
  if (!existsSync(transcript)) replaceFile(transcript, `${JSON.stringify({ ...newHeader(workspace, id), parent })}\n`);
  return id;
}
