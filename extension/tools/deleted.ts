/**
 * Makes language services forget deleted files. The editor keeps a document for minutes after its file has gone, and a
 * service takes it for a file all that time. No call closes a document, but a change of language tells the service so.
 */
import { existsSync } from 'node:fs';
import * as vscode from 'vscode';
import { isTypeScript } from './typescript';

export class DeletedDocuments implements vscode.Disposable {
  /** The language that each had, by its URI. */
  private readonly hidden = new Map<string, string>();
  private watching: vscode.Disposable | undefined;

  /** Hides the documents whose files are gone, and brings back those whose files are there again. */
  async sync(): Promise<void> {
    const open = vscode.workspace.textDocuments.filter(({ uri }) => uri.scheme === 'file' && isTypeScript(uri));
    const hidden = [...this.hidden];
    const changes = open.map((document) => {
      const [name, exists] = [document.uri.toString(), document.isDirty || existsSync(document.uri.fsPath)];
      const language = this.hidden.get(name);
      if (exists === (language === undefined)) return undefined;
      if (exists) this.hidden.delete(name);
      else this.hidden.set(name, document.languageId);
      return vscode.languages.setTextDocumentLanguage(document, language ?? 'plaintext');
    });
    const hasReturned = hidden.some(([name]) => !this.hidden.has(name));
    for (const [name] of hidden) if (!open.some(({ uri }) => uri.toString() === name)) this.hidden.delete(name);
    if (this.hidden.size === 0) this.dispose();
    else this.watching ??= this.watch();
    await Promise.allSettled(changes);
    // TypeScript remembers that an import failed. If the file returns before it watches for that, it never finds out.
    if (hasReturned) await Promise.allSettled([vscode.commands.executeCommand('typescript.reloadProjects')]);
  }

  dispose(): void {
    this.watching?.dispose();
    this.watching = undefined;
  }

  private watch(): vscode.Disposable {
    const watcher = vscode.workspace.createFileSystemWatcher('**', false, true, true);
    const sync = (): void => void this.sync();
    return vscode.Disposable.from(
      watcher,
      watcher.onDidCreate(sync),
      vscode.window.onDidChangeVisibleTextEditors(sync),
    );
  }
}
