/** Carries out what the person clicks in a panel. Only these commands can be reached from a webview. */

import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import * as vscode from 'vscode';
import type { Action } from '../../media/panel/messages';
import type { UndoScope } from '../../tools/lib/changes/scope';
import { STOP_JOB_TOOL } from '../../tools/lib/contracts/shell';
import { sessionPaths } from '../../tools/lib/sessions/folder';
import { steer } from '../../tools/lib/sessions/steer';
import { toOutput } from '../../tools/lib/transcript/output';
import type { Host } from '../host';
import { besidePanel, openText } from './documents';
import { previousEnd } from './seek';

const run = vscode.commands.executeCommand;

/** All that changed in the turn that ends at the entry `end`, by tools, commands and sub-sessions. */
export async function turnScope({ workspace }: Host, session: string, end: number): Promise<UndoScope> {
  return { after: await previousEnd(sessionPaths(workspace, session).transcript, end), until: end, observed: true };
}

export async function runAction(host: Host, session: string, action: Action): Promise<unknown> {
  switch (action.type) {
    case 'answer':
    case 'resume':
      return steer(await host.connect(), session, action);
    case 'stopJob': {
      const said = await (await host.connect()).peer.call(STOP_JOB_TOOL, { job: action.job });
      return void vscode.window.showInformationMessage(toOutput(said).text);
    }
    case 'undo': {
      const { only, observed } = action;
      return run('logos.undo', session, observed ? { only, keys: [observed], observed: true } : { only });
    }
    case 'reviewTurn':
      return run('logos.reviewChanges', session, action.path, await turnScope(host, session, action.end));
    case 'undoTurn':
      return run('logos.undo', session, await turnScope(host, session, action.end));
    case 'fork':
      return run('logos.fork', session, action.seq);
    case 'review':
      return run(
        'logos.reviewChanges',
        session,
        action.path,
        action.only ? { only: action.only, observed: true } : undefined,
      );
    case 'showReadSet':
      return run('logos.showReadSet', session);
    case 'openTranscript':
      return run('logos.openTranscript', session);
    case 'export':
      return run('logos.exportSession', session);
    case 'openSession':
      return run('logos.openSession', action.session, action.seq);
    case 'openFile':
      return openFile(host, action.path, action.line);
    case 'openText':
      return openText('text', session, action.seq, action.find);
    case 'copy':
      return vscode.env.clipboard.writeText(action.text);
  }
}

/** A model often names a file by the end of its path, which Quick Open can complete. */
function openFile({ workspace }: Host, path: string, line?: number): Thenable<unknown> {
  const file = resolve(vscode.workspace.workspaceFolders?.[0]?.uri.fsPath ?? workspace.root, path);
  if (!existsSync(file)) return run('workbench.action.quickOpen', line ? `${path}:${line}` : path);
  const selection = line ? new vscode.Range(line - 1, 0, line - 1, 0) : undefined;
  return run('vscode.open', vscode.Uri.file(file), { selection, viewColumn: besidePanel() });
}
