/** Asks ripgrep for the lines that match, in files as they are on disk or in texts that were decoded first. */
import { isUtf8 } from 'node:buffer';
import * as z from 'zod';
import { escapeRegExp } from '../lib/text/escape';
import { countLines, linesOf } from '../lib/text/lines';
import { keyFrom, ripgrep } from '../lib/workspace/ripgrep';
import type { Scope } from './scope';

export const MAX_LINE = 300;

interface Query {
  pattern: string;
  literal?: boolean;
  ignore_case?: boolean;
  multiline?: boolean;
  context?: number;
  output?: 'lines' | 'files' | 'count';
}

export interface FoundLine {
  number: number;
  /** Without its ending. */
  text: string;
  /** False for a line around a match. */
  matches: boolean;
}

/** Takes what was found: lines, or for `files` and `count` a number of matches. False means that it has had enough. */
export type Collect = (key: string, found: FoundLine | number) => boolean;

const hasLineBreak = ({ pattern, literal }: Query): boolean =>
  pattern.includes('\n') || (!literal && /\\n/.test(pattern.replace(/\\[^n]|\[(\\.|[^\]])*\]/g, '')));

const isMultiline = (query: Query): boolean => query.multiline === true || hasLineBreak(query);

function patternOptions(query: Query): string[] {
  const { pattern, literal, ignore_case, multiline } = query;
  const regex = literal ? escapeRegExp(pattern) : pattern;
  // The model sees every line end as "\n", so that must match CRLF too.
  const anyEnding = regex.replace(/\[(\\.|[^\]])*\]|\\.|\r?\n/gs, (part) =>
    /^(\\n|\r?\n)$/.test(part) ? '(?:\\r?\\n)' : part,
  );
  return [
    '--crlf',
    ignore_case && '--ignore-case',
    isMultiline(query) && '--multiline',
    multiline && '--multiline-dotall',
    // Only PCRE2 has look-around and backreferences.
    /\(\?<?[=!]|\\[1-9]/.test(regex.replace(/\\[^1-9]/g, '')) && '--pcre2',
    `--regexp=${anyEnding}`,
  ].filter((option) => typeof option === 'string');
}

/** Ripgrep cuts a long line well past `MAX_LINE`, so its remark on that never shows. */
const PRINTING = ['--line-number', '--no-context-separator', `--max-columns=${4 * MAX_LINE}`, '--max-columns-preview'];

/** How the line ends that ripgrep prints, with no NUL after the path, in place of a binary file's matches. */
const BINARY_REMARK = /: (binary file matches|WARNING: stopped searching binary file after match) \(found .*\)\r?$/;

interface DiskSearch {
  complete: boolean;
  denied: boolean;
  /** A binary file that was named has matches. */
  inBinary: boolean;
}

/** `notUtf8` is told of a file in place of a line that is not UTF-8. */
export async function searchDisk(
  scope: Scope,
  query: Query,
  collect: Collect,
  notUtf8: (key: string) => void,
): Promise<DiskSearch> {
  const { output = 'lines', context = 0 } = query;
  const printing = {
    lines: [...PRINTING, `--context=${context}`],
    count: ['--count'],
    files: ['--count', '--max-count=1'],
  };
  let inBinary = false;
  /** The lines so far of a path with line breaks in it. */
  let begun: Buffer | undefined;
  const take = (line: Buffer): boolean => {
    const record = begun ? Buffer.concat([begun, Buffer.from('\n'), line]) : line;
    const split = record.indexOf(0);
    const [, remark] = (split === -1 && BINARY_REMARK.exec(line.toString())) || [];
    inBinary ||= remark === 'binary file matches';
    begun = split === -1 && !remark ? record : undefined;
    if (split === -1) return true;
    const [key, bytes] = [keyFrom(record.subarray(0, split)), record.subarray(split + 1)];
    if (!isUtf8(bytes)) {
      notUtf8(key);
      return true;
    }
    // It is "12:text" for a match, "12-text" for a line around one, or a count alone.
    const rest = bytes.toString().replace(/\r$/, '');
    const number = Number.parseInt(rest, 10);
    const digits = String(number).length;
    return collect(
      key,
      output === 'lines' ? { number, matches: rest[digits] === ':', text: rest.slice(digits + 1) } : number,
    );
  };
  const options = [...scope.options, '--with-filename', ...printing[output], ...patternOptions(query)];
  return { ...(await ripgrep({ ...scope, options, separator: '\n', take })), inBinary };
}

const JsonMatch = z.object({
  type: z.literal('match'),
  data: z.object({ line_number: z.int(), lines: z.object({ text: z.string() }), submatches: z.array(z.unknown()) }),
});

/** One ripgrep reads all the texts, one after the other. Returns false if `collect` had enough before their end. */
export async function searchTexts(
  scope: Scope,
  query: Query,
  texts: Map<string, string>,
  collect: Collect,
): Promise<boolean> {
  let first = 1;
  const files = Array.from(texts, ([key, text]) => {
    const lines = linesOf(text).map((line) => line.replace(/\n$/, ''));
    const file = { key, lines, first, count: 0, matching: new Set<number>() };
    // A NUL on a line of its own keeps a match from running on into the next file.
    first += lines.length + 1;
    return file;
  });
  let current = 0;
  const take = (record: Buffer): boolean => {
    const { data } = JsonMatch.safeParse(JSON.parse(record.toString())).data ?? {};
    if (!data) return true;
    while ((files[current + 1]?.first ?? Number.POSITIVE_INFINITY) <= data.line_number) current++;
    const file = files[current];
    const [start, length] = [data.line_number - (file?.first ?? 0), countLines(data.lines.text)];
    if (!file || start >= file.lines.length) return true;
    file.count += isMultiline(query) ? data.submatches.length : 1;
    for (let index = start; index < Math.min(start + length, file.lines.length); index++) file.matching.add(index);
    return true;
  };
  const input = files.map(({ lines }) => [...lines, '\0\n'].join('\n')).join('');
  await ripgrep({ ...scope, input, options: ['--json', '--text', ...patternOptions(query)], separator: '\n', take });

  const { output = 'lines', context = 0 } = query;
  return files.every(({ key, lines, count, matching }) => {
    if (count === 0) return true;
    if (output !== 'lines') return collect(key, count);
    let next = 0;
    for (const index of matching) {
      for (next = Math.max(next, index - context); next <= Math.min(index + context, lines.length - 1); next++)
        if (!collect(key, { number: next + 1, text: lines[next] ?? '', matches: matching.has(next) })) return false;
    }
    return true;
  });
}
