/** The crash tour, in a window on the sample project, so that the real sidebar and panel show it. */
import { existsSync, realpathSync, rmSync } from 'node:fs';
import * as vscode from 'vscode';
import { replaceFile } from '../../router/base/stored';
import { sampleFolder, writeTourProject } from '../../tools/lib/tour/project';
import { runTour } from '../../tools/lib/tour/tour';
import type { Host } from '../host';
import { notify, setContext } from '../ui';

export function registerTour(host: Host): void {
  const folder = sampleFolder(host.home);
  /** Asks the window on the sample project, which has an extension host of its own, to begin. */
  const invitation = `${folder}.invitation`;
  const isHere = (): boolean =>
    host.hasWorkspace && existsSync(folder) && host.workspace.root === realpathSync.native(folder);

  const accept = async (): Promise<void> => {
    if (!existsSync(invitation)) return;
    if (!vscode.workspace.isTrusted) {
      notify('info', 'The crash tour begins once you trust this folder. Logos has just written it.', {
        'Manage Workspace Trust': ['workbench.trust.manage'],
      });
      return;
    }
    rmSync(invitation, { force: true });
    await tour(host, folder).catch(host.showError);
  };

  host.command('logos.crashTour', async () => {
    if (!existsSync(folder)) writeTourProject(folder);
    replaceFile(invitation, '', { cache: true });
    if (isHere()) return accept();
    const forceNewWindow = vscode.workspace.workspaceFolders !== undefined;
    return vscode.commands.executeCommand('vscode.openFolder', vscode.Uri.file(folder), { forceNewWindow });
  });

  if (!isHere()) return;
  host.addDisposables(
    vscode.workspace.onDidGrantWorkspaceTrust(accept),
    vscode.window.onDidChangeWindowState(({ focused }) => focused && vscode.workspace.isTrusted && accept()),
  );
  void accept();
}

async function tour(host: Host, folder: string): Promise<void> {
  const bus = await host.connect();
  writeTourProject(folder);
  await vscode.commands.executeCommand('logos.sessions.focus');
  // Notifications cover the panel, so all that is said comes as two.
  const said: string[] = [];
  const heard = (): string => said.splice(0).join(' ');
  await runTour(bus, {
    say: (text) => said.push(text),
    started: (session) => vscode.commands.executeCommand('logos.openSession', session),
    // It covers the panel's own Resume, so it has a real button.
    stalled: (session) => notify('warning', `${heard()} Now click Resume.`, { Resume: ['logos.resume', session] }),
  });
  setContext('tourTaken', true);
  notify('info', heard(), { 'Show Timeline': ['logos.showTimeline'], 'Choose a Real Model': ['logos.chooseModel'] });
}
