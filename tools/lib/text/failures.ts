/** Recognises the lines of a log that report a failure. It errs towards yes: such a line is only kept from being cut. */

// biome-ignore lint/suspicious/noControlCharactersInRegex: colour codes begin with ESC.
const COLOURS = /\x1b\[[\d;]*m/g;
const FAILURE =
  /(?:error|exception)s?\b(?![./-]\w)|\b(?:fail(?:s|ed|ures?|ing)?|fatal|panic(?:ked)?|traceback|aborted|segmentation fault|timed out|not ok|denied|not found|undefined reference)\b|\bERR[!_]|[✗✘✖×❌●]/i;
/** How test runners and compilers mark a failure, as against a mere mention of the word. */
const DIAGNOSTIC =
  /\b(?:FAIL(?:ED|URES?)?|ERROR|FATAL|Traceback|not ok)\b|(?:[Ee]rror|Exception|fatal|panic)(?::|\[| [A-Z]+\d)|\b[1-9]\d* (?:fail|error)|[✗✘✖×❌●]/;
/** The name of a test that passed may hold any word. */
const PASSED = /^\s*(?:[✓✔√]|ok\b|PASS\b|--- PASS\b|=== RUN\b|# Subtest:)|\bPASSED\b|\.\.\. ok\s*$/;
const NONE = /\b(?:0|no) (?:fail|error)\w*|\b(?:fail|error)\w*[:= ]+0\b/gi;

export const withoutColours = (text: string): string => text.replace(COLOURS, '');

/** 2 for a diagnostic, 1 for another line that speaks of a failure, and 0 for the rest. */
export function failureRank(line: string): 0 | 1 | 2 {
  const plain = withoutColours(line);
  if (!FAILURE.test(plain) || PASSED.test(plain)) return 0;
  const claims = plain.replace(NONE, '');
  return DIAGNOSTIC.test(claims) ? 2 : FAILURE.test(claims) ? 1 : 0;
}

/** The diagnostics in a text. One without any is not even split into lines. */
export const diagnosticsIn = (text: string): string[] =>
  DIAGNOSTIC.test(withoutColours(text)) ? text.split(/[\r\n]/).filter((line) => failureRank(line) === 2) : [];
