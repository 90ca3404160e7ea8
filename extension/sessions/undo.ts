/** Undo, which first shows what it would do, and Fork. */
import * as vscode from 'vscode';
import { LogosError } from '../../router/base/errors';
import type { OnOverlap } from '../../router/protocol/anchor';
import { counted } from '../../tools/lib/display/format';
import { forkSession } from '../../tools/lib/sessions/fork';
import { describeSession } from '../../tools/lib/sessions/list';
import { loadSession } from '../../tools/lib/sessions/load';
import { previewUndo, type UndoPreview, undo } from '../../tools/lib/sessions/undo';
import { canStop } from '../../tools/lib/transcript/status';
import { UndoScope } from '../../tools/lib/transcript/undo';
import { callTitle } from '../../tools/lib/transcript/wording';
import type { Host } from '../host';
import { escapeNotification } from '../ui';
import { bullets } from '../wording';
import { chooseSession, type SessionArgument } from './choose';

export function registerUndo(host: Host): void {
  host.command('logos.undo', async (argument: SessionArgument, scope?: unknown) => {
    const id = await chooseSession(host, argument, { placeHolder: 'Whose changes should be undone?' });
    return id !== undefined && undoSession(host, id, UndoScope.parse(scope ?? {}));
  });
  host.rowCommand('logos.fork', async (argument: SessionArgument, seq?: unknown) => {
    const id = await chooseSession(host, argument, { placeHolder: 'Choose a session to fork' });
    if (!id) return undefined;
    const fork = await forkSession(host.workspace, id, typeof seq === 'number' ? seq : await lastGoodEntry(host, id));
    await host.sessions.refresh();
    await vscode.commands.executeCommand('logos.openSession', fork);
    return fork;
  });
}

async function lastGoodEntry({ workspace }: Host, id: string): Promise<number> {
  return (await describeSession(workspace, id)).lastGood ?? (await loadSession(workspace, id)).state.seq;
}

/** Resolves to whether anything was undone. */
async function undoSession(host: Host, id: string, scope: UndoScope): Promise<boolean> {
  const bus = await host.connect();
  if (canStop(await describeSession(bus.workspace, id, bus.peer))) {
    throw new LogosError('Busy', 'The session is in the middle of a turn. Stop it, or let it finish, and then undo.');
  }
  const progress = { location: vscode.ProgressLocation.Window, title: 'Undoing' };
  const onOverlap = await consent(await vscode.window.withProgress(progress, () => previewUndo(bus, id, scope)));
  if (!onOverlap) return false;
  await vscode.window.withProgress(progress, () => undo(bus, id, scope, onOverlap));
  return true;
}

async function consent({ stores, irreversible }: UndoPreview): Promise<OnOverlap | undefined> {
  const name = (key: string): string => vscode.workspace.asRelativePath(key);
  const overlaps = new Set(stores.flatMap((plan) => plan.overlaps.map(name)));
  const changed = new Set(stores.flatMap(({ changes }) => changes.map(({ key }) => name(key))));
  const clean = [...changed].filter((key) => !overlaps.has(key));
  if (clean.length + overlaps.size === 0) {
    const calls = irreversible.length > 0 ? ` ${counted(irreversible.length, 'call')} cannot be undone.` : '';
    void vscode.window.showInformationMessage(escapeNotification(`There are no changes to undo.${calls}`));
    return undefined;
  }

  const sections: [heading: string, items: string[]][] = [
    ['Will be undone, keeping what others have changed:', clean],
    ['Changed again since, in the same place:', [...overlaps]],
    ['Cannot be undone:', irreversible.map(callTitle)],
  ];
  const detail = sections
    .filter(([, items]) => items.length > 0)
    .map(([heading, items]) => `${heading}\n${bullets(items)}`)
    .join('\n\n');
  const choices: (vscode.MessageItem & { onOverlap: OnOverlap })[] = [];
  if (overlaps.size === 0) choices.push({ title: 'Undo', onOverlap: 'stop' });
  else {
    // The first choice is the one that Enter takes, so it never overwrites.
    choices.push({ title: clean.length > 0 ? 'Undo the Rest' : 'Keep Later Changes', onOverlap: 'skip' });
    choices.push({ title: 'Overwrite Later Changes', onOverlap: 'overwrite' });
  }
  const noun = stores.every(({ store }) => store === 'files') ? 'file' : 'item';
  const message = `Undo the changes to ${counted(clean.length + overlaps.size, noun)}?`;
  const chosen = (await vscode.window.showWarningMessage(message, { modal: true, detail }, ...choices))?.onOverlap;
  return chosen === 'skip' && clean.length === 0 ? undefined : chosen;
}
