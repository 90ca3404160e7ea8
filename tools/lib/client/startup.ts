/** Waits for the programs of a bus to come up. If one keeps crashing, it gives up early and quotes that program's log. */
import { existsSync, readFileSync, statSync } from 'node:fs';
import { LogosError } from '../../../router/base/errors';
import { ifPresent } from '../../../router/base/stored';
import { MISSED_PINGS, PING_MS } from '../../../router/protocol/limits';
import { ROUTER } from '../../../router/protocol/node';
import { statePaths } from '../../../router/protocol/state-dir';
import { endProcess, logTail, pidOf, stateLost } from '../../../router/supervisor/processes';
import { BUILT_IN, SUPERVISOR } from '../contracts/supervisor';

const READY_MS = 30_000;
const FIRST_ATTEMPT_MS = 1000;
const SAME_CRASHES = 3;
/** By then a healthy supervisor has replaced a router that does not answer. */
const STUCK_MS = (MISSED_PINGS + 2) * PING_MS;

/** `attempt` waits up to the time that it is given. `missing` names what it still waits for. `launch` starts a bus. */
export async function awaitStartup<T>(
  stateDir: string,
  attempt: (timeoutMs: number) => Promise<T | undefined>,
  missing: () => string,
  launch: () => void,
): Promise<T> {
  const began = performance.now();
  const suspects = [SUPERVISOR, ROUTER].flatMap((id) => {
    const pid = pidOf(stateDir, id);
    return pid === undefined ? [] : { id, pid };
  });
  const earlier = new Map(BUILT_IN.map((id): [string, number | undefined] => [id, pidOf(stateDir, id)]));
  const logs = [SUPERVISOR, ROUTER, ...BUILT_IN].map((id) => {
    const path = statePaths.log(stateDir, id);
    return { id, path, from: statSync(path, { throwIfNoEntry: false })?.size ?? 0 };
  });
  for (let timeoutMs = FIRST_ATTEMPT_MS; ; timeoutMs *= 2) {
    const found = await attempt(timeoutMs);
    if (found) return found;
    if (!existsSync(stateDir)) throw stateLost(stateDir);
    const waited = performance.now() - began;
    // A hung supervisor is noticed only by the router, so without one the two would wait for each other.
    if (waited > STUCK_MS && missing() === ROUTER && suspects.length > 0) {
      await Promise.all(suspects.splice(0).map(({ id, pid }) => endProcess(stateDir, id, 0, pid)));
      launch();
      continue;
    }
    const id = logs.find(isCrashLooping)?.id ?? (waited > READY_MS && missing());
    if (!id) continue;
    const pid = earlier.get(id);
    if (pid !== undefined && pid === pidOf(stateDir, id)) {
      throw new LogosError(
        'NoRouter',
        `The ${id} process runs, but takes no calls. After a restart it first finishes those under way. Try again once they have ended, or stop their sessions.`,
      );
    }
    const log = statePaths.log(stateDir, id);
    const why = logTail(log) || logTail(statePaths.log(stateDir, SUPERVISOR));
    throw new LogosError('NoRouter', `The ${id} process did not start. ${why} Its log is ${log}.`);
  }
}

function isCrashLooping({ path, from }: { path: string; from: number }): boolean {
  const lines = (ifPresent(() => readFileSync(path).toString('utf8', from)) ?? '').trim().split('\n');
  return lines.filter((line) => line === lines.at(-1)).length >= SAME_CRASHES;
}
