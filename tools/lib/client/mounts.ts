/** What the CLI, the editor and sessions do with the supervisor's MCP servers. */

import { LogosError } from '../../../router/base/errors';
import type { Peer } from '../../../router/peer/peer';
import { livingNode } from '../../../router/protocol/table';
import { mountId } from '../config/servers/names';
import { decideMount, giveInputs, listMounts, type Mount, MountState, StartingMounts } from '../contracts/mounts';
import { SUPERVISOR } from '../contracts/supervisor';
import { quote } from '../text/escape';

/** How long after a client has started its first request may be held back for servers. */
const START_TIMEOUT_MS = 10_000;
/** The supervisor's answer can overtake the router's broadcast. */
const BROADCAST_MS = 2000;

/** Allows a server exactly as it was listed when `mount` was read. */
export async function allowMount(
  peer: Peer,
  { listing, message = '' }: Mount,
  values: Record<string, string>,
): Promise<void> {
  if (!listing) throw new LogosError('BadConfig', message);
  if (listing.inputs.length > 0) await peer.request(giveInputs, { digest: listing.digest, values });
  await peer.request(decideMount, { digest: listing.digest, allow: true });
}

/** Resolves once a server can be called, and throws with the reason if it did not start. */
export async function awaitMount(peer: Peer, { name }: Pick<Mount, 'name'>): Promise<Mount> {
  const id = mountId(name);
  const mount = (await peer.request(listMounts, { awaiting: id })).find((candidate) => candidate.id === id);
  if (mount?.state !== 'running') {
    throw new LogosError('Failed', mount?.message ?? `The MCP server ${quote(name)} was stopped as it started.`);
  }
  const seen = (): boolean =>
    MountState.safeParse(livingNode(peer.table, id)?.state).data?.digest === mount.listing?.digest;
  await peer.changed.until(seen, { timeoutMs: BROADCAST_MS });
  return mount;
}

/** Waits for servers that are starting, so that the first tool list on a new bus has their tools in it. */
export async function awaitStartingServers(
  peer: Peer,
  { signal, onWaiting }: { signal?: AbortSignal; onWaiting?(reason: string): void } = {},
): Promise<void> {
  const timeoutMs = START_TIMEOUT_MS - performance.now();
  if (timeoutMs <= 0) return;
  const starting = (): string[] =>
    (StartingMounts.safeParse(livingNode(peer.table, SUPERVISOR)?.state).data?.starting ?? []).filter(
      (id) => !peer.table.nodes.some((node) => node.id === id),
    );
  if (starting().length === 0) return;
  onWaiting?.(`Waiting for ${starting().join(', ')} to start`);
  await peer.changed.until(() => starting().length === 0, { abort: signal, timeoutMs });
  onWaiting?.('');
}
