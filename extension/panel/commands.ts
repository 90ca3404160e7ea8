/** The commands that open panels, fill their composers and act on their rows. */

import * as vscode from 'vscode';
import type { MessageDraft } from '../../media/panel/messages';
import { existingSession } from '../../tools/lib/sessions/folder';
import { forkSession } from '../../tools/lib/sessions/fork';
import type { Host } from '../host';
import { chooseSession, type SessionArgument } from '../sessions/choose';
import { draftOf, selectedIn } from './attachments';
import { openText, registerDocuments } from './documents';
import { registerErrors } from './errors';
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
  const current = (): Promise<Panel> => (panels.latest ? panels.show(panels.latest.session) : panels.blank());
  const fill = async (added: Partial<MessageDraft>): Promise<void> =>
    (await current()).post({ type: 'fill', with: added });
  registerDocuments(host);
  registerErrors(host, fill);

  host.command('logos.newSession', async () => {
    compose(await panels.blank());
    await host.connectIfDown();
  });
  host.command('logos.openSession', async (argument: SessionArgument, seq?: unknown) => {
    const session = await chooseSession(host, argument, { placeHolder: 'Open a session', alwaysAsk: true });
    if (!session) return;
    existingSession(host.workspace, session);
    const panel = await panels.show(session);
    if (typeof seq === 'number') await panel.reveal({ seq });
  });
  host.command('logos.exportSession', async (argument: SessionArgument) => {
    const session = await chooseSession(host, argument, { placeHolder: 'Export a session' });
    if (session) await exportSession(host, session);
  });
  host.command('logos.focusComposer', async () => compose(await current()));
  host.command('logos.find', async () => (await current()).post({ type: 'focus', on: 'find' }));
  host.command('logos.addSelection', async () => {
    const editor = vscode.window.activeTextEditor;
    if (editor) await fill(selectedIn(editor));
  });
  host.command('logos.moveToSideBar', () => panels.move('sideBar'));
  host.command('logos.moveToEditor', () => panels.move('editor'));

  host.command('logos.row.fork', ({ session, seq }: RowContext) => run('logos.fork', session, seq));
  host.command('logos.row.undo', ({ session, seq }: RowContext) => run('logos.undo', session, { after: seq }));
  host.command('logos.row.openLine', ({ session, seq }: RowContext) => run('logos.openTranscript', session, seq));
  host.command('logos.row.showContext', ({ session, shownAt }: RowContext) => openText('shown', session, shownAt));
  host.command('logos.row.edit', (row: RowContext) =>
    goBack(row, (seq) => forkSession(host.workspace, row.session, seq)),
  );
  host.command('logos.row.rewind', (row: RowContext) =>
    goBack(row, (seq) => run<string | undefined>('logos.rewind', row.session, seq)),
  );

  /** Shows a fork that ends at a row. If that is the person's message, it ends before it, and the message is in its box. */
  async function goBack(
    { session, seq }: RowContext,
    forkAt: (seq: number) => Thenable<string | undefined>,
  ): Promise<void> {
    const entry = await entryAt(existingSession(host.workspace, session).transcript, seq);
    const fork = await forkAt(entry.type === 'input' ? seq - 1 : seq);
    const panel = fork && (await panels.show(fork));
    if (panel && entry.type === 'input') panel.post({ type: 'fill', with: draftOf(entry) });
  }
}
