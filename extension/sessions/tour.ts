/** The crash tour, in a window on the sample project, so that the real sidebar and panel show it. */

import { existsSync, rmSync } from 'node:fs';
import * as vscode from 'vscode';
import { LogosError } from '../../router/base/errors';
import { replaceFile } from '../../router/base/stored';
import { sessionPaths } from '../../tools/lib/sessions/folder';
import { isSampleFolder, tourFolder, writeTourProject } from '../../tools/lib/tour/project';
import { type Guide, runTour } from '../../tools/lib/tour/tour';
import { realPath } from '../../tools/lib/workspace/paths';
import type { Host } from '../host';
import { notify, setContext } from '../ui';

/** The key in the workspace's state for the session of the tour that is under way. */
const TOUR_SESSION = 'tourSession';

/** This file asks the window on `folder`, which has an extension host of its own, to begin. */
const invitationTo = (folder: string): string => `${realPath(folder)}.invitation`;

export function registerTour(host: Host): void {
  const isOnSample = host.hasWorkspace && isSampleFolder(host.home, host.workspace.root);
  let touring = false;

  function unfinishedTour(): string | undefined {
    const session = host.context.workspaceState.get<string>(TOUR_SESSION);
    return session && existsSync(sessionPaths(host.workspace, session).transcript) ? session : undefined;
  }

  /** Begins a tour if this window was invited to, or takes up one that a reload interrupted. Only one runs at a time. */
  async function beginIfDue(): Promise<void> {
    const invitation = invitationTo(host.workspace.root);
    if (!existsSync(invitation) && !unfinishedTour()) return;
    if (!vscode.workspace.isTrusted) {
      notify('info', 'The crash tour begins once you trust this folder. Logos has just written it.', {
        'Manage Workspace Trust': ['workbench.trust.manage'],
      });
      return;
    }
    rmSync(invitation, { force: true });
    if (touring) return;
    touring = true;
    await tour(host, unfinishedTour()).catch(host.showError);
    await host.context.workspaceState.update(TOUR_SESSION, undefined);
    touring = false;
  }

  host.command('logos.crashTour', async () => {
    if (touring) {
      const session = unfinishedTour();
      return session && vscode.commands.executeCommand('logos.openSession', session);
    }
    // An edit that is not saved yet is the person's work too.
    if (isOnSample) await vscode.workspace.saveAll();
    const folder = tourFolder(host.home);
    if (!existsSync(folder)) writeTourProject(folder);
    replaceFile(invitationTo(folder), '', { cache: true });
    if (isOnSample && host.workspace.root === realPath(folder)) return beginIfDue();
    const forceNewWindow = vscode.workspace.workspaceFolders !== undefined;
    return vscode.commands.executeCommand('vscode.openFolder', vscode.Uri.file(folder), { forceNewWindow });
  });

  if (!isOnSample) return;
  host.addDisposables(
    vscode.workspace.onDidGrantWorkspaceTrust(beginIfDue),
    vscode.window.onDidChangeWindowState(({ focused }) => focused && vscode.workspace.isTrusted && beginIfDue()),
  );
  void beginIfDue();
}

async function tour(host: Host, begun: string | undefined): Promise<void> {
  const bus = await host.connect();
  if (!begun) {
    // The sample may have been edited since the invitation, while it waited for trust.
    if (host.workspace.root !== realPath(tourFolder(host.home))) {
      throw new LogosError('Failed', 'The sample has your edits. Take the tour again, and it opens a fresh copy.');
    }
    writeTourProject(host.workspace.root);
  }
  await vscode.commands.executeCommand('logos.sessions.focus');
  // Notifications cover the panel, so the tour's messages are gathered into two.
  const messages: string[] = [];
  const gathered = (): string => messages.splice(0).join(' ');
  const guide: Guide = {
    say: (text) => messages.push(text),
    async started(session) {
      await host.context.workspaceState.update(TOUR_SESSION, session);
      await vscode.commands.executeCommand('logos.openSession', session);
    },
    // It covers the panel's own Resume, so it has a real button.
    stalled: (session) => notify('warning', `${gathered()} Now click Resume.`, { Resume: ['logos.resume', session] }),
  };
  await runTour(bus, guide, begun);
  setContext('tourTaken', true);
  notify('info', gathered(), { 'Show Timeline': ['logos.showTimeline'], 'Choose a Real Model': ['logos.chooseModel'] });
}
