/** Who is on the bus: admits claims, queues standbys, and drains the nodes that leave. */
import { connect } from 'node:net';
import type { Link } from '../peer/link';
import type { OfflineReason, Rejection } from '../protocol/events';
import type { Receipt } from '../protocol/frames';
import { DRAIN_TIMEOUT_MS, PING_MS, RESTART_TIMEOUT_MS } from '../protocol/limits';
import type { Claim, JsonObject, OnConflict } from '../protocol/node';
import { type BusNode, dependents, livingNode } from '../protocol/table';
import { isAlive } from '../supervisor/processes';
import { conflict, conflictingNodes, validateClaim, versionMismatch } from './claims';
import type { EventStream } from './stream';

export interface Member {
  link: Link;
  claim?: Claim;
  /** It has finished the calls that may need a provider that is leaving. */
  drained?: boolean;
}

export class Registry {
  /** The members that hold an id. */
  private readonly holders = new Map<string, Member>();
  private queue: Member[] = [];

  constructor(
    private readonly stream: EventStream,
    private readonly isShuttingDown: () => boolean,
  ) {}

  /** Deals with the nodes that the last router knew. A living one keeps its names until it returns. */
  async inherit(): Promise<void> {
    const deadline = performance.now() + DRAIN_TIMEOUT_MS;
    const away = (): BusNode[] => this.stream.decided.nodes.filter(({ presence }) => presence === 'away');
    const sweep = async (): Promise<void> => {
      await Promise.all(
        away().map(async (node) => {
          // A pid may have been reused since, so past the deadline only an open port proves that the node is alive.
          const lives = isAlive(node.pid) && (node.port ? await accepts(node.port) : performance.now() < deadline);
          if (!lives && away().includes(node)) this.remove(node.id, 'lost');
        }),
      );
      if (away().length > 0) setTimeout(sweep, PING_MS / 8).unref();
    };
    for (const node of this.stream.decided.nodes) if (node.presence === 'lost') this.forgetLater(node);
    await sweep();
  }

  linkOf(id: string): Link | undefined {
    return this.holders.get(id)?.link;
  }

  register(member: Member, claim: Claim, onConflict: OnConflict): void {
    const holds = this.holds(member);
    if (!holds) member.claim = claim;
    this.dequeue(member);
    // An observer that provides nothing changes no supply, so it leaves no trace in the stream.
    if (!holds && claim.role === 'observer' && claim.provides.length === 0) {
      member.link.send({ type: 'receipt', receipt: { status: 'accepted' } });
      return;
    }
    const invalid = validateClaim(this.stream.decided, claim);
    const holders = conflictingNodes(this.stream.decided, claim);
    const [holder] = holders;
    if (invalid) this.reject(member, invalid);
    else if (!holder || onConflict === 'replace') {
      for (const { id } of holders) this.recordOffline(id, 'replaced');
      this.admit(member, claim);
      this.promote();
    } else {
      const waiting = onConflict !== 'fail' && !holds;
      if (waiting) this.queue.push(member);
      if (onConflict === 'standby' && !holds) this.answer(member, { status: 'queued' });
      else this.reject(member, { ...conflict(claim, holder), ...(waiting && { waiting }) });
    }
  }

  publish(member: Member, state: JsonObject): void {
    if (!member.claim) return;
    member.claim = { ...member.claim, state };
    if (this.holds(member)) this.stream.record({ type: 'state', id: member.claim.id, state });
  }

  leave(member: Member): void {
    this.dequeue(member);
    if (member.claim && this.holds(member)) this.dismiss(member.claim.id);
  }

