/** Marks in the Explorer the files that running sessions have changed. */
import { isDeepStrictEqual } from 'node:util';
import * as vscode from 'vscode';
import { isBusy } from '../../tools/lib/transcript/status';
import type { Host } from '../host';
import { titleOf } from '../sessions/appearance';
import { uriOf } from '../tools/documents';
import { ChangeFollower } from './follower';

class Badges implements vscode.FileDecorationProvider, vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<vscode.Uri[]>();
  readonly onDidChangeFileDecorations = this.changed.event;
  /** They are kept between turns, so that a long transcript is read once. */
  private readonly followers = new Map<string, ChangeFollower>();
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
    const { host, followers } = this;
    for (const { id } of host.sessions.all.filter(isBusy)) {
      if (!followers.has(id)) followers.set(id, new ChangeFollower(host, id, () => this.draw()));
    }
    for (const [id, follower] of followers) {
      const session = host.sessions.get(id);
      if (session && isBusy(session)) void follower.start();
      else follower.pause();
      if (!session) followers.delete(id);
    }
    this.draw();
  }

  dispose(): void {
    for (const follower of this.followers.values()) follower.pause();
    this.changed.dispose();
  }

  private draw(): void {
    const running = this.host.sessions.all.filter(isBusy).flatMap((session) => {
      const changes = this.followers.get(session.id)?.changes;
      return changes ? { title: titleOf(session), ...changes } : [];
    });
    // Most lines of a transcript change no file.
    const drawn = JSON.stringify(running.map(({ title, edited, commands }) => [title, edited.size, commands.length]));
    if (drawn === this.drawn) return;
    const { marked: before, uris } = this;
    this.drawn = drawn;
    this.marked = new Map();
    this.uris = new Map();
    for (const { title, edited, commands } of running) {
      for (const key of [edited, ...commands.map(({ files }) => files)].flatMap((files) => [...files.keys()])) {
        const uri = uris.get(key) ?? uriOf(key).toString();
        this.uris.set(key, uri);
        this.marked.set(uri, (this.marked.get(uri) ?? new Set<string>()).add(title));
      }
    }
    const differs = (uri: string): boolean => !isDeepStrictEqual(before.get(uri), this.marked.get(uri));
    const altered = [...new Set([...before.keys(), ...this.marked.keys()])].filter(differs);
    this.changed.fire(altered.map((uri) => vscode.Uri.parse(uri)));
  }
}

export function registerBadges(host: Host): void {
  const badges = new Badges(host);
  host.addDisposables(
    badges,
    vscode.window.registerFileDecorationProvider(badges),
    host.sessions.changed.on(() => badges.followRunning()),
  );
}
