/** Starting the shard service and finding its URL. The URL holds a secret, so it lies in a file and never on the bus. */
import { statSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { LogosError } from '../../../router/base/errors';
import { readStored } from '../../../router/base/stored';
import { hashOf } from '../../../router/journal/blobs';
import { statePaths } from '../../../router/protocol/state-dir';
import { type BusNode, livingNode } from '../../../router/protocol/table';
import { readConfig } from '../config/config';
import type { ShardSettings } from '../config/shards';
import { checkShards, SHARDS, ShardsState } from '../contracts/shards';
import { restartProgram, SUPERVISOR, SupervisorState, startProgram, stopProgram } from '../contracts/supervisor';
import type { Workspace } from '../workspace/workspace';
import { type Client, servingNode } from './bus';

export const ShardAddress = z.object({ format: z.literal(1), host: z.string(), port: z.int(), token: z.string() });
export type ShardAddress = z.infer<typeof ShardAddress>;

export const shardPaths = {
  address: (stateDir: string): string => join(stateDir, 'shards', 'address.json'),
  log: (stateDir: string): string => join(stateDir, 'shards', 'log.jsonl'),
  checkpoint: (stateDir: string): string => join(stateDir, 'shards', 'checkpoint.jsonl'),
};

export const settingsDigest = (settings: ShardSettings): string => hashOf(JSON.stringify(settings)).slice(0, 16);

/** Whether the local log holds shards that are not served, because the settings name NATS. */
export function hasShardsLeftBehind({ stateDir, home }: Workspace): boolean {
  const bytes = statSync(shardPaths.log(stateDir), { throwIfNoEntry: false })?.size ?? 0;
  return bytes > 0 && readConfig(home).shards.nats !== undefined;
}

const START_MS = 30_000;

/** Starts the service, or starts it anew if its settings have changed, and returns its URL once it can serve. */
export async function startShards({ peer, workspace }: Client): Promise<string> {
  const { stateDir, home } = workspace;
  const wanted = settingsDigest(readConfig(home).shards);
  const running = (): BusNode | undefined => servingNode({ peer, workspace }, SHARDS);
  const isCurrent = (): boolean => ShardsState.safeParse(running()?.state).data?.settings === wanted;
  const supervisor = (): BusNode | undefined => livingNode(peer.table, SUPERVISOR);
  const failureSince = (earlier: unknown): string | undefined => {
    const state = supervisor()?.state;
    if (state === earlier) return undefined;
    return SupervisorState.safeParse(state).data?.programs.find(({ id }) => id === SHARDS)?.error;
  };

  const outdated = running() && !isCurrent();
  await peer.request(startProgram, { id: SHARDS, program: SHARDS });
  if (outdated) await peer.request(restartProgram, { id: SHARDS });
  const earlier = supervisor()?.state;
  const outcome = await peer.changed.until(() => isCurrent() || failureSince(earlier), { timeoutMs: START_MS });
  const address = outcome === true && readStored(shardPaths.address(stateDir), ShardAddress);
  if (!address) {
    const why = typeof outcome === 'string' ? outcome : `Its log is ${statePaths.log(stateDir, SHARDS)}.`;
    throw new LogosError('NoProvider', `The shard service did not start. ${why}`);
  }
  await peer.request(checkShards, {});
  const { host, port, token } = address;
  return `http://${host.includes(':') ? `[${host}]` : host}:${port}/${token}`;
}

/** Ends the service, which then stays down until it is started again. Its shards are kept. */
export async function stopShards({ peer }: Client): Promise<void> {
  await peer.request(stopProgram, { id: SHARDS });
  await peer.changed.until(() => !livingNode(peer.table, SHARDS), { timeoutMs: START_MS });
}
