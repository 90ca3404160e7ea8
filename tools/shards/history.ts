/**
 * Old versions stay in the log and not in memory. They form a skip list: a version that is a multiple of 2^k links to
 * the one 2^k before it, so any of n versions is found in about 2 log n reads.
 */
import { damaged, type LogPosition, parseEntry, type Write } from './entries';
import type { Log } from './log';

/** The way into the versions of a shard. */
interface SkipList {
  key: string;
  version: number;
  /** The place of version 0. */
  first: LogPosition;
  /** For each k, the place of the newest version above 0 that is a multiple of 2^k. */
  latest: LogPosition[];
}

export type Version = Write & { at: number };

/** The links of the version that comes next. */
export function nextLinks({ version, first, latest }: SkipList): LogPosition[] {
  const links: LogPosition[] = [];
  for (let level = 0; (version + 1) % 2 ** level === 0; level++) links.push(latest[level] ?? first);
  return links;
}

/** `latest`, once a version with these links lies at `place`. */
export function extendSkipList(latest: LogPosition[], links: LogPosition[], place: LogPosition): LogPosition[] {
  return [...links.map(() => place), ...latest.slice(links.length)];
}

/** Yields the version `from`, which must exist, and each one before it. */
export async function* versionsBack(
  log: Pick<Log, 'entryAt' | 'describe'>,
  trail: SkipList,
  from: number,
): AsyncGenerator<Version, undefined> {
  let { version } = trail;
  let place = trail.latest[0] ?? trail.first;
  for (;;) {
    const { events, at } = parseEntry(await log.entryAt(place), log.describe(place));
    const write = events.find(
      (event) => event.type === 'write' && event.key === trail.key && event.version === version,
    );
    if (write?.type !== 'write') throw damaged(log.describe(place), `it lacks version ${version} of ${trail.key}`);
    if (version <= from) yield { ...write, at };

    const level = write.earlier.findLastIndex((_, k) => k === 0 || version - 2 ** k >= from);
    const link = write.earlier[level];
    if (link === undefined) return;
    place = link;
    version -= 2 ** level;
  }
}
