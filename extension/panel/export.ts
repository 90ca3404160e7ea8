/** Exports a session as Markdown with its secrets masked, in bounded memory. */
import { randomUUID } from 'node:crypto';
import { closeSync, openSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as vscode from 'vscode';
import { keysIn } from '../../tools/lib/config/environment';
import { maskForExport } from '../../tools/lib/secrets/mask';
import { existingSession } from '../../tools/lib/sessions/folder';
import type { Host } from '../host';
import { entryIn } from './row-fold';
import { linesBetween } from './seek';

export async function exportSession(host: Host, session: string): Promise<void> {
  const { folder, transcript } = existingSession(host.workspace, session);
  const defaultUri = vscode.Uri.file(join(host.workspace.root, `logos-${session}.md`));
  const target = await vscode.window.showSaveDialog({
    defaultUri,
    filters: { Markdown: ['md'] },
    title: 'Export Session',
  });
  if (!target) return;
  const keys = [keysIn(process.env, host.home), (await host.keys?.()) ?? {}].flatMap(Object.values);
  // In a remote window the target may lie on the other machine, which only the editor can reach.
  const draft = join(folder, `${randomUUID()}.tmp`);
  try {
    await writeMarkdown(transcript, draft, keys);
    await vscode.workspace.fs.copy(vscode.Uri.file(draft), target, { overwrite: true });
  } finally {
    rmSync(draft, { force: true });
  }
  await vscode.commands.executeCommand('vscode.open', target);
}

async function writeMarkdown(transcript: string, path: string, keys: string[]): Promise<void> {
  // Loaded only now, since its Markdown parser would slow every activation.
  const { markdownOf } = await import('./markdown');
  const file = openSync(path, 'w');
  try {
    await linesBetween(transcript, 0, undefined, (line) => {
      const entry = entryIn(line);
      const blocks = entry ? markdownOf(entry) : ['*A damaged line stands here.*'];
      for (const block of blocks) if (block) writeFileSync(file, `${maskForExport(block, keys)}\n\n`);
    });
  } finally {
    closeSync(file);
  }
}
