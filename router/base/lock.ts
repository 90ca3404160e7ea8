/** A lock that the kernel releases when its holder dies, however it dies. */
import { closeSync, fstatSync, openSync } from 'node:fs';
import { dirname } from 'node:path';
import { tryLock } from 'fs-native-extensions';
import { hasCode, LogosError } from './errors';
import { poll } from './poll';
import { ifPresent, makeFolder } from './stored';

export type Unlock = () => void;
type Kind = 'exclusive' | 'shared';

/** `isLocked` holds the lock for an instant, so even a caller that does not want to wait must retry briefly. */
const DEFAULT_TIMEOUT_MS = 250;

/** Takes the lock, or throws `Locked` once `timeoutMs` has passed. Its holder may delete the file before it unlocks. */
export async function lock(
  path: string,
  timeoutMs: number = DEFAULT_TIMEOUT_MS,
  kind: Kind = 'exclusive',
): Promise<Unlock> {
  makeFolder(dirname(path));
  // A blocking wait would occupy a pool thread, and such a thread keeps a process from exiting.
  const unlock = await poll(() => attempt(path, kind, 'a+'), timeoutMs);
  if (!unlock) throw new LogosError('Locked', `Another process holds ${path}. Wait for it to finish, or end it.`);
  return unlock;
}

/** Whether it has an exclusive holder. If not, `whileFree` runs while no one can take it. */
export function isLocked(path: string, whileFree?: () => void): boolean {
  const unlock = ifPresent(() => attempt(path, 'shared', 'r') ?? null);
  try {
    if (unlock) whileFree?.();
  } finally {
    unlock?.();
  }
  return unlock === null;
}

function attempt(path: string, kind: Kind, flags: 'r' | 'a+'): Unlock | undefined {
  let fd: number;
  try {
    fd = openSync(path, flags, 0o600);
  } catch (error) {
    // Windows refuses a removed file until its holder has closed it.
    if (process.platform === 'win32' && hasCode(error, 'EPERM')) return undefined;
    throw error;
  }
  // The last holder may have deleted the file since we opened it. A lock on a deleted file excludes no one.
  if (tryLock(fd, { shared: kind === 'shared' }) && fstatSync(fd).nlink > 0) return () => closeSync(fd);
  closeSync(fd);
  return undefined;
}
