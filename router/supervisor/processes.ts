/**
 * The processes of a bus, known by the kernel locks that they hold in `run/`. A pid is trusted only while its lock is
 * held, so a pid that the system has since given to another program is never signalled.
 */
import { type ChildProcess, spawn, spawnSync } from 'node:child_process';
import { closeSync, existsSync, openSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { hasCode, ignoring, LogosError } from '../base/errors';
import { isLocked, lock, type Unlock } from '../base/lock';
import { poll } from '../base/poll';
import { ifPresent, isStillAt, makeFolder, namesIn } from '../base/stored';
import { watchPath } from '../base/watch';
import { fileName, statePaths } from '../protocol/state-dir';

const MAX_LOG_BYTES = 1024 * 1024;
const KILL_TIMEOUT_MS = 1000;
const LOCK_CHECK_MS = 1000;

export const stateLost = (stateDir: string): LogosError =>
  new LogosError('StateLost', `The state folder ${stateDir} was deleted or replaced, so its bus has stopped.`);

export const runPath = (stateDir: string, id: string, kind: 'lock' | 'pid' | 'end'): string =>
  join(statePaths.run(stateDir), `${fileName(id)}.${kind}`);

/** Makes this process the only one with its id, or throws `Locked`. */
export async function acquireId(stateDir: string, id: string, timeoutMs?: number): Promise<Unlock> {
  const lockPath = runPath(stateDir, id, 'lock');
  // A file of its own, because Windows lets no one else read a locked one.
  const pidPath = runPath(stateDir, id, 'pid');
  // Remove a dead holder's pid first, or readers would take it for ours between the lock and the write.
  isLocked(lockPath, () => rmSync(pidPath, { force: true }));
  const unlock = await lock(lockPath, timeoutMs);
  writeFileSync(pidPath, String(process.pid), { mode: 0o600 });
  return unlock;
}

/** Removes the files of an id. Its holder calls this as it exits. Others may only if the id is never used again. */
export function releaseId(stateDir: string, id: string): void {
  for (const kind of ['end', 'pid', 'lock'] as const) rmSync(runPath(stateDir, id, kind), { force: true });
}

/**
 * Calls back if the lock of this process is deleted, moved or replaced, as it is with the state folder. No one can find
 * or stop the process any more, so it must end by itself. It polls, since no event reports that a parent was renamed.
 */
export function onLockLost(stateDir: string, id: string, lost: () => void): { isLost(): boolean } {
  const path = runPath(stateDir, id, 'lock');
  const inode = statSync(path).ino;
  const isLost = (): boolean => !isStillAt(path, inode);
  const timer = setInterval(() => {
    if (!isLost()) return;
    clearInterval(timer);
    lost();
  }, LOCK_CHECK_MS).unref();
  return { isLost };
}

export function isRunning(stateDir: string, id: string): boolean {
  return isLocked(runPath(stateDir, id, 'lock'));
}

export function pidOf(stateDir: string, id: string): number | undefined {
  if (!isRunning(stateDir, id)) return undefined;
  return Number(ifPresent(() => readFileSync(runPath(stateDir, id, 'pid'), 'utf8'))) || undefined;
}

export function runningIds(stateDir: string): string[] {
  return namesIn(statePaths.run(stateDir))
    .filter((name) => name.endsWith('.lock'))
    .map((name) => decodeURIComponent(name.slice(0, -'.lock'.length)))
    .filter((id) => isRunning(stateDir, id));
}

export function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return hasCode(error, 'EPERM');
  }
}

function signal(pid: number, name: NodeJS.Signals): void {
  ignoring(['ESRCH'], () => process.kill(pid, name));
}

/** Kills a process on Windows, and all that it started in turn. It must be alive: its pid is soon used again. */
export function killWindowsTree(pid: number): void {
  spawnSync('taskkill', ['/pid', String(pid), '/t', '/f'], { windowsHide: true });
}

/** Resolves to whether the process with this id exited within `timeoutMs`. */
export async function exited(stateDir: string, id: string, timeoutMs: number): Promise<boolean> {
  return (await poll(() => !isRunning(stateDir, id), timeoutMs)) ?? false;
}

/** Resolves when `endProcess` asks this process to end. Windows has no signal for that, so there it writes to a file. */
export function terminationRequested(stateDir: string, id: string): Promise<unknown> {
  return new Promise((resolve) => {
    process.on('SIGTERM', resolve);
    if (process.platform !== 'win32') return;
    const path = runPath(stateDir, id, 'end');
    writeFileSync(path, '');
    watchPath(path, () => statSync(path, { throwIfNoEntry: false })?.size && resolve(undefined), console.error);
  });
}

/** Asks a process to end, and kills it after `graceMs`. Given its `pid`, it spares a successor that now has the id. */
export async function endProcess(
  stateDir: string,
  id: string,
  graceMs: number,
  pid: number | undefined = pidOf(stateDir, id),
): Promise<void> {
  const gone = (): boolean => pidOf(stateDir, id) !== pid;
  if (pid === undefined || gone()) return;
  if (graceMs > 0) {
    const request = runPath(stateDir, id, 'end');
    if (existsSync(request)) writeFileSync(request, 'end');
    else signal(pid, 'SIGTERM');
    if (await poll(gone, graceMs)) return;
  }
  signal(pid, 'SIGKILL');
  await poll(gone, KILL_TIMEOUT_MS);
}

export interface Launch {
  stateDir: string;
  id: string;
  script: string;
  args?: string[];
  env: NodeJS.ProcessEnv;
  /** The file that takes its output, if not the one named after its id. */
  log?: string;
  /** Opens a channel for `send`. */
  channel?: boolean;
}

/** Starts a script on this process's own runtime, detached, so that it outlives whoever started it. */
export function launch({
  stateDir,
  id,
  script,
  args = [],
  env,
  log = statePaths.log(stateDir, id),
  channel,
}: Launch): ChildProcess {
  if (!existsSync(stateDir)) throw stateLost(stateDir);
  makeFolder(dirname(log));
  if ((statSync(log, { throwIfNoEntry: false })?.size ?? 0) > MAX_LOG_BYTES)
    ifPresent(() => renameSync(log, `${log}.old`));
  const output = openSync(log, 'a', 0o600);
  try {
    const child = spawn(process.execPath, [script, stateDir, ...args], {
      cwd: stateDir,
      env: { ...env, ELECTRON_RUN_AS_NODE: '1' },
      stdio: channel ? ['ignore', output, output, 'ipc'] : ['ignore', output, output],
      detached: true,
      windowsHide: true,
    });
    child.unref();
    return child;
  } finally {
    closeSync(output);
  }
}

/** The last line of a log, to quote when a process has failed. */
export function logTail(log: string): string {
  const text = ifPresent(() => readFileSync(log, 'utf8')) ?? '';
  return text.trim().split('\n').at(-1)?.slice(0, 600) ?? '';
}
