/** Reads sessions from disk. Any number of readers may do so while a harness writes. */
import { type Follower, follow } from '../../../router/journal/follow';
import { DamagedLine, type Position, readLines, type Visit } from '../../../router/journal/lines';
import type { Entry } from '../transcript/entries';
import { replayLine } from '../transcript/replay';
import { initialState, type SessionState } from '../transcript/state';
import type { Workspace } from '../workspace/workspace';
import { existingSession } from './folder';
import { readSnapshot, SNAPSHOT_EVERY_BYTES, type SnapshotMark, writeSnapshot } from './snapshot';

export interface LoadedSession {
  state: SessionState;
  end: Position;
  /** The snapshot that the replay began at. */
  checkpoint?: SnapshotMark;
}

/** The latest state of a session. It throws `Damage` with the first bad line. */
export async function loadSession(workspace: Workspace, id: string): Promise<LoadedSession> {
  const loaded = await replaySession(workspace, id);
  const { state, end, checkpoint } = loaded;
  // Whoever first has to replay a long stretch saves a snapshot for later readers.
  if (end.offset - (checkpoint?.end.offset ?? 0) > 2 * SNAPSHOT_EVERY_BYTES) {
    await writeSnapshot(existingSession(workspace, id), state, end, checkpoint);
  }
  return loaded;
}

/** Like `loadSession`, but writes no snapshot. It is for the harness, which writes its own. */
export async function replaySession(workspace: Workspace, id: string): Promise<LoadedSession> {
  const paths = existingSession(workspace, id);
  const snapshot = await readSnapshot(paths);
  const state = snapshot?.state ?? initialState();
  const end = await readLines(paths.transcript, (text, { line }) => replayLine(state, text, line), {
    from: snapshot?.end,
  });
  if (!state.header) throw new DamagedLine(1, 'I1: the "session" entry is missing');
  return { state, end, checkpoint: snapshot && { end: snapshot.end, checksum: snapshot.checksum } };
}

/** Receives an entry, the state just after it, the position of its line, and that line. */
type EntryVisit = (entry: Entry, state: SessionState, start: Position, text: string) => void;

/** Ends a replay early. */
class StopReplay {}

/** Replays a transcript from its first line, up to and including the entry `untilSeq` if that is given. */
export async function replayTranscript(path: string, visit?: EntryVisit, untilSeq?: number): Promise<SessionState> {
  const state = initialState();
  const replay: Visit = (text, start) => {
    const entry = replayLine(state, text, start.line);
    visit?.(entry, state, start, text);
    if (entry.seq === untilSeq) throw new StopReplay();
  };
  try {
    await readLines(path, replay, { durable: true });
  } catch (error) {
    if (!(error instanceof StopReplay)) throw error;
  }
  return state;
}

export interface SessionFollower {
  /** Where to begin. By default, at the first line. Its state is folded on in place. */
  from?: LoadedSession;
  entry?: EntryVisit;
  caughtUp?(state: SessionState): void;
  failed(error: unknown): void;
}

/** Follows a session live, and sees each entry only once it is durable. */
export function followSession(
  workspace: Workspace,
  id: string,
  { from, entry, caughtUp, failed }: SessionFollower,
): Follower {
  const state = from?.state ?? initialState();
  return follow(existingSession(workspace, id).transcript, {
    from: from?.end,
    visit(text, start) {
      const replayed = replayLine(state, text, start.line);
      entry?.(replayed, state, start, text);
    },
    caughtUp: () => caughtUp?.(state),
    failed,
  });
}
