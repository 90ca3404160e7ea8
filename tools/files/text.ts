/** A file as text. The model sees it with no BOM and with "\n" line ends, and an edit keeps every other byte. */
import { isUtf8 } from 'node:buffer';
import { LogosError } from '../../router/base/errors';
import { hashOf } from '../../router/journal/blobs';
import { hunksBetween, linesOf } from '../lib/text/lines';
import { plainText } from '../lib/transcript/read-set';

export interface TextFile {
  /** `latin1` stands for any legacy encoding: it maps each byte to a character and back. */
  encoding: 'utf8' | 'utf16le' | 'utf16be' | 'latin1';
  /** With its BOM and its own line ends. */
  raw: string;
  text: string;
}

/** `text` takes the place of the characters from `start` up to `end` of a file's text. */
export interface Replacement {
  start: number;
  end: number;
  text: string;
}

const BOM = '\uFEFF';

function encodingOf(bytes: Buffer): TextFile['encoding'] {
  const mark = bytes.length % 2 === 0 ? bytes.toString('hex', 0, 2) : '';
  if (mark === 'fffe') return 'utf16le';
  if (mark === 'feff') return 'utf16be';
  return isUtf8(bytes) ? 'utf8' : 'latin1';
}

/** Undefined for binary content. */
export function decode(bytes: Buffer): TextFile | undefined {
  const encoding = encodingOf(bytes);
  const raw = encoding === 'utf16be' ? Buffer.from(bytes).swap16().toString('utf16le') : bytes.toString(encoding);
  return raw.includes('\0') ? undefined : { encoding, raw, text: plainText(raw) };
}

/** What a read set holds of a file. Binary content is known by its hash. */
export const shownText = (bytes: Buffer): string => decode(bytes)?.text ?? `(binary content ${hashOf(bytes)})\n`;

export function encode(raw: string, encoding: TextFile['encoding']): Buffer {
  return encoding === 'utf16be' ? Buffer.from(raw, 'utf16le').swap16() : Buffer.from(raw, encoding);
}

/** The file's bytes after replacements, which are in order and do not overlap. */
export function applyReplacements(key: string, file: TextFile, replacements: Replacement[]): Buffer {
  const { raw, encoding } = file;
  if (encoding === 'latin1') requireKnownCharacters(key, file, replacements);
  const onlyCr = !raw.includes('\n') && raw.includes('\r');
  let [rawAt, textAt] = [raw.startsWith(BOM) ? 1 : 0, 0];
  const advance = (offset: number): number => {
    for (; textAt < offset; textAt++) rawAt += raw[rawAt] === '\r' && raw[rawAt + 1] === '\n' ? 2 : 1;
    return rawAt;
  };

  const endingAt = endingsOf(raw);
  let [result, copied] = ['', 0];
  for (const { start, end, text } of replacements) {
    const [from, to] = [advance(start), advance(end)];
    result += raw.slice(copied, from);
    if (onlyCr) result += text.replaceAll('\n', '\r');
    else result += text.includes('\n') ? withEndings(raw.slice(from, to), text, endingAt(from)) : text;
    copied = to;
  }
  return encode(result + raw.slice(copied), encoding);
}

/** The file's bytes with new content, in its encoding and with its BOM. Content that has CRLF in it keeps its own endings. */
export function replaceContent(key: string, file: TextFile, content: string): Buffer {
  const hasBom = file.raw.startsWith(BOM);
  const text = hasBom && content.startsWith(BOM) ? content.slice(1) : content;
  const base = text.includes('\r\n') ? { ...file, raw: file.raw.replaceAll('\r\n', '\n') } : file;
  return applyReplacements(key, base, [{ start: 0, end: file.text.length, text }]);
}

/** The ending of the line at an offset, or of the last line that has one. Offsets must not fall. */
function endingsOf(raw: string): (offset: number) => string {
  const last = raw.lastIndexOf('\n');
  let next = -1;
  return (offset) => {
    if (next < offset) next = offset > last ? last : raw.indexOf('\n', offset);
    return raw[next - 1] === '\r' ? '\r\n' : '\n';
  };
}

/** Lines that stay keep their ending, and a new line takes that of the line whose place it takes. */
function withEndings(rawBefore: string, after: string, otherwise: string): string {
  if (!rawBefore.includes('\r\n') && otherwise === '\n') return after;
  const old = linesOf(rawBefore);
  const ending = (index: number): string => /\r?\n$/.exec(old[index]?.slice(-2) ?? '')?.[0] ?? otherwise;
  const plain = old.map((line) => line.replace('\r\n', '\n'));
  let [result, at] = ['', 0];
  for (const { start, end, lines } of hunksBetween(plain, linesOf(after))) {
    result += old.slice(at, start).join('');
    result += lines
      .map((line, index) => line.replace('\n', ending(Math.min(start + index, Math.max(end - 1, 0)))))
      .join('');
    at = end;
  }
  return result + old.slice(at).join('');
}

/** No one can tell which legacy encoding a file has, and so which bytes would spell a character that it lacks. */
function requireKnownCharacters(key: string, { raw }: TextFile, replacements: Replacement[]): void {
  const wanted = new Set(replacements.flatMap(({ text }) => text.match(/[^\0-\x7f]/gu) ?? []));
  const unknown = [...wanted].find((character) => !raw.includes(character));
  if (!unknown) return;
  throw new LogosError(
    'LegacyEncoding',
    `${key} is in a legacy encoding, not UTF-8, so "${unknown}" cannot be written to it safely. Use an ASCII escape, or convert the file first.`,
  );
}
