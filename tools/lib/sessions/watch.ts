/** Follows one session's entries and its live status together. */
import type { Follower } from '../../../router/journal/follow';
import { isRunning } from '../../../router/supervisor/processes';
import type { Client } from '../client/bus';
import { harnessId } from '../contracts/session';
import type { SessionState } from '../transcript/state';
import { type Status, statusOf } from '../transcript/status';
import { liveStatus } from './liveness';
import { followSession, type SessionFollower } from './load';

interface SessionWatcher extends SessionFollower {
  /** Called once caught up, and whenever the status changes. */
  status(status: Status, state: SessionState): void;
}

/** A harness that lives but has left the table gets this long to register again before it counts as stalled. */
export const RECONNECT_GRACE_MS = 500;

export function watchSession(
  { workspace, peer }: Pick<Client, 'workspace' | 'peer'>,
  id: string,
  watcher: SessionWatcher,
): Follower {
  let lastReported = '';
  let stall: 'none' | 'suspected' | 'confirmed' = 'none';
  let timer: NodeJS.Timeout | undefined;

  const following = followSession(workspace, id, {
    ...watcher,
    caughtUp(state) {
      watcher.caughtUp?.(state);
      const status = liveStatus(workspace, id, statusOf(state), peer);
      if (status.state !== 'stalled') stall = 'none';
      else if (stall !== 'confirmed') {
        // The harness may have written its last entry and exited since the file was read, so it is read once more.
        if (stall === 'none' || !isRunning(workspace.stateDir, harnessId(id))) recheck();
        return;
      }
      if (JSON.stringify(status) !== lastReported) watcher.status(status, state);
      lastReported = JSON.stringify(status);
    },
  });

  function recheck(): void {
    stall = 'suspected';
    clearTimeout(timer);
    const confirm = (): void => {
      if (stall === 'suspected') stall = 'confirmed';
      void following.refresh();
    };
    timer = setTimeout(confirm, isRunning(workspace.stateDir, harnessId(id)) ? RECONNECT_GRACE_MS : 0);
  }

  const stopListening = peer.changed.on(() => void following.refresh());
  return {
    refresh: following.refresh,
    stop(): void {
      clearTimeout(timer);
      stopListening();
      following.stop();
    },
  };
}

interface WatchControls<Result> {
  finish(result: Result): void;
  fail(error: unknown): void;
  /** Fires once either has been called. */
  over: AbortSignal;
}

/** Watches a session until the watcher finishes or fails, and then stops. */
export function watchUntil<Result = void>(
  client: Pick<Client, 'workspace' | 'peer'>,
  id: string,
  watcherFor: (ending: WatchControls<Result>) => Omit<SessionWatcher, 'failed'>,
): Promise<Result> {
  const over = new AbortController();
  return new Promise<Result>((finish, fail) => {
    const watching = watchSession(client, id, { ...watcherFor({ finish, fail, over: over.signal }), failed: fail });
    over.signal.addEventListener('abort', watching.stop);
  }).finally(() => over.abort());
}
