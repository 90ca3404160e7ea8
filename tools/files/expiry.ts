/** Clears away what the files tool keeps only for a while. */
import { rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { namesIn } from '../../router/base/stored';

export function removeOlder(folder: string, ageMs: number): void {
  for (const name of namesIn(folder)) {
    const path = join(folder, name);
    if (Date.now() - statSync(path).mtimeMs > ageMs) rmSync(path);
  }
}
