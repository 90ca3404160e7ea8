/**
 * "Logos: New Tool" and "Logos: Run Tool". A tool runs on the editor's own runtime, for as long as the window is open.
 * A saved change never restarts it by itself, since a session may have written that change.
 */
import { type ChildProcess, spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import * as vscode from 'vscode';
import { LogosError } from '../../router/base/errors';
import { TOOL_NAME } from '../../router/protocol/node';
import { supplies } from '../../router/protocol/table';
import { withoutKeys } from '../../tools/lib/config/environment';
import type { Host } from '../host';
import { escapeNotification } from '../ui';

export function registerTools(host: Host): void {
  const running = new Set<ChildProcess>();
  let output: vscode.OutputChannel | undefined;
  host.addDisposables(() => {
    for (const child of running) child.kill();
    output?.dispose();
  });

  async function run(document: vscode.TextDocument | undefined): Promise<void> {
    if (!document || !/\.[cm]?js$/.test(document.fileName)) {
      throw new LogosError('Failed', 'Open the JavaScript file of a tool first, or run "Logos: New Tool".');
    }
    await document.save();
    const { peer, workspace, runtime, env } = await host.connectIfDown();
    output ??= vscode.window.createOutputChannel('Logos Tools');
    const log = output;
    const child = spawn(process.execPath, [document.fileName], {
      cwd: workspace.root,
      env: { ...withoutKeys(env, host.home), ELECTRON_RUN_AS_NODE: '1', LOGOS_SDK: join(runtime, 'sdk.js') },
      stdio: ['ignore', 'pipe', 'pipe'],
      windowsHide: true,
    });
    running.add(child);
    for (const stream of [child.stdout, child.stderr])
      stream.setEncoding('utf8').on('data', (text) => log.append(text));

    const file = vscode.workspace.asRelativePath(document.uri);
    const stopListening = peer.onEvent((event) => {
      if (event.type !== 'online' || event.node.pid !== child.pid) return;
      stopListening();
      const names = event.node.provides.filter(({ kind }) => kind === 'tool').map(({ name }) => name);
      void vscode.window.showInformationMessage(
        `${names.join(', ') || event.id} is on the bus. Sessions can use it now.`,
      );
    });
    child.on('error', host.showError).on('close', (code) => {
      running.delete(child);
      stopListening();
      if (!code) return;
      log.show(true);
      void vscode.window.showErrorMessage(
        escapeNotification(`${file} ended with an error. The output panel shows it.`),
      );
    });
  }

  host.command('logos.runTool', () => run(vscode.window.activeTextEditor?.document));
  host.command('logos.newTool', async () => {
    const document = await writeTemplate(host);
    if (document) await run(document);
  });
}

async function writeTemplate(host: Host): Promise<vscode.TextDocument | undefined> {
  const { peer, workspace } = await host.connectIfDown();
  const pathOf = (name: string): string => join(workspace.root, '.logos', 'tools', `${name}.cjs`);
  const name = await vscode.window.showInputBox({
    title: 'New Tool',
    prompt: 'The name that models will call it by',
    value: 'count_words',
    validateInput(text) {
      if (!TOOL_NAME.test(text)) return 'Use up to 64 letters, digits, _ and -, beginning with a letter.';
      return supplies(peer.table).has(text) || existsSync(pathOf(text))
        ? 'There is a tool with this name already.'
        : '';
    },
  });
  if (!name) return undefined;
  const uri = vscode.Uri.file(pathOf(name));
  await vscode.workspace.fs.writeFile(uri, Buffer.from(toolTemplate(name)));
  return (await vscode.window.showTextDocument(uri)).document;
}

/** The file that "Logos: New Tool" writes. `name` must be a legal tool name. */
const toolTemplate = (
  name: string,
): string => `// A tool for Logos. After a change, "Logos: Run Tool" swaps it in while sessions go on.
// Outside the editor, install the logos package and run this file with Node.
const { serve, tool, z } = require(process.env.LOGOS_SDK ?? 'logos');

serve({
  name: '${name}',
  onConflict: 'replace',
  tools: [
    tool({
      name: '${name}',
      description: 'Counts the words in a text.',
      // 'read' promises that it changes nothing, so it runs without approval.
      // Remove this line once it has an effect: calls are then approved and never run twice.
      effect: 'read',
      input: z.object({ text: z.string().describe('The text to count.') }),
      run: ({ text }) => ({ words: text.split(/\\s+/).filter(Boolean).length }),
    }),
  ],
});
`;
