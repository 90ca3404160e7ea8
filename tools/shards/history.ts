/**
 * Old versions stay in the log and not in memory. They form a skip list: a version that is a multiple of 2^k links to
 * the one 2^k before it, so any of n versions is found in about 2 log n reads.
 */

import type { Log } from './log';
import { damaged, type LogPosition, parseEntry, type Write } from './log';

/** The head of one shard's skip list. */
interface SkipList {
  key: string;
  version: number;
  /** The position of version 0. */
  first: LogPosition;
  /** For each k, the position of the newest version above 0 that is a multiple of 2^k. */
  latest: LogPosition[];
}

export type StoredVersion = Write & { at: number };

/** The links of the version that comes next. */
export function nextLinks({ version, first, latest }: SkipList): LogPosition[] {
  const links: LogPosition[] = [];
  for (let level = 0; (version + 1) % 2 ** level === 0; level++) links.push(latest[level] ?? first);
  return links;
}

/** The new value of `latest` after a version with these links has been written at `position`. */
export function extendSkipList(latest: LogPosition[], links: LogPosition[], position: LogPosition): LogPosition[] {
  return [...links.map(() => position), ...latest.slice(links.length)];
}

/** Yields the version `from`, which must exist, and each one before it. */
export async function* versionsBack(
  log: Pick<Log, 'entryAt' | 'describe'>,
  list: SkipList,
  from: number,
): AsyncGenerator<StoredVersion, undefined> {
  let { version } = list;
  let position = list.latest[0] ?? list.first;
  for (;;) {
    const { events, at } = parseEntry(await log.entryAt(position), log.describe(position));
    const write = events.find((event) => event.type === 'write' && event.key === list.key && event.version === version);
    if (write?.type !== 'write') throw damaged(log.describe(position), `it lacks version ${version} of ${list.key}`);
    if (version <= from) yield { ...write, at };

    const level = write.earlier.findLastIndex((_, k) => k === 0 || version - 2 ** k >= from);
    const link = write.earlier[level];
    if (link === undefined) return;
    position = link;
    version -= 2 ** level;
  }
}
