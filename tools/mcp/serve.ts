/** `logos mcp`: serves the tools of the current folder's bus to an MCP client on standard input and output. */
import { Server } from '@modelcontextprotocol/server';
import { StdioServerTransport, serveStdio } from '@modelcontextprotocol/server/stdio';
import { LogosError, messageOf } from '../../router/base/errors';
import { versionOf } from '../../router/supervisor/program';
import { callerOf, type Extra } from './caller';
import { Gateway } from './gateway';
import { CLIENT_NAME } from './identity';
import { isOverflow, MAX_MESSAGE_BYTES, TOO_LARGE } from './message-size';
import { toMcpResult } from './results';

// Only Electron's own start needs it. The commands that are run for the client must not inherit it.
delete process.env.ELECTRON_RUN_AS_NODE;

let opened: Promise<Gateway> | undefined;

/** The SDK may make a server just to tell which revisions there are. Only the one that it keeps is asked for tools. */
function makeServer(): Server {
  const server = new Server(
    { name: CLIENT_NAME, version: versionOf(__dirname) },
    { capabilities: { tools: { listChanged: true } } },
  );

  /** Logos has these tools already. Serving them to it would mount them on themselves without end. */
  const isLogos = (extra: Extra): boolean => callerOf(server, extra).name === CLIENT_NAME;

  function gateway(): Promise<Gateway> {
    opened ??= Gateway.open(server).catch((error: unknown) => {
      opened = undefined;
      throw error;
    });
    return opened.then((open) => open.wake());
  }

  server.setRequestHandler('tools/list', async (_, { mcpReq }) => ({
    tools: isLogos(mcpReq) ? [] : (await gateway()).tools(),
  }));

  server.setRequestHandler('tools/call', async ({ params }, { mcpReq }) => {
    try {
      if (isLogos(mcpReq)) throw new LogosError('NoProvider', 'Logos serves no tools to itself.');
      return await (await gateway()).call(params, mcpReq);
    } catch (error) {
      return toMcpResult({ text: messageOf(error), isError: true });
    }
  });
  return server;
}

const connection = serveStdio(makeServer, {
  transport: new StdioServerTransport(process.stdin, process.stdout, { maxBufferSize: MAX_MESSAGE_BYTES }),
  onerror(error) {
    if (!isOverflow(error)) return;
    console.error(`The MCP client ${TOO_LARGE}, which Logos does not take. Connect again, and send less at a time.`);
    process.exitCode = 1;
    void end();
  },
});

/** Closing the connection cancels the calls under way, which no one could collect any more. */
async function end(): Promise<void> {
  await connection.close();
  await (await opened?.catch(() => undefined))?.close();
  process.exit();
}

process.stdin.once('end', end);
process.once('SIGTERM', end);
