/** The steps of "Logos: Choose Model" look alike, and stay open while the person fetches a key from a browser. */
import * as vscode from 'vscode';
import type { ListedModel } from '../../tools/lib/contracts/model';
import { describeModel } from '../../tools/lib/models/listing';

export type Option<Value> = vscode.QuickPickItem & { value: Value };

const STEP = { title: 'Logos: Choose Model', ignoreFocusOut: true };

export async function pick<Value>(placeHolder: string, options: Option<Value>[]): Promise<Value | undefined> {
  return (await vscode.window.showQuickPick(options, { ...STEP, placeHolder, matchOnDescription: true }))?.value;
}

/** `problem` says what is wrong with an answer, if anything is. */
export async function ask(
  options: vscode.InputBoxOptions,
  problem: (answer: string) => string | false,
): Promise<string | undefined> {
  const validateInput = (answer: string): string | undefined => problem(answer.trim()) || undefined;
  return (await vscode.window.showInputBox({ ...STEP, ...options, validateInput }))?.trim();
}

export async function confirm(question: string, detail: string, action: string): Promise<boolean> {
  return (await vscode.window.showWarningMessage(question, { modal: true, detail }, action)) === action;
}

/** Shows a busy picker until `work` is done. Undefined if the person closes it first. */
export async function whileBusy<Value>(placeholder: string, work: Promise<Value>): Promise<Value | undefined> {
  const box = Object.assign(vscode.window.createQuickPick(), STEP, { placeholder, busy: true, enabled: false });
  box.show();
  try {
    return await Promise.race([work, new Promise<undefined>((resolve) => box.onDidHide(() => resolve(undefined)))]);
  } finally {
    box.dispose();
  }
}

export const modelItem = (model: ListedModel): vscode.QuickPickItem => ({
  label: model.id,
  description: describeModel(model),
});
