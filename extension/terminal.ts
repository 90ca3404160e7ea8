/** Puts `logos` on the PATH of the editor's terminals, as a script that runs it on the editor's own runtime. */
import { chmodSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import * as vscode from 'vscode';
import { replaceFile } from '../router/base/stored';
import { cmdLauncher, shLauncher } from '../tools/lib/client/launcher';
import type { Host } from './host';
import { escapeNotification } from './ui';

const SETTING = 'logos.terminal.addToPath';

export function registerTerminal(host: Host): void {
  const folder = join(host.home, 'bin');
  const variables = host.context.environmentVariableCollection;

  /** The scripts are written anew at each activation, because an update moves the editor or the extension. */
  const apply = (): void => {
    if (!vscode.workspace.getConfiguration().get(SETTING)) {
      variables.clear();
      return;
    }
    writeScripts(folder, host.context.asAbsolutePath(join('dist', 'logos.js')));
    variables.description = 'Puts the `logos` command on the PATH';
    // A login shell may set the PATH afresh, so it is also changed once the shell has started.
    variables.prepend('PATH', folder + delimiter, { applyAtProcessCreation: true, applyAtShellIntegration: true });
  };

  host.command('logos.addToPath', async () => {
    await vscode.workspace.getConfiguration().update(SETTING, true, vscode.ConfigurationTarget.Global);
    apply();
    const message = `New terminals of this editor have the logos command. For other terminals, add ${folder} to your PATH.`;
    void vscode.window
      .showInformationMessage(escapeNotification(message), 'New Terminal')
      .then((chosen) => chosen && vscode.window.createTerminal().show());
  });
  const applyOrReport = (): Promise<void> => Promise.resolve().then(apply).catch(host.showError);
  host.addDisposables(
    vscode.workspace.onDidChangeConfiguration((change) => change.affectsConfiguration(SETTING) && applyOrReport()),
  );
  void applyOrReport();
}

function writeScripts(folder: string, program: string): void {
  const script = join(folder, 'logos');
  replaceFile(script, shLauncher(program), { cache: true });
  chmodSync(script, 0o700);
  if (process.platform === 'win32') replaceFile(`${script}.cmd`, cmdLauncher(program), { cache: true });
}
