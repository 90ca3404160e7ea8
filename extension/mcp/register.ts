/** MCP servers and the person's own tools, in the editor. */
import { join } from 'node:path';
import * as vscode from 'vscode';
import type { Host } from '../host';
import { addServer } from './add';
import { registerTools } from './new-tool';
import { watchServers } from './notices';
import { allowServer, revealServer, turnOffServer } from './servers';

export function registerMcp(host: Host): void {
  host.command('logos.addMcpServer', () => addServer(host));
  host.command('logos.allowMcpServer', (id?: string) => allowServer(host, id));
  host.command('logos.turnOffMcpServer', (id?: string) => turnOffServer(host, id));
  host.command('logos.revealMcpServer', (id?: string) => revealServer(host, id));
  host.addDisposables(host.connected.on((bus) => watchServers(host, bus)));
  registerTools(host);
  offerToChat(host);
}

/** Offers the tools of the bus to the editor's own chat, as the MCP server `logos mcp`. */
function offerToChat(host: Host): void {
  const define = (): vscode.McpStdioServerDefinition => {
    const args = [host.context.asAbsolutePath(join('dist', 'logos.js')), 'mcp'];
    const env = { ELECTRON_RUN_AS_NODE: '1', LOGOS_HOME: host.home };
    const server = new vscode.McpStdioServerDefinition('Logos', process.execPath, args, env);
    server.cwd = vscode.Uri.file(host.workspace.root);
    return server;
  };
  host.addDisposables(
    vscode.lm.registerMcpServerDefinitionProvider('logos.bus', {
      provideMcpServerDefinitions: () => (host.hasWorkspace ? [define()] : []),
      // Joining first makes this folder a known workspace, which `logos mcp` then finds instead of the git root.
      resolveMcpServerDefinition: (server) => host.connect().then(() => server),
    }),
  );
}
