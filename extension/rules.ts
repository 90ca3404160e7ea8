/** Lets the person see what is always allowed in the workspace, and take rules back. */
import * as vscode from 'vscode';
import { readRules, removeRule } from '../tools/lib/approval/rules';
import type { Host } from './host';

export function registerRules(host: Host): void {
  host.command('logos.removeRules', async () => {
    const { workspace } = host;
    const items = readRules(workspace).map((rule) => ({ label: rule.rule, description: rule.tool, rule }));
    if (items.length === 0) {
      void vscode.window.showInformationMessage('This workspace has no rules. "Always allow" on an approval adds one.');
      return;
    }
    const options = { title: 'Always Allowed', placeHolder: 'Choose the rules to remove', canPickMany: true } as const;
    for (const { rule } of (await vscode.window.showQuickPick(items, options)) ?? []) removeRule(workspace, rule);
  });
}
