/** The editor's face of the shard service: starting and stopping it, its view, and the history of a shard. */
import * as vscode from 'vscode';
import { startShards, stopShards } from '../../tools/lib/client/shard-service';
import type { Host } from '../host';
import { registerShardHistory } from './history';
import { registerShardView } from './view';

export function registerShards(host: Host): void {
  registerShardView(host);
  registerShardHistory(host);
  host.command('logos.startShards', () => start(host));
  host.command('logos.stopShards', async () => stopShards(await host.connectIfDown()));
}

async function start(host: Host): Promise<void> {
  const progress = { location: vscode.ProgressLocation.Window, title: 'Starting the shard service' };
  const url = await vscode.window.withProgress(progress, async () => startShards(await host.connectIfDown()));
  // The secret stays off the screen, which may be shared.
  const message = `The shard service is running on ${new URL(url).host}. Give its URL to your agents.`;
  void vscode.window
    .showInformationMessage(message, 'Copy URL')
    .then((copy) => copy && vscode.env.clipboard.writeText(url));
}
