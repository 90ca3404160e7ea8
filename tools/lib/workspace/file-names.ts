/**
 * File names that are not plain text. Node would turn a byte that is not UTF-8 into U+FFFD, and so name another file. Here
 * such a byte becomes a lone surrogate, which no real name holds, as in Python's `surrogateescape`.
 */
import { isUtf8 } from 'node:buffer';

const ESCAPED_BYTES = 0xdc00;

/** For one path, or for several with a NUL between them. */
export function decodeNames(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  return bytes.toString('latin1').replace(/[^/\0]+/g, (name) => {
    const own = Buffer.from(name, 'latin1');
    if (isUtf8(own)) return own.toString();
    return name.replace(/[\x80-\xff]/g, (byte) => String.fromCharCode(ESCAPED_BYTES + byte.charCodeAt(0)));
  });
}

export const isUnicode = (path: string): boolean => !/\p{Surrogate}/u.test(path);

/** The path as the file system takes it. */
export function encodeName(path: string): string | Buffer {
  if (isUnicode(path)) return path;
  const bytesOf = (character: string): Buffer =>
    isUnicode(character) ? Buffer.from(character) : Buffer.of(character.charCodeAt(0) - ESCAPED_BYTES);
  return Buffer.concat(Array.from(path, bytesOf));
}

/** A path that would not stand for itself on one line is shown as a JSON string, with `\xNN` for a byte that is not UTF-8. */
export function shownName(path: string): string {
  if (!/^"|[\p{Control}\p{Surrogate}]/u.test(path)) return path;
  return JSON.stringify(path)
    .replace(/\\udc([89a-f][0-9a-f])|\\\\/g, (whole, byte) => (byte ? `\\x${byte}` : whole))
    .replace(/[\x7f-\x9f]/g, (control) => `\\u00${control.charCodeAt(0).toString(16)}`);
}

/** What a write's temporary file is called, as a glob. */
export const TEMP_FILES = '.logos-*.tmp';
