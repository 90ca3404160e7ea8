/**
 * Runs one command apart from the bus, and records its start, output and exit status in the job's folder. It waits
 * for its request on a pipe, so it can be started ahead of need. Run with a pid, it only ends that process's tree.
 */
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { renameSync } from 'node:fs';
import { Socket } from 'node:net';
import type { Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../router/base/errors';
import { isDiskFull, syncFolder, writeStored } from '../../router/base/stored';
import {
  acquireId,
  killWindowsTree,
  onLockLost,
  releaseId,
  stateLost,
  terminationRequested,
} from '../../router/supervisor/processes';
import type { JobExit } from '../lib/jobs/job';
import { jobPaths, jobsFolder, type RunRequest, runnerId } from '../lib/jobs/job-files';
import { OutputWriter } from '../lib/jobs/output';
import { killDescendantsOnExit } from './job-object';
import { endTree, hasSurvivors } from './process-tree';

/** How long output may still arrive after the command has exited, before what holds its pipe counts as left behind. */
const DRAIN_MS = 150;
const RECHECK_MS = 1000;
/** A forgotten job must not keep its bus running for ever. */
const LIFETIME_MS = 24 * 60 * 60_000;

/** Starts a shell that learns the command's pid, and ends that tree if its pipe closes without a second line. */
function startWatchdog(stateDir: string): Writable | undefined {
  if (process.platform === 'win32') return undefined;
  const script = 'read -r pid && ! read -r _ && exec "$NODE" "$RUNNER" "$STATE" "$pid"';
  return spawn('/bin/sh', ['-c', script, 'logos-watchdog'], {
    // Not as arguments, so that whoever kills runners by name spares their watchdogs.
    env: { ...process.env, NODE: process.execPath, RUNNER: __filename, STATE: stateDir },
    stdio: ['pipe', 'ignore', 'inherit'],
    detached: true,
  }).stdin.on('error', console.error);
}

function startCommand({ argv, cwd, env }: RunRequest, watchdog: Writable | undefined): ChildProcess {
  if (!watchdog)
    return spawn(argv[0], argv.slice(1), { cwd, env, stdio: ['ignore', 'pipe', 'pipe'], windowsHide: true });
  // The wrapper sends its pid to the watchdog before it runs the command, so nothing ever runs unwatched.
  // One pipe for both streams keeps them in order.
  return spawn('/bin/sh', ['-c', 'echo $$ >&3 && exec "$@" 2>&1 3>&-', 'sh', ...argv], {
    cwd,
    env,
    stdio: ['ignore', 'pipe', 'ignore', watchdog],
    detached: true,
  });
}

async function endCommand({ pid, exitCode }: ChildProcess): Promise<void> {
  if (pid === undefined) return;
  if (process.platform !== 'win32') await endTree(pid);
  else if (exitCode === null) killWindowsTree(pid);
}

async function record(path: string, output: OutputWriter, exit: JobExit): Promise<void> {
  for (; ; await sleep(RECHECK_MS)) {
    output.flush();
    try {
      // Not synced: if a power cut takes it, the outcome is unknown, and nothing is run again for that.
      return writeStored(path, exit, { cache: true });
    } catch (error) {
      if (!isDiskFull(error)) throw error;
    }
  }
}

async function run(stateDir: string, request: RunRequest, watchdog: Writable | undefined): Promise<void> {
  const paths = jobPaths(stateDir, request.job);
  const output = new OutputWriter(paths.folder);
  const stop = new AbortController();
  void terminationRequested(stateDir, runnerId(request.job)).then(() => stop.abort());
  for (const name of ['SIGINT', 'SIGHUP']) process.on(name, () => stop.abort());
  setTimeout(() => stop.abort(), LIFETIME_MS);
  renameSync(paths.pending, paths.folder);
  syncFolder(jobsFolder(stateDir));

  const spareDescendants = process.platform === 'win32' ? killDescendantsOnExit() : undefined;
  const child = startCommand(request, watchdog);
  const closed = new Promise<true>((resolve) => child.on('close', () => resolve(true)));
  const ended = once(stop.signal, 'abort').then(() => endCommand(child));
  const { isLost } = onLockLost(stateDir, runnerId(request.job), () => stop.abort());
  for (const stream of [child.stdout, child.stderr])
    stream?.setEncoding('utf8').on('data', (text) => output.write(text));
  // On Linux and macOS the pipe is a socket, from which vim and less would wait for keys. This way they find its end.
  if (child.stdout instanceof Socket && watchdog) child.stdout.end();
  process.send?.('started', () => undefined);

  await once(child, 'exit').catch((error: unknown) =>
    output.write(`The command could not be started in ${request.cwd}: ${messageOf(error)}\n`),
  );
  const { pid, exitCode: code, signalCode: signal } = child;
  const stopped = stop.signal.aborted;
  if (stopped) await ended;
  // To record the exit would create the state folder again.
  if (isLost()) {
    await endCommand(child);
    throw stateLost(stateDir);
  }
  const drained = await Promise.race([closed, sleep(DRAIN_MS, false)]);
  const survivors = (): boolean => pid !== undefined && hasSurvivors(pid);
  const lingering = !stopped && (!drained || survivors());
  await record(paths.exit, output, {
    format: 1,
    code,
    signal,
    stopped,
    lingering,
    length: output.length,
    at: Date.now(),
  });

  if (lingering) {
    const alone = closed.then(async () => {
      while (survivors()) await sleep(RECHECK_MS);
    });
    await Promise.race([alone, ended]);
    if (stop.signal.aborted) await ended;
  }
  // Windows does not tell what a command has left behind, so that goes on unless the command was stopped.
  if (!stop.signal.aborted) spareDescendants?.();
  if (watchdog && pid) await new Promise((resolve) => watchdog.end('done\n', () => resolve(undefined)));
}

function serve(stateDir: string): void {
  const watchdog = startWatchdog(stateDir);
  const leave = (): never => process.exit(0);
  process.once('disconnect', leave).once('message', async (request: RunRequest) => {
    process.off('disconnect', leave);
    try {
      await acquireId(stateDir, runnerId(request.job), RECHECK_MS);
      await run(stateDir, request, watchdog);
      releaseId(stateDir, runnerId(request.job));
      leave();
    } catch (error) {
      console.error(messageOf(error));
      process.exit(1);
    }
  });
}

const [stateDir = '.', orphan] = process.argv.slice(2);
if (orphan) void endTree(Number(orphan));
else serve(stateDir);
