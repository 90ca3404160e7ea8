/** A file as text. The model sees it with no BOM and with "\n" line ends, and an edit keeps every other byte. */
import { LogosError } from '../../router/base/errors';
import { hashOf } from '../../router/journal/blobs';
import { hunksBetween, linesOf } from '../lib/text/lines';
import { beginsWithCell, cellsText, EMPTY_NOTEBOOK, withCells } from '../lib/text/notebook';
import { plainText } from '../lib/transcript/read-set';
import { type Decoded, decodeBytes, encodeAs, requireSafeInUnknown, UNKNOWN } from './encoding';
import type { Format } from './format';

interface TextFile extends Decoded {
  bytes: Buffer;
  /** What the model is shown. */
  text: string;
  /** Of a notebook, whose `text` is its cells. */
  json?: string;
}

/** In characters. */
export interface Span {
  start: number;
  end: number;
}

/** `text` takes the place of a span of a file's text. */
export interface Replacement extends Span {
  text: string;
}

const BOM = '\uFEFF';
const PLAIN: Format = { isNotebook: false, encoding: () => undefined };

/** Undefined for binary content. */
export function decode(bytes: Buffer, format: Format = PLAIN): TextFile | undefined {
  const { encoding, raw } = decodeBytes(bytes, format.encoding);
  if (raw.includes('\0')) return undefined;
  const text = plainText(raw);
  const cells = format.isNotebook ? cellsText(text) : undefined;
  return cells === undefined ? { encoding, raw, bytes, text } : { encoding, raw, bytes, text: cells, json: text };
}

/** What a read set holds of a file. Binary content is known by its hash. */
export const shownText = (bytes: Buffer, format: Format): string =>
  decode(bytes, format)?.text ?? `(binary content ${hashOf(bytes)})\n`;

/** What the model is shown of a file with unsaved changes. */
export const bufferText = (buffer: string, { isNotebook }: Format): string =>
  (isNotebook ? cellsText(buffer) : undefined) ?? plainText(buffer);

/** The file's bytes after replacements, which are in order and do not overlap. */
export function applyReplacements(key: string, file: TextFile, replacements: Replacement[]): Buffer {
  if (file.json !== undefined) return replaceCells(key, file, file.json, spliced(file.text, replacements));
  if (file.encoding === UNKNOWN)
    for (const { start, end, text } of replacements) requireSafeInUnknown(key, file.text, start, end, text);
  return encodeAs(key, file, spliced(file.raw, replacements));
}

/** The file's bytes with new content, in its encoding and with its BOM. Content that has CRLF in it keeps its own endings. */
export function replaceContent(key: string, file: TextFile, content: string, { isNotebook }: Format): Buffer {
  if (isNotebook && beginsWithCell(content))
    return replaceCells(key, file, file.json ?? EMPTY_NOTEBOOK, plainText(content));
  if (file.json !== undefined && !content.trimStart().startsWith('{'))
    throw new LogosError(
      'InvalidArguments',
      `Nothing was written: ${key} is a notebook. Begin each cell with "# %% [code]".`,
    );
  return replaceText(key, file, content);
}

const replaceCells = (key: string, file: TextFile, json: string, cells: string): Buffer =>
  cells === file.text ? file.bytes : replaceText(key, file, withCells(key, json, cells));

function replaceText(key: string, file: TextFile, content: string): Buffer {
  const old = file.json ?? file.text;
  const text = file.raw.startsWith(BOM) && content.startsWith(BOM) ? content.slice(1) : content;
  if (file.encoding === UNKNOWN) requireSafeInUnknown(key, old, 0, old.length, text);
  const raw = text.includes('\r\n') ? file.raw.replaceAll('\r\n', '\n') : file.raw;
  return encodeAs(key, file, spliced(raw, [{ start: 0, end: old.length, text }]));
}

/** The offsets of the replacements count in the plain text, without the BOM and with one character for each line end. */
function spliced(raw: string, replacements: Replacement[]): string {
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
  return result + raw.slice(copied);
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
