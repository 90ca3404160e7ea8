/** Turns the tools that a server lists into tools of the bus. An invalid one is left out, with the reason. */
import type { Progress } from '@modelcontextprotocol/client';
import { ToolSchema } from '@modelcontextprotocol/core';
import * as z from 'zod';
import { explain, hasCode, LogosError, messageOf } from '../../router/base/errors';
import type { Call } from '../../router/peer/call';
import { outcomeUnknown, type Tool, tool } from '../../router/peer/tool';
import { MAX_CLAIM_BYTES } from '../../router/protocol/limits';
import { JsonObject } from '../../router/protocol/node';
import type { ServerLaunch } from '../lib/config/servers/entry';
import { toolName } from '../lib/config/servers/names';
import { quote } from '../lib/text/escape';
import type { ToolOutput } from '../lib/transcript/output';
import type { ServerConnection } from './connection';
import { fromMcpResult } from './results';

/** Far above any real tool, and low enough that one tool cannot fill a context or the claim of its node. */
const MAX_TOOL_CHARACTERS = 256 * 1024;

const Named = z.object({ name: z.string() });

/** A tool with no parameters often comes with `{}` for a schema. Only the parts that Logos uses are checked. */
const Listed = ToolSchema.pick({ name: true, description: true, annotations: true, execution: true }).extend({
  inputSchema: JsonObject.refine(({ type = 'object' }) => type === 'object', 'its type must be "object"').default({}),
});
type Listed = z.infer<typeof Listed>;

interface Offer {
  tools: Tool[];
  leftOut: { capability: string; message: string }[];
}

export async function offer(
  launch: ServerLaunch,
  connection: Pick<ServerConnection, 'listTools' | 'call'>,
): Promise<Offer> {
  const tools = new Map<string, Tool>();
  const leftOut: Offer['leftOut'] = [];
  let room = MAX_CLAIM_BYTES;
  for await (const candidate of connection.listTools()) {
    const given = Named.safeParse(candidate).data?.name ?? '';
    const name = toolName(launch.name, given);
    const parsed = Listed.safeParse(candidate);
    const size = JSON.stringify(parsed.data ?? '').length;
    let problem: string | undefined;
    if (!parsed.success) problem = explain(parsed.error);
    else if (tools.has(name)) problem = 'it is listed twice, and the first is used';
    else if (size > MAX_TOOL_CHARACTERS) problem = 'its definition is over 256 KiB';
    else {
      room -= size;
      if (room < 0)
        throw new LogosError(
          'Failed',
          `The tools of the MCP server ${quote(launch.name)} take over 4 MiB, which no model can use.`,
        );
      tools.set(name, bridge(name, parsed.data, launch, connection));
      continue;
    }
    const which = `The tool ${quote(given.slice(0, 128))} of the MCP server ${quote(launch.name)}`;
    leftOut.push({
      capability: name,
      message: `${which} is left out: ${problem}. Update the server, or tell its author.`,
    });
  }
  return { tools: [...tools.values()], leftOut };
}

function bridge(
  name: string,
  listed: Listed,
  { server }: ServerLaunch,
  connection: Pick<ServerConnection, 'call'>,
): Tool {
  // The hint is only the server's own claim, so it skips approval only if the person has chosen to trust it.
  const reads = server.trustReadOnlyHints && listed.annotations?.readOnlyHint === true;
  const asTask = listed.execution?.taskSupport === 'required';
  const schema = { ...listed.inputSchema, type: 'object' } as const;
  const toolDefinition = { name: listed.name, inputSchema: schema };

  async function run(args: JsonObject, call: Call): Promise<ToolOutput> {
    const onprogress = (progress: Progress): void => call.progress(progressLine(progress));
    try {
      const params = { name: listed.name, arguments: args };
      return fromMcpResult(await connection.call(params, { asTask, toolDefinition, signal: call.signal, onprogress }));
    } catch (error) {
      if (!hasCode(error, 'Unanswered')) throw error;
      const why = messageOf(error);
      throw reads ? new LogosError('Failed', `${name} gave no result: ${why}.`) : outcomeUnknown(name, why);
    }
  }

  const description = listed.description ?? listed.annotations?.title ?? '';
  const spec = { name, description, input: JsonObject, schema, run };
  return tool(reads ? { ...spec, effect: 'read' } : spec);
}

function progressLine({ progress, total, message }: Progress): string {
  return `${message ?? (total === undefined ? progress : `${progress} of ${total}`)}\n`;
}
