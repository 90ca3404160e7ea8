/** Joins what a transcript implies with what the bus knows: a turn that no harness is working on has stalled. */
import type { Peer } from '../../../router/peer/peer';
import { ROUTER } from '../../../router/protocol/node';
import { livingNode } from '../../../router/protocol/table';
import { isRunning } from '../../../router/supervisor/processes';
import { harnessId } from '../contracts/session';
import { isBusy, Status } from '../transcript/status';
import type { Workspace } from '../workspace/workspace';

export function liveStatus({ stateDir }: Workspace, id: string, recorded: Status, peer?: Peer): Status {
  const nodeId = harnessId(id);
  const node = peer && livingNode(peer.table, nodeId);
  const alarm = node && peer.vitals.alarms[nodeId];
  if (alarm) return { state: 'waiting', reason: alarm };
  if (!isBusy(recorded)) return recorded;
  if (!isRunning(stateDir, nodeId)) return { state: 'stalled', reason: 'Its process ended in the middle of a turn.' };
  if (peer?.router && !node) return { state: 'stalled', reason: 'Its process does not answer.' };
  if (recorded.state === 'waiting') return recorded;
  const [blocked] = Object.entries(peer?.vitals.alarms ?? {}).filter(([who]) => who !== ROUTER);
  if (blocked) return { state: 'waiting', reason: blocked[1] };
  // Only the harness knows of a wait that leaves no entry, such as one for a provider.
  const published = Status.safeParse(node?.state).data;
  return published?.state === 'waiting' && !published.question && !published.until ? published : recorded;
}
