/** A view of one session's files. It is in the sidebar only from when the person asks for it until they close it. */
import { posix } from 'node:path';
import * as vscode from 'vscode';
import type { Host } from '../host';
import { titleOf } from '../sessions/appearance';
import { Tree, type TreeRow } from '../sidebar/tree';
import { setContext } from '../ui';

export interface Subject {
  session: string;
  rows(): TreeRow[];
  /** Called when a file that it lists has changed, on disk or in its buffer. */
  touched(): void;
  lists(fsPath: string): boolean;
  dispose(): void;
}

export class SessionView<Shown extends Subject> {
  readonly tree: Tree;
  subject: Shown | undefined;
  private watching: vscode.Disposable | undefined;

  constructor(
    private readonly host: Host,
    private readonly name: string,
  ) {
    this.tree = new Tree(host, `logos.${name}`, () => this.subject?.rows() ?? []);
    host.addDisposables(
      () => this.release(),
      host.sessions.changed.on(() => this.label()),
      this.tree.whenShown(() => this.subject?.touched()),
    );
    host.command(`logos.${name}.close`, () => this.close());
  }

  async show(subject: Shown): Promise<void> {
    if (subject !== this.subject) {
      this.release();
      this.subject = subject;
      this.watching = watchFiles(subject);
    }
    await this.host.sessions.refresh();
    setContext(`${this.name}.shown`, true);
    await vscode.commands.executeCommand(`logos.${this.name}.focus`);
    // The editor lays out a view that has just appeared only after two seconds, or when its message is set.
    this.tree.view.message = undefined;
    this.tree.redraw();
  }

  private label(): void {
    if (!this.subject) return;
    const summary = this.host.sessions.get(this.subject.session);
    if (summary) this.tree.view.description = titleOf(summary);
    else this.close();
  }

  private close(): void {
    this.release();
    setContext(`${this.name}.shown`, false);
  }

  private release(): void {
    this.watching?.dispose();
    this.subject?.dispose();
    this.subject = undefined;
  }
}

function watchFiles(subject: Subject): vscode.Disposable {
  const touch = ({ fsPath }: vscode.Uri): unknown => subject.lists(fsPath) && subject.touched();
  const watcher = vscode.workspace.createFileSystemWatcher('**');
  return vscode.Disposable.from(
    watcher,
    watcher.onDidCreate(touch),
    watcher.onDidChange(touch),
    // A folder is deleted with one event, which names none of its files.
    watcher.onDidDelete(() => subject.touched()),
    vscode.workspace.onDidChangeTextDocument(({ document }) => touch(document.uri)),
  );
}

/** The folder that a row names after its file. */
export const folderOf = (key: string): string | false => key.includes('/') && posix.dirname(key);
