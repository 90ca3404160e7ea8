/** Decides, for all that is listed, which servers run and why each of the others does not. Pure. */
import { messageOf } from '../../../router/base/errors';
import type { Choices } from '../../lib/config/servers/choices';
import type { ServerLaunch } from '../../lib/config/servers/entry';
import { mountId, nameKey, rivalId } from '../../lib/config/servers/names';
import { type ListingLocation, nameAndSource } from '../../lib/config/servers/wording';
import { quote } from '../../lib/text/escape';
import type { Contents, Listing } from './listings';
import { resolveVariables, type VariableValues } from './variables';

export type Decision = { id: string; location: ListingLocation; listing?: Listing } & (
  | { state: 'wanted'; launch: ServerLaunch }
  | { state: 'consent' | 'declined' | 'input' | 'invalid'; message: string }
  | { state: 'conflict'; message: string; holder: string }
);

interface PlanContext extends Pick<Choices, 'consent' | 'preferred'>, Omit<VariableValues, 'inputs'> {
  /** The values of inputs, by the digest of their listing. */
  inputs: ReadonlyMap<string, Record<string, string>>;
}

/** `listings` are in their order of precedence. */
export function plan({ listings, invalid }: Contents, context: PlanContext): Decision[] {
  const { consent, preferred } = context;
  const trusted = new Set(listings.filter((listing) => listing.trusted).map(({ entryDigest }) => entryDigest));
  // A server that was turned off stays off, whatever becomes of its scripts.
  const allowed = ({ entryDigest, digest }: Listing): boolean | undefined =>
    consent[entryDigest] === false ? false : (consent[digest] ?? (trusted.has(entryDigest) || undefined));
  const rank = (listing: Listing): number => {
    if (allowed(listing)) return preferred[nameKey(listing.name)] === listing.source ? 0 : 1;
    return allowed(listing) === undefined ? 2 : 3;
  };

  const holders = new Map<string, Listing>();
  const seen = new Set<string>();
  const decisions: Decision[] = [];
  for (const listing of listings.toSorted((a, b) => rank(a) - rank(b))) {
    if (seen.has(listing.entryDigest)) continue;
    seen.add(listing.entryDigest);
    const holder = holders.get(nameKey(listing.name));
    if (!holder) holders.set(nameKey(listing.name), listing);
    const id = holder ? rivalId(listing.name, listing.source) : mountId(listing.name);
    const about = { id, location: listing, listing };
    const allow = consentCommand(id, listing);
    const server = `The MCP server ${nameAndSource(listing)}`;
    if (allowed(listing) === false) {
      decisions.push({ ...about, state: 'declined', message: `${server} is turned off. ${allow} turns it on.` });
    } else if (holder) {
      const message = `${server} has the name of another, ${nameAndSource(holder)}. Rename one, or hand the name over with ${allow}.`;
      decisions.push({ ...about, state: 'conflict', message, holder: mountId(holder.name) });
    } else if (!allowed(listing)) {
      const what = listing.digest === listing.entryDigest ? server : `${server}, or a script that it runs,`;
      const message = `${what} is new or has changed, and starts only with your consent. Run "Logos: Allow MCP Server", or ${allow}.`;
      decisions.push({ ...about, state: 'consent', message });
    } else decisions.push(prepare(id, listing, context));
  }
  for (const location of invalid) {
    const message = location.name
      ? `The MCP server ${nameAndSource(location)} cannot start: ${location.problem}`
      : location.problem;
    decisions.push({ id: rivalId(location.name || 'file', location.source), location, state: 'invalid', message });
  }
  return decisions;
}

/** A name from a file could mean something to a shell, so any but a plain one is given by its id. */
const consentCommand = (id: string, { name }: ListingLocation): string =>
  `"logos consent ${id === `mcp:${name}` && /^\w/.test(name) ? name : id}"`;

function prepare(id: string, listing: Listing, { env, isKey, ...context }: PlanContext): Decision {
  const { name, digest } = listing;
  const about = { id, location: listing, listing };
  const server = `The MCP server ${nameAndSource(listing)}`;
  const inputs = context.inputs.get(digest) ?? {};
  const missing = listing.inputs.filter((input) => !Object.hasOwn(inputs, input.id));
  if (missing.length > 0) {
    const ids = missing.map((input) => quote(input.id)).join(', ');
    const message = `${server} waits for a value for ${ids}. Run "Logos: Allow MCP Server", or ${consentCommand(id, listing)}.`;
    return { ...about, state: 'input', message };
  }
  try {
    return {
      ...about,
      state: 'wanted',
      launch: { name, digest, ...resolveVariables(listing.server, { env, isKey, inputs }) },
    };
  } catch (error) {
    return { ...about, state: 'invalid', message: `${server} cannot start: ${messageOf(error)}` };
  }
}
