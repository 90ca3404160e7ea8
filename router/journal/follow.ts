/** Follows a journal that another process writes. It wakes on file events, and sees only what is synced. */

import { hasCode, LogosError } from '../base/errors';
import { watchPath } from '../base/watch';
import { type Position, readLines, START, type Visit } from './lines';

interface FollowOptions {
  from?: Position;
  visit: Visit;
  /** Called after each batch of lines, and once for the lines that were there at the start. */
  caughtUp?: (end: Position) => void;
  /** Called once, with a damaged line or any other error. Following has then ended. */
  failed: (error: unknown) => void;
}

export interface Follower {
  /** Resolves once everything written before the call has been visited. */
  refresh(): Promise<void>;
  stop(): void;
}

export function follow(path: string, { from = START, visit, caughtUp, failed }: FollowOptions): Follower {
  let position = from;
  let stopped = false;
  let queued = false;
  let reading = Promise.resolve();

  const stop = (): void => {
    stopped = true;
    unwatch();
  };
  const fail = (error: unknown): void => {
    if (stopped) return;
    stop();
    failed(hasCode(error, 'ENOENT') ? new LogosError('StateLost', `${path} has been deleted or moved.`) : error);
  };
  const read = async (): Promise<void> => {
    queued = false;
    if (stopped) return;
    position = await readLines(path, (text, start) => stopped || visit(text, start), { from: position, durable: true });
    if (!stopped) caughtUp?.(position);
  };
  const refresh = (): Promise<void> => {
    if (!queued) reading = reading.then(read).catch(fail);
    queued = true;
    return reading;
  };

  const unwatch = watchPath(path, refresh, fail);
  void refresh();
  return { refresh, stop };
}
