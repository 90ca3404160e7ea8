/** What can be done with one process of the bus: restart it, stop it, and read its log. */
import { existsSync } from 'node:fs';
import * as vscode from 'vscode';
import { LogosError } from '../../router/base/errors';
import { statePaths } from '../../router/protocol/state-dir';
import { dependents } from '../../router/protocol/table';
import { restartProgram, stopProgram } from '../../tools/lib/contracts/supervisor';
import type { Host } from '../host';
import { bullets } from '../wording';
import type { TreeRow } from './tree';

/** `stopped` is kept for the Capabilities view. */
export function registerProvider(host: Host, stopped: Set<string>): void {
  const logOf = (id: string): string => statePaths.log(host.workspace.stateDir, id);

  for (const command of ['logos.restartProvider', 'logos.startProvider']) {
    host.rowCommand(command, async ({ id }: TreeRow) => {
      await (await host.connectIfDown()).peer.request(restartProgram, { id });
      stopped.delete(id);
    });
  }

  host.rowCommand('logos.stopProvider', async ({ id }: TreeRow) => {
    const { peer } = await host.connectIfDown();
    const affected = dependents(peer.table, id).map((node) => node.id);
    if (affected.length > 0) {
      const detail = `These depend on it, and will wait until it is back:\n${bullets(affected)}`;
      if (!(await vscode.window.showWarningMessage(`Stop ${id}?`, { modal: true, detail }, 'Stop'))) return;
    }
    // Only a program that Logos started has a log, and only such a one can be started again from here.
    if (existsSync(logOf(id))) stopped.add(id);
    await peer.request(stopProgram, { id });
  });

  host.rowCommand('logos.showProviderLog', async ({ id }: TreeRow) => {
    if (!existsSync(logOf(id))) throw new LogosError('Failed', `Logos did not start ${id}, so it has no log of it.`);
    await vscode.window.showTextDocument(vscode.Uri.file(logOf(id)), { preview: true });
  });

  host.rowCommand('logos.goToProviderConfig', ({ id }: TreeRow) =>
    vscode.commands.executeCommand('logos.revealMcpServer', id),
  );
}
