/** Tells when a file or a folder may have changed. */
import { watch } from 'node:fs';
import { hasCode } from './errors';
import type { Dispose } from './signal';

const POLL_MS = 100;

/** `changed` gets the name of the file, if that is known. */
export function watchPath(
  path: string,
  changed: (name: string | null) => void,
  failed: (error: unknown) => void,
): Dispose {
  try {
    const watcher = watch(path, (_kind, name) => changed(name)).on('error', failed);
    return () => watcher.close();
  } catch (error) {
    // Linux rations watches by user, and an editor with a large project open can take them all.
    if (!hasCode(error, 'ENOSPC', 'EMFILE')) throw error;
    const timer = setInterval(changed, POLL_MS, null);
    return () => clearInterval(timer);
  }
}
