/** JSON as providers will take it. */

/**
 * Replaces each half of a surrogate pair, which is what cutting text in the middle of an emoji leaves, and which
 * providers refuse. `JSON.stringify` writes only such halves as escapes.
 */
export function wellFormed(json: string): string {
  if (!json.includes('\\ud')) return json;
  return json.replace(/\\(?:\\|ud[89a-f]..)/g, (escaped) => (escaped === '\\\\' ? escaped : '\ufffd'));
}
