/**
 * Finds secrets by their content, in time linear in the text. Each one lies within a line, and what stands before the
 * line does not matter, so a file, a numbered excerpt of it, a search hit and a diff all give the same values.
 */
import { assignedSecrets, isCredential, looksGenerated, type Span } from './assignments';
import { serviceTokens } from './secretlint';

interface DetectOptions {
  /** Values that are secret wherever they stand. */
  known?: string[];
  /** Also take short values and plain words. It suits text for people, where a false alarm costs little. */
  thorough?: boolean;
}

/** Tokens that secretlint has no rule for, or takes only at their exact length. */
const PREFIXED =
  /(?<![\w-])(?:(?:sk-|gh[opsur]_|AIza)[\w-]{16,}|A[KS]IA[A-Z\d]{16}\b|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,})/g;
/** Headers, URLs, XML and options. The first group of each is the secret. */
const IN_CONTEXT = [
  /\b(?:[Bb]earer|[Aa]uthorization\\?["']?:? \\?["']?(?:Basic|Token)) (?![A-Z]?[a-z]+\.?(?![\w+/=.~-]))([\w+/=.~-]{8,})/dg,
  /:\/\/[^\s:/@]{0,200}:([^\s/@"'`]{1,200})@/dg,
  /<(?:password|secret|api-?key)>([^\s<]{1,200})<\//dgi,
  / --(?:password|token|api-key) ((?=[^\s\d]{0,40}\d)[\w+/=.~-]{6,})/dg,
];

export const PRIVATE_KEY_START = /-----BEGIN [A-Z\d ]{0,20}PRIVATE KEY(?: BLOCK)?-----/g;
/** A line ends with a line break, or in JSON with `\n`. */
const KEY_LINE = /(.{0,8000}?)(?:\r?\n|(?:\\r)?\\n|(-----END |(?=-----BEGIN ))|$)/sy;
/** An encrypted key has two headers and a blank line before its body. */
const MAX_KEY_HEADER_LINES = 4;

/** A terminal's codes for colours, which `grep` and `jq` put between a name and its value, or within either. */
const COLOUR = new RegExp(`${String.fromCharCode(27)}\\[[\\d;]{0,40}[mK]`, 'g');

const spanOf = ({ index, 0: found }: RegExpExecArray): Span => ({ start: index, end: index + found.length });

/** In order, and without overlap. */
export function findSecrets(text: string, options: DetectOptions = {}): Span[] {
  const colours = [...text.matchAll(COLOUR)].map(spanOf);
  if (colours.length === 0) return findInPlainText(text, options);
  // Spans come in order, so one pass over the colours moves them all back to where they stand in `text`.
  let [passed, shift] = [0, 0];
  const inText = (offset: number): number => {
    for (let colour = colours[passed]; colour && colour.start <= offset + shift; colour = colours[++passed])
      shift += colour.end - colour.start;
    return offset + shift;
  };
  return findInPlainText(text.replace(COLOUR, ''), options).map(({ start, end }) => ({
    start: inText(start),
    end: inText(end - 1) + 1,
  }));
}

function findInPlainText(text: string, { known = [], thorough = false }: DetectOptions): Span[] {
  const inContext = IN_CONTEXT.flatMap((pattern) => [...text.matchAll(pattern)]).flatMap(({ 1: value, indices }) => {
    const [start, end] = indices?.[1] ?? [0, 0];
    return value && isCredential(value, thorough) ? { start, end } : [];
  });
  const prefixed = [...text.matchAll(PREFIXED)].filter(([value]) => looksGenerated(value) && !/EXAMPLE$/.test(value));
  return merged([
    ...known.flatMap((value) => occurrences(text, value)),
    ...serviceTokens(text),
    ...prefixed.map(spanOf),
    ...inContext,
    ...privateKeyLines(text),
    ...assignedSecrets(text, thorough),
  ]);
}

function occurrences(text: string, value: string): Span[] {
  const spans: Span[] = [];
  for (let start = text.indexOf(value); value && start !== -1; start = text.indexOf(value, start + value.length))
    spans.push({ start, end: start + value.length });
  return spans;
}

/** Each line of a key is a secret of its own, so that masking keeps the line numbers. Its end may have been cut off. */
function privateKeyLines(text: string): Span[] {
  const spans: Span[] = [];
  let at = 0;
  for (const header of text.matchAll(PRIVATE_KEY_START)) {
    if (header.index < at) continue;
    at = spanOf(header).end;
    for (let misses = 0; misses <= MAX_KEY_HEADER_LINES && at < text.length; ) {
      KEY_LINE.lastIndex = at;
      const [whole, line = '', footer] = KEY_LINE.exec(text) ?? [];
      if (!whole) break;
      // In a diff, the sign of an added line is no part of the key.
      const runs = [...line.matchAll(/(?!^\+.{64}(?:.{6})?$)[A-Za-z\d+/]{16,}={0,2}/g)].filter(([run]) =>
        looksGenerated(run),
      );
      for (const { start, end } of runs.map(spanOf)) spans.push({ start: at + start, end: at + end });
      misses = runs.length > 0 ? 0 : misses + 1;
      at += whole.length;
      if (footer !== undefined) break;
    }
  }
  return spans;
}

function merged(spans: Span[]): Span[] {
  const result: Span[] = [];
  for (const span of spans.sort((a, b) => a.start - b.start)) {
    const last = result.at(-1);
    if (last && span.start < last.end) last.end = Math.max(last.end, span.end);
    else result.push(span);
  }
  return result;
}
