/** Tells the person, once, of each server that needs them, and gives saved inputs to those that wait for them. */
import { join } from 'node:path';
import * as vscode from 'vscode';
import type { BusEvent } from '../../router/protocol/events';
import type { Bus } from '../../tools/lib/client/bus';
import { isMountNode } from '../../tools/lib/config/servers/names';
import { followEditorFile, giveInputs, listMounts, type Mount } from '../../tools/lib/contracts/mounts';
import { SUPERVISOR } from '../../tools/lib/contracts/supervisor';
import { quote } from '../../tools/lib/text/escape';
import type { Host } from '../host';
import { escapeNotification } from '../ui';
import { savedInputs } from './inputs';
import { allowServer, showFailure, sourceLabel, startingHere, turnOffServer } from './servers';

function isAboutServers(event: BusEvent): boolean {
  if (event.type === 'rejected') return isMountNode(event.claimant.id);
  return (event.type === 'online' || event.type === 'state') && event.id === SUPERVISOR;
}

export function watchServers(host: Host, { peer }: Bus): void {
  const notified = new Set<string>();

  async function handleMount(mount: Mount): Promise<void> {
    const { id, state, listing } = mount;
    const values = state === 'input' && (await savedInputs(host, mount));
    if (values && listing) {
      await peer.request(giveInputs, { digest: listing.digest, values });
      return;
    }
    const key = JSON.stringify([id, state, listing?.digest ?? mount.message]);
    if (notified.has(key)) return;
    notified.add(key);
    if (startingHere.has(id)) return;
    if (state === 'consent' || state === 'input') await askToStart(host, mount);
    else if (state === 'failing' || state === 'invalid') await showFailure(host, mount);
  }

  const review = (mounts: Promise<Mount[]>): void => {
    mounts.then(
      (all) => Promise.all(all.map(handleMount)).catch(host.showError),
      (error: Error) => host.log.warn('The MCP servers could not be listed:', error),
    );
  };
  host.addDisposables(peer.onEvent((event) => isAboutServers(event) && review(peer.request(listMounts, {}))));
  // The editor keeps its user-level mcp.json two levels above the storage of an extension.
  const path = join(host.context.globalStorageUri.fsPath, '..', '..', 'mcp.json');
  review(peer.request(followEditorFile, { path }));
}

async function askToStart(host: Host, mount: Mount): Promise<void> {
  const server = `the MCP server ${quote(mount.name)}`;
  const [message, yes] =
    mount.state === 'input'
      ? [`Logos needs a value from you to start ${server}.`, 'Enter It…']
      : [`${sourceLabel(mount)} lists ${server}. Logos starts it only if you allow that.`, 'Review…'];
  const chosen = await vscode.window.showInformationMessage(escapeNotification(message), yes, 'Turn Off');
  if (chosen) await (chosen === yes ? allowServer : turnOffServer)(host, mount.id);
}
