/** `logos mcp`: serves the tools of the current folder's bus to an MCP client on standard input and output. */
import { Server } from '@modelcontextprotocol/server';
import { StdioServerTransport } from '@modelcontextprotocol/server/stdio';
import { LogosError, messageOf } from '../../router/protocol/errors';
import { MAX_FRAME_BYTES } from '../../router/protocol/limits';
import { versionOf } from '../../router/supervisor/program';
import { Gateway } from './gateway';
import { CLIENT_NAME } from './identity';
import { toMcpResult } from './results';

// Only Electron's own start needs it. The commands that are run for the client must not inherit it.
delete process.env.ELECTRON_RUN_AS_NODE;

const server = new Server(
  { name: CLIENT_NAME, version: versionOf(__dirname) },
  { capabilities: { tools: { listChanged: true } } },
);

/** Logos has these tools already. Serving them to it would mount them on themselves without end. */
const isLogos = (): boolean => server.getClientVersion()?.name === CLIENT_NAME;

let opened: Promise<Gateway> | undefined;

function gateway(): Promise<Gateway> {
  opened ??= Gateway.open(server).catch((error: unknown) => {
    opened = undefined;
    throw error;
  });
  return opened.then((open) => open.wake());
}

server.setRequestHandler('tools/list', async () => ({ tools: isLogos() ? [] : (await gateway()).tools() }));

server.setRequestHandler('tools/call', async ({ params }, { mcpReq }) => {
  try {
    if (isLogos()) throw new LogosError('NoProvider', 'Logos serves no tools to itself.');
    return toMcpResult(await (await gateway()).call(params, mcpReq));
  } catch (error) {
    return toMcpResult({ text: messageOf(error), isError: true });
  }
});

/** Closing the server cancels the calls under way, which no one could collect any more. */
async function end(): Promise<void> {
  await server.close();
  await (await opened?.catch(() => undefined))?.close();
  process.exit(0);
}

process.stdin.once('end', end);
process.once('SIGTERM', end);
void server.connect(new StdioServerTransport(process.stdin, process.stdout, { maxBufferSize: MAX_FRAME_BYTES }));
