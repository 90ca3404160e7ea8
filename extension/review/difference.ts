/** How a file on disk differs from what it was. Each version of a file is read at most once. */
import { readFileSync, type Stats, statSync } from 'node:fs';
import { blobSize, hashOf } from '../../router/journal/blobs';
import type { FileState } from '../../tools/lib/contracts/files';
import { stampOf } from '../../tools/lib/workspace/stamp';

type Difference = 'added' | 'deleted' | 'modified';

const OWNER_MAY_RUN = 0o100;

export class Differences {
  private readonly hashes = new Map<string, { stamp: string; hash: string }>();

  constructor(private readonly blobs: string) {}

  /** Undefined if the file is as it was. */
  of(path: string, before: FileState): Difference | undefined {
    const now = fileAt(path);
    if (!before) return now && 'added';
    if (!now) return 'deleted';
    const isSame =
      now.size === blobSize(this.blobs, before.hash) &&
      Boolean(now.mode & OWNER_MAY_RUN) === before.executable &&
      this.hashOf(path, now) === before.hash;
    return isSame ? undefined : 'modified';
  }

  private hashOf(path: string, stats: Stats): string {
    const stamp = stampOf(stats);
    const known = this.hashes.get(path);
    const hash = known?.stamp === stamp ? known.hash : hashOf(readFileSync(path));
    this.hashes.set(path, { stamp, hash });
    return hash;
  }
}

/** A folder may have taken the file's place, or a file that of its folder. */
function fileAt(path: string): Stats | undefined {
  try {
    const stat = statSync(path, { throwIfNoEntry: false });
    return stat?.isFile() ? stat : undefined;
  } catch {
    return undefined;
  }
}
