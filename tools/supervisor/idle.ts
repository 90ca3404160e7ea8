/** Ends a bus that no window, session or job has needed for a while, or whose workspace is gone. */
import { existsSync } from 'node:fs';
import { lock } from '../../router/base/lock';
import type { Peer } from '../../router/peer/peer';
import { statePaths } from '../../router/protocol/state-dir';
import type { BusNode } from '../../router/protocol/table';
import { runningIds } from '../../router/supervisor/processes';
import { readConfigOrDefaults } from '../lib/config/config';
import { JOB_PREFIX } from '../lib/contracts/shell';
import { Status } from '../lib/transcript/status';
import type { Workspace } from '../lib/workspace/workspace';

const ROOT_CHECK_MS = 5000;

/** A tool keeps the bus running by publishing `{ busy: true }`. */
function isNeeded({ vitals, table }: Peer): boolean {
  const inUse = table.nodes.some(
    ({ role, state, presence }) => presence !== 'lost' && (role === 'harness' || state?.busy === true),
  );
  return inUse || vitals.observers > 0;
}

export function whenIdle(peer: Peer, { home, stateDir }: Workspace, end: () => void): void {
  let timer: NodeJS.Timeout | undefined;
  const expire = (): void => {
    // A job is not a node, so only its lock shows that it runs.
    if (runningIds(stateDir).some((id) => id.startsWith(JOB_PREFIX))) timer?.refresh();
    // A client that is still connecting holds this lock. One that comes later waits until this process has exited.
    else lock(statePaths.useLock(stateDir), 0).then(end, () => timer?.refresh());
  };
  const update = (): void => {
    if (isNeeded(peer)) {
      clearTimeout(timer);
      timer = undefined;
    } else timer ??= setTimeout(expire, readConfigOrDefaults(home).idleMinutes * 60_000);
  };
  peer.changed.on(update);
  update();
}

/**
 * `logos down` finds a bus by the path of its workspace, so once that is gone nothing could stop its jobs and servers.
 * The bus ends when no client is attached and each session has paused. It checks twice, in case the folder is put back.
 */
export function whenOrphaned(peer: Peer, { root, stateDir }: Workspace, end: () => void): void {
  const isWorking = ({ role, state }: BusNode): boolean =>
    role === 'harness' && !Status.safeParse(state).data?.needsPerson;
  let wasGone = false;
  setInterval(() => {
    const isGone = !existsSync(root);
    if (wasGone && isGone && !peer.table.nodes.some(isWorking)) {
      lock(statePaths.useLock(stateDir), 0).then(end, () => undefined);
    }
    wasGone = isGone;
  }, ROOT_CHECK_MS).unref();
}
