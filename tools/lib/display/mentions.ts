/** The files that a message names with `@`. The text alone decides, so deleting a mention also detaches its file. */

const MENTION = /(?<=^|[\s(])@(?:"([^"\n]+)"|(\S+))/g;
const TRAILING_PUNCTUATION = /[.,;:!?)'"]{1,8}$/;
const MAX_MENTIONS = 100;

/** How a path is written in a message. */
export const mentionOf = (path: string): string => (/\s/.test(path) ? `@"${path}"` : `@${path}`);

/** Each distinct word that follows an `@`. */
export const mentionedWords = (text: string): string[] =>
  [...new Set(Array.from(text.matchAll(MENTION), ([, quoted, bare]) => quoted ?? bare ?? ''))].slice(0, MAX_MENTIONS);

/** The same text, in which these words are no longer mentions. */
export const withoutMentions = (text: string, words: string[]): string =>
  text.replace(MENTION, (whole, quoted?: string, bare?: string) =>
    words.includes(quoted ?? bare ?? '') ? whole.slice(1) : whole,
  );

export interface Mentioned {
  word: string;
  path: string;
}

/** A word names a file if it is its path, or the end of the path of only one file. Nothing is guessed. */
export function resolveMentions(words: string[], paths: string[]): Mentioned[] {
  const named = (name: string): string | undefined => {
    if (paths.includes(name)) return name;
    const ending = `/${name}`;
    const found = paths.filter((path) => path.endsWith(ending));
    return found.length === 1 ? found[0] : undefined;
  };
  return words.flatMap((word) => {
    const name = word.replace(/^\.\//, '');
    const path = named(name) ?? named(name.replace(TRAILING_PUNCTUATION, ''));
    return path ? { word, path } : [];
  });
}
