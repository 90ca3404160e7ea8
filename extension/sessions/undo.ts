/** Undo, Redo and Rewind, which first show what they would do, and Fork. */
import * as vscode from 'vscode';
import { LogosError } from '../../router/base/errors';
import { type OverlapChoice, UndoScope } from '../../tools/lib/changes/scope';
import type { OverlapSummary } from '../../tools/lib/changes/wording';
import type { Bus } from '../../tools/lib/client/bus';
import { unsavedPaths } from '../../tools/lib/contracts/editor';
import { counted } from '../../tools/lib/display/format';
import { forkSession } from '../../tools/lib/sessions/fork';
import { describeSession } from '../../tools/lib/sessions/list';
import { loadSession } from '../../tools/lib/sessions/load';
import { describeRevert, previewUndo, rewindScope, type UndoPreview, undo } from '../../tools/lib/sessions/undo';
import { canStop } from '../../tools/lib/transcript/status';
import type { Host } from '../host';
import { pathOf, uriOf } from '../tools/documents';
import { escapeNotification } from '../ui';
import { bullets, oneLine } from '../wording';
import { chooseSession, type SessionArgument } from './choose';

/** A dialog has room for the lines of only a few overlaps. The picker shows them all. */
const PREVIEWED_OVERLAPS = 2;
const SAVE_TIMEOUT_MS = 3000;

type Verb = 'Undo' | 'Redo' | 'Rewind';

