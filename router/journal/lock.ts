/** An exclusive lock that the kernel releases when its holder dies, however it dies. */
import { closeSync, fstatSync, openSync } from 'node:fs';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { tryLock } from 'fs-native-extensions';
import { hasCode, LogosError } from '../protocol/errors';
import { ifPresent, makeFolder } from './stored';

export type Unlock = () => void;

/** Long enough to outlast a look by `isLocked`, which holds the lock for an instant. */
const BRIEF_MS = 250;

/** Takes the lock, or throws `Locked` once `patienceMs` has passed. Its holder may remove the file as a last act. */
export async function lock(path: string, patienceMs: number = BRIEF_MS): Promise<Unlock> {
  makeFolder(dirname(path));
  const deadline = performance.now() + patienceMs;
  // A blocking wait would occupy a pool thread, and such a thread keeps a process from exiting.
  for (let pause = 1; ; pause = Math.min(pause * 2, 25)) {
    const unlock = attempt(path, 'exclusive');
    if (unlock) return unlock;
    if (performance.now() > deadline)
      throw new LogosError('Locked', `Another process holds ${path}. Wait for it to finish, or end it.`);
    await sleep(pause);
  }
}

export function isLocked(path: string): boolean {
  const unlock = ifPresent(() => attempt(path, 'shared') ?? null);
  unlock?.();
  return unlock === null;
}

function attempt(path: string, kind: 'exclusive' | 'shared'): Unlock | undefined {
  const shared = kind === 'shared';
  let fd: number;
  try {
    fd = openSync(path, shared ? 'r' : 'a+', 0o600);
  } catch (error) {
    // Windows refuses a removed file until its holder has closed it.
    if (process.platform === 'win32' && hasCode(error, 'EPERM')) return undefined;
    throw error;
  }
  // A lock on a file that has lost its name keeps no one out.
  if (tryLock(fd, { shared }) && (shared || fstatSync(fd).nlink > 0)) return () => closeSync(fd);
  closeSync(fd);
  return undefined;
}
