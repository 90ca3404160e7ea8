/** The sessions of the workspace, kept current by the bus's events and the folder's. It starts no process. */

import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../router/base/errors';
import { type Dispose, Signal } from '../../router/base/signal';
import { ifPresent } from '../../router/base/stored';
import { watchPath } from '../../router/base/watch';
import type { Peer } from '../../router/peer/peer';
import { isRunning } from '../../router/supervisor/processes';
import type { Bus } from '../../tools/lib/client/bus';
import { harnessId } from '../../tools/lib/contracts/session';
import { sessionIds, sessionPaths, sessionsFolder } from '../../tools/lib/sessions/folder';
import { listSessions, type SessionSummary } from '../../tools/lib/sessions/list';
import { RECONNECT_GRACE_MS } from '../../tools/lib/sessions/watch';
import type { Workspace } from '../../tools/lib/workspace/workspace';
import { withTitles } from '../names';
import { titleOf } from './appearance';

const DEBOUNCE_MS = 100;

/** What the list needs of the extension's `Host`, which holds it. */
interface ListHost {
  readonly hasWorkspace: boolean;
  readonly workspace: Workspace;
  readonly bus: Bus | undefined;
  readonly connected: Signal<Bus>;
  readonly log: { warn(message: string): void };
  addDisposables(...parts: Dispose[]): void;
  showError(error: unknown): void;
}

export class SessionList {
  /** Newest first. */
  all: SessionSummary[] = [];
  /** The session of the active panel. The panel keeps it current. */
  active: string | undefined;
  /** Fires with the list as it was before. */
  readonly changed = new Signal<SessionSummary[]>();
  private byId = new Map<string, SessionSummary>();
  private reading = Promise.resolve();
  private queued = false;
  private soon: NodeJS.Timeout | undefined;
  private readonly watchers = new Map<string, Dispose>();

  constructor(private readonly host: ListHost) {
    host.addDisposables(
      host.connected.on(({ peer }) => this.follow(peer)),
      () => clearTimeout(this.soon),
      () => this.watchers.forEach((unwatch) => void unwatch()),
    );
  }

  get(id: string): SessionSummary | undefined {
    return this.byId.get(id);
  }

  readonly titleOf = (id: string): string | undefined => {
    const session = this.get(id);
    return session && titleOf(session);
  };

  /** Resolves once the list holds all that was written before the call. */
  readonly refresh = (): Promise<void> => {
    if (!this.queued) this.reading = this.reading.then(() => this.read()).catch(this.host.showError);
    this.queued = true;
    return this.reading;
  };

  /** Debounced, since folders may change by the thousand and each refresh reads all of them. */
  private readonly refreshSoon = (): void => {
    this.soon ??= setTimeout(() => {
      this.soon = undefined;
      void this.refresh();
    }, DEBOUNCE_MS);
  };

  private follow(peer: Peer): void {
    let seen: unknown[] = [];
    const refreshIfChanged = (): void => {
      const harnesses = peer.table.nodes.filter(({ role }) => role === 'harness');
      const now = [peer.router?.pid, JSON.stringify(peer.vitals.alarms), ...harnesses];
      if (now.length !== seen.length || now.some((part, index) => part !== seen[index])) void this.refresh();
      seen = now;
    };
    this.host.addDisposables(peer.changed.on(refreshIfChanged));
    refreshIfChanged();
  }

  private async read(): Promise<void> {
    this.queued = false;
    if (!this.host.hasWorkspace) return;
    const before = this.all;
    this.all = await this.listWithConfirmedStalls();
    this.byId = new Map(this.all.map((session) => [session.id, session]));
    for (const session of this.all) session.reason &&= withTitles(session.reason, this.titleOf);
    this.watchFolders();
    this.changed.emit(before);
  }

  /** A harness that has just finished, or is about to return, looks stalled for a moment, so a stall is read twice. */
  private async listWithConfirmedStalls(): Promise<SessionSummary[]> {
    const { workspace, bus } = this.host;
    const stalledIn = (sessions: SessionSummary[]): string[] =>
      sessions.filter(({ state }) => state === 'stalled').map(({ id }) => id);
    const seen = new Set(stalledIn(this.all));
    for (;;) {
      const sessions = await listSessions(workspace, bus?.peer);
      const fresh = stalledIn(sessions).filter((id) => !seen.has(id));
      if (fresh.length === 0) return sessions;
      for (const id of fresh) seen.add(id);
      if (fresh.some((id) => isRunning(workspace.stateDir, harnessId(id)))) await sleep(RECONNECT_GRACE_MS);
    }
  }

  /** Forks and deletions cause no bus event, so the folders are watched: a new session's own, until it has a transcript. */
  private watchFolders(): void {
    const { workspace, log } = this.host;
    const listed = new Set(this.all.map(({ id }) => id));
    const unfinished = sessionIds(workspace).filter((id) => !listed.has(id));
    const wanted = [sessionsFolder(workspace), ...unfinished.map((id) => sessionPaths(workspace, id).folder)];
    for (const [folder, unwatch] of this.watchers) {
      if (!wanted.includes(folder) && this.watchers.delete(folder)) unwatch();
    }
    for (const folder of wanted.filter((folder) => !this.watchers.has(folder))) {
      const unwatch = ifPresent(() => watchPath(folder, this.refreshSoon, (error) => log.warn(messageOf(error))));
      if (!unwatch) continue;
      this.watchers.set(folder, unwatch);
      void this.refresh();
    }
  }
}
