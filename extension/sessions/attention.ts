/** Tells the person that a session needs them: in the status bar, and by a notification when the need arises. */
import * as vscode from 'vscode';
import { counted } from '../../tools/lib/display/format';
import type { SessionSummary } from '../../tools/lib/sessions/list';
import { TOUR_MODEL } from '../../tools/lib/tour/project';
import { isBusy } from '../../tools/lib/transcript/status';
import type { Host } from '../host';
import { type NotificationActions, notify } from '../ui';
import { oneLine } from '../wording';
import { needsPerson, titleOf, withoutWaitingParents } from './appearance';

const BACKGROUND_EXPLAINED = 'toldOfBackground';

export function registerAttention(host: Host): void {
  const item = vscode.window.createStatusBarItem('logos.sessions', vscode.StatusBarAlignment.Left);
  item.name = 'Logos Sessions';
  item.command = 'logos.sessions.focus';
  let first = true;
  host.addDisposables(
    item,
    host.sessions.changed.on((before) => {
      const { all } = host.sessions;
      showCounts(item, withoutWaitingParents(all));
      // Sessions that already waited when the window opened get no notification.
      if (!first) announce(host, before);
      first = false;
      if (all.some(({ state, model }) => state === 'running' && model !== TOUR_MODEL)) explainBackgroundOnce(host);
    }),
  );
}

function showCounts(item: vscode.StatusBarItem, sessions: SessionSummary[]): void {
  const waiting = sessions.filter(needsPerson).length;
  const working = sessions.filter((session) => isBusy(session) && !needsPerson(session)).length;
  const words = [
    waiting > 0 && `${waiting} ${waiting === 1 ? 'needs' : 'need'} you`,
    working > 0 && `${working} running`,
  ];
  const summary = `Logos: ${words.filter(Boolean).join(', ')}`;
  item.text = `$(${waiting > 0 ? 'bell-dot' : 'loading~spin'}) ${summary}`;
  item.tooltip = 'Show Logos Sessions';
  item.accessibilityInformation = { label: summary };
  item.backgroundColor = waiting > 0 ? new vscode.ThemeColor('statusBarItem.warningBackground') : undefined;
  if (waiting + working > 0) item.show();
  else item.hide();
}

const needOf = (session: SessionSummary): string | undefined =>
  needsPerson(session) || session.state === 'failed' ? `${session.state} ${session.question?.seq}` : undefined;

function announce({ sessions }: Host, before: SessionSummary[]): void {
  if (!vscode.workspace.getConfiguration('logos').get('notifications')) return;
  const known = new Map(before.map((session) => [session.id, needOf(session)]));
  const inView = ({ id }: SessionSummary): boolean => id === sessions.active && vscode.window.state.focused;
  const news = withoutWaitingParents(sessions.all).filter((session) => {
    const need = needOf(session);
    return need !== undefined && need !== known.get(session.id) && !inView(session);
  });
  const stalled = news.filter(({ state }) => state === 'stalled');
  if (stalled.length > 1) {
    notify('warning', `${counted(stalled.length, 'session')} have stalled. Nothing is lost.`, {
      'Resume All': ['logos.resumeAll'],
      Show: ['logos.sessions.focus'],
    });
  }
  for (const session of news) if (session.state !== 'stalled' || stalled.length === 1) announceOne(session);
}

function announceOne(session: SessionSummary): void {
  const { id, state, question } = session;
  const name = `"${oneLine(titleOf(session), 40)}"`;
  const reason = oneLine(session.reason ?? '', 200);
  const open: NotificationActions = { Open: ['logos.openSession', id] };
  if (state === 'stalled' || state === 'failed') {
    notify('warning', `${name} has ${state}. ${reason}`, { Resume: ['logos.resume', id], ...open });
  } else if (question?.kind === 'approval') {
    const asked = { id, ask: question.seq };
    notify('info', `${name} needs approval: ${reason}`, {
      Approve: ['logos.approve', asked],
      Deny: ['logos.deny', asked],
      ...open,
    });
  } else notify('info', `${name} needs you: ${reason}`, open);
}

function explainBackgroundOnce({ context: { globalState } }: Host): void {
  if (globalState.get(BACKGROUND_EXPLAINED)) return;
  void globalState.update(BACKGROUND_EXPLAINED, true);
  notify('info', 'Sessions keep working after you close this window.', {});
}
