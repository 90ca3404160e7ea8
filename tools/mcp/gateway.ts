/** An MCP client's way to the bus. Its calls take the same pipeline as those of a new session would. */

import type {
  CallToolRequest,
  CallToolResult,
  InputRequiredResult,
  Tool as McpTool,
  Server,
} from '@modelcontextprotocol/server';
import { LogosError, messageOf } from '../../router/base/errors';
import type { Peer } from '../../router/peer/peer';
import type { Progress } from '../../router/protocol/frames';
import { RESTART_TIMEOUT_MS } from '../../router/protocol/limits';
import { type Supply, supplies } from '../../router/protocol/table';
import { wants } from '../lib/calls/context';
import { authorize, type CallOrigin, execute, finalize, prepare, suitedTo, toolsOnBus } from '../lib/calls/pipeline';
import { joinAsCaller } from '../lib/client/guest';
import { awaitStartingServers } from '../lib/client/mounts';
import { readConfig } from '../lib/config/config';
import { logosHome } from '../lib/config/home';
import { toOutput, withNote } from '../lib/transcript/output';
import { locateWorkspace, type Workspace } from '../lib/workspace/workspace';
import { Approvals } from './approvals';
import { callerOf, type Extra } from './caller';
import { ClientLog } from './client-log';
import { ClientReads } from './client-reads';
import { toMcpResult } from './results';

type GatewayResult = CallToolResult | InputRequiredResult;

const join = (): Promise<Peer> => joinAsCaller({ name: 'mcp-client', cwd: process.cwd(), env: process.env });

export class Gateway {
  private readonly reads = new ClientReads();
  private readonly approvals: Approvals;
  private log: ClientLog;

  private constructor(
    private readonly server: Server,
    private readonly peer: Peer,
    private readonly workspace: Workspace,
  ) {
    this.log = new ClientLog(workspace);
    this.approvals = new Approvals(server);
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
      await peer.changed.until(() => peer.router, { timeoutMs: RESTART_TIMEOUT_MS });
    }
    return this;
  }

  tools(): McpTool[] {
    return suitedTo(toolsOnBus(this.peer.table)).map(({ name, description, input, effect }) => ({
      name,
      description,
      inputSchema: { ...input, type: 'object' as const },
      annotations: { readOnlyHint: effect === 'read' },
    }));
  }

  async call(params: CallToolRequest['params'], extra: Extra): Promise<GatewayResult> {
    const { name } = params;
    const supply = supplies(this.peer.table).get(name);
    // Services steer sessions and give consent, so they are for the person's own programs only.
    if (supply?.capability.kind !== 'tool') throw new LogosError('NoProvider', `There is no tool named ${name}.`);
    const send = (): Promise<GatewayResult> => this.send(supply, params, extra);
    return wants(supply.capability, 'readSet') ? this.reads.inTurn(send) : send();
  }

  private async send(
    { node, capability }: Supply,
    { name, arguments: args = {}, _meta }: CallToolRequest['params'],
    extra: Extra,
  ): Promise<GatewayResult> {
    if (!this.log.isUsable) this.log = new ClientLog(this.workspace);
    const { peer, workspace, reads, log } = this;
    const shown = reads.shownBefore(extra.requestState<string>());
    const origin: CallOrigin = {
      peer,
      workspace,
      session: log.session,
      mode: readConfig(workspace.home).mode,
      yes: false,
      readSet: () => shown.readSet,
      shardReads: () => shown.shardReads,
    };
    const call = prepare(origin, capability, args);

    const verdict = await authorize(call);
    const question =
      verdict.verdict === 'ask' && (await this.approvals.ask({ name, args: call.args }, verdict.reason, extra));
    if (question) {
      if (question.requestState) reads.keepFor(question.requestState, shown);
      return question;
    }

    const began = Date.now();
    const { value, anchor } = await execute(call, {
      signal: extra.signal,
      onProgress: forwardProgress(extra, _meta?.progressToken),
    });
    const output = await finalize(origin, name, toOutput(value));
    reads.note(output);
    const client = callerOf(this.server, extra).name ?? 'a client';
    const note = await log
      .record({ client, provider: node.id, tool: capability, args: call.args, began, anchor, output })
      .then(
        () => call.note,
        (error: unknown) => `[This was done, but not recorded, so it cannot be undone. ${messageOf(error)}]`,
      );
    return toMcpResult(withNote(output, note));
  }

  async close(): Promise<void> {
    await this.peer.leave();
    this.log.close();
  }
}

function forwardProgress(extra: Extra, progressToken: string | number | undefined): (progress: Progress) => void {
  let progress = 0;
  return ({ text: message }) => {
    if (progressToken === undefined || !message) return;
    const params = { progressToken, progress: ++progress, message };
    extra.notify({ method: 'notifications/progress', params }).catch(console.error);
  };
}
