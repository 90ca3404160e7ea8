/**
 * Finds the text that an edit replaces. An exact match comes first. A slip is forgiven if only one place fits it, and
 * otherwise the error quotes the file, so that the next try can succeed.
 */
import { LogosError } from '../../router/base/errors';
import { looksSecret } from '../lib/secrets/names';
import { afterLines, countLines, cutLine, linesOf } from '../lib/text/lines';
import { requireFits } from './disk';
import { LooseMatcher } from './loose-match';
import type { Replacement, Span } from './text';

const MAX_LISTED = 8;
const MAX_REPLACEMENTS = 100_000;
const MAX_QUOTED_LINES = 30;
const MAX_QUOTED_WIDTH = 240;
/** How much of a file is searched for the lines that are most alike. */
const MAX_COMPARED = 4 * 1024 * 1024;

interface TextEdit {
  old_text: string;
  new_text: string;
  replace_all?: boolean;
}

export interface Match {
  replacements: Replacement[];
  /** What was forgiven, for the model. */
  note?: string;
}

interface Reading {
  old: string;
  fresh: string;
  note?: string;
}

export function matchEdit(key: string, text: string, edit: TextEdit): Match {
  const given = { old: edit.old_text.replaceAll('\r\n', '\n'), fresh: edit.new_text.replaceAll('\r\n', '\n') };
  if (given.old === '') {
    if (text === '') return { replacements: [{ start: 0, end: 0, text: given.fresh }] };
    throw new LogosError('InvalidArguments', `old_text is empty, but ${key} is not. Give the text to replace.`);
  }
  let matcher: LooseMatcher | undefined;
  for (const { old, fresh, note } of readingsOf(given)) {
    const exact = exactMatches(key, text, old, edit.replace_all ?? false);
    const [only] = exact;
    if (only && (exact.length > 1 || !lacksIndentation(text, only, old, fresh))) {
      requireFits(`${key} would have`, text.length + exact.length * (fresh.length - old.length));
      return { replacements: exact.map((span) => ({ ...span, text: fresh })), note };
    }

    matcher ??= new LooseMatcher(text);
    const spans = matcher.find(old).filter(({ start, end }) => !only || (start <= only.start && end >= only.end));
    const [span = only] = spans;
    if (!span) continue;
    if (spans.length > 1) {
      const message = `old_text is not exactly in ${key}, and is like more than one place (${linesAt(text, spans)}). Copy one exactly, with the text around it.`;
      throw new LogosError('Ambiguous', message + quote(key, text, span));
    }
    const restyled = spans.length > 0 ? matcher.restyle(span, old, fresh) : fresh;
    if (restyled === undefined) throw unclearIndentation('old_text', key, text, span);
    return {
      replacements: [{ ...span, text: restyled }],
      note: `${note ? `${note} ` : ''}${looseMatchNote('old_text', text, span)}`,
    };
  }
  const made = given.fresh.trim().length > 20 ? text.indexOf(given.fresh) : -1;
  const already = made === -1 ? '' : ` new_text is there already, at ${linesAt(text, [{ start: made }])}.`;
  throw new LogosError('NoMatch', `old_text is not in ${key}.${already} ${nearest(key, text, given.old)}`);
}

function exactMatches(key: string, text: string, old: string, all: boolean): Span[] {
  const spans: Span[] = [];
  for (let at = text.indexOf(old); at !== -1; at = text.indexOf(old, at + (all ? old.length : 1))) {
    if (spans.push({ start: at, end: at + old.length }) > (all ? MAX_REPLACEMENTS : MAX_LISTED)) break;
  }
  if (spans.length > 1 && !all) {
    throw new LogosError(
      'Ambiguous',
      `old_text occurs more than once in ${key} (${linesAt(text, spans)}). Add the text around it, or set replace_all.`,
    );
  }
  if (spans.length > MAX_REPLACEMENTS)
    throw new LogosError('TooLarge', `old_text occurs over 100,000 times in ${key}. Use a command to replace it.`);
  return spans;
}

/** One line with too little indentation still matches exactly, but the lines that are added beside it would be misplaced. */
function lacksIndentation(text: string, { start }: Span, old: string, fresh: string): boolean {
  const [, indent] = /^([ \t]+)[^\s][^\n]*\n?$/.exec(old) ?? [];
  const before = text.slice(text.lastIndexOf('\n', start) + 1, start);
  return indent !== undefined && /^[ \t]+$/.test(before) && new RegExp(`\\n${indent}\\S`).test(fresh);
}

const LINE_NUMBER = /^ *\d+(\t|$)/;
const ESCAPES: Record<string, string> = { n: '\n', t: '\t', '"': '"', "'": "'", '`': '`', '\\': '\\' };

