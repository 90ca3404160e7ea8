/** Makes the servers that run match the servers that are wanted, and files a receipt for each one that is refused. */

import { LogosError } from '../../../router/base/errors';
import { Signal } from '../../../router/base/signal';
import type { Peer } from '../../../router/peer/peer';
import type { Rejection } from '../../../router/protocol/events';
import { statePaths } from '../../../router/protocol/state-dir';
import { type BusNode, livingNode } from '../../../router/protocol/table';
import { canonicalEnvName } from '../../lib/config/environment';
import { LAUNCH_VARIABLE } from '../../lib/config/servers/entry';
import { isMountNode } from '../../lib/config/servers/names';
import { describeServer } from '../../lib/config/servers/wording';
import { EDITOR_PROXY, type EditorProxy } from '../../lib/contracts/model';
import { type ListedServer, type Mount, MountState } from '../../lib/contracts/mounts';
import type { Workspace } from '../../lib/workspace/workspace';
import type { Programs } from '../programs';
import { Catalogue } from './catalogue';
import type { Decision } from './plan';

const REASONS: Partial<Record<Decision['state'], Rejection['reason']>> = {
  consent: 'consent',
  input: 'consent',
  conflict: 'conflict',
  invalid: 'schema',
};

/** A published state may have 64 KiB, of which the servers get this much. */
const MAX_PUBLISHED_CHARACTERS = 48_000;

type StartFailure = Pick<Mount, 'message' | 'crash'>;

export class Mounts {
  /** Fires when what `list` gives may have changed. */
  readonly changed = new Signal();
  readonly catalogue: Catalogue;
  private decisions: Decision[] = [];
  /** What each node was last launched with, as JSON. */
  private readonly launches = new Map<string, string>();
  /** Why a node that was launched is not on the bus, once it has failed to get there. */
  private readonly failures = new Map<string, StartFailure>();
  /** The instances that have been asked to go. */
  private readonly outdated = new Set<string>();
  private filed = new Set<string>();
  private peer: Peer | undefined;
  private proxy: EditorProxy | undefined;

  constructor(
    workspace: Workspace,
    private readonly programs: Programs,
  ) {
    this.catalogue = new Catalogue(workspace, () => this.reload());
    programs.supervisor.changed.on(() => this.changed.emit());
    programs.supervisor.crashed.on(({ id, error }) => {
      this.noteFailure(id, { message: `${error} Its log is ${statePaths.log(workspace.stateDir, id)}.`, crash: error });
    });
    this.reload();
  }

  /** Follows the bus, which tells of servers that have started and of those that an earlier supervisor left running. */
  watch(peer: Peer): void {
    this.peer = peer;
    peer.onEvent((event) => {
      if (event.type === 'online') this.failures.delete(event.id);
      if (event.type === 'rejected' && event.reason === 'conflict' && event.claimant.pid !== process.pid) {
        this.noteFailure(event.claimant.id, { message: event.message });
      }
    });
    peer.changed.on(() => this.reconcile());
    this.reconcile();
  }

  reload(): void {
    this.decisions = this.catalogue.read();
    const wanted = new Map(this.decisions.flatMap((it) => (it.state === 'wanted' ? [[it.id, it.launch]] : [])));
    for (const id of this.launches.keys()) {
      if (wanted.has(id)) continue;
      this.launches.delete(id);
      this.retire(id, () => this.programs.stop(id));
    }
    for (const [id, launch] of wanted) {
      const proxy = launch.server.transport.type === 'stdio' ? undefined : this.proxy;
      const [before, now] = [this.launches.get(id), JSON.stringify({ ...launch, proxy })];
      if (before === now) continue;
      this.launches.set(id, now);
      this.failures.delete(id);
      const program = { id, program: 'mcp', args: [id], env: { [LAUNCH_VARIABLE]: now } };
      if (before === undefined) this.programs.supervise(program);
      else this.retire(id, () => this.programs.change(program));
    }
    this.reconcile();
  }

  /** Finds the editor's proxy among the model client's keys. HTTP servers are started anew when it changes. */
  followProxy(keys: Record<string, string>): void {
    const [url, bypass] = [EDITOR_PROXY.url, EDITOR_PROXY.bypass].map(
      (name) => keys[canonicalEnvName(name)] || undefined,
    );
    if (url === this.proxy?.url && bypass === this.proxy?.bypass) return;
    this.proxy = url || bypass ? { url, bypass } : undefined;
    this.reload();
  }

  /** Gives a server that was stopped, or given up on, a new start. */
  restartIfDown(id: string): void {
    const state = this.list().find((mount) => mount.id === id)?.state;
    if (state !== 'stopped' && state !== 'failing') return;
    this.launches.delete(id);
    this.reload();
  }

