/** The processes that a command has started on Linux or macOS, and how to end them all. */
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { ignoring } from '../../router/base/errors';
import { isAlive } from '../../router/supervisor/processes';

const GRACE_MS = 1000;

interface Process {
  pid: number;
  parent: number;
  /** Its session on Linux, and its process group elsewhere. */
  leader: number;
  state: string;
}

/** Ignores a process that has just gone, or that belongs to another user. */
const unlessGone = <T>(operation: () => T): T | undefined =>
  ignoring(['ENOENT', 'ESRCH', 'EPERM', 'EACCES'], operation);

function fromProc(): Process[] {
  return readdirSync('/proc').flatMap((pid) => {
    const stat = /^\d+$/.test(pid) && unlessGone(() => readFileSync(`/proc/${pid}/stat`, 'latin1'));
    if (!stat) return [];
    const [state = '', parent, , session] = stat.slice(stat.lastIndexOf(')') + 2).split(' ', 4);
    return { pid: Number(pid), parent: Number(parent), leader: Number(session), state };
  });
}

function fromPs(): Process[] {
  const table = execFileSync('/bin/ps', ['-Ao', 'pid=,ppid=,pgid=,state='], { encoding: 'latin1' });
  return table.split('\n').map((line) => {
    const [pid, parent, group, state = 'Z'] = line.trim().split(/\s+/);
    return { pid: Number(pid), parent: Number(parent), leader: Number(group), state };
  });
}

/** The living processes in the leader's session or in `known`, with all their descendants. */
function members(leader: number, known: number[] = []): number[] {
  const living = (process.platform === 'linux' ? fromProc() : fromPs()).filter(({ state }) => !state.startsWith('Z'));
  const found = new Set(living.filter((one) => one.leader === leader || known.includes(one.pid)).map(({ pid }) => pid));
  for (const pid of found) for (const child of living) if (child.parent === pid) found.add(child.pid);
  return [...found];
}

/** Whether anything is left in the process group of a command that has exited. */
export function hasSurvivors(leader: number): boolean {
  return process.platform !== 'win32' && isAlive(-leader) && members(leader).length > 0;
}

/** Asks every process of a command to end, and kills those that have not within a second. */
export async function endTree(leader: number): Promise<void> {
  const began = performance.now();
  let left = members(leader);
  for (const pid of left) unlessGone(() => process.kill(pid, 'SIGTERM'));
  for (let pause = 2; left.length > 0 && performance.now() - began < 1.5 * GRACE_MS; pause = Math.min(pause * 2, 50)) {
    await sleep(pause);
    left = members(leader, left);
    if (performance.now() - began > GRACE_MS) for (const pid of left) unlessGone(() => process.kill(pid, 'SIGKILL'));
  }
}
