/**
 * Moves the programs of a bus to this build. Each goes on serving until a moment when it has no call open, so that its
 * successor starts at once, and no caller waits for another's long call.
 */
import type { Peer } from '../../router/peer/peer';
import { ROUTER } from '../../router/protocol/node';
import { type BusNode, livingNode } from '../../router/protocol/table';
import type { Supervisor } from '../../router/supervisor/supervisor';
import { isNewer } from '../lib/client/runtime';
import { SHARDS } from '../lib/contracts/shards';
import { hasSessions, mayCarryCalls } from '../lib/contracts/supervisor';

export function updatePrograms(peer: Peer, supervisor: Supervisor, version: string): void {
  /** A request may be lost with the link to the router, so each link gets its own. */
  const asked = new Set<string>();

  async function updateRouter(pid: number): Promise<void> {
    await peer.changed.until(() => !mayCarryCalls(peer.table));
    await supervisor.replace(ROUTER, pid);
  }

  async function updateTool(node: BusNode): Promise<void> {
    const { id, instance } = node;
    // The only long calls of the shard service are watches, which end when it is dismissed.
    if (id !== SHARDS && !(await peer.quiesce(node))) await peer.changed.until(() => !hasSessions(peer.table));
    if (livingNode(peer.table, id)?.instance === instance) peer.dismiss(id, id);
  }

  const once = (process: string, update: () => Promise<void>): void => {
    if (asked.has(process)) return;
    asked.add(process);
    update().catch(console.error);
  };
  const update = (): void => {
    const { router, table } = peer;
    if (!router) asked.clear();
    else if (isNewer(version, router.version)) once(ROUTER, () => updateRouter(router.pid));
    else if (router.version === version) {
      for (const node of table.nodes) {
        const isOutdated =
          node.presence === 'online' && supervisor.supervises(node.id) && isNewer(version, node.version);
        if (isOutdated) once(node.instance, () => updateTool(node));
      }
    }
  };
  peer.changed.on(update);
  update();
}
