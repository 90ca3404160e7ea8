/** Turns a file's bytes into characters and back. Nothing is guessed, and a byte that may be wrong is never stored. */
import { isAscii, isUtf8 } from 'node:buffer';
import { LogosError } from '../../router/base/errors';
import { hunksBetween, linesOf } from '../lib/text/lines';

/** For a file that is not UTF-8, where nothing names its encoding. It is read as Latin-1, which maps each byte to itself. */
export const UNKNOWN = 'latin1';

export const NAME_THE_ENCODING = 'The person can name it as "files.encoding" in .vscode/settings.json.';

const iconv = (): typeof import('iconv-lite') => require('iconv-lite');

export interface Decoded {
  /** `utf8`, `utf16le`, `utf16be`, `UNKNOWN`, or a value of `files.encoding`. */
  encoding: string;
  /** With its BOM and its own line ends. */
  raw: string;
}

/** The value of `files.encoding` if it names a legacy encoding. UTF-16 is known by its BOM. */
export const legacyEncoding = (setting: string | undefined): string | undefined =>
  setting && !/^utf/i.test(setting) && iconv().encodingExists(setting) ? setting : undefined;

/** A BOM decides first, then text that is valid UTF-8, then the `named` legacy encoding. */
export function decodeBytes(bytes: Buffer, named: () => string | undefined): Decoded {
  const mark = bytes.length % 2 === 0 ? bytes.toString('hex', 0, 2) : '';
  if (mark === 'fffe') return { encoding: 'utf16le', raw: bytes.toString('utf16le') };
  if (mark === 'feff') return { encoding: 'utf16be', raw: Buffer.from(bytes).swap16().toString('utf16le') };
  if (isAscii(bytes)) return { encoding: named() ?? 'utf8', raw: bytes.toString() };
  if (isUtf8(bytes)) return { encoding: 'utf8', raw: bytes.toString() };
  const encoding = bytes.toString('hex', 0, 3) === 'efbbbf' ? undefined : named();
  const raw = encoding && iconv().decode(bytes, encoding);
  const fits = encoding && raw && !raw.includes('\uFFFD');
  return fits ? { encoding, raw } : { encoding: UNKNOWN, raw: bytes.toString(UNKNOWN) };
}

export function encode(raw: string, encoding: string): Buffer {
  if (encoding === 'utf16be') return Buffer.from(raw, 'utf16le').swap16();
  const isBuiltIn = encoding === 'utf8' || encoding === 'utf16le' || encoding === UNKNOWN;
  return isBuiltIn ? Buffer.from(raw, encoding) : Buffer.from(iconv().encode(raw, encoding));
}

/** The bytes of `raw`, as the new content of a file. It throws for a character that the file's encoding lacks. */
export function encodeAs(key: string, old: Decoded & { bytes: Buffer }, raw: string): Buffer {
  const { encoding } = old;
  if (/^utf/.test(encoding) || encoding === UNKNOWN) return encode(raw, encoding);
  const checked = (text: string): Buffer => {
    const survives = (part: string): boolean => iconv().decode(encode(part, encoding), encoding) === part;
    if (survives(text)) return encode(text, encoding);
    const missing = [...new Set(text)].find((character) => !survives(character));
    throw new LogosError(
      'LegacyEncoding',
      `Nothing was written: ${key} is in the encoding ${encoding}, which has no "${missing}". Use an ASCII escape, or convert the file first.`,
    );
  };
  if (encode(old.raw, encoding).equals(old.bytes)) return checked(raw);

  // Shift-JIS and Big5 spell some characters in two ways, so the lines that stay are copied, not encoded again.
  const stored = linesOf(old.bytes.toString(UNKNOWN));
  let [result, at] = ['', 0];
  for (const { start, end, lines } of hunksBetween(linesOf(old.raw), linesOf(raw))) {
    result += stored.slice(at, start).join('') + checked(lines.join('')).toString(UNKNOWN);
    at = end;
  }
  return Buffer.from(result + stored.slice(at).join(''), UNKNOWN);
}

/** In Shift-JIS, GBK and Big5, any of these bytes can be the second half of a character. */
const WORD = /[^\0-\x2f\x3a-\x3f]+/g;
const SPLITS_CHARACTER = /^[\x80-\xff][^\0-\x2f\x3a-\x3f]$/;

/**
 * With an unknown encoding, no one can tell which bytes spell a new character, nor where one of several bytes ends. So an
 * edit must not cut next to such bytes, and may hold them only in whole words that it takes over from the text it replaces.
 */
export function requireSafeInUnknown(key: string, text: string, start: number, end: number, fresh: string): void {
  const refuse = (why: string, advice: string): never => {
    const message = `Nothing was written: ${key} is in a legacy encoding that is not known, so ${why}. ${advice} ${NAME_THE_ENCODING}`;
    throw new LogosError('LegacyEncoding', message);
  };
  if ([start, end].some((at) => at > 0 && SPLITS_CHARACTER.test(text.slice(at - 1, at + 1))))
    refuse('this edit could cut a character in half', 'Replace only text that has no non-ASCII character before it.');
  const left = new Map<string, number>();
  for (const word of text.slice(start, end).match(WORD) ?? []) left.set(word, (left.get(word) ?? 0) + 1);
  for (const word of fresh.match(WORD) ?? []) {
    const count = left.get(word) ?? 0;
    if (count <= 0 && /[^\0-\x7f]/.test(word))
      refuse(`"${word.slice(0, 40)}" cannot be written to it safely`, 'Use an ASCII escape.');
    left.set(word, count - 1);
  }
}
