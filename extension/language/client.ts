/** The language client. It is a bundle of its own, so that activation does not pay for loading it. */
import type * as vscode from 'vscode';
import { LanguageClient, TransportKind } from 'vscode-languageclient/node';
import { EVENTS_LANGUAGE, type InitOptions, TRANSCRIPT_LANGUAGE } from './setup';

interface ClientOptions {
  module: string;
  setup: InitOptions;
  /** The folder of the config file, as a URI. */
  home: vscode.Uri;
  log: vscode.LogOutputChannel;
}

export function createClient({ module, setup, home, log }: ClientOptions): LanguageClient {
  return new LanguageClient(
    'logos',
    'Logos',
    { module, transport: TransportKind.ipc },
    {
      documentSelector: [
        { language: TRANSCRIPT_LANGUAGE },
        { language: EVENTS_LANGUAGE },
        { scheme: 'file', pattern: { baseUri: home.toString(), pattern: 'config.json' } },
      ],
      initializationOptions: setup,
      outputChannel: log,
    },
  );
}
