/** Marks in the Explorer the files that running sessions have changed. */
import { isDeepStrictEqual } from 'node:util';
import * as vscode from 'vscode';
import type { Dispose } from '../../router/base/signal';
import { watchPath } from '../../router/base/watch';
import { readLog } from '../../tools/lib/changes/load';
import { FILES_STORE } from '../../tools/lib/contracts/files';
import { isBusy } from '../../tools/lib/transcript/status';
import type { Host } from '../host';
import { titleOf } from '../sessions/appearance';
import { uriOf } from '../tools/documents';
import { serialized } from './watcher';

class Badges implements vscode.FileDecorationProvider, vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<vscode.Uri[]>();
  readonly onDidChangeFileDecorations = this.changed.event;
  private readonly watched = new Map<string, Dispose>();
  /** The titles of the sessions that changed each file, by its URI. */
  private marked = new Map<string, Set<string>>();
  private drawn = '';
  /** Those of the marked files, by key. */
  private uris = new Map<string, string>();

  constructor(private readonly host: Host) {}

  provideFileDecoration(uri: vscode.Uri): vscode.FileDecoration | undefined {
    const titles = this.marked.get(uri.toString());
    if (!titles) return undefined;
    const tooltip = `Changed by the running session ${[...titles].map((title) => `“${title}”`).join(' and ')}`;
    return { badge: 'L', tooltip, color: new vscode.ThemeColor('logos.changedForeground'), propagate: true };
  }

  followRunning(): void {
    const running = new Map(this.host.sessions.all.filter(isBusy).map(({ id, transcript }) => [id, transcript]));
    for (const [id, unwatch] of this.watched) {
      if (!running.has(id) && this.watched.delete(id)) unwatch();
    }
    for (const [id, transcript] of running) {
      if (!this.watched.has(id)) this.watched.set(id, watchPath(transcript, this.redraw, this.warn));
    }
    this.redraw();
  }

  dispose(): void {
    for (const unwatch of this.watched.values()) unwatch();
    this.changed.dispose();
  }

  private readonly warn = (error: unknown): void => this.host.log.warn('Changed files may go unmarked.', error);

  private readonly redraw = (): void => void this.draw().catch(this.warn);

  private readonly draw = serialized(async () => {
    const { host } = this;
    const running = await Promise.all(
      host.sessions.all
        .filter(isBusy)
        .map(async (session) => ({ title: titleOf(session), log: await readLog(host.workspace, session.id) })),
    );
    // Most lines of a transcript change no file.
    const drawn = JSON.stringify(running.map(({ title, log }) => [title, log.edits.length]));
    if (drawn === this.drawn) return;
    const { marked: before, uris } = this;
    this.drawn = drawn;
    this.marked = new Map();
    this.uris = new Map();
    for (const { title, log } of running) {
      const own = log.edits.filter(
        ({ store, kind, seq }) => store === FILES_STORE && kind !== 'undo' && seq > log.inherited,
      );
      for (const key of new Set(own.flatMap(({ changes }) => changes.map((change) => change.key)))) {
        const uri = uris.get(key) ?? uriOf(key).toString();
        this.uris.set(key, uri);
        this.marked.set(uri, (this.marked.get(uri) ?? new Set<string>()).add(title));
      }
    }
    const differs = (uri: string): boolean => !isDeepStrictEqual(before.get(uri), this.marked.get(uri));
    const altered = [...new Set([...before.keys(), ...this.marked.keys()])].filter(differs);
    this.changed.fire(altered.map((uri) => vscode.Uri.parse(uri)));
  });
}

export function registerBadges(host: Host): void {
  const badges = new Badges(host);
  host.addDisposables(
    badges,
    vscode.window.registerFileDecorationProvider(badges),
    host.sessions.changed.on(() => badges.followRunning()),
  );
}
