/** What the supervisor offers on the bus. */
import * as z from 'zod';
import { service } from '../../../router/peer/tool';
import { Name } from '../../../router/protocol/node';
import type { Table } from '../../../router/protocol/table';
import { ProgramStatus } from '../../../router/supervisor/supervisor';

export const SUPERVISOR = 'supervisor';

/** The tools that every bus has. Each is the name of its program and the id of its node. */
export const BUILT_IN = ['files', 'shell', 'model'];

/** What the supervisor publishes. */
export const SupervisorState = z.object({
  /** The programs that are not running as they should. */
  programs: z.array(ProgramStatus),
  /** The programs, other than MCP servers, that it can start: those that it runs, and those that it has stopped. */
  startable: z.array(z.string()).default([]),
});

/** `program` names a script of the build, such as "shards". It must join the bus as the node `id`. */
export const ProgramSpec = z.object({
  id: Name,
  program: z.string().regex(/^[\w-]+$/),
  args: z.array(z.string()).default([]),
});
export type ProgramSpec = z.infer<typeof ProgramSpec>;

/** Whether a session is at work. A job does not count: a dev server runs all day, and keeps no call open. */
export const hasSessions = ({ nodes }: Table): boolean => nodes.some(({ role }) => role === 'harness');

/** The calls of a node with no listener pass through the router, and would be cut off if it were replaced. */
export const mayCarryCalls = (table: Table): boolean =>
  table.nodes.some(({ port, provides }) => port === undefined && provides.length > 0) && hasSessions(table);

const done = z.unknown();

export const startProgram = service({
  name: 'supervisor.start',
  description: 'Keeps a program running, in this bus and in later ones, until it is stopped.',
  callers: ['observer'],
  input: ProgramSpec,
  output: done,
});

export const stopProgram = service({
  name: 'supervisor.stop',
  description: 'Lets a program finish its calls and leave, and does not start it again.',
  callers: ['observer'],
  input: z.object({ id: Name }),
  output: done,
});

export const restartProgram = service({
  name: 'supervisor.restart',
  description: 'Lets a program finish its calls, and starts it anew.',
  callers: ['observer'],
  input: z.object({ id: Name }),
  output: done,
});

const Secrets = z.record(z.string(), z.string());

export const keepSecrets = service({
  name: 'supervisor.keep',
  description: "Holds the caller's secrets in memory, so that they outlive its process.",
  input: Secrets,
  output: done,
});

export const recallSecrets = service({
  name: 'supervisor.recall',
  description: 'Gives back what a node with the id of the caller asked to be kept.',
  input: z.object({}),
  output: Secrets,
});
