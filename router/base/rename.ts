/** Renames a file or a folder. Windows refuses while a reader or a virus scanner has either end open, so it is asked again. */
import { renameSync } from 'node:fs';
import { hasCode } from './errors';

const RETRY_FOR_MS = process.platform === 'win32' ? 2000 : 0;

export function rename(from: string, to: string): void {
  for (let pause = 1, waited = 0; ; waited += pause, pause = Math.min(pause * 2, 50)) {
    try {
      renameSync(from, to);
      return;
    } catch (error) {
      if (waited >= RETRY_FOR_MS || !hasCode(error, 'EPERM', 'EACCES', 'EBUSY')) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, pause);
    }
  }
}
