// An MCP server with as many tools as its argument says. Each answers with as many bytes as it is asked for.
const { McpServer } = require('@modelcontextprotocol/sdk/server/mcp.js');
const { StdioServerTransport } = require('@modelcontextprotocol/sdk/server/stdio.js');
const z = require('zod');

const server = new McpServer({ name: 'many', version: '1' });
const about = { description: 'Fills.', inputSchema: { bytes: z.int() }, annotations: { readOnlyHint: true } };
const fill = ({ bytes }) => ({ content: [{ type: 'text', text: 'filler, '.repeat(bytes / 8) }] });
for (let index = 0; index < Number(process.argv[2]); index++) server.registerTool(`fill${index}`, about, fill);
void server.connect(new StdioServerTransport());
