/** How a session is named and marked, wherever it is listed. */
import * as vscode from 'vscode';
import type { SessionSummary } from '../../tools/lib/sessions/list';
import type { Status } from '../../tools/lib/transcript/status';

const ICONS: Record<Status['state'], [icon: string, colour?: string]> = {
  running: ['loading~spin', 'progressBar.background'],
  waiting: ['watch'],
  stalled: ['debug-disconnect', 'problemsWarningIcon.foreground'],
  idle: ['comment-discussion'],
  stopped: ['stop-circle'],
  failed: ['error', 'problemsErrorIcon.foreground'],
  damaged: ['bracket-error', 'problemsErrorIcon.foreground'],
};

export const titleOf = ({ title }: SessionSummary): string => title || 'New session';

export const needsPerson = ({ state, needsPerson }: Status): boolean => state === 'stalled' || needsPerson === true;

export const themeIcon = (id: string, colour?: string): vscode.ThemeIcon =>
  new vscode.ThemeIcon(id, colour ? new vscode.ThemeColor(colour) : undefined);

export function iconOf(status: Status): vscode.ThemeIcon {
  return status.needsPerson ? themeIcon('bell-dot', 'problemsInfoIcon.foreground') : themeIcon(...ICONS[status.state]);
}

export function stateOf({ state, question, needsPerson }: Status): string {
  if (question) return question.kind === 'approval' ? 'needs approval' : 'needs an answer';
  return needsPerson ? 'needs you' : state;
}
