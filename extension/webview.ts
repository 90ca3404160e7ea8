/** The page of a webview. Its policy lets it run its own script, and load nothing from the network. */
import { randomUUID } from 'node:crypto';
import * as vscode from 'vscode';

interface WebviewOptions {
  /** The name of its script and its style sheet in dist/media. */
  bundle: string;
  /** The session whose images it may show, their folder, and what its panel has remembered. */
  session?: { id: string; blobs: string; remembered?: object };
}

export const iconUri = (extension: vscode.Uri): vscode.Uri =>
  vscode.Uri.joinPath(extension, 'media', 'icons', 'logos.png');

export function showPage(webview: vscode.Webview, extension: vscode.Uri, { bundle, session }: WebviewOptions): void {
  const media = vscode.Uri.joinPath(extension, 'dist', 'media');
  const images = session && vscode.Uri.file(session.blobs);
  const own = (name: string): vscode.Uri => webview.asWebviewUri(vscode.Uri.joinPath(media, name));
  const nonce = randomUUID();
  const source = webview.cspSource;
  const policy = `default-src 'none'; script-src 'nonce-${nonce}'; style-src ${source}; font-src ${source}; img-src ${source}; base-uri 'none'; form-action 'none'`;
  const remembered = encodeURIComponent(JSON.stringify(session?.remembered ?? null));
  const data = images
    ? ` data-remembered="${remembered}" data-session="${encodeURIComponent(session.id)}" data-blobs="${webview.asWebviewUri(images)}"`
    : '';
  webview.options = {
    enableScripts: true,
    enableCommandUris: false,
    localResourceRoots: images ? [media, images] : [media],
  };
  webview.html = `<!DOCTYPE html>
<html lang="en">
  <head>
    <meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="${policy}">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <link rel="stylesheet" href="${own(`${bundle}.css`)}">
  </head>
  <body${data}>
    <script nonce="${nonce}" src="${own(`${bundle}.js`)}"></script>
  </body>
</html>`;
}
