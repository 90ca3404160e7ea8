/** How a session is named and marked, wherever it is listed. */

import type * as vscode from 'vscode';
import type { SessionSummary } from '../../tools/lib/sessions/list';
import { canStop, isBusy, type Status } from '../../tools/lib/transcript/status';
import { themeIcon } from '../ui';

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

export function iconOf(status: Status): vscode.ThemeIcon {
  return status.needsPerson ? themeIcon('bell-dot', 'problemsInfoIcon.foreground') : themeIcon(...ICONS[status.state]);
}

export function stateOf({ state, question, needsPerson }: Status): string {
  if (question) return question.kind === 'approval' ? 'needs approval' : 'needs an answer';
  return needsPerson ? 'needs you' : state;
}

/** Leaves out each parent that only waits for its sub-sessions, so that no task is counted or announced twice. */
export function withoutWaitingParents(sessions: SessionSummary[]): SessionSummary[] {
  const parents = new Set(sessions.filter(canStop).map(({ parent }) => parent));
  return sessions.filter((session) => !(parents.has(session.id) && isBusy(session) && !session.question));
}
