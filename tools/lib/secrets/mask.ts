/** Keeps known secrets out of text that came from elsewhere. */

/** Masking a value as short as "1" would only garble the text. */
const SHORTEST = 4;

/** The longest go first, since one secret may hold another. */
export function maskValues(text: string, secrets: string[], mark: string): string {
  const longestFirst = secrets.filter(({ length }) => length >= SHORTEST).sort((a, b) => b.length - a.length);
  return longestFirst.reduce((rest, secret) => rest.replaceAll(secret, mark), text);
}
