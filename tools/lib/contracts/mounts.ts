/** What the supervisor offers for MCP servers. Only a client that acts for the person may change what runs. */
import * as z from 'zod';
import { service } from '../../../router/peer/tool';
import { ServerEntry, ServerInput } from '../config/servers/entry';

export const Mount = z.object({
  /** The id of its node, and of its claimant in receipts. */
  id: z.string(),
  /** Empty for a file that cannot be understood at all. */
  name: z.string(),
  source: z.string(),
  line: z.int(),
  state: z.enum(['running', 'starting', 'failing', 'stopped', 'consent', 'declined', 'input', 'conflict', 'invalid']),
  /** Why it does not run, and how to put that right. */
  message: z.string().optional(),
  /** The last line of its log, if it crashed. `message` holds it too. */
  crash: z.string().optional(),
  /** Absent for a listing that cannot be understood. */
  listing: z.object({ digest: z.string(), description: z.array(z.string()), inputs: z.array(ServerInput) }).optional(),
});
export type Mount = z.infer<typeof Mount>;

/** What the node of a server publishes. */
export const MountState = z.object({ digest: z.string() });

/** What the supervisor publishes besides its programs: the nodes of servers that are starting and have not failed. */
export const StartingMounts = z.object({ starting: z.array(z.string()) });

export const ListedServer = Mount.pick({ id: true, name: true, source: true, state: true });
export type ListedServer = z.infer<typeof ListedServer>;

/** It also publishes how each listed server stands, so that the event stream records what became of a refusal. */
export const ListedServers = z.object({ servers: z.array(ListedServer) });

const common = { callers: ['observer' as const], output: z.array(Mount) };

export const listMounts = service({
  ...common,
  name: 'mounts.list',
  description: 'Reads the MCP files again, and lists their servers. With `awaiting`, it waits while that node starts.',
  input: z.object({ awaiting: z.string().optional() }),
});

export const addMount = service({
  ...common,
  name: 'mounts.add',
  description: 'Keeps an MCP server on the bus. It fails with a receipt if the name is in use.',
  input: z.object({ name: z.string().min(1).max(200), entry: ServerEntry, replace: z.boolean().default(false) }),
});

export const decideMount = service({
  ...common,
  name: 'mounts.decide',
  description: 'Allows exactly this listing and gives it its name, or turns it off.',
  input: z.object({ digest: z.string(), allow: z.boolean() }),
});

export const giveInputs = service({
  ...common,
  name: 'mounts.inputs',
  description: "Holds the values of a listing's inputs in memory.",
  input: z.object({ digest: z.string(), values: z.record(z.string(), z.string()) }),
});

export const followEditorFile = service({
  ...common,
  name: 'mounts.follow',
  description: "Adds the editor's user-level mcp.json to the files that are read.",
  input: z.object({ path: z.string() }),
});
