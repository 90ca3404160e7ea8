/** A view of one session's files. It is in the sidebar only from when the person asks for it until they close it. */
import { posix } from 'node:path';
import * as vscode from 'vscode';
import { Signal } from '../../router/base/signal';
import type { Host } from '../host';
import { titleOf } from '../sessions/appearance';
import { Tree, type TreeRow } from '../sidebar/tree';
import { setContext } from '../ui';

export interface Subject {
  session: string;
  rows(): TreeRow[];
  /** Called when the view comes into sight. */
  touched(): void;
  dispose(): void;
}

export class SessionView<Shown extends Subject> {
  readonly tree: Tree;
  subject: Shown | undefined;
  readonly closed = new Signal();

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

  async show(subject: Shown, focus = true): Promise<void> {
    this.release();
    this.subject = subject;
    await this.host.sessions.refresh();
    setContext(`${this.name}.shown`, true);
    this.label();
    if (focus) await vscode.commands.executeCommand(`logos.${this.name}.focus`);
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
    this.closed.emit();
  }

  private release(): void {
    this.subject?.dispose();
    this.subject = undefined;
  }
}

/** The folder that a row names after its file. */
export const folderOf = (key: string): string | false => key.includes('/') && posix.dirname(key);
