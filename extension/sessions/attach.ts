/** Brings the sessions of a folder that was moved or renamed to its new place. */
import { basename } from 'node:path';
import * as vscode from 'vscode';
import { counted } from '../../tools/lib/display/format';
import { attachSessions, otherWorkspaces } from '../../tools/lib/sessions/attach';
import type { Host } from '../host';

export function registerAttach(host: Host): void {
  host.command('logos.attachSessions', async () => {
    const items = otherWorkspaces(host.workspace).map((from) => ({
      from,
      label: basename(from.root),
      description: counted(from.sessions, 'session') + (from.missing ? ' · the folder is gone' : ''),
      detail: from.root,
    }));
    if (items.length === 0) {
      void vscode.window.showInformationMessage('No other folder has sessions.');
      return;
    }
    const from = (await vscode.window.showQuickPick(items, { placeHolder: 'Where was this folder before?' }))?.from;
    if (!from) return;
    const detail = `They leave ${from.root}. Any that is at work is interrupted, and can be resumed here.`;
    const message = `Move ${counted(from.sessions, 'session')} to this folder?`;
    if (!(await vscode.window.showWarningMessage(message, { modal: true, detail }, 'Move'))) return;
    await attachSessions(host.workspace, from);
    await host.sessions.refresh();
  });
}
