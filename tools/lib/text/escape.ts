/** Escapes text from a model, a tool or a file, so that no character in it can hide, move or reinterpret the rest. Pure. */

/** Control characters other than tabs and line ends, and the marks that change the direction of text. */
const CONTROL = /\r(?!\n)|[^\P{Cc}\t\n\r]|[\u202a-\u202e\u2066-\u2069]/gu;
/** Also whatever prints as nothing or as a blank. Prose needs some of these, such as the joiner in an emoji. */
const INVISIBLE = /[\p{C}\p{Default_Ignorable_Code_Point}]|[^\P{Z} ]/gu;

/** JSON's notation, so that JSON is still valid once it is escaped. */
const asUnicodeEscape = (character: string): string =>
  character.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);

/** For prose and output. Lines and tabs stay. */
export const escapeControls = (text: string, spell: (character: string) => string = asUnicodeEscape): string =>
  text.replace(CONTROL, spell);

/** For what a person must approve: all of it on one line, with nothing invisible and nothing pushed off the screen. */
export function escapeLine(text: string): string {
  return text
    .replaceAll('\n', ' ⏎ ')
    .replace(INVISIBLE, asUnicodeEscape)
    .replace(/ {9,}/g, ({ length }) => ` [${length} spaces] `);
}

/** A word as it is if it is plain, and otherwise as a JSON string with nothing invisible in it. */
export function quote(word: string): string {
  return /^[\w@%+=:,./\\${}-]+$/.test(word) ? word : JSON.stringify(word).replace(INVISIBLE, asUnicodeEscape);
}

/** A pattern that matches exactly this text, in JavaScript and in ripgrep. */
export const escapeRegExp = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
