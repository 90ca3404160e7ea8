/** The timeline's tab. It follows the bus only while it is in sight. */
import * as vscode from 'vscode';
import type { TimelineRequest } from '../../media/timeline/chart';
import type { Host } from '../host';
import { iconUri, showPage } from '../webview';
import { BusHistory } from './history';

const VIEW_TYPE = 'logos.timeline';
const FRAME_MS = 200;
/** An open call grows by this much at a time. */
const GROWTH_MS = 1000;

export function registerTimeline(host: Host): void {
  let shown: vscode.WebviewPanel | undefined;
  const adopt = async (panel: vscode.WebviewPanel): Promise<void> => {
    shown = panel;
    panel.onDidDispose(() => {
      shown = undefined;
    });
    serveTimeline(host, panel);
  };
  host.addDisposables(vscode.window.registerWebviewPanelSerializer(VIEW_TYPE, { deserializeWebviewPanel: adopt }));
  host.command('logos.showTimeline', async () => {
    await host.connectIfDown();
    if (shown) shown.reveal();
    else await adopt(vscode.window.createWebviewPanel(VIEW_TYPE, 'Logos Timeline', vscode.ViewColumn.Active));
  });
}

function serveTimeline(host: Host, panel: vscode.WebviewPanel): void {
  const { webview } = panel;
  let history: BusHistory | undefined;
  let soon: NodeJS.Timeout | undefined;
  let growth: NodeJS.Timeout | undefined;

  const post = (): void => {
    soon = undefined;
    clearTimeout(growth);
    const chart = history?.chart();
    if (!chart) return;
    void webview.postMessage(chart);
    if (host.sessions.all.some(({ state }) => state === 'running')) growth = setTimeout(post, GROWTH_MS);
  };
  const stopFollowing = (): void => {
    history?.close();
    history = undefined;
  };

  // The page is loaded anew each time that its tab comes into sight.
  webview.onDidReceiveMessage((request: TimelineRequest) => {
    if (request.type === 'open') {
      void vscode.commands.executeCommand('logos.openSession', request.session, request.seq);
      return;
    }
    stopFollowing();
    history = new BusHistory(host, () => {
      if (!soon) soon = setTimeout(post, FRAME_MS);
    });
  });
  panel.onDidChangeViewState(() => panel.visible || stopFollowing());
  panel.onDidDispose(stopFollowing);

  panel.iconPath = iconUri(host.context.extensionUri);
  showPage(webview, host.context.extensionUri, { bundle: 'timeline' });
}
