/** Whether a program of the bus can be called. */
import { type BusNode, livingNode } from '../../../router/protocol/table';
import { pidOf } from '../../../router/supervisor/processes';
import type { Client } from './bus';

/** The table may still list a process that has just died, so its lock is looked at too. */
export function servingNode({ peer, workspace }: Pick<Client, 'peer' | 'workspace'>, id: string): BusNode | undefined {
  const node = livingNode(peer.table, id);
  return node?.presence === 'online' && node.pid === pidOf(workspace.stateDir, id) ? node : undefined;
}
