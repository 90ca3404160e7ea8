/** Searches a transcript. Only the lines that match are parsed, and a damaged one is skipped. */
import { parseJson, readLines } from '../../../router/journal/lines';
import { escapeRegExp } from '../text/escape';
import { Entry } from '../transcript/entries';

/** Visits each entry whose line of JSON matches `pattern`, in order. */
export async function searchTranscript(
  transcript: string,
  pattern: RegExp,
  signal: AbortSignal,
  visit: (entry: Entry) => void,
): Promise<void> {
  await readLines(transcript, (line) => {
    signal.throwIfAborted();
    const entry = pattern.test(line) && Entry.safeParse(parseJson(line)).data;
    if (entry) visit(entry);
  });
}

/** The first value that `pick` finds in a matching entry. The rest of the transcript is not read. */
export async function findInTranscript<Found>(
  transcript: string,
  pattern: RegExp,
  signal: AbortSignal,
  pick: (entry: Entry) => Found | undefined,
): Promise<Found | undefined> {
  const done = new AbortController();
  let found: Found | undefined;
  await searchTranscript(transcript, pattern, AbortSignal.any([signal, done.signal]), (entry) => {
    found = pick(entry);
    if (found !== undefined) done.abort();
  }).catch((error: unknown) => {
    if (found === undefined) throw error;
  });
  return found;
}

/** Patterns that find a literal text in any case: in a line of JSON, where it is escaped, and in a parsed string. */
export function patternsFor(text: string): { inLine: RegExp; inText: RegExp } {
  const literal = (source: string): RegExp => new RegExp(escapeRegExp(source), 'iu');
  return { inLine: literal(JSON.stringify(text).slice(1, -1)), inText: literal(text) };
}

export interface Mention {
  seq: number;
  /** The text from a little before the match on. */
  excerpt: string;
}

const EXCERPT = { before: 30, after: 120 };

/** The first place where the person or the model said a text. */
export function findMention(transcript: string, text: string, signal: AbortSignal): Promise<Mention | undefined> {
  const { inLine, inText } = patternsFor(text);
  return findInTranscript(transcript, inLine, signal, (entry) => {
    const words = spokenText(entry);
    const at = words.search(inText);
    if (at < 0) return undefined;
    const excerpt = words.slice(Math.max(0, at - EXCERPT.before), at + EXCERPT.after);
    return { seq: entry.seq, excerpt: at > EXCERPT.before ? `…${excerpt}` : excerpt };
  });
}

function spokenText(entry: Entry): string {
  if (entry.type === 'input') return entry.text;
  if (entry.type !== 'reply') return '';
  return entry.parts.map((part) => (part.type === 'text' ? part.text : '')).join('\n');
}
