/** Tells the person when writes keep being refused over one file. No update is lost, but the writers may not agree. */
import * as vscode from 'vscode';
import type { Peer } from '../../router/peer/peer';
import { livingNode } from '../../router/protocol/table';
import { FILES_STORE, FilesState } from '../../tools/lib/contracts/files';
import { counted } from '../../tools/lib/display/format';
import { canStop } from '../../tools/lib/transcript/status';
import type { Host } from '../host';
import { titleOf } from '../sessions/appearance';
import { uriOf } from '../tools/documents';
import { escapeNotification } from '../ui';
import { oneLine } from '../wording';

const OPEN = 'Open File';
const STOP = 'Stop a Session…';

export function registerContention(host: Host): void {
  let told = new Set<string>();
  let seen: unknown;
  const look = ({ table }: Peer): void => {
    const state = livingNode(table, FILES_STORE)?.state;
    if (!state || state === seen) return;
    seen = state;
    const contended = FilesState.safeParse(state).data?.contended ?? [];
    for (const file of contended) if (!told.has(file.path)) warn(host, file).catch(host.showError);
    told = new Set(contended.map(({ path }) => path));
  };
  host.addDisposables(host.connected.on(({ peer }) => host.addDisposables(peer.changed.on(() => look(peer)))));
}

async function warn(host: Host, { path, sessions }: FilesState['contended'][number]): Promise<void> {
  await host.sessions.refresh();
  const writers = host.sessions.all.filter(({ id }) => sessions.includes(id));
  const titles = writers.map((session) => `“${oneLine(titleOf(session), 40)}”`);
  const who = titles.length === 1 || titles.length === 2 ? titles.join(' and ') : counted(sessions.length, 'session');
  const message = `${path} keeps changing under ${who}, so writes are refused again and again. No edit is lost, but the edits may not agree with each other.`;
  const choice = await vscode.window.showWarningMessage(escapeNotification(message), OPEN, STOP);
  if (choice === OPEN) await vscode.commands.executeCommand('vscode.open', uriOf(path));
  if (choice !== STOP) return;
  await host.sessions.refresh();
  const items = host.sessions.all
    .filter((session) => sessions.includes(session.id) && canStop(session))
    .map((session) => ({ id: session.id, label: titleOf(session), description: session.id }));
  const placeHolder = items.length > 0 ? 'Choose the session to stop' : 'None of them is running any more';
  const chosen = await vscode.window.showQuickPick(items, { placeHolder });
  if (chosen) await vscode.commands.executeCommand('logos.stop', chosen.id);
}
