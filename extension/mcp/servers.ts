/** Commands on one MCP server. Each takes the id of its node or of its receipt's claimant, or asks which. */

import * as vscode from 'vscode';
import { LogosError, messageOf } from '../../router/base/errors';
import { statePaths } from '../../router/protocol/state-dir';
import { livingNode } from '../../router/protocol/table';
import { allowMount, awaitMount } from '../../tools/lib/client/mounts';
import { choicesPath } from '../../tools/lib/config/servers/choices';
import { mountId } from '../../tools/lib/config/servers/names';
import { decideMount, listMounts, type Mount } from '../../tools/lib/contracts/mounts';
import { counted } from '../../tools/lib/display/format';
import { quote } from '../../tools/lib/text/escape';
import type { Host } from '../host';
import { escapeNotification } from '../ui';
import { askInputs } from './inputs';

const STATES: Record<Mount['state'], string> = {
  running: 'running',
  starting: 'starting',
  failing: 'fails to start',
  stopped: 'stopped',
  consent: 'waits for your consent',
  declined: 'turned off',
  input: 'waits for a value',
  conflict: 'its name is taken',
  invalid: 'has a mistake',
};

/** The servers that this window is starting. It reports how that ends, so no other notice should. */
export const startingHere = new Set<string>();

export const sourceLabel = ({ source }: Mount): string => vscode.workspace.asRelativePath(source);

async function choose(host: Host, id: string | undefined, placeHolder: string): Promise<Mount | undefined> {
  const mounts = await (await host.connectIfDown()).peer.request(listMounts, {});
  if (id !== undefined) {
    const found = mounts.find((mount) => mount.id === id);
    if (found) return found;
    throw new LogosError('NoProvider', `No file lists ${id} any more, or it came from "logos mount" and was refused.`);
  }
  if (mounts.length === 0) throw new LogosError('NoProvider', 'No MCP server is listed. Run "Logos: Add MCP Server".');
  const items = mounts.map((mount) => ({
    label: mount.name ? quote(mount.name) : sourceLabel(mount),
    description: STATES[mount.state],
    detail: sourceLabel(mount),
    mount,
  }));
  return (await vscode.window.showQuickPick(items, { placeHolder }))?.mount;
}

export async function allowServer(host: Host, id?: string): Promise<void> {
  const mount = await choose(host, id, 'The MCP server to allow');
  if (!mount) return;
  if (!mount.listing) throw new LogosError('BadConfig', mount.message ?? '');
  const detail = [
    ...mount.listing.description,
    '',
    `It is listed in ${sourceLabel(mount)}, line ${mount.line}. It acts with your rights. If the listing changes, Logos asks again.`,
  ].join('\n');
  const question = `Allow the MCP server ${quote(mount.name)}?`;
  if (mount.state === 'input' || (await vscode.window.showWarningMessage(question, { modal: true, detail }, 'Allow'))) {
    await startServer(host, mount);
  }
}

/** For a server that the person has just agreed to, or typed in. */
export async function startServer(host: Host, mount: Mount, given?: Record<string, string>): Promise<void> {
  const { peer } = await host.connectIfDown();
  const id = mountId(mount.name);
  const values = await askInputs(host, mount, given);
  if (!values) return;
  const progress = {
    location: vscode.ProgressLocation.Notification,
    title: escapeNotification(`Starting ${quote(mount.name)}`),
  };
  startingHere.add(id);
  try {
    await allowMount(peer, mount, values);
    await vscode.window.withProgress(progress, () => awaitMount(peer, mount));
    const tools = livingNode(peer.table, id)?.provides.length ?? 0;
    const message = `The MCP server ${quote(mount.name)} is on the bus, with ${counted(tools, 'tool')}.`;
    void vscode.window.showInformationMessage(escapeNotification(message));
  } catch (error) {
    const failed = (await peer.request(listMounts, {})).find((other) => other.id === id);
    showFailure(host, { ...mount, id, crash: failed?.crash, message: messageOf(error) }).catch(host.showError);
  } finally {
    startingHere.delete(id);
  }
}

export async function showFailure(host: Host, { id, state, crash, message = '' }: Mount): Promise<void> {
  const log = statePaths.log(host.workspace.stateDir, id);
  const actions = [...(crash === undefined ? [] : ['Show Log']), 'Go to Config Line'];
  const show = state === 'invalid' ? vscode.window.showWarningMessage : vscode.window.showErrorMessage;
  const chosen = await show(escapeNotification(crash || message), ...actions);
  if (chosen === 'Show Log') await vscode.window.showTextDocument(vscode.Uri.file(log));
  else if (chosen) await revealServer(host, id);
}

export async function turnOffServer(host: Host, id?: string): Promise<void> {
  const listing = (await choose(host, id, 'The MCP server to turn off'))?.listing;
  if (listing) await (await host.connectIfDown()).peer.request(decideMount, { digest: listing.digest, allow: false });
}

export async function revealServer(host: Host, id?: string): Promise<void> {
  const mount = await choose(host, id, 'The MCP server to go to');
  if (!mount) return;
  if (mount.source === choicesPath(host.workspace) && mount.listing) {
    const how = mount.listing.description[0];
    void vscode.window.showInformationMessage(
      escapeNotification(`${quote(mount.name)} came from "logos mount", not a file. ${how}`),
    );
    return;
  }
  const start = new vscode.Position(mount.line - 1, 0);
  await vscode.window.showTextDocument(vscode.Uri.file(mount.source), { selection: new vscode.Range(start, start) });
}
