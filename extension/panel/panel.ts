/** The panel of one session. It turns the webview's messages into reads and commands, and posts back what changes. */

import { existsSync, rmSync } from 'node:fs';
import {
  type Overview,
  type PanelState,
  type RowLocation,
  ToExtension,
  type ToWebview,
} from '../../media/panel/messages';
import { summarizeChanges } from '../../tools/lib/changes/summary';
import { type SessionPaths, sessionPaths } from '../../tools/lib/sessions/folder';
import { Status } from '../../tools/lib/transcript/status';
import type { Host } from '../host';
import { withTitles } from '../names';
import { showPage } from '../webview';
import { runAction, turnScope } from './actions';
import { Composer } from './composer';
import { find } from './find';
import { NOT_STARTED, watchOverview } from './overview';
import { Pages } from './pages';
import { readPanelState, writePanelState } from './state-file';
import type { Surface } from './surface';

const TAB_CHARACTERS = 32;

export class Panel {
  readonly composer: Composer;
  private readonly paths: SessionPaths;
  private pages: Pages | undefined;
  private stopWatching: (() => void) | undefined;
  private overview: Overview | undefined;
  private posted = '';
  private finding = new AbortController();
  /** Until the webview has loaded: the messages that wait for it, and the row to open at. */
  private beforeReady: { messages: ToWebview[]; spot?: RowLocation } | undefined = { messages: [] };
  private closed = false;
  private readonly stopListing: () => void;

  constructor(
    private readonly host: Host,
    readonly session: string,
    readonly surface: Surface,
  ) {
    this.paths = sessionPaths(host.workspace, session);
    this.composer = new Composer(host, session, {
      post: (message) => this.post(message),
      changed: () => {
        if (this.started) this.follow();
        this.show();
      },
      overview: () => this.overview,
    });
    const remembered = readPanelState(this.paths);
    // A panel that is closed before it has loaded must not pass for one with no draft.
    this.composer.draft = remembered?.draft;
    const shown = { id: session, blobs: this.paths.blobs, remembered };
    showPage(surface.webview, host.context.extensionUri, { bundle: 'panel', session: shown });
    const receiving = surface.webview.onDidReceiveMessage((message: unknown) =>
      this.receive(message).catch((error: unknown) => {
        this.post({ type: 'refused' });
        host.showError(error);
      }),
    );
    surface.activeChanged.on(() => this.updateActiveSession());
    this.stopListing = host.sessions.changed.on(() => this.show());
    surface.closed.on(() => {
      receiving.dispose();
      this.close();
      // With no transcript and no draft, the folder holds only what was typed and deleted again.
      if (!this.started && !this.composer.draft) rmSync(this.paths.folder, { recursive: true, force: true });
    });
    if (this.started) this.follow();
  }

  get started(): boolean {
    return existsSync(this.paths.transcript);
  }

  /** Before the webview has loaded, only `fill` and `focus` are queued. It gets rows and the overview anew when it has. */
  post(message: ToWebview): void {
    if (!this.beforeReady && !this.closed) void this.surface.webview.postMessage(message);
    else if (message.type === 'fill' || message.type === 'focus') this.beforeReady?.messages.push(message);
  }

  async reveal(spot: RowLocation): Promise<void> {
    if (this.beforeReady) this.beforeReady.spot = spot;
    else await this.pages?.serve({ type: 'around', spot });
  }

  close(): void {
    this.closed = true;
    this.pages?.stop();
    this.stopWatching?.();
    this.stopListing();
    this.finding.abort();
    this.updateActiveSession();
  }

  /** Commands that name no session act on the active panel's, once it has a transcript. */
  private updateActiveSession(): void {
    const { sessions } = this.host;
    if (!this.closed && this.pages && this.surface.active) sessions.active = this.session;
    else if (sessions.active === this.session) sessions.active = undefined;
  }

