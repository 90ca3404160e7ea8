/** Tells when the account of a session may have changed: through its transcript, its children's, a file or a review. */
import * as vscode from 'vscode';
import { type Dispose, Signal } from '../../router/base/signal';
import { watchPath } from '../../router/base/watch';
import { type Account, loadAccount } from '../../tools/lib/changes/load';
import type { UndoScope } from '../../tools/lib/changes/scope';
import { sessionPaths } from '../../tools/lib/sessions/folder';
import type { Host } from '../host';

/** A streaming reply writes to its transcript many times a second. */
const THROTTLE_MS = 300;

export class AccountWatcher implements vscode.Disposable {
  readonly changed = new Signal();
  private readonly sessions = new Map<string, Dispose>();
  private files: vscode.Disposable | undefined;
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly host: Host) {}

  /** Loads an account, and from then on watches what it was made from. */
  async load(session: string, scope: UndoScope): Promise<Account> {
    const account = await loadAccount(this.host.workspace, session, scope);
    this.files ??= this.watchFiles();
    for (const { session: id } of [account.family.parent, ...account.family.children]) {
      if (this.sessions.has(id)) continue;
      const { folder } = sessionPaths(this.host.workspace, id);
      this.sessions.set(
        id,
        watchPath(folder, this.touch, (error) => this.host.log.warn(`Session ${id} is no longer watched.`, error)),
      );
    }
    return account;
  }

  readonly touch = (): void => {
    this.timer ??= setTimeout(() => {
      this.timer = undefined;
      this.changed.emit();
    }, THROTTLE_MS);
  };

  /** Stops watching until the next `load`. */
  dispose(): void {
    for (const unwatch of this.sessions.values()) unwatch();
    this.sessions.clear();
    this.files?.dispose();
    this.files = undefined;
  }

  private watchFiles(): vscode.Disposable {
    const watcher = vscode.workspace.createFileSystemWatcher('**');
    const events = [watcher.onDidCreate, watcher.onDidChange, watcher.onDidDelete];
    return vscode.Disposable.from(watcher, ...events.map((on) => on(this.touch)), {
      dispose: this.host.sessions.changed.on(this.touch),
    });
  }
}

/** Makes `work` run once at a time. Calls that come meanwhile share one further run. */
export function serialized(work: () => Promise<void>): () => Promise<void> {
  let running = Promise.resolve();
  let next: Promise<void> | undefined;
  const run = (): Promise<void> => {
    next = undefined;
    return work();
  };
  return () => {
    next ??= running.then(run, run);
    running = next;
    return next;
  };
}
