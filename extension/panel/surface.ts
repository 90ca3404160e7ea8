/** Where a session's panel is shown: in an editor tab of its own, or in the one view of the secondary side bar. */

import * as vscode from 'vscode';
import { LogosError } from '../../router/base/errors';
import { Signal } from '../../router/base/signal';

/** The type of the tabs, and the id of the side bar's view, so that one `when` clause covers both. */
export const VIEW_TYPE = 'logos.session';

const OPEN_TIMEOUT_MS = 30_000;

export type Location = 'editor' | 'sideBar';

export interface Surface {
  readonly location: Location;
  readonly webview: vscode.Webview;
  readonly column?: vscode.ViewColumn;
  readonly active: boolean;
  readonly activeChanged: Signal;
  /** Fires once, when it no longer shows this session. */
  readonly closed: Signal;
  setTitle(title: string): void;
  reveal(): void;
  close(): void;
}

export function tabSurface(tab: vscode.WebviewPanel, icon: vscode.Uri): Surface {
  const [activeChanged, closed] = [new Signal(), new Signal()];
  tab.iconPath = icon;
  tab.onDidChangeViewState(() => activeChanged.emit());
  tab.onDidDispose(() => closed.emit());
  return {
    location: 'editor',
    webview: tab.webview,
    get column() {
      return tab.viewColumn;
    },
    get active() {
      return tab.active;
    },
    activeChanged,
    closed,
    setTitle(title) {
      tab.title = title;
    },
    reveal: () => tab.reveal(),
    close: () => tab.dispose(),
  };
}

/** The side bar's view shows one session at a time. Each gets a surface, which closes when the next takes the view. */
export class SideBar implements vscode.WebviewViewProvider {
  /** Fires when the view is open and has no session to show. */
  readonly vacant = new Signal();
  private readonly resolved = new Signal();
  private view: vscode.WebviewView | undefined;
  private current: Surface | undefined;
  private opening = 0;

  resolveWebviewView(view: vscode.WebviewView): void {
    this.view = view;
    view.onDidChangeVisibility(() => this.current?.activeChanged.emit());
    view.onDidDispose(() => {
      this.view = undefined;
      this.release();
    });
    this.resolved.emit();
    if (this.opening === 0) this.vacant.emit();
  }

  /** Opens the view if need be, and resolves with the way to take it for a session. */
  async open(): Promise<() => Surface> {
    this.opening++;
    try {
      if (!this.view) await vscode.commands.executeCommand(`${VIEW_TYPE}.focus`);
      const view = await this.resolved.until(() => this.view, { timeoutMs: OPEN_TIMEOUT_MS });
      if (!view) throw new LogosError('Failed', 'The side bar did not open. Run "View: Reset View Locations".');
      return () => this.take(view);
    } finally {
      this.opening--;
    }
  }

  private take(view: vscode.WebviewView): Surface {
    this.release();
    const surface: Surface = {
      webview: view.webview,
      location: 'sideBar',
      get active() {
        return view.visible;
      },
      activeChanged: new Signal(),
      closed: new Signal(),
      setTitle(title) {
        view.title = title;
      },
      reveal: () => view.show(),
      close: () => {
        if (this.current !== surface) return;
        this.release();
        this.vacant.emit();
      },
    };
    this.current = surface;
    return surface;
  }

  private release(): void {
    const { current } = this;
    this.current = undefined;
    current?.closed.emit();
  }
}
