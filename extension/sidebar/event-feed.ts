/** Follows the workspace's event stream on disk, so a view has its history, and stays right while the router is down. */
import { statSync } from 'node:fs';
import type { Dispose } from '../../router/base/signal';
import { type Follower, follow } from '../../router/journal/follow';
import { parseJson } from '../../router/journal/lines';
import { BusEvent } from '../../router/protocol/events';
import { statePaths } from '../../router/protocol/state-dir';
import type { Host } from '../host';

interface EventReader {
  /** Begins this far from the end. By default, at the start. */
  lastBytes?: number;
  /** A quick test of a line, which spares parsing it. */
  wants?(line: string): boolean;
  /** The stream is about to be read anew. */
  reset(): void;
  event(event: BusEvent): void;
  caughtUp(): void;
}

export function followEvents(
  host: Host,
  { lastBytes = Number.POSITIVE_INFINITY, wants, reset, event, caughtUp }: EventReader,
): Dispose {
  const path = statePaths.events(host.workspace.stateDir);
  let following: Follower | undefined;
  let file: bigint | undefined;

  /** Called for each new router, since the first one creates the file, and a later one may create it again. */
  const open = (): void => {
    const stat = statSync(path, { throwIfNoEntry: false, bigint: true });
    if (!stat || stat.ino === file) return;
    file = stat.ino;
    following?.stop();
    reset();
    following = follow(path, {
      from: { offset: Math.max(0, Number(stat.size) - lastBytes), line: 1 },
      visit(line) {
        // Reading may begin in the middle of a line. Real damage is for the router and `logos verify` to report.
        const parsed = (wants?.(line) ?? true) && BusEvent.safeParse(parseJson(line)).data;
        if (parsed) event(parsed);
      },
      caughtUp,
      failed(error) {
        file = undefined;
        host.log.warn(`${path} cannot be followed: ${error}`);
      },
    });
  };

  let router = host.bus?.peer.router;
  const stop = host.busChanged.on(() => {
    if (router !== host.bus?.peer.router) open();
    router = host.bus?.peer.router;
  });
  open();
  return () => {
    stop();
    following?.stop();
  };
}
