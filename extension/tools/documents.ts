/** Files as the editor holds them. The bus speaks of real paths; the editor may know a file through a link. */
import { existsSync, readFileSync, statSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import * as vscode from 'vscode';
import { LogosError } from '../../router/base/errors';
import { Signal } from '../../router/base/signal';
import { isInside, keyOf, realPath } from '../../tools/lib/workspace/paths';

/** Language services give up on files beyond some such size. */
const MAX_BYTES = 4 * 1024 * 1024;
const RELOAD_MS = 2000;

/** A file that cannot be reached keeps the path that it had. */
export function pathOf({ fsPath }: vscode.Uri): string {
  try {
    return realPath(fsPath);
  } catch {
    return fsPath;
  }
}

function folders(): { uri: vscode.Uri; root: string }[] {
  const all = vscode.workspace.workspaceFolders ?? [];
  return all.filter(({ uri }) => uri.scheme === 'file').map(({ uri }) => ({ uri, root: pathOf(uri) }));
}

export const isInWorkspace = (uri: vscode.Uri): boolean =>
  uri.scheme === 'file' && folders().some(({ root }) => isInside(root, pathOf(uri)));

/** The file as this window knows it, given its real path or one relative to the first root. */
export function uriOf(path: string): vscode.Uri {
  const all = folders();
  const absolute = resolve(all[0]?.root ?? '', path);
  const folder = all.find(({ root }) => isInside(root, absolute));
  return vscode.Uri.file(folder ? join(folder.uri.fsPath, relative(folder.root, absolute)) : absolute);
}

/** The name that a model uses for a file. */
export const nameOf = (uri: vscode.Uri): string =>
  uri.scheme === 'file' ? keyOf(folders()[0]?.root ?? '', uri.fsPath) : uri.toString(true);

/** Whether a language service could have anything to say about it. */
export function isSource({ fsPath }: vscode.Uri): boolean {
  const stat = statSync(fsPath, { throwIfNoEntry: false });
  return stat?.isFile() === true && stat.size <= MAX_BYTES;
}

/** Opens a file that a model named, without showing it. One outside the workspace has been approved by now. */
export async function openNamed(path: string): Promise<vscode.TextDocument> {
  const uri = uriOf(path);
  if (!existsSync(uri.fsPath)) throw new LogosError('NotFound', `There is no file ${path}.`);
  if (!isSource(uri)) throw new LogosError('InvalidArguments', `${path} is not a source file of at most 4 MiB.`);
  return openCurrent(uri);
}

/** The editor hears of a change on disk a moment after it happens, so this waits until it has caught up. */
export async function openCurrent(uri: vscode.Uri): Promise<vscode.TextDocument> {
  const document = await vscode.workspace.openTextDocument(uri);
  const lines = (text: string): string => text.replace(/\r\n?/g, '\n');
  const saved = lines(await vscode.workspace.decode(readFileSync(uri.fsPath), { encoding: document.encoding }));
  const changed = new Signal();
  const listening = vscode.workspace.onDidChangeTextDocument((event) => event.document === document && changed.emit());
  await changed.until(() => document.isDirty || lines(document.getText()) === saved, { timeoutMs: RELOAD_MS });
  listening.dispose();
  return document;
}
