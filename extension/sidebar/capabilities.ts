/** The Capabilities view: each process of the bus with its state, what it provides, and what it depends on. */
import * as vscode from 'vscode';
import type { Peer } from '../../router/peer/peer';
import { type Capability, ROUTER } from '../../router/protocol/node';
import { availability, type BusNode, dependents, livingNode, type Table, unmet } from '../../router/protocol/table';
import type { ProgramStatus } from '../../router/supervisor/supervisor';
import { currentBuild } from '../../tools/lib/client/runtime';
import { isMountNode } from '../../tools/lib/config/servers/names';
import { StartingMounts } from '../../tools/lib/contracts/mounts';
import { BUILT_IN, SUPERVISOR, SupervisorState } from '../../tools/lib/contracts/supervisor';
import { counted } from '../../tools/lib/display/format';
import type { Host } from '../host';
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
} satisfies Record<string, [icon: string, colour?: string]>;

const EFFECT_ICONS: Record<Capability['effect'], string> = { read: 'eye', reversible: 'edit', outward: 'zap' };
const { Collapsed, None } = vscode.TreeItemCollapsibleState;

/** `stopped` holds the providers that the person has stopped here, which stay listed so that they can be started. */
export function capabilitiesView(host: Host, stopped: Set<string>): Tree {
  const isUp = (): boolean => Boolean(host.bus && (host.bus.peer.router || currentBuild(host.bus.workspace.stateDir)));
  const tree = new Tree(host, 'logos.capabilities', () => {
    setContext('bus', isUp() ? 'up' : 'down');
    return host.bus && isUp() ? rowsOf(host.bus.peer, stopped) : [];
  });
  host.addDisposables(host.busChanged.on(tree.redraw));
  return tree;
}

/** Sessions have a view of their own, and a window that offers no tool is of no interest. */
const isProvider = ({ role, provides }: BusNode): boolean =>
  role === 'tool' || provides.some(({ kind }) => kind === 'tool');

function rowsOf(peer: Peer, stopped: Set<string>): TreeRow[] {
  const { table, router } = peer;
  const published = livingNode(table, SUPERVISOR)?.state;
  const troubles = SupervisorState.safeParse(published).data?.programs ?? [];
  const starting = StartingMounts.safeParse(published).data?.starting ?? [];
  const nodes = new Map(table.nodes.filter(isProvider).map((node) => [node.id, node]));
  const ids = new Set([...nodes.keys(), ...BUILT_IN, ...stopped, ...starting, ...troubles.map(({ id }) => id)]);
  ids.delete(ROUTER);
  // Tools come before the plumbing.
  const rank = (id: string): number => Number(id === SUPERVISOR || nodes.get(id)?.role === 'observer');
  const providers = [...ids]
    .sort((a, b) => rank(a) - rank(b) || a.localeCompare(b))
    .map((id) => {
      const node = nodes.get(id);
      const condition: ProviderStatus = starting.includes(id)
        ? { state: 'starting' }
        : providerStatus(
            peer,
            node,
            troubles.find((trouble) => trouble.id === id),
          );
      return providerRow(id, condition, node, node ? childrenOf(peer, node) : []);
    });
  const alarm = peer.vitals.alarms[ROUTER];
  const state = !router ? 'restarting' : alarm ? 'waiting' : 'ready';
  return [...providers, providerRow(ROUTER, { state, why: alarm }, router, [])];
}

function providerStatus(
  { table, vitals }: Peer,
  node: BusNode | undefined,
  trouble: ProgramStatus | undefined,
): ProviderStatus {
  if (trouble && trouble.state !== 'running') return { state: trouble.state, why: trouble.error };
  if (!node) return { state: 'stopped' };
  const alarm = vitals.alarms[node.id];
  if (alarm) return { state: 'waiting', why: alarm };
  const state = availability(table, node);
  if (state === 'waiting')
    return { state, why: `needs ${[...new Set(unmet(table, node).map(({ name }) => name))].join(', ')}` };
  return { state: state === 'draining' ? 'leaving' : state };
}

function providerRow(
  id: string,
  { state, why }: ProviderStatus,
  process: (Pick<BusNode, 'pid' | 'version'> & Partial<BusNode>) | undefined,
  children: TreeRow[],
): TreeRow {
  const lives = state === 'ready' || state === 'waiting' || state === 'leaving';
  const pid = lives ? process?.pid : undefined;
  const tools = process?.provides?.filter(({ kind }) => kind === 'tool').length;
  const steerable = id !== ROUTER && id !== SUPERVISOR && process?.role !== 'observer';
  const traits = [
    'provider',
    process?.role !== 'observer' && 'logged',
    steerable && (state === 'stopped' || state === 'failed' ? 'startable' : 'running'),
    isMountNode(id) && 'mcp',
  ];
  const [icon, colour] = ICONS[state];
  return {
    id,
    label: id,
    description: dotted(
      state,
      why && oneLine(why),
      Boolean(tools) && counted(tools ?? 0, 'tool'),
      pid !== undefined && `pid ${pid}`,
    ),
    iconPath: themeIcon(icon, colour),
    contextValue: traits.filter(Boolean).join(' '),
    collapsibleState: children.length > 0 ? Collapsed : None,
    children,
    hover: () => hoverCard(id, why, { State: state, Process: pid, Version: process?.version }),
  };
}

function childrenOf(peer: Peer, node: BusNode): TreeRow[] {
  const capabilities = node.provides
    .toSorted((a, b) => b.kind.localeCompare(a.kind))
    .map((capability) => capabilityRow(peer, node, capability));
  return [...relationsOf(peer.table, node), ...capabilities];
}

function relationsOf(table: Table, node: BusNode): TreeRow[] {
  const missing = new Set(unmet(table, node).map(({ name }) => name));
  const needs = node.requires.map(({ name, range }) => ({
    id: `${node.id} needs ${name}`,
    label: `${missing.has(name) ? 'Waits for' : 'Needs'} ${name}`,
    description: range === '*' ? undefined : range,
    iconPath: missing.has(name) ? themeIcon('watch', 'problemsWarningIcon.foreground') : themeIcon('arrow-up'),
  }));
  const neededBy = dependents(table, node.id).map(({ id }) => ({
    id: `${node.id} serves ${id}`,
    label: `Needed by ${id}`,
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