export function registerUndo(host: Host): void {
  host.command('logos.undo', async (argument: SessionArgument, scope?: unknown) => {
    const id = await chooseSession(host, argument, { placeHolder: 'Whose changes should be undone?' });
    return id !== undefined && undoSession(host, id, UndoScope.parse(scope ?? {}), 'Undo');
  });
  host.command('logos.rewind', async (session: string, seq: number) => {
    if (!(await undoSession(host, session, rewindScope(seq), 'Rewind'))) return undefined;
    const fork = await forkSession(host.workspace, session, seq);
    await host.sessions.refresh();
    return fork;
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

/** Resolves to whether the person went ahead. */
async function undoSession(host: Host, id: string, scope: UndoScope, asked: Verb): Promise<boolean> {
  const bus = await host.connect();
  if (canStop(await describeSession(bus.workspace, id, bus.peer))) {
    throw new LogosError(
      'Busy',
      `The session is in the middle of a turn. Stop it, or let it finish, and then ${asked.toLowerCase()}.`,
    );
  }
  const withProgress = <T>(title: string, work: () => Promise<T>): Thenable<T> =>
    vscode.window.withProgress({ location: vscode.ProgressLocation.Window, title }, work);
  const preview = await withProgress('Comparing', () => previewUndo(bus, id, scope));
  const verb = preview.redo ? 'Redo' : asked;
  // A window that has only just joined the bus may not have told it yet.
  const dirty = vscode.workspace.textDocuments.filter(({ isDirty }) => isDirty).map(({ uri }) => uri.toString());
  const unsaved = preview.account.files
    .map(({ key }) => key)
    .filter((key) => preview.unsaved.includes(key) || dirty.includes(uriOf(key).toString()));
  // What is saved may overlap, so the preview is made again afterwards.
  if (unsaved.length > 0) return (await saveFirst(bus, unsaved, verb)) && undoSession(host, id, scope, asked);

  // One hunk that overlaps nothing is all in sight, so it needs no preview.
  const isPlain =
    scope.hunks &&
    preview.overlaps.length === 0 &&
    preview.files.length > 0 &&
    preview.files.every((file) => !file.nameTaken);
  const choice = isPlain ? {} : await consent(preview, verb);
  if (choice === 'withCommands') return undoSession(host, id, { ...scope, observed: true }, asked);
  if (!choice) return false;
  await withProgress(`${verb}ing`, () => undo(bus, id, scope, choice.onOverlap, choice.overwrite));
  return true;
}

async function saveFirst({ peer }: Bus, keys: string[], verb: Verb): Promise<boolean> {
  const paths = keys.map((key) => pathOf(uriOf(key)));
  const message = `Save ${keys.length === 1 ? 'this file' : 'these files'} first?`;
  const detail = `${verb} keeps your changes, but only once they are saved.\n${bullets(keys)}`;
  if (!(await vscode.window.showWarningMessage(message, { modal: true, detail }, 'Save and Continue'))) return false;
  for (const document of vscode.workspace.textDocuments) {
    if (document.isDirty && paths.includes(pathOf(document.uri))) await document.save();
  }
  if (
    await peer.changed.until(() => !paths.some((path) => unsavedPaths(peer).has(path)), { timeoutMs: SAVE_TIMEOUT_MS })
  )
    return true;
  throw new LogosError('Unsaved', `${keys.join(', ')} still has unsaved changes, perhaps in another window.`);
}

async function consent(preview: UndoPreview, verb: Verb): Promise<OverlapChoice | 'withCommands' | undefined> {
  const { files, overlaps, stores, leftByCommands, irreversible } = preview;
  const storeOverlaps = stores.flatMap((store) => store.overlaps);
  const clean = [
    ...files.filter(({ isChanged }) => isChanged).map((file) => describeRevert(file).join(' ')),
    ...stores.flatMap(({ changes, overlaps }) =>
      changes.map(({ key }) => key).filter((key) => !overlaps.includes(key)),
    ),
  ];
  const blocked = files.flatMap(({ change, nameTaken }) =>
    nameTaken ? `${change.key} cannot go back to ${nameTaken}` : [],
  );
  const overlapCount = overlaps.length + storeOverlaps.length;
  if (verb !== 'Rewind' && clean.length + overlapCount + blocked.length + leftByCommands.length === 0) {
    const calls = irreversible.length > 0 ? ` ${counted(irreversible.length, 'call')} cannot be undone.` : '';
    void vscode.window.showInformationMessage(
      escapeNotification(`There are no changes to ${verb.toLowerCase()}.${calls}`),
    );
    return undefined;
  }

  const section = (heading: string, items: string[]): string[] =>
    items.length > 0 ? [`${heading}\n${bullets(items)}`] : [];
  const detail = [
    ...(verb === 'Rewind' ? ['The conversation goes on from here in a new session. This one stays as it is.'] : []),
    ...section(`Will be ${verb === 'Redo' ? 'redone' : 'undone'}, keeping what others have changed:`, clean),
    ...section('Changed again since, in the same place:', [...overlaps.map(({ title }) => title), ...storeOverlaps]),
    ...overlaps
      .slice(0, PREVIEWED_OVERLAPS)
      .map(
        ({ key, preview }) =>
          `Overwriting would do this in ${oneLine(key)}:\n${preview.map((line) => oneLine(line, 70)).join('\n')}`,
      ),
    ...section('Another file has taken its name:', blocked),
    ...section('Changed while a command ran, perhaps by something else, and left as it is:', leftByCommands),
    ...section(
      'No copy was kept of:',
      irreversible.flatMap(({ unrecorded }) => unrecorded),
    ),
    ...section(
      'Cannot be undone:',
      irreversible.map(({ title }) => title),
    ),
  ].join('\n\n');

  // The first button is the one that Enter takes, so it never overwrites.
  const buttons = new Map<string, () => ReturnType<typeof consent>>();
  const isWhole = overlapCount + blocked.length === 0;
  const skip = async (): Promise<OverlapChoice | undefined> =>
    clean.length > 0 || verb === 'Rewind' ? { onOverlap: 'skip' } : undefined;
  if (!isWhole) buttons.set(clean.length > 0 ? `${verb} the Rest` : 'Keep Later Changes', skip);
  else if (clean.length > 0 || verb === 'Rewind') buttons.set(verb, async () => ({}));
  // Only the overlaps that were shown are overwritten, not one that has arisen since.
  const overwriteAll: OverlapChoice = {
    onOverlap: storeOverlaps.length > 0 ? 'overwrite' : 'skip',
    overwrite: overlaps.map(({ id }) => id),
  };
  if (overlapCount > 0) buttons.set('Overwrite Later Changes', async () => overwriteAll);
  if (overlaps.length > 1) buttons.set('Choose…', () => chooseOverlaps(overlaps));
  if (leftByCommands.length > 0) buttons.set('Include Commands…', async () => 'withCommands');

  const keys = new Set([
    ...preview.account.files.map(({ key }) => key),
    ...stores.flatMap(({ changes }) => changes.map(({ key }) => key)),
  ]);
  const subject = counted(keys.size || leftByCommands.length, stores.length > 0 ? 'item' : 'file');
  const message =
    verb === 'Rewind' ? 'Rewind the files and the conversation to here?' : `${verb} the changes to ${subject}?`;
  const chosen = await vscode.window.showWarningMessage(message, { modal: true, detail }, ...buttons.keys());
  return chosen ? buttons.get(chosen)?.() : undefined;
}

async function chooseOverlaps(overlaps: OverlapSummary[]): Promise<OverlapChoice | undefined> {
  const items = overlaps.map(({ id, title, preview }) => ({
    id,
    label: escapeNotification(oneLine(title, 160)),
    detail: escapeNotification(preview.map((line) => oneLine(line, 60)).join('   ')),
  }));
  const placeHolder = 'Tick the later changes to overwrite. The others stay.';
  const chosen = await vscode.window.showQuickPick(items, { canPickMany: true, ignoreFocusOut: true, placeHolder });
  return chosen && { onOverlap: 'skip', overwrite: chosen.map(({ id }) => id) };
}
