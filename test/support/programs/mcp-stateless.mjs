// An MCP server that speaks only the revision of 2026, on the official SDK. With the argument `stdio` it runs.
import { McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import * as z from 'zod';

let grown = false;

export function makeServer(onGrown = () => {}) {
  const server = new McpServer({ name: 'stateless', version: '1' }, { capabilities: { tools: { listChanged: true } } });
  const addTool = () => server.registerTool('grown', {}, () => ({ content: [{ type: 'text', text: 'new' }] }));
  const inputSchema = z.object({ region: z.string().meta({ 'x-mcp-header': 'Region' }) });
  server.registerTool('where', { inputSchema }, ({ region }) => ({ content: [], structuredContent: [region, 1] }));
  server.registerTool('grow', {}, () => {
    grown = true;
    addTool();
    onGrown();
    return { content: [] };
  });
  if (grown) addTool();
  return server;
}

if (process.argv[2] === 'stdio') serveStdio(() => makeServer(), { legacy: 'reject' });
