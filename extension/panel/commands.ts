/** The commands that open panels, fill their composers and act on their rows. */
import * as vscode from 'vscode';
import { existingSession } from '../../tools/lib/sessions/folder';
import { forkSession } from '../../tools/lib/sessions/fork';
import type { Host } from '../host';
import { chooseSession, type SessionArgument } from '../sessions/choose';
import { selectedIn } from './attachments';
import { openText, registerDocuments } from './documents';
import { exportSession } from './export';
import type { Panel } from './panel';
import { Panels } from './panels';
import { entryAt } from './seek';

/** What the context menu of a row passes. */
interface RowContext {
  session: string;
  seq: number;
  shownAt: number;
}

export function registerPanel(host: Host): void {
  const panels = new Panels(host);
  const run = vscode.commands.executeCommand;
  const compose = (panel: Panel): void => panel.post({ type: 'focus', on: 'composer' });
  const current = (): Panel => (panels.latest ? panels.show(panels.latest.session) : panels.blank());
  registerDocuments(host);

  host.command('logos.newSession', async () => {
    compose(panels.blank());
    await host.connect();
  });
  host.command('logos.openSession', async (argument: SessionArgument, seq?: unknown) => {
    const session = await chooseSession(host, argument, { placeHolder: 'Open a session' });
    if (!session) return;
    existingSession(host.workspace, session);
    const panel = panels.show(session);
    if (typeof seq === 'number') await panel.reveal({ seq });
  });
  host.command('logos.exportSession', async (argument: SessionArgument) => {
    const session = await chooseSession(host, argument, { placeHolder: 'Export a session' });
    if (session) await exportSession(host, session);
  });
  host.command('logos.focusComposer', () => compose(current()));
  host.command('logos.find', () => current().post({ type: 'focus', on: 'find' }));
  host.command('logos.addSelection', () => {
    const editor = vscode.window.activeTextEditor;
    if (editor) current().post({ type: 'fill', with: selectedIn(editor) });
  });

  host.command('logos.row.fork', ({ session, seq }: RowContext) => run('logos.fork', session, seq));
  host.command('logos.row.undo', ({ session, seq }: RowContext) => run('logos.undo', session, { after: seq }));
  host.command('logos.row.openLine', ({ session, seq }: RowContext) => run('logos.openTranscript', session, seq));
  host.command('logos.row.showContext', ({ session, shownAt }: RowContext) => openText('shown', session, shownAt));
  host.command('logos.row.edit', async ({ session, seq }: RowContext) => {
    const entry = await entryAt(existingSession(host.workspace, session).transcript, seq);
    if (entry.type !== 'input') return;
    const { text, attachments, images } = entry;
    const fork = await forkSession(host.workspace, session, seq - 1);
    panels.show(fork).post({ type: 'fill', with: { text, attachments, images } });
  });
}
