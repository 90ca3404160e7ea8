/**
 * Gets the problems of a file as it is now. A language service publishes them at any time and never says that it is done,
 * so one is waited for only for a kind of file that it has published for before.
 */
import { basename, extname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import * as vscode from 'vscode';
import { Signal, within } from '../../router/base/signal';
import { DeletedDocuments } from './deleted';
import { nameOf } from './documents';
import type { Problem } from './problem';
import { askTypeScript, isTypeScript } from './typescript';

/** A service may publish twice: first the syntax errors, and then the rest. */
const SETTLE_MS = 150;
const PUBLISH_TIMEOUT_MS = 1500;

const kindOf = ({ path }: vscode.Uri): string => extname(path) || basename(path);

/** The problems that the editor lists for a file, however old they may be. */
export function listedProblems(uri: vscode.Uri, diagnostics = vscode.languages.getDiagnostics(uri)): Problem[] {
  const serious = diagnostics.filter(({ severity }) => severity <= vscode.DiagnosticSeverity.Warning);
  const file = nameOf(uri);
  return serious.map(({ range: { start }, severity, message }) => ({
    file,
    line: start.line + 1,
    column: start.character + 1,
    severity: severity === vscode.DiagnosticSeverity.Error ? 'error' : 'warning',
    message,
  }));
}

export class Checker implements vscode.Disposable {
  /** The kinds of file that some service has published for. */
  private readonly coveredKinds = new Set(vscode.languages.getDiagnostics().map(([uri]) => kindOf(uri)));
  /** The version of each document at which a service last published for it. */
  private readonly checked = new WeakMap<vscode.TextDocument, number>();
  /** Documents that were waited for in vain, and have not been published for since. */
  private readonly ignored = new WeakSet<vscode.TextDocument>();
  readonly deleted = new DeletedDocuments();
  private overdue = 0;
  private readonly published = new Signal();
  private readonly listening = vscode.languages.onDidChangeDiagnostics(({ uris }) => this.onPublished(uris));

  /** Whether any language service is known to look at such a file. */
  covers(uri: vscode.Uri): boolean {
    return isTypeScript(uri) || this.coveredKinds.has(kindOf(uri));
  }

  /** Whether TypeScript has let a deadline pass and is still at work, as it is while it loads a large project. */
  isBusy(uri: vscode.Uri): boolean {
    return this.overdue > 0 && isTypeScript(uri);
  }

  /** Undefined if no service has checked this version of the document in time. */
  async problemsOf(document: vscode.TextDocument, abort: AbortSignal): Promise<Problem[] | undefined> {
    const { uri } = document;
    if (isTypeScript(uri)) {
      const asked = askTypeScript(document);
      const answer = await within(asked, { abort });
      if (answer) return answer;
      if (abort.aborted) {
        this.overdue++;
        void asked.then(() => this.overdue--);
        return undefined;
      }
    }
    const isChecked = (): boolean => this.checked.get(document) === document.version;
    if (!isChecked()) {
      if (!this.coveredKinds.has(kindOf(uri)) || this.ignored.has(document)) return undefined;
      if (!(await this.published.until(isChecked, { abort, timeoutMs: PUBLISH_TIMEOUT_MS }))) {
        this.ignored.add(document);
        return undefined;
      }
      await sleep(SETTLE_MS);
    }
    return listedProblems(uri);
  }

  dispose(): void {
    this.listening.dispose();
    this.deleted.dispose();
  }

  private onPublished(uris: readonly vscode.Uri[]): void {
    for (const uri of uris) this.coveredKinds.add(kindOf(uri));
    const named = new Set(uris.map(String));
    for (const document of vscode.workspace.textDocuments) {
      if (!named.has(document.uri.toString())) continue;
      this.checked.set(document, document.version);
      this.ignored.delete(document);
    }
    this.published.emit();
  }
}
