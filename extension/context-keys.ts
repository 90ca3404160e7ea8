/** The keys that the `when` clauses of package.json test. */
import * as vscode from 'vscode';

export const setContext = (key: string, value: unknown): void =>
  void vscode.commands.executeCommand('setContext', `logos.${key}`, value);
