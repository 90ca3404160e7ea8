/** An MCP server as people list it in a file, and as it is started once its variables are filled in. */
import * as z from 'zod';
import { EditorProxy } from '../../contracts/model';

const Scalar = z.union([z.string(), z.number(), z.boolean()]);
const Seconds = z.number().positive().max(86_400);

const settings = {
  trustReadOnlyHints: z.boolean().default(false).describe('Call the tools that it marks as read-only without asking.'),
  startTimeoutSeconds: Seconds.default(60).describe('How long it may take to start and list its tools.'),
  callTimeoutSeconds: Seconds.default(300).describe('How long a call may go without a result or progress.'),
};

/** Other clients add keys of their own to these files, so an unknown key is no mistake. */
export const ServerEntry = z
  .object({
    type: z.enum(['stdio', 'http', 'streamable-http', 'streamableHttp', 'sse']).optional(),
    command: z.string().min(1).optional().describe('The program that serves MCP on its standard input and output.'),
    args: z.array(Scalar).default([]),
    cwd: z.string().optional().describe('The folder to run it in. By default, the workspace.'),
    env: z.record(z.string(), Scalar.nullable()).default({}).describe('Variables to add. null removes one.'),
    envFile: z.string().optional().describe('A .env file with further variables.'),
    url: z.string().min(1).optional().describe('The address of a server that speaks HTTP.'),
    headers: z.record(z.string(), Scalar).default({}),
    disabled: z.boolean().default(false),
    ...settings,
  })
  .refine(({ command, url }) => (command === undefined) !== (url === undefined), 'give either "command" or "url"');
export type ServerEntry = z.infer<typeof ServerEntry>;

/** One form for all the ways to write the same server. Until it is resolved, its texts may hold variables. */
export const Server = z.object({
  transport: z.discriminatedUnion('type', [
    z.object({
      type: z.literal('stdio'),
      command: z.string(),
      args: z.array(z.string()),
      cwd: z.string(),
      env: z.record(z.string(), z.string().nullable()),
      envFile: z.string().optional(),
    }),
    z.object({ type: z.enum(['http', 'sse']), url: z.string(), headers: z.record(z.string(), z.string()) }),
  ]),
  ...settings,
});
export type Server = z.infer<typeof Server>;

/** A value that the person is asked for, as the `inputs` of .vscode/mcp.json declare it. */
export const ServerInput = z.object({
  id: z.string(),
  description: z.string().optional(),
  password: z.boolean().optional(),
  default: z.string().optional(),
  options: z.array(z.union([z.string(), z.object({ value: z.string() }).transform(({ value }) => value)])).optional(),
});
export type ServerInput = z.infer<typeof ServerInput>;

/** What the `mcp` program is handed, in this variable and never in a file or on a command line. */
export const LAUNCH_VARIABLE = 'LOGOS_MCP_LAUNCH';

export const ServerLaunch = z.object({
  name: z.string(),
  /** A hash of the server's listing, which changes when the listing does. */
  digest: z.string(),
  server: Server,
  /** Values to keep out of logs. */
  secrets: z.array(z.string()),
  proxy: EditorProxy.optional(),
});
export type ServerLaunch = z.infer<typeof ServerLaunch>;
