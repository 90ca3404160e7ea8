/** The open panels of a window, at most one for each session. */
import { existsSync } from 'node:fs';
import * as vscode from 'vscode';
import * as z from 'zod';
import { newSessionId, sessionPaths } from '../../tools/lib/sessions/folder';
import type { Host } from '../host';
import { iconUri } from '../webview';
import { Panel } from './panel';
import { type Location, SideBar, type Surface, tabSurface, VIEW_TYPE } from './surface';

const SerializedPanel = z.object({ session: z.string().regex(/^[\w-]+$/) });
const LOCATION = 'logos.sessionLocation';
/** Keys of the workspace's state: a new session that was closed with a draft in it, and the one in the side bar. */
const UNSENT = 'unsentSession';
const IN_SIDE_BAR = 'sideBarSession';

const location = (): Location => vscode.workspace.getConfiguration().get(LOCATION, 'editor');

export class Panels {
  /** The one that was active last comes last. */
  private readonly open = new Map<string, Panel>();
  private readonly sideBar = new SideBar();
  private moving = false;

  constructor(private readonly host: Host) {
    const deserializeWebviewPanel = async (tab: vscode.WebviewPanel, state: unknown): Promise<void> => {
      const session = SerializedPanel.safeParse(state).data?.session;
      if (session && !this.open.has(session)) this.adopt(session, this.surfaceOf(tab));
      else tab.dispose();
    };
    const webviewOptions = { retainContextWhenHidden: true };
    host.addDisposables(
      vscode.window.registerWebviewPanelSerializer(VIEW_TYPE, { deserializeWebviewPanel }),
      vscode.window.registerWebviewViewProvider(VIEW_TYPE, this.sideBar, { webviewOptions }),
      this.sideBar.vacant.on(() => this.fillSideBar().catch(host.showError)),
      () => {
        for (const panel of this.open.values()) panel.close();
      },
    );
  }

  get latest(): Panel | undefined {
    return [...this.open.values()].at(-1);
  }

  /** The panel of a session that has no message yet. */
  blank(): Promise<Panel> {
    return this.show([...this.open.values()].find(({ started }) => !started)?.session ?? this.blankId());
  }

  async show(session: string): Promise<Panel> {
    // Asked for first, so that a window with no folder gets the error and no empty tab.
    void this.host.workspace;
    const take = location() === 'sideBar' && !this.open.has(session) && (await this.sideBar.open());
    const shown = this.open.get(session);
    const panel = shown ?? this.adopt(session, take ? take() : this.newTab());
    if (shown || take) panel.surface.reveal();
    return panel;
  }

  /** Moves the latest session there, and opens later ones there too. */
  async move(to: Location): Promise<void> {
    const candidates = [...this.open.values()].filter(({ surface }) => surface.location !== to);
    const panel = candidates.at(-1);
    const session = (panel ?? this.latest)?.session;
    this.moving = true;
    try {
      panel?.surface.close();
      await vscode.workspace.getConfiguration().update(LOCATION, to, vscode.ConfigurationTarget.Global);
      await (session ? this.show(session) : this.blank());
    } finally {
      this.moving = false;
    }
  }

  /** The view was opened by the person or by a reload, or its session was deleted. */
  private async fillSideBar(): Promise<void> {
    if (this.moving) return;
    const take = await this.sideBar.open();
    const last = this.host.context.workspaceState.get<string>(IN_SIDE_BAR);
    const isThere = last && existsSync(sessionPaths(this.host.workspace, last).folder) && !this.open.has(last);
    this.adopt(isThere ? last : this.blankId(), take());
  }

  private blankId(): string {
    const unsent = this.host.context.workspaceState.get<string>(UNSENT);
    const isFree =
      unsent && !this.open.has(unsent) && !existsSync(sessionPaths(this.host.workspace, unsent).transcript);
    return isFree ? unsent : newSessionId();
  }

  private newTab(): Surface {
    const { activeTab } = vscode.window.tabGroups.activeTabGroup;
    const besideCode = activeTab?.input instanceof vscode.TabInputText;
    const column = this.latest?.surface.column ?? (besideCode ? vscode.ViewColumn.Beside : vscode.ViewColumn.Active);
    return this.surfaceOf(
      vscode.window.createWebviewPanel(VIEW_TYPE, 'Logos', column, { retainContextWhenHidden: true }),
    );
  }

  private surfaceOf(tab: vscode.WebviewPanel): Surface {
    return tabSurface(tab, iconUri(this.host.context.extensionUri));
  }

  private adopt(session: string, surface: Surface): Panel {
    const { workspaceState } = this.host.context;
    const panel = new Panel(this.host, session, surface);
    this.open.set(session, panel);
    if (surface.location === 'sideBar') void workspaceState.update(IN_SIDE_BAR, session);
    surface.activeChanged.on(() => {
      if (surface.active && this.open.delete(session)) this.open.set(session, panel);
    });
    surface.closed.on(() => {
      this.open.delete(session);
      if (!panel.started && panel.composer.draft) void workspaceState.update(UNSENT, session);
    });
    return panel;
  }
}
