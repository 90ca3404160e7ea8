/** Tells the bus which files have unsaved changes in this window, what they say, and the person's encoding. */
import { randomBytes } from 'node:crypto';
import * as vscode from 'vscode';
import { Peer } from '../../router/peer/peer';
import { implement } from '../../router/peer/tool';
import { versionOf } from '../../router/supervisor/program';
import type { Bus } from '../../tools/lib/client/bus';
import { BUFFERS_PREFIX, unsavedText } from '../../tools/lib/contracts/editor';
import { type Host, WINDOW_PORTS } from '../host';
import { pathOf } from './documents';

const isUnsaved = ({ isDirty, uri }: vscode.TextDocument | vscode.NotebookDocument): boolean =>
  isDirty && uri.scheme === 'file';

/** Tabs count too, since a notebook or a custom editor has no text document. */
function unsavedFiles(): vscode.Uri[] {
  const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs).filter((tab) => tab.isDirty);
  const others = tabs.flatMap(({ input }) =>
    input instanceof vscode.TabInputNotebook || input instanceof vscode.TabInputCustom ? input.uri : [],
  );
  const texts = vscode.workspace.textDocuments.filter(isUnsaved).map(({ uri }) => uri);
  return [...texts, ...others.filter(({ scheme }) => scheme === 'file')];
}

function textsOf(paths: string[]): Record<string, string> {
  return Object.fromEntries(
    vscode.workspace.textDocuments.filter(isUnsaved).flatMap((document) => {
      const path = pathOf(document.uri);
      return paths.includes(path) ? [[path, document.getText()]] : [];
    }),
  );
}

const stateWith = (unsaved: vscode.Uri[]): { unsaved: string[]; encoding?: string } => ({
  unsaved: unsaved.map(pathOf),
  encoding: vscode.workspace.getConfiguration('files').get<string>('encoding'),
});

export async function shareBuffers(host: Host, { workspace, runtime }: Bus): Promise<void> {
  const id = `${BUFFERS_PREFIX}${randomBytes(3).toString('hex')}`;
  let told = unsavedFiles();
  const peer = await Peer.connect({
    stateDir: workspace.stateDir,
    id,
    role: 'observer',
    ports: WINDOW_PORTS,
    version: versionOf(runtime),
    provides: [implement(unsavedText(id), ({ paths }) => textsOf(paths))],
    state: stateWith(told),
  });
  const tell = (): void => {
    const unsaved = unsavedFiles();
    if (unsaved.join() !== told.join()) peer.publish(stateWith(unsaved));
    told = unsaved;
  };
  host.addDisposables(
    () => void peer.leave(),
    vscode.workspace.onDidOpenTextDocument(tell),
    vscode.workspace.onDidChangeTextDocument(tell),
    vscode.workspace.onDidSaveTextDocument(tell),
    vscode.workspace.onDidCloseTextDocument(tell),
    vscode.window.tabGroups.onDidChangeTabs(tell),
    vscode.workspace.onDidChangeConfiguration(
      (event) => event.affectsConfiguration('files.encoding') && peer.publish(stateWith(told)),
    ),
  );
  tell();
}
