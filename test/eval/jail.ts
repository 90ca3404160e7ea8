/**
 * Runs an agent, or code that it wrote, under bubblewrap: with an empty environment, no network but its own loopback,
 * and no files but the system's and the task's. Whatever it started ends with it.
 */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** Where the task's folder is inside. It is the same for every task, so a server can reuse the prompt's prefix. */
export const INSIDE = '/tmp/eval';

const SYSTEM = ['/usr', '/bin', '/sbin', '/lib', '/lib64', '/etc/alternatives', '/etc/ld.so.cache', '/etc/passwd'];

export interface Job {
  /** The Node to run, and its arguments. */
  node: string;
  args: string[];
  env?: Record<string, string>;
  /** Further folders to show, read-only. */
  readable?: string[];
}

/** The project is `folder/project`. An abort kills the job, and resolves with its output so far. */
export async function runJailed(
  folder: string,
  job: Job,
  signal: AbortSignal,
): Promise<{ stdout: string; stderr: string }> {
  const node = realpathSync(job.node);
  const shown = [...SYSTEM, dirname(node), join(dirname(node), '../lib'), ...(job.readable ?? [])];
  const options = [
    ...['--unshare-all', '--die-with-parent', '--new-session', '--cap-drop', 'ALL'],
    ...['--proc', '/proc', '--dev', '/dev', '--tmpfs', '/tmp'],
    ...shown.flatMap((path) => ['--ro-bind-try', path, path]),
    ...['--bind', folder, INSIDE, '--chdir', `${INSIDE}/project`],
  ];
  const child = spawn('bwrap', [...options, node, ...job.args], {
    env: { PATH: `${dirname(node)}:/usr/bin:/bin`, HOME: `${INSIDE}/home`, ...job.env },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'] as const) {
    child[name].setEncoding('utf8').on('data', (text: string) => {
      output[name] += text;
    });
  }
  signal.addEventListener('abort', () => child.kill('SIGKILL'));
  await once(child, 'close');
  return output;
}
