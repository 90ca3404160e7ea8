/** Tells cheaply whether a file may have changed. */
import { type Stats, statSync } from 'node:fs';

/** How long after a change another could still get the same time: with a fine clock, and with one of whole seconds. */
const TICK_MS = { fine: 20, coarse: 2000 };
/** File times come from a clock of their own, which on a network drive is another machine's. */
export const CLOCK_SLACK_MS = 2000;

export const stampOf = ({ ino, size, mtimeMs, ctimeMs }: Stats): string => `${ino} ${size} ${mtimeMs} ${ctimeMs}`;

export const changeTimeOf = (stamp: string): number => Number(stamp.split(' ').at(-1));

/** While this stays the same, so does the file. Undefined if it is missing, or changed too recently to be sure. */
export function settledStamp(path: string): string | undefined {
  try {
    const stats = statSync(path);
    const { ctimeMs } = stats;
    const tick = ctimeMs % 10 === 0 ? TICK_MS.coarse : TICK_MS.fine;
    return Date.now() - ctimeMs > tick ? stampOf(stats) : undefined;
  } catch {
    return undefined;
  }
}
