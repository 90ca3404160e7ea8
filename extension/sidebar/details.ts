/** Shows a receipt, an event or a capability in full, as a read-only document. */
import * as vscode from 'vscode';
import type { Host } from '../host';

const SCHEME = 'logos-details';

export class DetailDocuments implements vscode.TextDocumentContentProvider {
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changed.event;
  private readonly texts = new Map<string, string>();

  constructor(host: Host) {
    host.addDisposables(
      vscode.workspace.registerTextDocumentContentProvider(SCHEME, this),
      vscode.workspace.onDidCloseTextDocument(({ uri }) => uri.scheme === SCHEME && this.texts.delete(uri.path)),
    );
  }

  provideTextDocumentContent({ path }: vscode.Uri): string {
    return this.texts.get(path) ?? '# Click its row in the Logos sidebar to see this again.\n';
  }

  async show(title: string, content: unknown): Promise<void> {
    const { stringify } = await import('yaml');
    const uri = vscode.Uri.from({ scheme: SCHEME, path: `/${title.replaceAll('/', ' ')}.yaml` });
    this.texts.set(uri.path, stringify(content, { aliasDuplicateObjects: false }));
    this.changed.fire(uri);
    await vscode.window.showTextDocument(uri, { preview: true, preserveFocus: true });
  }
}
