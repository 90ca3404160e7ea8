/** Opens transcripts, the event stream and the config file, and starts the language server when the first one opens. */
import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import * as vscode from 'vscode';
import { LogosError } from '../../router/base/errors';
import { replaceFile } from '../../router/base/stored';
import { readLines } from '../../router/journal/lines';
import { statePaths } from '../../router/protocol/state-dir';
import { configPath } from '../../tools/lib/config/config';
import { existingSession } from '../../tools/lib/sessions/folder';
import type { Host } from '../host';
import { chooseSession, type SessionArgument } from '../sessions/choose';
import { EVENTS_LANGUAGE, SESSIONS_CHANGED, TRANSCRIPT_LANGUAGE } from './setup';

const NEW_CONFIG = '{\n  // Ctrl+Space lists what can be set. A change takes effect when it is saved.\n}\n';

export function registerLanguage(host: Host): void {
  const config = vscode.Uri.file(configPath(host.home));
  let started = false;
  const onDocumentOpened = (document: vscode.TextDocument): void => {
    const { uri, languageId } = document;
    const isConfig = uri.toString() === config.toString();
    if (isConfig && languageId === 'json') void vscode.languages.setTextDocumentLanguage(document, 'jsonc');
    if (started || !(isConfig || languageId === TRANSCRIPT_LANGUAGE || languageId === EVENTS_LANGUAGE)) return;
    started = true;
    startServer(host).catch(host.showError);
  };
  host.addDisposables(vscode.workspace.onDidOpenTextDocument(onDocumentOpened));
  vscode.workspace.textDocuments.forEach(onDocumentOpened);

  host.command('logos.openTranscript', async (argument: SessionArgument, seq?: unknown) => {
    const session = await chooseSession(host, argument);
    if (!session) return;
    const { transcript } = existingSession(host.workspace, session);
    const line = typeof seq === 'number' ? await lineOf(transcript, seq) : undefined;
    await show(vscode.Uri.file(transcript), line);
  });
  host.command('logos.openEvents', async () => {
    const path = statePaths.events(host.workspace.stateDir);
    if (!existsSync(path))
      throw new LogosError('NoRouter', 'There are no events yet: Logos has not run in this folder.');
    await show(vscode.Uri.file(path));
  });
  host.command('logos.openConfig', async () => {
    if (!existsSync(config.fsPath)) replaceFile(config.fsPath, NEW_CONFIG);
    await show(config);
  });
}

/** Unlike `showTextDocument`, this also opens a file that is too large for extensions to see. */
async function show(uri: vscode.Uri, line?: number): Promise<void> {
  const selection = line === undefined ? undefined : new vscode.Range(line, 0, line, 0);
  await vscode.commands.executeCommand('vscode.open', uri, { selection, preview: false });
}

/** The line of the entry `seq`, from 0. Entries are numbered without gaps, but blank lines may lie between them. */
async function lineOf(transcript: string, seq: number): Promise<number> {
  let [count, found] = [0, 0];
  await readLines(transcript, (_text, { line }) => {
    if (++count <= seq) found = line - 1;
  });
  return found;
}

async function startServer(host: Host): Promise<void> {
  const { context, log } = host;
  const { createClient }: typeof import('./client') = createRequire(__filename)('./language-client.js');
  const client = createClient({
    module: context.asAbsolutePath('dist/language-server.js'),
    setup: { workspace: host.hasWorkspace ? host.workspace : undefined },
    home: vscode.Uri.file(host.home),
    log,
  });
  host.addDisposables(client);
  await client.start();
  host.addDisposables(host.sessions.changed.on(() => client.isRunning() && client.sendNotification(SESSIONS_CHANGED)));
}