  /**
   * Removes a node: at once if a successor is queued for its names, else after its dependents have drained. A node
   * that is its own successor is being restarted, so its callers wait for it.
   */
  dismiss(id: string, successor?: string): void {
    const node = livingNode(this.stream.decided, id);
    if (!node) return;
    const first = this.queue.filter(({ claim }) => claim?.id === successor);
    // Do nothing if the named successor is not queued, or the names would be left with no provider.
    if (successor !== undefined && successor !== id && first.length === 0) return;
    this.queue = [...new Set([...first, ...this.queue])];
    if (this.queue.some(({ claim }) => claim && conflictingNodes(this.stream.decided, claim).includes(node))) {
      this.remove(id, 'replaced');
      return;
    }
    if (successor === id) {
      this.remove(id, 'restarting');
      return;
    }
    const waitingOn = dependents(this.stream.decided, id);
    if (waitingOn.length === 0) {
      this.remove(id, 'left');
      return;
    }
    for (const dependent of waitingOn) {
      const member = this.holders.get(dependent.id);
      if (member) member.drained = false;
    }
    this.stream.record({ type: 'leaving', id });
    setTimeout(() => {
      if (livingNode(this.stream.decided, id)?.instance === node.instance) this.remove(id, 'left');
    }, DRAIN_TIMEOUT_MS).unref();
  }

  drained(member: Member): void {
    member.drained = true;
    this.finishLeaving();
  }

  disconnected(member: Member, cause: OfflineReason): void {
    this.dequeue(member);
    if (member.claim && this.holds(member)) this.remove(member.claim.id, cause);
  }

  private holds(member: Member): boolean {
    return member.claim !== undefined && this.holders.get(member.claim.id) === member;
  }

  private dequeue(member: Member): void {
    this.queue = this.queue.filter((queued) => queued !== member);
  }

  private admit(member: Member, claim: Claim): void {
    member.claim = claim;
    this.holders.set(claim.id, member);
    this.stream.record({ type: 'online', id: claim.id, node: claim });
    this.answer(member, { status: 'accepted' });
    for (const dependent of dependents(this.stream.decided, claim.id)) {
      const rejection = versionMismatch(this.stream.decided, dependent);
      if (rejection?.holder?.id === claim.id) this.stream.record({ type: 'rejected', ...rejection });
    }
  }

  private reject(member: Member, rejection: Rejection): void {
    this.answer(member, { status: 'rejected', rejection: this.stream.record({ type: 'rejected', ...rejection }) });
  }

  private answer({ link }: Member, receipt: Receipt): void {
    void this.stream.settled().then(() => link.send({ type: 'receipt', receipt }));
  }

  private remove(id: string, reason: OfflineReason): void {
    this.recordOffline(id, reason);
    this.promote();
    this.finishLeaving();
  }

  private recordOffline(id: string, reason: OfflineReason): void {
    this.holders.delete(id);
    this.stream.record({ type: 'offline', id, reason, ...(this.isShuttingDown() && { shutdown: true }) });
    const lost = this.stream.decided.nodes.find((node) => node.id === id);
    if (lost) this.forgetLater(lost);
  }

  private forgetLater(lost: BusNode): void {
    setTimeout(() => {
      if (this.stream.decided.nodes.includes(lost)) this.stream.record({ type: 'gone', id: lost.id });
    }, RESTART_TIMEOUT_MS).unref();
  }

  /** Admits those in the queue whose names have come free. */
  private promote(): void {
    for (const member of this.queue) {
      if (!member.claim || conflictingNodes(this.stream.decided, member.claim).length > 0) continue;
      this.dequeue(member);
      this.admit(member, member.claim);
    }
  }

  private finishLeaving(): void {
    const table = this.stream.decided;
    const finished = ({ id }: BusNode): boolean => this.holders.get(id)?.drained ?? true;
    const free = table.nodes.find(
      ({ id, presence }) => presence === 'leaving' && dependents(table, id).every(finished),
    );
    if (free) this.remove(free.id, 'left');
  }
}

/** The kernel accepts a connection even for a frozen process, and refuses it for a dead one. */
function accepts(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect(port, '127.0.0.1');
    const done = (open: boolean): void => {
      socket.destroy();
      resolve(open);
    };
    socket.on('connect', () => done(true)).on('error', () => done(false));
    socket.setTimeout(PING_MS, () => done(true));
  });
}
