/** Reads and edits JSON files that people write, with comments, trailing commas and any line ending. */
import { isUtf8 } from 'node:buffer';
import { readFileSync, statSync } from 'node:fs';
import { applyEdits, type JSONPath, modify, type ParseError, parse, printParseErrorCode } from 'jsonc-parser';
import type * as z from 'zod';
import { explain, LogosError } from '../../../router/base/errors';
import { ifPresent, refuseNewer, replaceFile } from '../../../router/base/stored';
import { realPath } from '../workspace/paths';

export function readText(path: string): string | undefined {
  const bytes = ifPresent(() => readFileSync(path));
  if (bytes && (bytes.includes(0) || !isUtf8(bytes)))
    throw new LogosError('BadConfig', `${path} is not UTF-8 text. Save it as UTF-8, not as UTF-16 or ANSI.`);
  return bytes && new TextDecoder().decode(bytes);
}

/** Text that was pasted from a page brings curly quotes and no-break spaces, which look like the plain ones. */
const describeCharacter = (code: number): string =>
  `"${String.fromCodePoint(code)}" (U+${code.toString(16).toUpperCase().padStart(4, '0')})`;

/** A missing or empty file counts as `{}`. For a file of Logos's own, `format` is the newest that is understood. */
export function readJsonc<T>(path: string, schema: z.ZodType<T>, format?: number): T {
  const text = readText(path) ?? '';
  const errors: ParseError[] = [];
  const content: unknown = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  if (format !== undefined) refuseNewer(path, content, format);
  const [error] = errors;
  if (error) {
    const line = text.slice(0, error.offset).split(/\r\n?|\n/).length;
    const problem = printParseErrorCode(error.error)
      .replace(/\B[A-Z]/g, ' $&')
      .toLowerCase();
    // Only one character is quoted, since the rest may be a secret.
    const found = problem === 'invalid symbol' ? ` ${describeCharacter(text.codePointAt(error.offset) ?? 0)}` : '';
    throw new LogosError('BadConfig', `${path}, line ${line}: ${problem}${found}. Correct the file and try again.`, {
      line,
    });
  }
  const parsed = schema.safeParse(content === undefined ? {} : content);
  if (!parsed.success)
    throw new LogosError('BadConfig', `${path}: ${explain(parsed.error)}. Correct the file and try again.`);
  return parsed.data;
}

/** Sets one value, or removes it if it is undefined, and keeps the rest of the file and its permissions. */
export function editJsonc(path: string, key: JSONPath, value: unknown): void {
  const text = readText(path) ?? '{}\n';
  const edits = modify(text, key, value, { formattingOptions: { insertSpaces: true, tabSize: 2 } });
  const mode = ifPresent(() => statSync(path).mode);
  replaceFile(realPath(path), applyEdits(text, edits), { mode });
}
