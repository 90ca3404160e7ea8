/** Notifications that offer commands. */
import * as vscode from 'vscode';
import { type Host, plain } from '../host';

/** A command and its arguments, by title. */
export type Offers = Record<string, [command: string, ...args: unknown[]]>;

export function offer(message: string, offers: Offers): void {
  void vscode.window.showInformationMessage(plain(message), ...Object.keys(offers)).then((title) => {
    const chosen = title && offers[title];
    return chosen && vscode.commands.executeCommand(...chosen);
  });
}

/**
 * Stays until a change of the sessions, or of the active one, makes `holds` false. The editor can take back only a notification of progress,
 * so the offers are links, and it is cancellable because only one with a button shows all of its text.
 */
export function offerWhile({ sessions }: Host, holds: () => boolean, message: string, offers: Offers): void {
  const links = Object.entries(offers).map(
    ([title, [command, ...args]]) => `[${title}](command:${command}?${encodeURIComponent(JSON.stringify(args))})`,
  );
  // A bracket that is left open would make the text after it part of the first link.
  const text = plain(message).replace(/\[(?![^\]]*\])/g, '［');
  const title = `${text} — ${links.join(' · ')}`;
  const options = { location: vscode.ProgressLocation.Notification, title, cancellable: true };
  void vscode.window.withProgress(options, async (progress, token) => {
    const over = new AbortController();
    token.onCancellationRequested(() => over.abort());
    progress.report({ increment: 100 });
    const signals = [sessions.changed, sessions.activated];
    await Promise.race(signals.map((signal) => signal.until(() => !holds(), { abort: over.signal })));
    over.abort();
  });
}
