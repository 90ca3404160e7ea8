/** Finds the text that an edit replaces. It must match exactly; where it does not, the error says what is near. */
import { LogosError } from '../../router/base/errors';
import { countLines, linesOf } from '../lib/text/lines';
import { requireFits } from './disk';
import type { Replacement } from './text';

const MAX_PLACES = 8;
const MAX_REPLACEMENTS = 100_000;

interface Edit {
  old_text: string;
  new_text: string;
  replace_all?: boolean;
}

export function replacementsFor(key: string, text: string, edit: Edit): Replacement[] {
  const [old, fresh] = [edit.old_text.replaceAll('\r\n', '\n'), edit.new_text.replaceAll('\r\n', '\n')];
  const starts: number[] = [];
  const step = edit.replace_all ? old.length : 1;
  for (let at = text.indexOf(old); at !== -1; at = text.indexOf(old, at + step)) {
    if (starts.push(at) > (edit.replace_all ? MAX_REPLACEMENTS : MAX_PLACES)) break;
  }
  if (starts.length === 0) throw new LogosError('NoMatch', `old_text is not in ${key}. ${hint(text, old)}`);
  if (starts.length > 1 && !edit.replace_all) {
    const lines = new Set(starts.slice(0, MAX_PLACES).map((start) => countLines(text.slice(0, start + 1))));
    throw new LogosError(
      'Ambiguous',
      `old_text occurs more than once in ${key} (line ${[...lines].join(', ')}${starts.length > MAX_PLACES ? ' and on' : ''}). Add the text around it, or set replace_all.`,
    );
  }
  if (starts.length > MAX_REPLACEMENTS)
    throw new LogosError('TooLarge', `old_text occurs over 100,000 times in ${key}. Use a command to replace it.`);
  requireFits(`${key} would have`, text.length + starts.length * (fresh.length - old.length));
  return starts.map((start) => ({ start, end: start + old.length, text: fresh }));
}

function hint(text: string, old: string): string {
  if (text === '') return 'The file is empty: use write_file.';
  if (/^\d+\t/.test(old)) return 'Leave out the line numbers that read_file puts before each line.';
  const squeezed = (line: string): string => line.replace(/\s+/g, '');
  const [lines, wanted] = [linesOf(text).map(squeezed), linesOf(old.trim()).map(squeezed)];
  const first = lines.indexOf(wanted[0] || '\n');
  if (first === -1) return 'Read the file, and copy the text exactly.';
  const differing = wanted.findIndex((line, index) => line !== lines[first + index]);
  return differing === -1
    ? `The text at line ${first + 1} differs from it only in white space. Read it, and copy it exactly.`
    : `Its first line is at line ${first + 1}, but line ${first + differing + 1} differs. Read it, and copy it exactly.`;
}
