/** The four views. The bus starts when one of them is first seen. Before that, the window only joins a bus that runs. */
import { basename } from 'node:path';
import * as vscode from 'vscode';
import { ROUTER } from '../../router/protocol/node';
import { statePaths } from '../../router/protocol/state-dir';
import { isRunning } from '../../router/supervisor/processes';
import type { Host } from '../host';
import { setContext } from '../ui';
import { broadcastsView } from './broadcasts';
import { capabilitiesView } from './capabilities';
import { registerCapability } from './capability';
import { DetailDocuments } from './details';
import { registerProvider } from './provider';
import { receiptsView } from './receipts';
import { sessionsView } from './sessions';

export function registerSidebar(host: Host): void {
  const details = new DetailDocuments(host);
  const capabilities = capabilitiesView(host);
  const trees = [
    sessionsView(host),
    capabilities,
    broadcastsView(host, details),
    receiptsView(host, details, capabilities),
  ];
  registerCapability(host, details);
  registerProvider(host);

  let starting: Thenable<unknown> | undefined;
  const start = (): Thenable<unknown> => {
    starting ??= vscode.window.withProgress({ location: { viewId: 'logos.capabilities' } }, async () => {
      setContext('bus', 'starting');
      await host.connect().catch(host.showError);
      setContext('bus', host.bus?.peer.router ? 'up' : 'down');
      starting = undefined;
    });
    return starting;
  };
  const startIfWanted = (): void => {
    if (host.bus || !host.hasWorkspace || !vscode.workspace.isTrusted) return;
    if (trees.some(({ view }) => view.visible) || isRunning(host.workspace.stateDir, ROUTER)) void start();
  };

  host.command('logos.startBus', start);
  host.command('logos.showLog', () => host.log.show());
  host.addDisposables(
    ...trees.map((tree) => tree.whenShown(startIfWanted)),
    vscode.workspace.onDidGrantWorkspaceTrust(startIfWanted),
  );
  if (!host.hasWorkspace) return;

  // A terminal or another window may start the bus. The editor's watcher also waits for a folder that is not there yet.
  const { stateDir } = host.workspace;
  const pattern = new vscode.RelativePattern(vscode.Uri.file(stateDir), basename(statePaths.router(stateDir)));
  const watcher = vscode.workspace.createFileSystemWatcher(pattern);
  host.addDisposables(watcher, watcher.onDidCreate(startIfWanted), watcher.onDidChange(startIfWanted));
  startIfWanted();
  void host.sessions.refresh();
}
