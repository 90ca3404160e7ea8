/** Recognizes text that stands in for a file's content, where writing it would cost real lines. */
import { hunksBetween } from '../lib/text/lines';

const MAX_LENGTH = 200;

const COMMENT = /^\s*\{?(?:\/\/+|#+|--|;+|%+|\/\*+|<!--|\(\*|\*(?= )|'(?= )|rem )/i;
/** A comment that is all of a line, or all of a body, and prose in brackets or after an ellipsis, but no spread such as `...rest`. */
const REMARKS = [
  /^\s*\{?(?:\/\/+|#+|--|;+|%+|\/\*+|<!--|\(\*|'|rem )(.*?)(?:\*+\/\}?|-->|\*\))?\s*$/i,
  /[{[(]\s*\/\*(.*?)\*\/\s*[}\])]/,
  /(?:[{:]|\bpass|\.\.\.)\s*(?:\/\/|#)(.*)$/,
  /^\s*[*_]?((?![[(]?\.\.\.\S(?!.*\.\.\.\W*$))(?:[[(<]|\.\.\.|…)[\p{L}\d .…'()[\]<>-]*)[*_]?\s*$/u,
];
const ELLIPSIS = /^(\.\.\.|…)|(\.\.\.|…)$/;
const REFERS_BACK =
  /^((keep|leave|insert) )?(all )?(the |your )?(rest\b|remainder|remaining|(existing|other|previous|original)\b|same (as (before|above)|code)|more\b|unchanged|no changes?\b|and so on|etc\b|\d+ (more|other|lines))/;
const CODE =
  /\b(code|file|functions?|methods?|implementations?|class(es)?|components?|imports|tests|contents?|logic|sections?|module|lines|definitions|config(uration)?|styles|document|body|routes|everything else)\b/;
const LEFT_OUT =
  /\b(unchanged|(remains?|stays?) (the same|as (it )?is)|as (before|is)|omitted|elided|truncated|go(es)? here|for brevity)$/;
const ALONE =
  /^((the )?rest( is| remains| stays)? (unchanged|the same|omitted)|unchanged|same as before|no changes( here)?|(the )?(rest of|remaining|existing) (the |your )?(code|file|functions|methods|implementation)( here)?|.*omitted for brevity)$/;

/** However it is worded, a remark with one of these says that something is as it was. */
const AS_IT_WAS =
  /\b(unchanged|unmodified|untouched|omitted|not (shown|changed|modified)|for brevity|(remains?|stays?) the same|as (before|they (are|were)|it (is|was))|as.is)\b/;

/** What Logos's own tools put where they have cut something. */
const TOOL_NOTE =
  /^\[(Lines \d+-\d+ of \d+\.|Line \d+ is too long to show|There are more matches\.|.*\bread_output\b).*\]$/;

/** How sure it is that a line stands for other lines: `bare` is an ellipsis alone, and `hinted` has words that real comments have too. */
function kindOf(line: string, key: string): 'worded' | 'bare' | 'hinted' | undefined {
  if (TOOL_NOTE.test(line.trim())) return 'worded';
  if (line.length > MAX_LENGTH) return undefined;
  let isHinted = false;
  for (const pattern of REMARKS) {
    const remark = pattern
      .exec(line)?.[1]
      ?.trim()
      .toLowerCase()
      .replace(/^[[(<](.*)[\])>]$/, '$1')
      .trim();
    if (!remark) continue;
    const words = remark.replace(/^[\s.…([-]+|[\s.…)\]-]+$/g, '');
    const trailsOff = ELLIPSIS.test(remark);
    // In Python and YAML, three dots alone are syntax.
    if (trailsOff && !words) return COMMENT.test(line) || !/\.(pyi?|ipynb|ya?ml)$/.test(key) ? 'bare' : undefined;
    const [refersBack, namesCode, leftOut] = [REFERS_BACK, CODE, LEFT_OUT].map((sign) => sign.test(words));
    const isPlain = trailsOff
      ? refersBack || leftOut
      : leftOut && namesCode && (refersBack || words.split(' ').length < 5);
    if ((isPlain && words.split(' ').length <= 14) || ALONE.test(words)) return 'worded';
    isHinted ||= words.split(' ').length <= 14 && AS_IT_WAS.test(words);
  }
  return isHinted ? 'hinted' : undefined;
}

const NUMBERED = /^ *(\d+)\t/;

interface Placeholder {
  line: string;
  /** How many lines of the file it would take the place of. */
  lost: number;
}

export function findPlaceholder(key: string, before: string, after: string): Placeholder | undefined {
  const isSuspect = (line: string): boolean => NUMBERED.test(line) || kindOf(line, key) !== undefined;
  const lines = after.split('\n');
  if (before === '' || !lines.some(isSuspect)) return undefined;
  // Blank lines and lone brackets would match by chance, and cut one loss into many.
  const telling = (all: string[]): string[] => all.filter((line) => /[\p{L}\p{N}…]|\.\.\./u.test(line));
  const [old, fresh] = [telling(before.split('\n')), telling(lines)];
  const kept = new Set(fresh.map((line) => line.trim()));
  const had = new Set(old.map((line) => line.trim()));

  for (const hunk of hunksBetween(old, fresh)) {
    const removed = old.slice(hunk.start, hunk.end).filter((line) => !kept.has(line.trim()));
    const added = hunk.lines.filter((line) => !had.has(line.trim()));
    const numbered = /\.(tsv|tab)$/.test(key) ? undefined : copiedWithNumbers(removed, added, lines);
    if (numbered) return { line: numbered, lost: removed.length };

    const lost = removed.filter((line) => /\.(md|txt)$/.test(key) || !COMMENT.test(line)).length;
    const written = added.filter((line) => !kindOf(line, key)).length;
    const costs = { worded: lost > written || lost >= 5, bare: lost - written >= 3, hinted: lost >= 10 + 4 * written };
    const line = added.find((one) => {
      const kind = kindOf(one, key);
      return kind && costs[kind] && (kind !== 'hinted' || speaksOf(one, removed));
    });
    if (line) return { line: line.trim(), lost };
  }
  return undefined;
}

/** Whether a remark is about code, or names something in the first or the last lines of those that are lost. */
function speaksOf(remark: string, removed: string[]): boolean {
  const wordsOf = (text: string): string[] => text.match(/\w{2,}/g) ?? [];
  const names = new Set([...removed.slice(0, 3), ...removed.slice(-3)].flatMap(wordsOf));
  return CODE.test(remark.toLowerCase()) || wordsOf(remark).some((word) => names.has(word));
}

/** A line that begins with the number that read_file showed before it, in the place of lines that have none. */
function copiedWithNumbers(removed: string[], added: string[], all: string[]): string | undefined {
  if (removed.length === 0 || removed.some((line) => NUMBERED.test(line))) return undefined;
  const originals = new Set(removed);
  return added.find((line) => {
    const number = NUMBERED.exec(line)?.[1];
    return number && (originals.has(line.replace(NUMBERED, '')) || all[Number(number) - 1] === line);
  });
}

/** Whether a file that is not prose would begin and end with a code fence, as it would be shown in a chat. */
export function isWrappedInFence(key: string, before: string, after: string): boolean {
  const isFenced = (text: string): boolean => /^\s*```[\w+#-]*\n/.test(text) && text.trimEnd().endsWith('\n```');
  return isFenced(after) && !isFenced(before) && !/\.(md[cx]?|markdown|[qr]md|txt)$/i.test(key);
}
