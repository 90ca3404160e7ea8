/** Folds the event stream into refusals, and what became of each. Pure, so a restart cannot change what a row says. */
import type { BusEvent, RejectionReceipt } from '../../router/protocol/events';
import type { Claim } from '../../router/protocol/node';
import { isMountNode, mountId, nameKey, rivalId } from '../../tools/lib/config/servers/names';
import { type ListedServer, ListedServers } from '../../tools/lib/contracts/mounts';
import { SUPERVISOR } from '../../tools/lib/contracts/supervisor';

type Resolution =
  | 'handed over'
  | 'gave up the name'
  | 'name is free'
  | 'allowed'
  | 'accepted later'
  | 'fixed'
  | 'turned off'
  | 'no longer listed';

/** A run of equal refusals. */
export interface ReceiptGroup {
  /** The latest of them. */
  receipt: RejectionReceipt;
  times: number;
  firstAt: number;
  /** Undefined while the refusal stands. */
  resolution?: Resolution;
  /** The MCP listing that was refused, as it last stood. */
  server?: ListedServer;
  /** The claimant is queued for the name. */
  waiting?: boolean;
}

export const REASONS: Record<RejectionReceipt['reason'], string> = {
  conflict: 'name taken',
  version: 'wrong version',
  schema: 'bad schema',
  consent: 'needs consent',
};

const KEPT = 500;

/** The states of a listing in which a refusal for each reason stands. */
const STANDING: Record<RejectionReceipt['reason'], ListedServer['state'][]> = {
  conflict: ['conflict'],
  consent: ['consent', 'input'],
  schema: ['invalid'],
  version: [],
};

const listingId = ({ name, source }: ListedServer): string => rivalId(name, source);

/** The supervisor refuses a listing, under the server's id. The router refuses a process, under a tool's name. */
const isAboutListing = ({ receipt }: ReceiptGroup): boolean => isMountNode(receipt.capability);

export class ReceiptFold {
  /** The latest comes last. */
  readonly groups = new Map<string, ReceiptGroup>();
  private servers: ListedServer[] = [];
  /** The listings whose name the person has handed to a rival. Their conflict is the outcome that was wanted. */
  private yielded = new Set<string>();

  /** Whether a line of the stream can matter. It spares parsing most of them. */
  readonly wants = (line: string): boolean =>
    line.includes('"rejected"') ||
    line.includes(`"id":"${SUPERVISOR}"`) ||
    (this.groups.size > 0 && !line.includes('"type":"state"'));

  add(event: BusEvent): void {
    if (event.type === 'rejected') this.refused(event);
    else if (event.type === 'online') this.joined(event.node);
    else if (event.type === 'gone' || (event.type === 'offline' && event.reason === 'left')) this.left(event.id);
    // A new router has an empty queue. A claimant that still waits registers again, and gets a new receipt.
    else if (event.type === 'epoch') for (const group of this.groups.values()) group.waiting = false;

    if ((event.type === 'online' || event.type === 'state') && event.id === SUPERVISOR) {
      const listed = ListedServers.safeParse(event.type === 'online' ? event.node.state : event.state).data;
      if (listed) this.listed(listed.servers);
    }
  }

  private refused(receipt: RejectionReceipt): void {
    const { capability, claimant, holder, reason, at, waiting } = receipt;
    const key = JSON.stringify([capability, claimant.id, holder?.id, reason]);
    const { times = 0, firstAt = at } = this.groups.get(key) ?? {};
    // The supervisor may publish a listing's state before or after it files the receipt.
    const server = this.servers.find(({ id, state }) => id === claimant.id && STANDING[reason].includes(state));
    const resolution = server && this.resolutionOf(receipt, server);
    this.groups.delete(key);
    this.groups.set(key, { receipt, times: times + 1, firstAt, waiting, server, resolution });
    const [oldest = ''] = this.groups.keys();
    if (this.groups.size > KEPT) this.groups.delete(oldest);
  }

  private joined({ id, pid, provides }: Claim): void {
    for (const group of this.groups.values()) {
      const { claimant, holder, capability, reason } = group.receipt;
      if (isAboutListing(group) || (group.resolution && group.resolution !== 'name is free')) continue;
      const hasName = id === capability || provides.some(({ name }) => name === capability);
      // Two copies of one program share an id, and only the pid tells the claimant from the holder.
      const isClaimant = id === claimant.id && (id !== holder?.id || pid === claimant.pid);
      if (isClaimant) group.resolution = reason === 'conflict' && hasName ? 'handed over' : 'accepted later';
      else if (hasName) group.resolution = undefined;
    }
  }

  private left(id: string): void {
    for (const group of this.groups.values()) {
      const { holder, reason } = group.receipt;
      if (reason === 'conflict' && holder?.id === id && !isAboutListing(group)) group.resolution ??= 'name is free';
    }
  }

  private listed(servers: ListedServer[]): void {
    const before = new Map(this.servers.map((server) => [listingId(server), server]));
    const was = (server: ListedServer | undefined): ListedServer | undefined => server && before.get(listingId(server));
    const hasYielded = (rival: ListedServer): boolean =>
      was(rival)?.id === mountId(rival.name) &&
      was(servers.find(({ id }) => id.toLowerCase() === nameKey(rival.name)))?.state === 'conflict';
    const rivals = servers.filter(({ state }) => state === 'conflict');
    this.yielded = new Set(rivals.filter((it) => this.yielded.has(listingId(it)) || hasYielded(it)).map(listingId));
    this.servers = servers;

    for (const group of this.groups.values()) {
      if (!isAboutListing(group) || (group.resolution && group.resolution !== 'gave up the name')) continue;
      const { receipt, server: known } = group;
      const now = servers.find((server) =>
        known ? listingId(server) === listingId(known) : [server.id, listingId(server)].includes(receipt.claimant.id),
      );
      group.server = now ?? known;
      group.resolution = now ? this.resolutionOf(receipt, now) : 'no longer listed';
    }
  }

  private resolutionOf({ reason }: RejectionReceipt, server: ListedServer): Resolution | undefined {
    const { state } = server;
    if (reason === 'conflict' && this.yielded.has(listingId(server))) return 'gave up the name';
    if (STANDING[reason].includes(state)) return undefined;
    if (state === 'declined') return 'turned off';
    if (reason === 'conflict') return 'handed over';
    if (reason !== 'consent') return 'fixed';
    return state === 'conflict' ? 'gave up the name' : 'allowed';
  }
}
