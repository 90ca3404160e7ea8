/** The language server for transcripts, event streams and the config file. It changes nothing, and never joins the bus. */
import { fileURLToPath } from 'node:url';
import { CodeLensRefreshRequest, createConnection, TextDocumentSyncKind } from 'vscode-languageserver/node';
import { CheckedFile, linesRange } from './checked-file';
import { ConfigFile } from './config-file';
import { EventIndex } from './event-index';
import { lensesOf } from './lenses';
import { EVENTS_LANGUAGE, InitOptions, SESSIONS_CHANGED, TRANSCRIPT_LANGUAGE } from './setup';
import { TranscriptIndex } from './transcript-index';

const connection = createConnection();
const journals = new Map<string, CheckedFile>();
const configs = new Map<string, ConfigFile>();
let setup: InitOptions = {};

connection.onInitialize(({ initializationOptions }) => {
  setup = InitOptions.parse(initializationOptions ?? {});
  return {
    capabilities: {
      textDocumentSync: { openClose: true, change: TextDocumentSyncKind.Incremental },
      completionProvider: { triggerCharacters: ['"', ':'] },
      hoverProvider: true,
      definitionProvider: true,
      documentSymbolProvider: { label: 'Logos' },
      codeLensProvider: {},
    },
  };
});

async function publish(uri: string): Promise<void> {
  const damage = journals.get(uri)?.damage;
  const diagnostics = damage ? [damage] : ((await configs.get(uri)?.diagnostics()) ?? []);
  await connection.sendDiagnostics({ uri, diagnostics });
}

connection.onDidOpenTextDocument(({ textDocument: { uri, languageId, text } }) => {
  if (languageId === TRANSCRIPT_LANGUAGE) journals.set(uri, new CheckedFile(text, () => new TranscriptIndex()));
  else if (languageId === EVENTS_LANGUAGE) journals.set(uri, new CheckedFile(text, () => new EventIndex()));
  else configs.set(uri, new ConfigFile(uri, text));
  return publish(uri);
});

connection.onDidChangeTextDocument(({ textDocument: { uri }, contentChanges }) => {
  (journals.get(uri) ?? configs.get(uri))?.edit(contentChanges);
  return publish(uri);
});

connection.onDidCloseTextDocument(({ textDocument: { uri } }) => {
  journals.delete(uri);
  configs.delete(uri);
  return publish(uri);
});

connection.onCompletion(({ textDocument: { uri }, position }) => configs.get(uri)?.complete(position));

connection.onHover(async ({ textDocument: { uri }, position }) => {
  const journal = journals.get(uri);
  const value = journal?.index.summary(journal.line(position.line));
  return value ? { contents: { kind: 'markdown', value } } : configs.get(uri)?.hover(position);
});

connection.onDefinition(({ textDocument: { uri }, position }) => {
  const journal = journals.get(uri);
  const line = journal?.index.counterpart(journal.line(position.line), position);
  return line === undefined ? undefined : { uri, range: linesRange(line) };
});

connection.onDocumentSymbol(({ textDocument: { uri } }) => journals.get(uri)?.index.outline());

connection.onCodeLens(({ textDocument: { uri } }) => {
  const journal = journals.get(uri);
  if (!(setup.workspace && uri.startsWith('file:') && journal?.index instanceof TranscriptIndex)) return [];
  return lensesOf(setup.workspace, fileURLToPath(uri), journal.index, journal.damage !== undefined);
});

connection.onNotification(SESSIONS_CHANGED, () => connection.sendRequest(CodeLensRefreshRequest.type));

connection.listen();
