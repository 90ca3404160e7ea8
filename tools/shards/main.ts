/** The shard service: shared, versioned texts for sessions over the bus and for any other agent over HTTP. */
import { createRequire } from 'node:module';
import { Signal } from '../../router/base/signal';
import type { Peer } from '../../router/peer/peer';
import { livingNode } from '../../router/protocol/table';
import { runProgram } from '../../router/supervisor/program';
import { joinBus } from '../lib/client/program';
import { scriptOf } from '../lib/client/runtime';
import { settingsDigest, shardPaths } from '../lib/client/shard-service';
import { readConfig } from '../lib/config/config';
import { SHARDS, type ShardsState } from '../lib/contracts/shards';
import { workspaceOf } from '../lib/workspace/workspace';
import { routes } from './api';
import { listenForAgents } from './http';
import { LocalLog } from './local-log';
import type { Log, LogListener } from './log';
import { sessionTools } from './session-tools';
import { ShardStore } from './store';
import { views } from './views';

runProgram(SHARDS, async (start) => {
  const { stateDir, runtime } = start;
  const { home } = workspaceOf(stateDir);
  const settings = readConfig(home).shards;
  let peer: Peer | undefined;

  function openLog(listener: LogListener): Log {
    if (!settings.nats) return new LocalLog(shardPaths.log(stateDir), listener);
    const { NatsLog }: typeof import('./nats') = createRequire(__filename)(scriptOf(runtime, 'shards-nats'));
    return new NatsLog(settings.nats, home, listener);
  }
  const checkpointPath = shardPaths.checkpoint(stateDir);
  const store = new ShardStore({ openLog, checkpointPath, onBlocked: (reason) => peer?.alarm(reason) });
  await listenForAgents(stateDir, settings, routes(store));

  const isLeaving = (): boolean => peer !== undefined && livingNode(peer.table, SHARDS)?.presence !== 'online';
  // The bus cannot see the agents that use HTTP, so it must not count itself idle.
  const state: ShardsState = { busy: true, settings: settingsDigest(settings) };
  const joining = new Signal<Peer>();
  const joined = new Promise<Peer>((resolve) => joining.on(resolve));
  peer = await joinBus(start, { provides: [...sessionTools(store, joined), ...views(store, isLeaving)], state });
  joining.emit(peer);
  peer.changed.on(() => store.changed.emit());
});
