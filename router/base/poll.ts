/** Polling, for conditions that fire no event, such as a lock being released. */
import { setTimeout as sleep } from 'node:timers/promises';

const MAX_PAUSE_MS = 25;

/** Resolves with the first truthy value of `probe`, or with undefined once the time is up. */
export async function poll<Found>(
  probe: () => Found | undefined | false,
  timeoutMs: number,
): Promise<Found | undefined> {
  const deadline = performance.now() + timeoutMs;
  for (let pause = 1; ; pause = Math.min(pause * 2, MAX_PAUSE_MS)) {
    const found = probe();
    if (found) return found;
    if (performance.now() >= deadline) return undefined;
    await sleep(pause);
  }
}
