/** What can be done with one process of the bus: restart it, stop it, and read its log. */

import { existsSync } from 'node:fs';
import * as vscode from 'vscode';
import { LogosError } from '../../router/base/errors';
import { statePaths } from '../../router/protocol/state-dir';
import { dependents } from '../../router/protocol/table';
import { restartProgram, stopProgram } from '../../tools/lib/contracts/supervisor';
import type { Host } from '../host';
import { nodeName } from '../names';
import { bullets } from '../wording';
import type { TreeRow } from './tree';

export function registerProvider(host: Host): void {
  const logOf = (id: string): string => statePaths.log(host.workspace.stateDir, id);

  for (const command of ['logos.restartProvider', 'logos.startProvider']) {
    host.rowCommand(command, async ({ id }: TreeRow) => {
      await (await host.connectIfDown()).peer.request(restartProgram, { id });
    });
  }

  host.rowCommand('logos.stopProvider', async ({ id }: TreeRow) => {
    const { peer } = await host.connectIfDown();
    const affected = dependents(peer.table, id).map((node) => nodeName(node.id, host.sessions.titleOf));
    if (affected.length > 0) {
      const detail = `These depend on it, and will wait until it is back:\n${bullets(affected)}`;
      if (!(await vscode.window.showWarningMessage(`Stop ${id}?`, { modal: true, detail }, 'Stop'))) return;
    }
    await peer.request(stopProgram, { id });
  });

  host.rowCommand('logos.showProviderLog', async ({ id }: TreeRow) => {
    if (!existsSync(logOf(id))) throw new LogosError('Failed', `${id} has not run yet, so it has no log.`);
    await vscode.window.showTextDocument(vscode.Uri.file(logOf(id)), { preview: true });
  });

  host.rowCommand('logos.turnOnProvider', ({ id }: TreeRow) =>
    vscode.commands.executeCommand('logos.allowMcpServer', id),
  );
  host.rowCommand('logos.goToProviderConfig', ({ id }: TreeRow) =>
    vscode.commands.executeCommand('logos.revealMcpServer', id),
  );
}
