/** The Capabilities view: each process of the bus with its state, what it provides, and what it depends on. */
import * as vscode from 'vscode';
import type { Peer } from '../../router/peer/peer';
import { type Capability, ROUTER } from '../../router/protocol/node';
import { availability, type BusNode, dependents, livingNode, type Table, unmet } from '../../router/protocol/table';
import type { ProgramStatus } from '../../router/supervisor/supervisor';
import { currentBuild } from '../../tools/lib/client/runtime';
import { type ListedServer, ListedServers } from '../../tools/lib/contracts/mounts';
import { BUILT_IN, SUPERVISOR, SupervisorState } from '../../tools/lib/contracts/supervisor';
import { counted } from '../../tools/lib/display/format';
import type { Host } from '../host';
import { nodeName, serverFile } from '../names';
import { hoverCard, setContext, themeIcon } from '../ui';
import { dotted, oneLine } from '../wording';
import { usageOf } from './capability';
import { Tree, type TreeRow } from './tree';

interface ProviderStatus {
  state: keyof typeof ICONS;
  /** What it waits for, or what went wrong. */
  why?: string;
}

const ICONS = {
  ready: ['circle-filled', 'testing.iconPassed'],
  waiting: ['watch', 'problemsWarningIcon.foreground'],
  leaving: ['sign-out'],
  lost: ['error', 'problemsErrorIcon.foreground'],
  starting: ['loading~spin'],
  restarting: ['loading~spin'],
  failed: ['error', 'problemsErrorIcon.foreground'],
  stopped: ['circle-outline', 'disabledForeground'],
  'turned off': ['circle-slash', 'disabledForeground'],
} satisfies Record<string, [icon: string, colour?: string]>;

const EFFECT_ICONS: Record<Capability['effect'], string> = { read: 'eye', reversible: 'edit', outward: 'zap' };
const { Collapsed, None } = vscode.TreeItemCollapsibleState;

export function capabilitiesView(host: Host): Tree {
  const isUp = (): boolean => Boolean(host.bus && (host.bus.peer.router || currentBuild(host.bus.workspace.stateDir)));
  const tree = new Tree(host, 'logos.capabilities', () => {
    setContext('bus', isUp() ? 'up' : 'down');
    return host.bus && isUp() ? rowsOf(host, host.bus.peer) : [];
  });
  host.addDisposables(host.busChanged.on(tree.redraw));
  return tree;
}

/** Sessions have a view of their own, and a window that offers no tool is of no interest. */
const isProvider = ({ role, provides }: BusNode): boolean =>
  role === 'tool' || provides.some(({ kind }) => kind === 'tool');

/** The MCP servers that have a row even with no process. The others are in Receipts. */
const SHOWN_SERVERS: ListedServer['state'][] = ['running', 'starting', 'failing', 'stopped', 'declined'];

function rowsOf(host: Host, peer: Peer): TreeRow[] {
  const { table, router } = peer;
  const published = livingNode(table, SUPERVISOR)?.state;
  const { programs: troubles = [], startable = [] } = SupervisorState.safeParse(published).data ?? {};
  const listed = ListedServers.safeParse(published).data?.servers ?? [];
  const servers = new Map(listed.filter(({ state }) => SHOWN_SERVERS.includes(state)).map((it) => [it.id, it]));
  const nodes = new Map(table.nodes.filter(isProvider).map((node) => [node.id, node]));
  const ids = new Set([...nodes.keys(), ...BUILT_IN, ...startable, ...servers.keys()]);
  const nameOf = (id: string): string => nodeName(id, host.sessions.titleOf, listed);
  // Tools come before the plumbing.
  const rank = (id: string): number => Number(id === SUPERVISOR || nodes.get(id)?.role === 'observer');
  const providers = [...ids]
    .sort((a, b) => rank(a) - rank(b) || a.localeCompare(b))
    .map((id) => {
      const [node, server] = [nodes.get(id), servers.get(id)];
      const trouble = troubles.find((program) => program.id === id);
      return providerRow({
        id,
        name: nameOf(id),
        file: server && serverFile(host.workspace.root, server),
        supervised: server !== undefined || startable.includes(id),
        status: providerStatus(peer, node, trouble, server),
        process: node,
        children: node ? childrenOf(peer, node, nameOf) : [],
      });
    });
  const why = peer.vitals.alarms[ROUTER];
  const state = !router ? 'restarting' : why ? 'waiting' : 'ready';
  return [
    ...providers,
    providerRow({ id: ROUTER, name: ROUTER, status: { state, why }, process: router, children: [] }),
  ];
}

