/** The open panels of a window, at most one for each session. */
import * as vscode from 'vscode';
import * as z from 'zod';
import { newSessionId } from '../../tools/lib/sessions/folder';
import type { Host } from '../host';
import { Panel } from './panel';

const VIEW_TYPE = 'logos.session';
const SerializedPanel = z.object({ session: z.string().regex(/^[\w-]+$/) });

export class Panels {
  /** The one that was active last comes last. */
  private readonly open = new Map<string, Panel>();
  /** A new session whose tab was closed before its first message. */
  private unsent: Panel | undefined;

  constructor(private readonly host: Host) {
    const deserializeWebviewPanel = async (view: vscode.WebviewPanel, state: unknown): Promise<void> => {
      const session = SerializedPanel.safeParse(state).data?.session;
      if (session && !this.open.has(session)) this.adopt(session, view);
      else view.dispose();
    };
    host.addDisposables(vscode.window.registerWebviewPanelSerializer(VIEW_TYPE, { deserializeWebviewPanel }), () => {
      for (const panel of this.open.values()) panel.close();
    });
  }

  get latest(): Panel | undefined {
    return [...this.open.values()].at(-1);
  }

  /** The panel of a session that has no message yet. */
  blank(): Panel {
    const blank = [...this.open.values()].find(({ started }) => !started);
    if (blank) return this.show(blank.session);
    const { unsent } = this;
    this.unsent = undefined;
    return this.show(unsent && !unsent.started ? unsent.session : newSessionId());
  }

  show(session: string): Panel {
    const shown = this.open.get(session);
    shown?.view.reveal();
    if (shown) return shown;
    const { activeTab } = vscode.window.tabGroups.activeTabGroup;
    const besideCode = activeTab?.input instanceof vscode.TabInputText;
    const column = this.latest?.view.viewColumn ?? (besideCode ? vscode.ViewColumn.Beside : vscode.ViewColumn.Active);
    // Asked for first, so that a window with no folder gets the error and no empty tab.
    void this.host.workspace;
    return this.adopt(
      session,
      vscode.window.createWebviewPanel(VIEW_TYPE, 'Logos', column, { retainContextWhenHidden: true }),
    );
  }

  private adopt(session: string, view: vscode.WebviewPanel): Panel {
    const panel = new Panel(this.host, session, view);
    this.open.set(session, panel);
    view.onDidChangeViewState(() => {
      if (view.active && this.open.delete(session)) this.open.set(session, panel);
    });
    view.onDidDispose(() => {
      this.open.delete(session);
      if (!panel.started && panel.composer.draft) this.unsent = panel;
    });
    return panel;
  }
}
