/** Listens at an address that stays the same across restarts: the port and the secret are chosen once, and stored. */
import { randomInt } from 'node:crypto';
import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { hostname } from 'node:os';
import { hasCode, LogosError, messageOf } from '../../router/base/errors';
import { readStored, writeStored } from '../../router/base/stored';
import { loopbackHosts, newToken } from '../../router/peer/access';
import { ShardAddress, shardPaths } from '../lib/client/shard-service';
import type { ShardSettings } from '../lib/config/shards';
import type { Route } from './api';
import { serve } from './http';

/** Below the ports that systems hand to outgoing connections, one of which could else hold ours at a restart. */
const PORTS = [20_000, 32_000] as const;
/** An agent may think for minutes between two requests on one connection. */
const KEEP_ALIVE_MS = 10 * 60_000;

export async function listenForAgents(stateDir: string, settings: ShardSettings, routes: Route[]): Promise<void> {
  const path = shardPaths.address(stateDir);
  const stored = readStored(path, ShardAddress);
  const token = stored?.token ?? newToken();
  const fixedPort = settings.port ?? stored?.port;
  const server = createServer({ keepAliveTimeout: KEEP_ALIVE_MS });
  const { address, port } = await bind(server, settings.host, fixedPort).catch((error: unknown) => {
    const advice = 'Free that address, or set shards.host or shards.port in config.json.';
    throw new LogosError('Failed', `The shard service cannot listen (${messageOf(error)}). ${advice}`);
  });

  const isLoopback = address.startsWith('127.') || address === '::1';
  const host = address === '0.0.0.0' || address === '::' ? hostname() : isLoopback ? address : settings.host;
  writeStored(path, { format: 1, host, port, token });
  server.on('request', serve(routes, { token, hosts: isLoopback ? loopbackHosts(port, address) : undefined }));
}

async function bind(server: Server, host: string, fixedPort?: number): Promise<{ address: string; port: number }> {
  const { address } = await lookup(host);
  for (;;) {
    const port = fixedPort ?? randomInt(...PORTS);
    try {
      await once(server.listen(port, address), 'listening');
      return { address, port };
    } catch (error) {
      if (fixedPort !== undefined || !hasCode(error, 'EADDRINUSE')) throw error;
    }
  }
}
