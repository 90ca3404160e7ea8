/** Small wrappers of the editor's own parts that every view uses: hovers, icons, notifications, times and context keys. */
import * as vscode from 'vscode';

/** The hover of a row. Every value in it stays text. */
export function hoverCard(
  title: string,
  text: string | undefined,
  facts: Record<string, string | number | undefined> = {},
): vscode.MarkdownString {
  const hover = new vscode.MarkdownString().appendMarkdown('**').appendText(title.trim()).appendMarkdown('**\n\n');
  if (text) hover.appendText(text.trim().slice(0, 1000)).appendMarkdown('\n\n');
  for (const [name, value] of Object.entries(facts)) {
    if (value !== undefined && value !== '') hover.appendText(`${name}: ${value}`).appendMarkdown('  \n');
  }
  // `appendText` makes every space unbreakable, and then a long line is cut off.
  return new vscode.MarkdownString(hover.value.replaceAll('&nbsp;', ' '));
}

export const themeIcon = (id: string, colour?: string): vscode.ThemeIcon =>
  new vscode.ThemeIcon(id, colour ? new vscode.ThemeColor(colour) : undefined);

/** A notification turns `[text](command:…)` into a link and may drop `$(word)`, so text from elsewhere has both broken up. */
export const escapeNotification = (text: string): string => text.replace(/([\]$])\(/g, '$1\u200b(');

/** The buttons of a notification: a command and its arguments, by title. */
export type NotificationActions = Record<string, [command: string, ...args: unknown[]]>;

export function notify(kind: 'info' | 'warning', message: string, offers: NotificationActions): void {
  const show = kind === 'info' ? vscode.window.showInformationMessage : vscode.window.showWarningMessage;
  void show(escapeNotification(message), ...Object.keys(offers)).then((title) => {
    const chosen = title && offers[title];
    return chosen && vscode.commands.executeCommand(...chosen);
  });
}

/** Sets a key that the `when` clauses of package.json test. */
export const setContext = (key: string, value: unknown): void =>
  void vscode.commands.executeCommand('setContext', `logos.${key}`, value);

/** Making a format is slow, so each is made once, on first use. */
function format(options: Intl.DateTimeFormatOptions): (at: number) => string {
  let made: Intl.DateTimeFormat | undefined;
  return (at) => {
    made ??= new Intl.DateTimeFormat(vscode.env.language, options);
    return made.format(at);
  };
}

const day = format({ month: 'short', day: 'numeric' });
const minute = format({ timeStyle: 'short' });

export const fullTime = format({ dateStyle: 'medium', timeStyle: 'medium' });

/** The time of day for today, and the date for any other day. */
export const shortTime = (at: number): string =>
  (new Date(at).toDateString() === new Date().toDateString() ? minute : day)(at);
