/**
 * A list, in each session's folder, of the effects that have begun. A journal that has no record of a call normally
 * proves that the call never ran. After a restore from a backup, though, it may only be older than the transcript, and
 * this list, which is copied along with the transcript, shows that. It is not synced: after a power cut, the journal
 * is the newer of the two.
 */
import { appendFileSync, closeSync, fstatSync, openSync, readSync } from 'node:fs';
import { ignoring } from '../base/errors';
import { ifPresent } from '../base/stored';
import type { SessionRef } from '../protocol/frames';
import { statePaths } from '../protocol/state-dir';

/** Only a call that is still open is sent again, and those are a session's latest. This holds about a thousand. */
const RECENT_BYTES = 64 * 1024;

const lineOf = (key: string): string => `${JSON.stringify(key)}\n`;

export function markStarted(stateDir: string, session: SessionRef | undefined, key: string): void {
  if (!session) return;
  // A caller that is no session may have no folder, and has no transcript to resume from. On a full disk the journal must do.
  ignoring(['ENOENT', 'ENOSPC', 'EDQUOT', 'EFBIG'], () =>
    appendFileSync(statePaths.started(stateDir, session.id), lineOf(key), { mode: 0o600 }),
  );
}

export function wasStarted(stateDir: string, session: SessionRef | undefined, key: string): boolean {
  const fd = session && ifPresent(() => openSync(statePaths.started(stateDir, session.id), 'r'));
  if (fd === undefined) return false;
  try {
    const { size } = fstatSync(fd);
    const recent = Buffer.allocUnsafe(Math.min(size, RECENT_BYTES));
    return recent.subarray(0, readSync(fd, recent, { position: size - recent.length })).includes(lineOf(key));
  } finally {
    closeSync(fd);
  }
}
