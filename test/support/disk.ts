import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';

/** The bytes of all files below a folder. A file with several names counts once. */
export function bytesUnder(folder: string) {
  const files = readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .map((name) => statSync(join(folder, name), { bigint: true, throwIfNoEntry: false }))
    .filter((stats) => stats?.isFile());
  return [...new Map(files.map(({ ino, size }) => [ino, Number(size)])).values()].reduce((a, b) => a + b, 0);
}