  private follow(): void {
    if (this.pages || this.closed) return;
    this.pages = new Pages(this.paths.transcript, (message) => this.post(message), this.failed);
    this.updateActiveSession();
    if (this.beforeReady) return;
    this.pages.serve({ type: 'latest' }).catch(this.failed);
    this.watch();
  }

  private watch(): void {
    if (this.closed) return;
    this.stopWatching ??= watchOverview(this.host, this.session, (overview, commands) => {
      if (!this.started) return void this.surface.close();
      this.overview = overview;
      this.composer.noteStored(commands);
      this.show();
    });
  }

  /** Closes the panel if its session has been deleted, and otherwise shows the error. */
  private readonly failed = (error: unknown): void => {
    if (this.started) this.host.showError(error);
    else this.surface.close();
  };

  private show(): void {
    const known = this.overview ?? (this.started ? undefined : NOT_STARTED);
    if (!known || this.closed) return;
    const { all, titleOf } = this.host.sessions;
    const children = all
      .filter(({ parent }) => parent === this.session)
      .map((child) => ({ id: child.id, title: child.title, status: Status.parse(child) }))
      .sort((a, b) => a.id.localeCompare(b.id));
    const status = { ...known.status, reason: known.status.reason && withTitles(known.status.reason, titleOf) };
    const heading = this.surface.location === 'sideBar' ? known.settings.title : undefined;
    const overview = {
      ...known,
      title: heading,
      status,
      children,
      settings: { ...this.composer.defaults(), ...known.settings },
    };
    const text = JSON.stringify(overview);
    if (text === this.posted) return;
    this.posted = text;
    this.post({ type: 'overview', overview });
    const title = [...(overview.settings.title || 'New Session')];
    this.surface.setTitle(title.slice(0, TAB_CHARACTERS).join('') + (title.length > TAB_CHARACTERS ? '…' : ''));
  }

  private async receive(received: unknown): Promise<unknown> {
    const message = ToExtension.parse(received);
    // In the side bar, the page of the previous session may still speak until this one's has loaded.
    if (this.beforeReady && !(message.type === 'ready' && message.remembered.session === this.session)) return;
    switch (message.type) {
      case 'ready':
        return this.onReady(message.remembered);
      case 'remember':
        this.composer.draft = message.remembered.draft;
        writePanelState(this.paths, message.remembered);
        // The config, and so the model that a new session would use, may have changed meanwhile.
        return this.show();
      case 'page':
        return this.pages?.serve(message.request);
      case 'summarize':
        return this.summarize(message.ends);
      case 'find':
        return this.find(message.query);
      case 'act':
        return runAction(this.host, this.session, message.action);
      default:
        return this.composer.receive(message);
    }
  }

  private async onReady({ draft, chosen, place }: PanelState): Promise<void> {
    const { messages = [], spot = place } = this.beforeReady ?? {};
    this.beforeReady = undefined;
    this.posted = '';
    this.composer.draft = draft;
    this.composer.chosen = chosen;
    for (const message of messages) this.post(message);
    this.show();
    if (!this.pages) return;
    // The state may take a replay of the whole file, so it is loaded once the first rows are on their way.
    await this.pages.serve(spot ? { type: 'around', spot } : { type: 'latest' });
    this.watch();
  }

  /** Nobody asked for these, so one that cannot be made is logged, and not shown as an error at each scroll. */
  private async summarize(ends: number[]): Promise<void> {
    const { host, session } = this;
    for (const end of ends) {
      try {
        const summary = await summarizeChanges(host.workspace, session, await turnScope(host, session, end));
        this.post({ type: 'summary', end, summary });
      } catch (error) {
        host.log.warn(`The changes of the turn that ends at entry ${end} of ${session} cannot be summed up: ${error}`);
      }
    }
  }

  private async find(query: string): Promise<void> {
    this.finding.abort();
    this.finding = new AbortController();
    const { signal } = this.finding;
    try {
      if (this.pages) this.post({ type: 'found', found: await find(this.paths, query, signal) });
    } catch (error) {
      if (!signal.aborted) throw error;
    }
  }
}
