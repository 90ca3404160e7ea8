/** Decides a claim against the table: accepted whole, or refused whole for a named reason (E2). Pure. */
import valid from 'semver/functions/valid';
import validRange from 'semver/ranges/valid';
import type { Rejection } from '../protocol/events';
import type { Capability, Claim, Party } from '../protocol/node';
import { TOOL_NAME } from '../protocol/node';
import { type BusNode, meets, supplies, type Table } from '../protocol/table';

const party = ({ id, pid }: Party): Party => ({ id, pid });

/** The living nodes that hold the claim's id or one of its names. */
export function conflictingNodes(table: Table, claim: Claim): BusNode[] {
  const holders = claim.provides.map(({ name }) => supplies(table).get(name)?.node);
  const sameId = table.nodes.find(({ id }) => id === claim.id);
  return [...new Set([...holders, sameId])].filter(
    (node): node is BusNode => node !== undefined && node.presence !== 'lost' && node.instance !== claim.instance,
  );
}

export function conflict(claim: Claim, holder: BusNode): Rejection {
  const held = new Set(holder.provides.map(({ name }) => name));
  const capability = claim.provides.find(({ name }) => held.has(name))?.name ?? claim.id;
  return {
    capability,
    claimant: party(claim),
    holder: party(holder),
    reason: 'conflict',
    message: `${capability} is held by ${holder.id} (pid ${holder.pid}). Choose another name, or stop the holder first.`,
  };
}

/** Why the claim is invalid, apart from any conflict over its names. */
export function validateClaim(table: Table, claim: Claim): Rejection | undefined {
  const refuse = (capability: string, message: string): Rejection => ({
    capability,
    claimant: party(claim),
    holder: null,
    reason: 'schema',
    message,
  });
  const seen = new Set<string>();
  for (const capability of claim.provides) {
    const problem = seen.has(capability.name) ? 'is listed twice. List it once' : capabilityProblem(capability);
    if (problem) return refuse(capability.name, `${capability.name} ${problem}.`);
    seen.add(capability.name);
  }
  const badRange = claim.requires.find(({ range }) => validRange(range) === null);
  if (badRange) return refuse(badRange.name, `"${badRange.range}" is not a version range. Write one like "^1.2.0".`);
  return versionMismatch(table, claim);
}

function capabilityProblem({ name, kind, version, input }: Capability): string | undefined {
  if (valid(version) === null) return `has the version "${version}". Write one like "1.2.0"`;
  if (kind === 'service') return undefined;
  if (!TOOL_NAME.test(name)) return 'is not a name that models accept. Use up to 64 letters, digits, _ and -';
  return input.type === 'object' ? undefined : 'must take an object. Give its input schema "type": "object"';
}

/** A requirement whose provider is there, in a version outside the range. */
export function versionMismatch(table: Table, claim: Claim): Rejection | undefined {
  for (const requirement of claim.requires) {
    const supply = supplies(table).get(requirement.name);
    if (!supply || supply.node.presence === 'lost' || meets(supply.capability, requirement)) continue;
    const { name, range } = requirement;
    return {
      capability: name,
      claimant: party(claim),
      holder: party(supply.node),
      reason: 'version',
      message: `${claim.id} requires ${name} ${range}, but ${supply.node.id} provides ${supply.capability.version}. Update one of them.`,
    };
  }
  return undefined;
}
