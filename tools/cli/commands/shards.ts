/** The command that starts and stops the shard service. */
import type { Command } from 'commander';
import { hasShardsLeftBehind, startShards, stopShards } from '../../lib/client/shard-service';
import { requirePerson } from '../../lib/config/environment';
import { withBus } from '../context';
import { print, printJson, warn } from '../terminal';

const LOCAL_SHARDS_UNUSED =
  "The shards come from NATS. Those in this workspace's local log are kept, and served again once shards.nats is removed.";

export function shardsCommand(program: Command): void {
  program
    .command('shards')
    .description('start the shard service and print its URL, which holds a secret')
    .option('--json')
    .option('--stop', 'end the service; its shards are kept')
    .action(async ({ json, stop }: { json?: boolean; stop?: boolean }) => {
      requirePerson(process.env, 'start or stop the shard service');
      if (stop) await withBus(stopShards);
      else {
        const url = await withBus(async (client) => {
          const started = await startShards(client);
          if (hasShardsLeftBehind(client.workspace)) warn(LOCAL_SHARDS_UNUSED);
          return started;
        });
        if (json) printJson({ url });
        else print(url);
      }
    });
}
