/** Lists the sessions of a workspace. An index caches what each transcript said, by its stamp. */
import { existsSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import pMap from 'p-map';
import * as z from 'zod';
import { messageOf } from '../../../router/base/errors';
import { readStored, replaceFile, writeCache } from '../../../router/base/stored';
import { DamagedLine } from '../../../router/journal/lines';
import type { Peer } from '../../../router/peer/peer';
import type { SessionState } from '../transcript/state';
import { Status, statusOf } from '../transcript/status';
import { stampOf } from '../workspace/stamp';
import { refuseNewerFolder, type Workspace } from '../workspace/workspace';
import { sessionIds, sessionPaths } from './folder';
import { liveStatus } from './liveness';
import { loadSession, replayTranscript } from './load';

const RecordedSummary = z.object({
  status: Status,
  title: z.string(),
  updatedAt: z.number(),
  model: z.string().optional(),
  parent: z.string().optional(),
  archived: z.boolean().optional(),
  /** In a damaged session, the last entry that can be trusted, and so forked from. */
  lastGood: z.int().optional(),
});
type RecordedSummary = z.infer<typeof RecordedSummary>;

const Indexed = RecordedSummary.extend({ id: z.string(), stamp: z.string() });
const Index = z.object({ format: z.literal(1), sessions: z.array(Indexed) });

export interface SessionSummary extends Status, Omit<RecordedSummary, 'status'> {
  id: string;
  transcript: string;
}

/** Transcripts replayed at once. */
const WORKERS = 4;

/** Newest first. Without a peer, a harness counts as answering for as long as it lives. */
export async function listSessions(workspace: Workspace, peer?: Peer): Promise<SessionSummary[]> {
  refuseNewerFolder(workspace.stateDir);
  const path = join(workspace.stateDir, 'index.json');
  const cached = new Map(readStored(path, Index, { cache: true })?.sessions.map((session) => [session.id, session]));
  const sessions: z.infer<typeof Indexed>[] = [];
  const stale: { id: string; stamp: string }[] = [];
  for (const id of sessionIds(workspace)) {
    const stat = statSync(sessionPaths(workspace, id).transcript, { throwIfNoEntry: false });
    if (!stat) continue;
    const stamp = stampOf(stat);
    const known = cached.get(id);
    if (known?.stamp === stamp) sessions.push(known);
    else stale.push({ id, stamp });
  }

  const changed = stale.length > 0 || sessions.length !== cached.size;
  await pMap(stale, async (next) => sessions.push({ ...next, ...(await read(workspace, next.id)) }), {
    concurrency: WORKERS,
  });
  if (changed) writeCache(path, { format: 1, sessions });
  return sessions
    .map(({ id, stamp: _, ...recorded }) => summarize(workspace, id, recorded, peer))
    .sort((a, b) => b.updatedAt - a.updatedAt);
}

export async function describeSession(workspace: Workspace, id: string, peer?: Peer): Promise<SessionSummary> {
  return summarize(workspace, id, await read(workspace, id), peer);
}

const archiveMark = (workspace: Workspace, id: string): string => join(sessionPaths(workspace, id).folder, 'archived');

/** Nothing can be added to a damaged transcript, so a file beside it says that its session is archived. */
export function archiveDamaged(workspace: Workspace, id: string, archived: boolean): void {
  if (archived) replaceFile(archiveMark(workspace, id), '');
  else rmSync(archiveMark(workspace, id), { force: true });
}

function summarize(
  workspace: Workspace,
  id: string,
  { status, ...rest }: RecordedSummary,
  peer?: Peer,
): SessionSummary {
  return {
    id,
    ...liveStatus(workspace, id, status, peer),
    transcript: sessionPaths(workspace, id).transcript,
    ...rest,
    ...(status.state === 'damaged' && { archived: existsSync(archiveMark(workspace, id)) }),
  };
}

function recordedIn(state: SessionState): RecordedSummary {
  const { title = '', model, archived } = state.settings;
  return {
    status: statusOf(state),
    title,
    updatedAt: state.updatedAt,
    model,
    archived,
    parent: state.header?.parent?.session,
  };
}

/** One bad session never blocks the list: whatever is wrong with it becomes its status. */
async function read(workspace: Workspace, id: string): Promise<RecordedSummary> {
  try {
    return recordedIn((await loadSession(workspace, id)).state);
  } catch (error) {
    const status: Status = { state: 'damaged', reason: messageOf(error) };
    let good: SessionState | undefined;
    if (error instanceof DamagedLine) {
      const keep = (_: unknown, state: SessionState): void => {
        good = state;
      };
      await replayTranscript(sessionPaths(workspace, id).transcript, keep).catch(() => undefined);
    }
    return good ? { ...recordedIn(good), status, lastGood: good.seq } : { status, title: '', updatedAt: 0 };
  }
}