/** The edit as it was given, then without the line numbers of read_file, then with one level of escapes less. */
function* readingsOf({ old, fresh }: Reading): Generator<Reading> {
  yield { old, fresh };
  const lines = old.replace(/\n$/, '').split('\n');
  const first = Number.parseInt(old, 10);
  if (
    old.includes('\t') &&
    lines.every((line, at) => LINE_NUMBER.test(line) && Number.parseInt(line, 10) === first + at)
  ) {
    const bare = (numbered: string): string => numbered.replace(/^ *\d+\t/gm, '');
    const stripped = old.replace(new RegExp(LINE_NUMBER, 'gm'), '');
    if (stripped.trim()) yield { old: stripped, fresh: bare(fresh), note: 'The line numbers were left out.' };
  }
  const used = new Set(old.match(/\\[nt"'`]/g));
  // Text that has both real and spelt-out line breaks means the latter as they are.
  if (used.size === 0 || (used.has('\\n') && (old + fresh).includes('\n'))) return;
  const unescaped = (escaped: string): string =>
    escaped.replace(/\\(.)/g, (whole, sign: string) => ((used.has(whole) || sign === '\\') && ESCAPES[sign]) || whole);
  yield { old: unescaped(old), fresh: unescaped(fresh), note: 'Both texts were escaped twice, and were unescaped.' };
}

const lineAt = (text: string, offset: number): number => countLines(text.slice(0, offset + 1));

export function linesAt(text: string, spans: Pick<Span, 'start'>[]): string {
  const lines = new Set(spans.slice(0, MAX_LISTED).map(({ start }) => lineAt(text, start)));
  return `line ${[...lines].join(', ')}${spans.length > MAX_LISTED ? ' and on' : ''}`;
}

export const looseMatchNote = (what: string, text: string, span: Span): string =>
  `At ${linesAt(text, [span])}, ${what} differed from the file in white space or look-alike characters. The file's style was kept.`;

export const unclearIndentation = (what: string, key: string, text: string, span: Span): LogosError =>
  new LogosError(
    'NoMatch',
    `${what} is not indented as ${key} is, so it is unclear how to indent the new lines. Copy it exactly.${quote(key, text, span)}`,
  );

/** Nothing is quoted from a secret: the person approved a write to it, not a read. */
function quote(key: string, text: string, { start, end }: Span): string {
  if (looksSecret(key)) return '';
  const first = lineAt(text, start);
  const lines = linesOf(text.slice(afterLines(text, 0, first - 1), afterLines(text, Math.max(start, end - 1), 1)));
  const shown = lines.slice(0, MAX_QUOTED_LINES).map((line, index) => {
    const bare = line.replace(/\n$/, '');
    return `\n${first + index}\t${bare.length > MAX_QUOTED_WIDTH ? `${cutLine(bare, MAX_QUOTED_WIDTH)}…` : bare}`;
  });
  return shown.join('');
}

/** Advice for text that is not in the file, with the lines that share most of its rarer words. */
export function nearest(key: string, text: string, old: string): string {
  if (text === '') return 'The file is empty.';
  const wordsOf = (line: string): Set<string> => new Set(line.toLowerCase().match(/[\p{L}\p{N}]+/gu));
  const wanted = linesOf(old);
  const firstUse = new Map<string, number>();
  for (const [index, line] of wanted.entries())
    for (const word of wordsOf(line)) if (!firstUse.has(word)) firstUse.set(word, index);
  const lines = linesOf(text.slice(0, MAX_COMPARED));
  const uses = new Map<string, number[]>(Array.from(firstUse.keys(), (word) => [word, []]));
  for (const [index, line] of lines.entries()) for (const word of wordsOf(line)) uses.get(word)?.push(index);

  // Each use of a word votes for the line at which the old text would then begin.
  const votes = new Map<number, number>();
  for (const [word, indexes] of uses) {
    for (const index of indexes) {
      const start = index - (firstUse.get(word) ?? 0);
      votes.set(start, (votes.get(start) ?? 0) + 1 / Math.sqrt(indexes.length));
    }
  }
  const [[best] = []] = [...votes].sort(([, a], [, b]) => b - a);
  if (best === undefined || looksSecret(key)) return 'Read the file, and copy the text exactly.';
  // Of a long text, the part around its first difference is quoted.
  const differing = wanted.findIndex((line, index) => line.trim() !== lines[best + index]?.trim());
  const from = Math.max(0, best - 1, wanted.length + 2 > MAX_QUOTED_LINES ? best + differing - 3 : 0);
  const [start, end] = [afterLines(text, 0, from), afterLines(text, 0, best + wanted.length + 1)];
  return `These lines are most like it:${quote(key, text, { start: Math.min(start, text.length - 1), end })}`;
}
