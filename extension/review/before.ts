/** A file as it was before a session changed it, and the editor's diff of that against the file as it is now. */
import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import * as vscode from 'vscode';
import * as z from 'zod';
import { blobSize, getBlob } from '../../router/journal/blobs';
import { parseJson } from '../../router/journal/lines';
import { existingSession } from '../../tools/lib/sessions/folder';
import type { Host } from '../host';
import { uriOf } from '../tools/documents';

const SCHEME = 'logos-before';

export const Change = z.object({
  session: z.string(),
  key: z.string(),
  /** The blob with the file as it was. Null means that there was no such file. */
  before: z.string().nullable(),
  /** The result of the command that the change was seen during. Absent for the session's own edits. */
  during: z.int().optional(),
});
export type Change = z.infer<typeof Change>;

/** It keeps the file's own path, which gives it the right language and icon. */
const beforeUri = (change: Change): vscode.Uri =>
  uriOf(change.key).with({ scheme: SCHEME, query: JSON.stringify(change) });

const changeAt = ({ scheme, query }: vscode.Uri): Change | undefined =>
  scheme === SCHEME ? Change.safeParse(parseJson(query)).data : undefined;

export const changeIn = (tab: vscode.Tab | undefined): Change | undefined =>
  tab?.input instanceof vscode.TabInputTextDiff ? changeAt(tab.input.original) : undefined;

export async function closeDiffs(change: Change): Promise<void> {
  const { tabGroups } = vscode.window;
  const shows = (tab: vscode.Tab): boolean => JSON.stringify(changeIn(tab)) === JSON.stringify(Change.parse(change));
  await tabGroups.close(tabGroups.all.flatMap(({ tabs }) => tabs).filter(shows), true);
}

export function sidesOf(change: Change): [file: vscode.Uri, before: vscode.Uri, now: vscode.Uri] {
  const file = uriOf(change.key);
  const nothing = beforeUri({ ...change, before: null }).with({ fragment: 'now' });
  return [file, beforeUri(change), existsSync(file.fsPath) ? file : nothing];
}

export async function openDiff(change: Change): Promise<void> {
  const [file, before, now] = sidesOf(change);
  const title = `${basename(change.key)} (Before ↔ ${now === file ? 'Now' : 'Deleted'})`;
  await vscode.commands.executeCommand('vscode.diff', before, now, title);
}

/** As bytes and not as text, so that the editor reads encodings and images as it does for the file itself. */
export function serveBefores(host: Host): vscode.Disposable {
  const blobsOf = (session: string): string => existingSession(host.workspace, session).blobs;
  const parse = (uri: vscode.Uri): Change => {
    const change = changeAt(uri);
    if (!change) throw vscode.FileSystemError.FileNotFound(uri);
    return change;
  };
  const refuse = (uri: vscode.Uri): never => {
    throw vscode.FileSystemError.NoPermissions(uri);
  };
  const provider: vscode.FileSystemProvider = {
    stat(uri) {
      const { session, before } = parse(uri);
      const size = before ? blobSize(blobsOf(session), before) : 0;
      if (size === undefined) throw vscode.FileSystemError.FileNotFound(uri);
      return { type: vscode.FileType.File, ctime: 0, mtime: 0, size };
    },
    readFile(uri) {
      const { session, before } = parse(uri);
      return before ? getBlob(blobsOf(session), before) : new Uint8Array();
    },
    onDidChangeFile: new vscode.EventEmitter<vscode.FileChangeEvent[]>().event,
    watch: () => new vscode.Disposable(() => undefined),
    readDirectory: () => [],
    createDirectory: refuse,
    writeFile: refuse,
    delete: refuse,
    rename: refuse,
  };
  return vscode.workspace.registerFileSystemProvider(SCHEME, provider, { isReadonly: true, isCaseSensitive: true });
}
