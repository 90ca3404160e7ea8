/** Leads from an error in the editor to the message box: a diagnostic's quick fix, and a terminal's failed command. */
import { stripVTControlCharacters } from 'node:util';
import * as vscode from 'vscode';
import type { MessageDraft } from '../../media/panel/messages';
import { lastRedraw } from '../../tools/lib/display/format';
import type { Attachment } from '../../tools/lib/transcript/entries';
import type { Host } from '../host';
import { setContext } from '../ui';
import { oneLine } from '../wording';
import { excerptOf, nameOf } from './attachments';

/** Adds to the message box. Nothing is sent until the person has seen it and pressed Enter. */
type Fill = (added: Partial<MessageDraft>) => Promise<void>;

const CONTEXT_LINES = 10;
/** The end of a command's output, where its errors are. */
const OUTPUT_CHARACTERS = 20_000;

export function registerErrors(host: Host, fill: Fill): void {
  registerQuickFix(host, fill);
  registerFailedCommands(host, fill);
}

function registerQuickFix(host: Host, fill: Fill): void {
  const provider: vscode.CodeActionProvider = {
    provideCodeActions(document, _range, context) {
      const diagnostics = context.diagnostics.filter(({ severity }) => severity <= vscode.DiagnosticSeverity.Warning);
      if (diagnostics.length === 0 || !vscode.workspace.getWorkspaceFolder(document.uri)) return [];
      const title = 'Fix with Logos';
      const command = { title, command: 'logos.fixDiagnostics', arguments: [document, diagnostics] };
      return [Object.assign(new vscode.CodeAction(title, vscode.CodeActionKind.QuickFix), { diagnostics, command })];
    },
  };
  const providedCodeActionKinds = [vscode.CodeActionKind.QuickFix];
  host.addDisposables(
    vscode.languages.registerCodeActionsProvider({ scheme: 'file' }, provider, { providedCodeActionKinds }),
  );

  host.command('logos.fixDiagnostics', (document: vscode.TextDocument, diagnostics: vscode.Diagnostic[]) => {
    const problems = diagnostics.map(({ range, message }) => `${nameOf(document)}:${range.start.line + 1}: ${message}`);
    const { start, end } = diagnostics.map(({ range }) => range).reduce((all, range) => all.union(range));
    const around = new vscode.Range(Math.max(0, start.line - CONTEXT_LINES), 0, end.line + CONTEXT_LINES + 1, 0);
    return fill({
      text: `Fix ${problems.join('\n')}`,
      attachments: [excerptOf(document, document.validateRange(around))],
    });
  });
}

function registerFailedCommands(host: Host, fill: Fill): void {
  // The editor gives out a command's output only while it runs, so each is read before its status is known.
  const outputs = new WeakMap<vscode.TerminalShellExecution, Promise<string>>();
  const failedIn = new WeakMap<vscode.Terminal, Promise<Attachment>>();
  let latest: Promise<Attachment> | undefined;

  host.addDisposables(
    vscode.window.onDidStartTerminalShellExecution(({ execution }) => outputs.set(execution, tailOf(execution))),
    vscode.window.onDidEndTerminalShellExecution(({ execution, terminal, exitCode }) => {
      if (!exitCode) return;
      const command = execution.commandLine.value;
      latest = outputs.get(execution)?.then((output) => ({
        label: `${oneLine(command, 40)} (exit ${exitCode})`,
        text: `<terminal exit_code="${exitCode}">\n$ ${command}\n${output}\n</terminal>`,
      }));
      if (latest) failedIn.set(terminal, latest);
      setContext('commandFailed', true);
    }),
  );

  host.command('logos.addFailedCommand', async () => {
    const { activeTerminal } = vscode.window;
    const failed = (activeTerminal && failedIn.get(activeTerminal)) ?? latest;
    if (failed) return fill({ attachments: [await failed] });
    return void vscode.window.showInformationMessage('No command has failed in a terminal that has shell integration.');
  });
}

async function tailOf(execution: vscode.TerminalShellExecution): Promise<string> {
  let tail = '';
  // Colour codes and redrawn lines take room too, so more is kept than will be attached.
  for await (const data of execution.read()) tail = (tail + data).slice(-4 * OUTPUT_CHARACTERS);
  const lines = stripVTControlCharacters(tail).split('\n');
  const text = lines.map(lastRedraw).join('\n').trim();
  return text.length > OUTPUT_CHARACTERS ? `…\n${text.slice(-OUTPUT_CHARACTERS)}` : text;
}
