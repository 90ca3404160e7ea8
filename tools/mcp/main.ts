/** The node of one MCP server: `mcp.js STATE_DIR ID`. It ends when its server does, and the supervisor starts both anew. */
import { setTimeout as sleep } from 'node:timers/promises';
import { LogosError } from '../../router/base/errors';
import { statePaths } from '../../router/protocol/state-dir';
import { terminationRequested } from '../../router/supervisor/processes';
import { crash, runProgram } from '../../router/supervisor/program';
import { joinBus } from '../lib/client/program';
import { LAUNCH_VARIABLE, ServerLaunch } from '../lib/config/servers/entry';
import { workspaceOf } from '../lib/workspace/workspace';
import { ServerConnection } from './connection';
import { ServerLog } from './log';
import { offer } from './offer';
import { transportFor } from './transports';

/** Some servers announce a change whenever they are listed. */
const BETWEEN_LISTS_MS = 200;

runProgram(
  ([id = 'mcp']) => id,
  async (start) => {
    const { id, stateDir, version } = start;
    const launch = ServerLaunch.parse(JSON.parse(process.env[LAUNCH_VARIABLE] ?? '{}'));
    delete process.env[LAUNCH_VARIABLE];
    const log = new ServerLog(launch.secrets, statePaths.log(stateDir, id));
    const transport = await transportFor(launch, { id, home: workspaceOf(stateDir).home, log });
    const connection = new ServerConnection(launch, version, transport, log);
    // Outcomes that arrived before the end are journalled first.
    connection.ended.on((why) => setImmediate(() => crash(new LogosError('Failed', why))));

    let stale = false;
    connection.toolsChanged.on(() => {
      stale = true;
    });
    let offered = await offer(launch, connection);
    const peer = await joinBus(start, {
      provides: offered.tools,
      state: { digest: launch.digest },
      beforeExit: () => connection.close(),
    });
    void terminationRequested(stateDir, id).then(() => peer.close());

    const filed = new Set<string>();
    for (;;) {
      for (const { capability, message } of offered.leftOut.filter(({ message }) => !filed.has(message))) {
        filed.add(message);
        peer.refuse({ capability, claimant: { id, pid: process.pid }, holder: null, reason: 'schema', message });
      }
      await connection.toolsChanged.until(() => stale);
      stale = false;
      try {
        const next = await offer(launch, connection);
        const capabilities = ({ tools }: typeof next): string => JSON.stringify(tools.map((it) => it.capability));
        if (capabilities(next) !== capabilities(offered)) await peer.provide(next.tools);
        offered = next;
      } catch (error) {
        log.error(error);
      }
      await sleep(BETWEEN_LISTS_MS);
    }
  },
);
