/** Activation registers commands and views. It starts no process: the bus starts when Logos is first used. */
import type * as vscode from 'vscode';
import { Host } from './host';
import { registerLanguage } from './language/register';
import { registerMcp } from './mcp/register';
import { registerModels } from './models/register';
import { registerPanel } from './panel/commands';
import { registerReview } from './review/register';
import { registerRules } from './rules';
import { registerAttach } from './sessions/attach';
import { registerAttention } from './sessions/attention';
import { registerHousekeeping } from './sessions/housekeeping';
import { registerSearch } from './sessions/search';
import { registerSteering } from './sessions/steering';
import { registerTour } from './sessions/tour';
import { registerUndo } from './sessions/undo';
import { registerShards } from './shards/register';
import { registerSidebar } from './sidebar/register';
import { registerTerminal } from './terminal';
import { registerTimeline } from './timeline/register';
import { registerEditorTools } from './tools/register';

export function activate(context: vscode.ExtensionContext): void {
  const host = new Host(context);
  const parts: ((host: Host) => void)[] = [
    registerEditorTools,
    registerLanguage,
    registerReview,
    registerModels,
    registerSteering,
    registerUndo,
    registerHousekeeping,
    registerSearch,
    registerAttach,
    registerAttention,
    registerTour,
    registerPanel,
    registerTimeline,
    registerTerminal,
    registerSidebar,
    registerRules,
    registerMcp,
    registerShards,
  ];
  for (const register of parts) register(host);
}
