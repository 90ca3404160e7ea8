/** Finds a text in what the person and the model said in a session. */
import { parseJson, readLines } from '../../../router/journal/lines';
import { Entry } from '../transcript/entries';

export interface Mention {
  seq: number;
  /** The text from a little before the match on. */
  excerpt: string;
}

const BEFORE = 30;
const AFTER = 120;

function said(entry: Entry | undefined): string {
  if (entry?.type === 'input') return entry.text;
  if (entry?.type !== 'reply') return '';
  return entry.parts.map((part) => (part.type === 'text' ? part.text : '')).join('\n');
}

const literally = (text: string): RegExp => new RegExp(text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'), 'i');

/** The first mention, whatever its case. Only lines that hold the text are parsed, and a damaged one is passed over. */
export async function findMention(transcript: string, text: string, signal: AbortSignal): Promise<Mention | undefined> {
  const [inLine, inText] = [literally(JSON.stringify(text).slice(1, -1)), literally(text)];
  let mention: Mention | undefined;
  await readLines(transcript, (line) => {
    signal.throwIfAborted();
    if (mention || !inLine.test(line)) return;
    const entry = Entry.safeParse(parseJson(line)).data;
    const words = said(entry);
    const at = words.search(inText);
    if (!entry || at < 0) return;
    mention = { seq: entry.seq, excerpt: (at > BEFORE ? '…' : '') + words.slice(Math.max(0, at - BEFORE), at + AFTER) };
  });
  return mention;
}
