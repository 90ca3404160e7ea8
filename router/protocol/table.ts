/** The routing table: a pure fold over the event stream, kept alike by the router and by every peer. */
import satisfies from 'semver/functions/satisfies';
import * as z from 'zod';
import type { BusEvent } from './events';
import { type Capability, Claim, type Requirement } from './node';

export const BusNode = Claim.extend({
  /** `away` has not yet returned to a new router, and keeps its names. `lost` holds none, but may be restarted. */
  presence: z.enum(['online', 'leaving', 'away', 'lost']),
});
export type BusNode = z.infer<typeof BusNode>;

export const Table = z.object({ epoch: z.int(), seq: z.int(), nodes: z.array(BusNode) });
export type Table = z.infer<typeof Table>;

export const emptyTable: Table = { epoch: 0, seq: 0, nodes: [] };

export function applyEvent({ nodes }: Table, event: BusEvent): Table {
  return { epoch: event.epoch, seq: event.seq, nodes: nodesAfter(nodes, event) };
}

function nodesAfter(nodes: BusNode[], event: BusEvent): BusNode[] {
  const amend = (id: string, change: Partial<BusNode>): BusNode[] =>
    nodes.map((node) => (node.id === id ? { ...node, ...change } : node));
  const without = (id: string): BusNode[] => nodes.filter((node) => node.id !== id);

  switch (event.type) {
    case 'epoch':
      return nodes.map((node) => (node.presence === 'lost' ? node : { ...node, presence: 'away' }));
    case 'online': {
      const names = new Set(event.node.provides.map(({ name }) => name));
      const others = without(event.id).filter((node) => !node.provides.some(({ name }) => names.has(name)));
      return [...others, { ...event.node, presence: 'online' }];
    }
    case 'state':
      return amend(event.id, { state: event.state });
    case 'leaving':
      return amend(event.id, { presence: 'leaving' });
    case 'offline': {
      // A replacement's own event comes next, and a call that is made between the two must wait for it.
      const expectedBack = event.reason !== 'left';
      const isTool = nodes.some((node) => node.id === event.id && node.role === 'tool');
      return expectedBack && isTool ? amend(event.id, { presence: 'lost' }) : without(event.id);
    }
    case 'gone':
      return without(event.id);
    case 'rejected':
      return nodes;
  }
}

export interface Supply {
  node: BusNode;
  capability: Capability;
}

const indexes = new WeakMap<BusNode[], Map<string, Supply>>();

/** Every capability by name, those of lost providers included. */
export function supplies({ nodes }: Table): ReadonlyMap<string, Supply> {
  let index = indexes.get(nodes);
  if (!index) {
    index = new Map(
      nodes.flatMap((node) => node.provides.map((capability) => [capability.name, { node, capability }])),
    );
    indexes.set(nodes, index);
  }
  return index;
}

/** The node with this id, unless it was lost. */
export function livingNode(table: Table, id: string): BusNode | undefined {
  return table.nodes.find((node) => node.id === id && node.presence !== 'lost');
}

export function meets(capability: Capability, { range }: Requirement): boolean {
  return range === '*' || satisfies(capability.version, range);
}

/** A node and all that it depends on, directly or not. */
function withDependencies(table: Table, node: BusNode): BusNode[] {
  const found = new Set([node]);
  for (const { requires } of found) {
    for (const { name } of requires) {
      const supply = supplies(table).get(name);
      if (supply) found.add(supply.node);
    }
  }
  return [...found];
}

/** The requirements that keep a node waiting: its own, and those of the nodes that it depends on. */
export function unmet(table: Table, node: BusNode): Requirement[] {
  return withDependencies(table, node)
    .flatMap(({ requires }) => requires)
    .filter((requirement) => {
      const supply = supplies(table).get(requirement.name);
      return !supply || supply.node.presence === 'lost' || !meets(supply.capability, requirement);
    });
}

export function dependents(table: Table, id: string): BusNode[] {
  return table.nodes.filter((node) => node.id !== id && withDependencies(table, node).some((base) => base.id === id));
}

/** A node is `draining` while it leaves, or while something that it depends on does. */
type Availability = 'ready' | 'waiting' | 'draining' | 'lost';

export function availability(table: Table, node: BusNode): Availability {
  if (node.presence === 'lost') return 'lost';
  if (node.requires.length === 0) return node.presence === 'leaving' ? 'draining' : 'ready';
  if (unmet(table, node).length > 0) return 'waiting';
  return withDependencies(table, node).some(({ presence }) => presence === 'leaving') ? 'draining' : 'ready';
}
