/**
 * Keeps the writes of one reply in order, and cuts them into groups. The writes of a group have nothing to do with each
 * other, so making them side by side is the same as making them one after the other.
 */
import { statSync } from 'node:fs';
import { sep } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { LogosError } from '../../router/base/errors';
import { FOLLOWS } from '../lib/contracts/files';
import { keyOf } from '../lib/workspace/paths';
import { type Write, writeGroup } from './group';
import type { Services } from './parts';
import { ReadSet } from './read-set';

/** The targets of a group are all in memory at once. */
const GROUP_BYTES = 4 * 1024 * 1024;

interface Queue {
  readSet: ReadSet | undefined;
  waiting: Write[];
  /** The id of the call that joined last. */
  last: string;
}

const activeQueues = new Set<Queue>();

export function enqueue(parts: Services, write: Write): void {
  const { id, context } = write.call;
  const follows = context[FOLLOWS];
  if (follows === undefined) {
    void drain(parts, { readSet: ReadSet.of(write.call), waiting: [write], last: id });
    return;
  }
  const queue = [...activeQueues].find(({ last }) => last === follows);
  // Leave to overlook a change is given for one write, and does not pass to the next.
  if (!queue || queue.readSet?.hasOverride) {
    throw new LogosError('NotHeld', `${follows} is not held. Send this write with its own read set.`);
  }
  queue.waiting.push(write);
  queue.last = id;
}

async function drain(parts: Services, queue: Queue): Promise<void> {
  const { readSet, waiting } = queue;
  activeQueues.add(queue);
  while (waiting.length > 0) {
    // Meanwhile the calls that were sent together arrive, and the outcomes of the last group are synced.
    await nextTurn();
    await writeGroup(parts, readSet, waiting.splice(0, groupSize(parts, waiting)));
  }
  activeQueues.delete(queue);
}

/** How many of these writes, from the first on, can be made side by side. */
function groupSize(parts: Services, writes: Write[]): number {
  const taken: Footprint[] = [];
  for (const [index, write] of writes.entries()) {
    const places = footprintsOf(parts, write);
    if (!places || places.some((place) => taken.some((other) => overlap(place, other)))) return Math.max(index, 1);
    taken.push(...places);
    if (taken.reduce((bytes, { size }) => bytes + size, 0) > GROUP_BYTES) return index + 1;
  }
  return writes.length;
}

interface Footprint {
  /** With a final separator. The disk may not tell cases apart, nor two spellings of an accent, so nor does this. */
  path: string;
  size: number;
  /** For a file that has other names too. */
  inode?: number;
}

/** One write may clear the place where another makes a folder, and two paths may name one file. */
const overlap = (a: Footprint, b: Footprint): boolean =>
  a.path.startsWith(b.path) || b.path.startsWith(a.path) || (a.inode !== undefined && a.inode === b.inode);

/** Undefined if they cannot be told yet. That write then goes by itself, and reports what is wrong. */
function footprintsOf({ workspace, store }: Services, write: Write): Footprint[] | undefined {
  try {
    return write.targets().map((given) => {
      const path = store.pathOf(keyOf(workspace.root, given));
      const { size = 0, nlink = 1, ino } = statSync(path, { throwIfNoEntry: false }) ?? {};
      return { path: path.normalize().toLowerCase() + sep, size, inode: nlink > 1 ? ino : undefined };
    });
  } catch {
    return undefined;
  }
}
