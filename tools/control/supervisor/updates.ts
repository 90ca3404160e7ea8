/**
 * Moves the programs of a bus to this build. Each goes on serving until a moment when it has no call open, so that its
 * successor starts at once, and no caller waits for another's long call.
 */
import type { Peer } from '../../../router/peer/peer';
import { ROUTER } from '../../../router/protocol/node';
import { type BusNode, livingNode } from '../../../router/protocol/table';
import type { ProgramStart } from '../../../router/supervisor/program';
import type { Supervisor } from '../../../router/supervisor/supervisor';
import { isNewer } from '../runtime';
import { SHARDS } from '../services/shards';
import { hasJobs } from './idle';

/** A job is no node, so the bus hears nothing of its end. */
const LOOK_MS = 1000;

const isAtWork = ({ table }: Peer, stateDir: string): boolean =>
  table.nodes.some(({ role }) => role === 'harness') || hasJobs(stateDir);

/** The calls of a node with no listener pass through the router, and would be cut off if it were replaced. */
export const mayCarryCalls = (peer: Peer, stateDir: string): boolean =>
  peer.table.nodes.some(({ port, provides }) => port === undefined && provides.length > 0) && isAtWork(peer, stateDir);

export function updatePrograms(peer: Peer, supervisor: Supervisor, { stateDir, version }: ProgramStart): void {
  /** A request may be lost with the link to the router, so each link gets its own. */
  const asked = new Set<string>();

  async function waitWhile(busy: typeof isAtWork): Promise<void> {
    while (busy(peer, stateDir)) await peer.changed.until(() => !busy(peer, stateDir), { timeoutMs: LOOK_MS });
  }

  async function updateRouter(pid: number): Promise<void> {
    await waitWhile(mayCarryCalls);
    await supervisor.replace(ROUTER, pid);
  }

  async function updateTool(node: BusNode): Promise<void> {
    const { id, instance } = node;
    // The only long calls of the shard service are watches, which end when it is dismissed.
    if (id !== SHARDS && !(await peer.quiesce(node))) await waitWhile(isAtWork);
    if (livingNode(peer.table, id)?.instance === instance) peer.dismiss(id, id);
  }

  const once = (process: string, update: () => Promise<void>): void => {
    if (asked.has(process)) return;
    asked.add(process);
    update().catch(console.error);
  };
  const look = (): void => {
    const { router, table } = peer;
    if (!router) asked.clear();
    else if (isNewer(version, router.version)) once(ROUTER, () => updateRouter(router.pid));
    else if (router.version === version) {
      for (const node of table.nodes) {
        const isOutdated = node.presence === 'online' && supervisor.keeps(node.id) && isNewer(version, node.version);
        if (isOutdated) once(node.instance, () => updateTool(node));
      }
    }
  };
  peer.changed.on(look);
  look();
}
