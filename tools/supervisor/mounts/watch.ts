/** Watches files that may not exist yet, may be replaced whole, or may be links. It polls nothing. */
import { existsSync, type FSWatcher, realpathSync, watch } from 'node:fs';
import { basename, dirname } from 'node:path';
import { hasCode, messageOf } from '../../../router/base/errors';

/** An editor's save can be several steps, the first of which leaves the file empty. */
const DEBOUNCE_MS = 50;

export class FileWatch {
  private watchers: FSWatcher[] = [];
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly changed: () => void) {}

  /** Call this again after each change, before reading: a folder may have come or gone. */
  follow(paths: string[]): void {
    const names = new Map<string, Set<string>>();
    const targets = paths.flatMap((path) => [path, dirname(path), ...(existsSync(path) ? [realpathSync(path)] : [])]);
    for (const path of targets) names.set(dirname(path), (names.get(dirname(path)) ?? new Set()).add(basename(path)));
    const previous = this.watchers;
    this.watchers = [...names].flatMap(([folder, wanted]) => this.watchFolder(folder, wanted));
    for (const watcher of previous) watcher.close();
  }

  private watchFolder(folder: string, wanted: Set<string>): FSWatcher[] {
    const debounce = (): void => {
      clearTimeout(this.timer);
      this.timer = setTimeout(this.changed, DEBOUNCE_MS);
    };
    try {
      return [watch(folder, (_kind, name) => (name === null || wanted.has(name)) && debounce()).on('error', debounce)];
    } catch (error) {
      if (!hasCode(error, 'ENOENT', 'ENOTDIR')) console.error(`${folder} cannot be watched: ${messageOf(error)}`);
      return [];
    }
  }
}
