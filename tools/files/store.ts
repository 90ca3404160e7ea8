/** The workspace's files as a store of reversible state. Their contents are kept in the blobs of the calling session. */
import { existsSync, mkdirSync, readdirSync, rmdirSync, rmSync, type Stats } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { LogosError } from '../../router/base/errors';
import { lock } from '../../router/base/lock';
import { syncFolder, writeCache } from '../../router/base/stored';
import { expireBlobs, getBlob, hashOf, putBlob } from '../../router/journal/blobs';
import type { Call } from '../../router/peer/call';
import type { Peer } from '../../router/peer/peer';
import type { Store } from '../../router/peer/reversible';
import type { KeyChange } from '../../router/protocol/anchor';
import { unsavedPaths } from '../lib/contracts/editor';
import { FILES_STORE, FileState, fileState, usualMode } from '../lib/contracts/files';
import { isInside } from '../lib/workspace/paths';
import { rootsOf, type Workspace } from '../lib/workspace/workspace';
import { load, remove, removeTempFile, save, statsOf } from './disk';

const LOCK_TIMEOUT_MS = 60_000;
const WRITES_AT_ONCE = 32;
const KEPT_WITHOUT_SESSION_MS = 7 * 24 * 60 * 60_000;

export class FileStore implements Store<FileState> {
  readonly name = FILES_STORE;
  readonly state = FileState;
  /** Each file as `read` found it, for the write that follows under the same lock. */
  private readonly found = new Map<string, Stats | undefined>();

  constructor(
    private readonly workspace: Workspace,
    private readonly joined: Promise<Peer>,
  ) {}

  pathOf(key: string): string {
    return resolve(this.workspace.root, key);
  }

  blobsOf({ session }: Call): string {
    return session?.blobs ?? this.commonBlobs;
  }

  /** Drops old contents of the calls that came from no session, since no transcript holds their anchors. */
  sweep(): Promise<void> {
    return this.exclusive(async () => {
      expireBlobs(this.commonBlobs, KEPT_WITHOUT_SESSION_MS);
    });
  }

  private get commonBlobs(): string {
    return join(this.workspace.stateDir, 'blobs');
  }

  async read(key: string, call: Call): Promise<FileState> {
    const path = this.pathOf(key);
    removeTempFile(path);
    // An undo may first have to clear away a folder that stands where the file was.
    if (statsOf(path)?.isDirectory()) return null;
    const file = load(path);
    this.found.set(key, file?.stats);
    return file ? fileState(await putBlob(this.blobsOf(call), file.bytes), file.stats.mode) : null;
  }

  async requireSaved(key: string): Promise<void> {
    if (!unsavedPaths(await this.joined).has(this.pathOf(key))) return;
    throw new LogosError(
      'Unsaved',
      `${key} has unsaved changes in the editor, so nothing was written. The person must save or revert it first.`,
    );
  }

  async write(key: string, state: FileState, call: Call): Promise<void> {
    await this.requireSaved(key);
    const path = this.pathOf(key);
    if (state && statsOf(path)?.isDirectory()) removeEmptyFolders(path);
    const old = this.found.has(key) ? this.found.get(key) : load(path)?.stats;
    this.found.delete(key);
    const { stateDir } = this.workspace;
    if (state) {
      if (!old) this.requireRootOf(path);
      if (!old) makeFolders(stateDir, dirname(path));
      await save(path, old, await getBlob(this.blobsOf(call), state.hash), state.mode ?? usualMode(state.executable));
    } else if (old) {
      await remove(path, old);
      dropFolders(stateDir, dirname(path));
    }
  }

  /** Making a file's folders must not bring back a workspace that was renamed or deleted. */
  private requireRootOf(path: string): void {
    const gone = rootsOf(this.workspace).find((root) => isInside(root, path) && !existsSync(root));
    if (gone)
      throw new LogosError('NotFound', `Nothing was written: the workspace folder ${gone} was renamed or deleted.`);
  }

  /** Removals never run beside writes, so a file that moves has its new name before it loses the old. */
  runs(changes: KeyChange<FileState>[]): KeyChange<FileState>[][] {
    const runs: KeyChange<FileState>[][] = [];
    for (const change of changes) {
      const run = runs.at(-1);
      if (run && run.length < WRITES_AT_ONCE && !run[0]?.after === !change.after) run.push(change);
      else runs.push([change]);
    }
    return runs;
  }

  /** One lock for the whole home, since a file can belong to any number of workspaces. */
  async exclusive<T>(work: () => Promise<T>): Promise<T> {
    const unlock = await lock(join(this.workspace.home, 'files.lock'), LOCK_TIMEOUT_MS);
    try {
      return await work();
    } finally {
      this.found.clear();
      unlock();
    }
  }
}

/** A folder that was made for a new file is marked, and goes again with its last file. One that the person made stays. */
const markOf = (stateDir: string, folder: string): string => join(stateDir, 'folders', hashOf(folder).slice(0, 24));

function makeFolders(stateDir: string, folder: string): void {
  const stats = statsOf(folder);
  if (stats?.isDirectory() || folder === dirname(folder)) return;
  if (stats) throw new LogosError('NotAFolder', `Nothing was written: ${folder} is a file, so it cannot hold another.`);
  makeFolders(stateDir, dirname(folder));
  writeCache(markOf(stateDir, folder), { format: 1 });
  mkdirSync(folder, { recursive: true });
  syncFolder(dirname(folder));
}

/** Fails if there is anything in them but folders. */
function removeEmptyFolders(folder: string): void {
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    if (entry.isDirectory()) removeEmptyFolders(join(folder, entry.name));
  }
  rmdirSync(folder);
}

function dropFolders(stateDir: string, folder: string): void {
  const mark = markOf(stateDir, folder);
  if (!existsSync(mark)) return;
  try {
    rmdirSync(folder);
  } catch {
    // It holds other files, or another program has it open. The file is gone all the same.
    return;
  }
  rmSync(mark);
  dropFolders(stateDir, dirname(folder));
}
