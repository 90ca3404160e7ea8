/** An MCP client's way to the bus. Its calls are judged as those of a new session would be. */
import type { CallToolRequest, Tool as McpTool, Server, ServerContext } from '@modelcontextprotocol/server';
import type { Peer } from '../../router/peer/peer';
import { LogosError } from '../../router/protocol/errors';
import type { Progress } from '../../router/protocol/frames';
import { COMEBACK_MS } from '../../router/protocol/limits';
import type { Capability } from '../../router/protocol/node';
import { availability, supplies } from '../../router/protocol/table';
import { judge, type Proposal } from '../control/approval/policy';
import { readConfig } from '../control/config/config';
import { withoutSecrets } from '../control/environment';
import { joinAsCaller } from '../control/guest';
import { logosHome } from '../control/home';
import { awaitStartingServers } from '../control/mounts/client';
import { locateWorkspace, type Workspace } from '../control/workspace';
import { type ToolOutput, toOutput } from '../transcript/output';
import { ClientReads } from './client-reads';

type Extra = ServerContext['mcpReq'];

/** The longest that a timer can wait. A person takes as long as they take. */
const NO_DEADLINE_MS = 2 ** 31 - 1;

const join = (): Promise<Peer> => joinAsCaller({ name: 'mcp-client', cwd: process.cwd(), env: process.env });

export class Gateway {
  private readonly reads = new ClientReads();

  private constructor(
    private readonly server: Server,
    private readonly peer: Peer,
    private readonly workspace: Workspace,
  ) {
    let { nodes } = peer.table;
    let listed = JSON.stringify(this.tools());
    peer.changed.on(() => {
      if (nodes === peer.table.nodes) return;
      const before = listed;
      nodes = peer.table.nodes;
      listed = JSON.stringify(this.tools());
      if (listed !== before && server.transport) server.sendToolListChanged().catch(console.error);
    });
  }

  static async open(server: Server): Promise<Gateway> {
    const peer = await join();
    await awaitStartingServers(peer);
    return new Gateway(server, peer, locateWorkspace(process.cwd(), logosHome(process.env)));
  }

  /** Brings the bus back if it has been taken down since the client connected. */
  async wake(): Promise<this> {
    const { peer } = this;
    if (!peer.router) {
      (await join()).close();
      await peer.changed.until(() => peer.router, { timeoutMs: COMEBACK_MS });
    }
    return this;
  }

  tools(): McpTool[] {
    const { table } = this.peer;
    return [...supplies(table).values()]
      .filter(({ node, capability }) => capability.kind === 'tool' && availability(table, node) !== 'waiting')
      .map(({ capability: { name, description, input, effect } }) => ({
        name,
        description,
        inputSchema: { ...input, type: 'object' as const },
        annotations: { readOnlyHint: effect === 'read' },
      }))
      .sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  async call(params: CallToolRequest['params'], extra: Extra): Promise<ToolOutput> {
    const { name } = params;
    const capability = supplies(this.peer.table).get(name)?.capability;
    // Services steer sessions and give consent, so they are for the person's own programs only.
    if (capability?.kind !== 'tool') throw new LogosError('NoProvider', `There is no tool named ${name}.`);
    const send = (): Promise<ToolOutput> => this.send(capability, params, extra);
    return capability.context?.includes('readSet') ? this.reads.inTurn(send) : send();
  }

  private async send(
    capability: Capability,
    { name, arguments: args = {}, _meta }: CallToolRequest['params'],
    extra: Extra,
  ): Promise<ToolOutput> {
    const { signal } = extra;
    await this.approve({ name, effect: capability.effect, args }, signal);

    let progress = 0;
    const progressToken = _meta?.progressToken;
    const onProgress = ({ text: message }: Progress): void => {
      if (progressToken === undefined || !message) return;
      const params = { progressToken, progress: ++progress, message };
      extra.notify({ method: 'notifications/progress', params }).catch(console.error);
    };
    const parts: Record<string, () => unknown> = {
      environment: () => withoutSecrets(process.env, this.workspace.home),
      readSet: () => this.reads.author(),
      shardReads: () => this.reads.shards(),
    };
    const context = Object.fromEntries((capability.context ?? []).map((part) => [part, parts[part]?.()]));
    const output = toOutput(
      await this.peer.call(name, args, { signal, session: this.reads.session, context, onProgress }),
    );
    this.reads.note(output);
    return output;
  }

  async close(): Promise<void> {
    await this.peer.leave();
    this.reads.close();
  }

  private async approve(proposal: Proposal, signal: AbortSignal): Promise<void> {
    const { server, workspace } = this;
    const verdict = judge(proposal, { workspace, mode: readConfig(workspace.home).mode, yes: false });
    if (verdict.verdict === 'allow') return;
    if (verdict.verdict === 'refuse') throw new LogosError('Denied', verdict.reason);
    if (!server.getClientCapabilities()?.elicitation?.form) {
      throw new LogosError(
        'Denied',
        `${proposal.name} was not run. It needs the person's approval (${verdict.reason}), and this MCP client cannot ask for that. Use a client that supports elicitation, or choose "Always allow" for the call in a Logos session.`,
      );
    }
    const message = `Logos asks for your approval. ${verdict.reason}`;
    const { action } = await server.elicitInput(
      { message, requestedSchema: { type: 'object', properties: {} } },
      { signal, timeout: NO_DEADLINE_MS },
    );
    if (action !== 'accept')
      throw new LogosError('Denied', `${proposal.name} was not run: the person did not allow it.`);
  }
}