  /** Starts a server anew as it is listed now. It throws if that listing may not run, whatever ran under its id before. */
  async restart(id: string): Promise<void> {
    const before = this.launches.get(id);
    this.reload();
    const decision = this.decisions.find((it) => it.id === id);
    if (!decision) throw new LogosError('NoProvider', `No MCP server is listed as ${id}.`);
    if (decision.state !== 'wanted') throw new LogosError('Forbidden', decision.message);
    if (!this.node(id)) this.restartIfDown(id);
    else if (this.launches.get(id) === before) await this.programs.restart(id);
  }

  /** The digest of a listing without its scripts. */
  entryDigestOf(digest: string): string {
    return this.decisions.find(({ listing }) => listing?.digest === digest)?.listing?.entryDigest ?? digest;
  }

  list(): Mount[] {
    return this.decisions.map((decision) => {
      const { id, location, listing } = decision;
      return {
        id,
        name: location.name,
        source: location.source,
        line: location.line,
        listing: listing && { ...listing, description: describeServer(listing.server) },
        ...this.status(decision),
      };
    });
  }

  /** Undefined if they are too many to publish, since a part of the list would read as if the rest were removed. */
  listed(): ListedServer[] | undefined {
    const servers = this.decisions.map((decision) => {
      const { name, source } = decision.location;
      return { id: decision.id, name, source, state: this.status(decision).state };
    });
    return JSON.stringify(servers).length > MAX_PUBLISHED_CHARACTERS ? undefined : servers;
  }

  starting(): string[] {
    return this.decisions.filter((decision) => this.status(decision).state === 'starting').map(({ id }) => id);
  }

  /** Files a receipt, and returns it. */
  refuse(claimant: string, reason: Rejection['reason'], message: string, holder?: string): Rejection {
    const party = (id: string): Rejection['claimant'] => ({ id, pid: this.node(id)?.pid ?? process.pid });
    const rejection = {
      capability: holder ?? claimant,
      claimant: { id: claimant, pid: process.pid },
      holder: holder ? party(holder) : null,
      reason,
      message,
    };
    this.peer?.refuse(rejection);
    return rejection;
  }

  private status(decision: Decision): Pick<Mount, 'state'> & StartFailure {
    const { id } = decision;
    const node = this.node(id);
    if (node && !this.outdated.has(node.instance) && fits(node, decision)) return { state: 'running' };
    if (decision.state !== 'wanted') return { state: decision.state, message: decision.message };
    const program = this.programs.supervisor.statuses().find((status) => status.id === id);
    if (!program) return { state: 'stopped' };
    const failure = this.failures.get(id) ?? (program.state === 'failed' && { message: 'It keeps being killed.' });
    return failure ? { state: 'failing', ...failure } : { state: 'starting' };
  }

  private node(id: string): BusNode | undefined {
    return this.peer && livingNode(this.peer.table, id);
  }

  private noteFailure(id: string, failure: StartFailure): void {
    if (!this.launches.has(id)) return;
    this.failures.set(id, failure);
    this.changed.emit();
  }

  private retire(id: string, how: () => Promise<void>): void {
    const node = this.node(id);
    if (node) this.outdated.add(node.instance);
    how().catch(console.error);
  }

  private reconcile(): void {
    const { peer } = this;
    if (peer?.router) {
      const nodes = peer.table.nodes.filter(({ id, presence }) => isMountNode(id) && presence === 'online');
      for (const instance of this.outdated) {
        if (!peer.table.nodes.some((node) => node.instance === instance)) this.outdated.delete(instance);
      }
      for (const node of nodes) {
        const { id, instance } = node;
        if (this.outdated.has(instance) || this.decisions.some((it) => it.id === id && fits(node, it))) continue;
        this.retire(id, () => (this.launches.has(id) ? this.programs.restart(id) : this.programs.stop(id)));
      }
      this.fileReceipts();
    } else {
      // A request to go may have been lost with the router.
      this.outdated.clear();
    }
    this.changed.emit();
  }

  /** A refusal is filed once, for as long as it stands. */
  private fileReceipts(): void {
    const standing = new Set<string>();
    for (const decision of this.decisions) {
      const reason = REASONS[decision.state];
      const { state, message } = this.status(decision);
      if (!reason || !message || state === 'running') continue;
      const key = JSON.stringify([decision.id, state, decision.listing?.digest ?? message]);
      standing.add(key);
      if (this.filed.has(key)) continue;
      this.refuse(decision.id, reason, message, decision.state === 'conflict' ? decision.holder : undefined);
    }
    this.filed = standing;
  }
}

/** A node that outlived an earlier supervisor still has the inputs that this one lacks. */
function fits(node: BusNode, { state, listing }: Decision): boolean {
  return (state === 'wanted' || state === 'input') && MountState.safeParse(node.state).data?.digest === listing?.digest;
}
