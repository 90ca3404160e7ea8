/** Rename, archive, disk use and delete. */

import * as vscode from 'vscode';
import { LogosError } from '../../router/base/errors';
import { counted } from '../../tools/lib/display/format';
import { DELETE_WARNING, deleteSessions, diskUse, freeSpace, withSubSessions } from '../../tools/lib/sessions/disk';
import { archiveDamaged, type SessionSummary } from '../../tools/lib/sessions/list';
import { canStop } from '../../tools/lib/transcript/status';
import type { Host } from '../host';
import { shortTime } from '../ui';
import { bullets, dotted, formatBytes, oneLine } from '../wording';
import { iconOf, titleOf } from './appearance';
import { chooseSession, type SessionArgument } from './choose';
import { send } from './steering';

export function registerHousekeeping(host: Host): void {
  host.command('logos.renameSession', async (argument: SessionArgument) => {
    const id = await chooseSession(host, argument, { placeHolder: 'Choose a session to rename' });
    if (!id) return;
    if (host.sessions.get(id)?.state === 'damaged') {
      throw new LogosError('Failed', 'A damaged session cannot be renamed. Fork it, and rename the fork.');
    }
    const title = await vscode.window.showInputBox({
      prompt: 'The new name of the session',
      value: host.sessions.get(id)?.title,
      validateInput: (text) => (text.trim() ? undefined : 'A name cannot be empty.'),
    });
    if (title) await send(host, id, { type: 'settings', title: oneLine(title, 200) });
  });

  for (const [command, archived] of [
    ['logos.archiveSession', true],
    ['logos.unarchiveSession', false],
  ] as const) {
    host.rowCommand(command, async (argument: SessionArgument) => {
      const among = (session: SessionSummary): boolean => Boolean(session.archived) !== archived;
      const id = await chooseSession(host, argument, { among, none: 'There is no such session.' });
      if (!id) return;
      if (host.sessions.get(id)?.state !== 'damaged') return send(host, id, { type: 'settings', archived });
      archiveDamaged(host.workspace, id, archived);
      return host.sessions.refresh();
    });
  }

  host.command('logos.copySessionId', async (argument: SessionArgument) => {
    const id = await chooseSession(host, argument);
    if (id) await vscode.env.clipboard.writeText(id);
  });

  host.rowCommand('logos.deleteSession', async (argument: SessionArgument) => {
    const id = await chooseSession(host, argument, { placeHolder: 'Choose a session to delete' });
    if (id) await deleteWithConsent(host, [id]);
  });

  host.command('logos.showDiskUse', () => showDiskUse(host));
}

async function showDiskUse(host: Host): Promise<void> {
  await host.sessions.refresh();
  await freeSpace(host.workspace);
  const { all } = host.sessions;
  const { total, bySession } = await diskUse(
    host.workspace,
    all.map(({ id }) => id),
  );
  const items = all
    .map((session) => ({ session, bytes: bySession.get(session.id) ?? 0 }))
    .sort((a, b) => b.bytes - a.bytes)
    .map(({ session, bytes }) => ({
      id: session.id,
      label: titleOf(session),
      description: dotted(formatBytes(bytes), shortTime(session.updatedAt), session.archived && 'archived'),
      iconPath: iconOf(session),
    }));
  const chosen = await vscode.window.showQuickPick(items, {
    title: `Disk use: ${formatBytes(total)} in ${counted(all.length, 'session')}`,
    placeHolder: 'Select the sessions to delete',
    canPickMany: true,
    matchOnDescription: true,
  });
  if (chosen?.length)
    await deleteWithConsent(
      host,
      chosen.map(({ id }) => id),
    );
}

async function deleteWithConsent(host: Host, ids: string[]): Promise<void> {
  const { sessions, workspace } = host;
  await sessions.refresh();
  const toDelete = withSubSessions(sessions.all, ids);
  const [first] = toDelete;
  if (!first) return;

  const busy = toDelete.filter(canStop);
  const message =
    toDelete.length === 1 ? `Delete "${titleOf(first)}"?` : `Delete ${counted(toDelete.length, 'session')}?`;
  const detail = toDelete.length === 1 ? DELETE_WARNING : `${bullets(toDelete.map(titleOf))}\n\n${DELETE_WARNING}`;
  const button = busy.length > 0 ? 'Stop and Delete' : 'Delete';
  if (!(await vscode.window.showWarningMessage(message, { modal: true, detail }, button))) return;
  await Promise.all(busy.map(({ id }) => send(host, id, { type: 'stop' })));
  await deleteSessions(
    workspace,
    toDelete.map(({ id }) => id),
  );
  await sessions.refresh();
}
