/** Times as people read them, in the editor's language. */
import * as vscode from 'vscode';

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

export const moment = format({ dateStyle: 'medium', timeStyle: 'medium' });

/** The time of day for today, and the date for any other day. */
export const when = (at: number): string =>
  (new Date(at).toDateString() === new Date().toDateString() ? minute : day)(at);
