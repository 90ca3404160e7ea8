/** The hover of a row. Every value in it stays text. */
import * as vscode from 'vscode';

export function card(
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