function providerStatus(
  { table, vitals }: Peer,
  node: BusNode | undefined,
  trouble: ProgramStatus | undefined,
  server: ListedServer | undefined,
): ProviderStatus {
  if (server?.state === 'starting') return { state: 'starting' };
  if (server?.state === 'declined' && !node) return { state: 'turned off' };
  if (trouble && trouble.state !== 'running') return { state: trouble.state, why: trouble.error };
  if (!node) return { state: 'stopped' };
  const alarm = vitals.alarms[node.id];
  if (alarm) return { state: 'waiting', why: alarm };
  const state = availability(table, node);
  if (state === 'waiting')
    return { state, why: `needs ${[...new Set(unmet(table, node).map(({ name }) => name))].join(', ')}` };
  return { state: state === 'draining' ? 'leaving' : state };
}

interface ProviderInfo {
  id: string;
  name: string;
  /** The file that declares it, if it is an MCP server. */
  file?: string;
  /** Logos started it, and so has its log and can start it again. A tool that joined by itself can only be stopped. */
  supervised?: boolean;
  status: ProviderStatus;
  process: (Pick<BusNode, 'pid' | 'version'> & Partial<BusNode>) | undefined;
  children: TreeRow[];
}

function providerRow({ id, name, file, supervised, status: { state, why }, process, children }: ProviderInfo): TreeRow {
  const lives = state === 'ready' || state === 'waiting' || state === 'leaving';
  const pid = lives ? process?.pid : undefined;
  const tools = process?.provides?.filter(({ kind }) => kind === 'tool').length;
  const isPlumbing = id === ROUTER || id === SUPERVISOR;
  const isDown = state === 'stopped' || state === 'failed' || state === 'turned off';
  const traits = [
    'provider',
    (isPlumbing || (supervised && state !== 'turned off')) && 'logged',
    supervised && (state === 'turned off' ? 'declined' : isDown ? 'startable' : 'restartable'),
    !isPlumbing && !isDown && (supervised || (lives && process?.role === 'tool')) && 'stoppable',
    file && 'mcp',
  ];
  const [icon, colour] = ICONS[state];
  return {
    id,
    label: name,
    description: dotted(
      state,
      why && oneLine(why),
      Boolean(tools) && counted(tools ?? 0, 'tool'),
      file,
      pid !== undefined && `pid ${pid}`,
    ),
    iconPath: themeIcon(icon, colour),
    contextValue: traits.filter(Boolean).join(' '),
    collapsibleState: children.length > 0 ? Collapsed : None,
    children,
    hover: () =>
      hoverCard(name, why, { State: state, 'Declared in': file, ID: id, Process: pid, Version: process?.version }),
  };
}

function childrenOf(peer: Peer, node: BusNode, nameOf: (id: string) => string): TreeRow[] {
  const capabilities = node.provides
    .toSorted((a, b) => b.kind.localeCompare(a.kind))
    .map((capability) => capabilityRow(peer, node, capability));
  return [...relationsOf(peer.table, node, nameOf), ...capabilities];
}

function relationsOf(table: Table, node: BusNode, nameOf: (id: string) => string): TreeRow[] {
  const missing = new Set(unmet(table, node).map(({ name }) => name));
  const needs = node.requires.map(({ name, range }) => ({
    id: `${node.id} needs ${name}`,
    label: `${missing.has(name) ? 'Waits for' : 'Needs'} ${name}`,
    description: range === '*' ? undefined : range,
    iconPath: missing.has(name) ? themeIcon('watch', 'problemsWarningIcon.foreground') : themeIcon('arrow-up'),
  }));
  const neededBy = dependents(table, node.id).map(({ id }) => ({
    id: `${node.id} serves ${id}`,
    label: `Needed by ${nameOf(id)}`,
    iconPath: themeIcon('arrow-down'),
  }));
  return [...needs, ...neededBy];
}

function capabilityRow(peer: Peer, node: BusNode, { name, kind, effect, version, description }: Capability): TreeRow {
  const row = { id: `${node.id} provides ${name}`, capability: name };
  return {
    ...row,
    label: name,
    description: kind === 'tool' ? effect : 'service',
    iconPath: themeIcon(kind === 'tool' ? EFFECT_ICONS[effect] : 'gear'),
    contextValue: `capability ${kind}`,
    command: { command: 'logos.showCapability', title: 'Show Capability', arguments: [row] },
    hover: async () =>
      hoverCard(name, description, { Effect: effect, Version: version, ...(await usageOf(peer, node, name)) }),
  };
}
