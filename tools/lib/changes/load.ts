/** Reads the account of a session's changes from the transcripts and the files of a workspace. It needs no bus. */
import { lstatSync, readdirSync, type Stats, statSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { posix, resolve } from 'node:path';
import QuickLRU from 'quick-lru';
import { ignoring, LogosError } from '../../../router/base/errors';
import { getBlob, hashOf } from '../../../router/journal/blobs';
import { DamagedLine, parseLine, readLines, START, type Visit } from '../../../router/journal/lines';
import { FILES_STORE, FileState, fileState } from '../contracts/files';
import { existingSession, sessionIds, sessionPaths } from '../sessions/folder';
import { Entry } from '../transcript/entries';
import { filesUnder } from '../workspace/ripgrep';
import { CLOCK_SLACK_MS, settledStamp, stampOf } from '../workspace/stamp';
import type { Workspace } from '../workspace/workspace';
import { type FileChange, remainingChanges } from './account';
import { type Disk, toLines } from './content';
import { type Edit, EditLog, editsOf } from './edits';
import { foldersOf, narrow } from './revert';
import { type Family, type Selection, select, type UndoScope } from './scope';

/** No tool writes a larger file, so one that has grown past this has been changed all through. */
const MAX_READ_BYTES = 64 * 1024 * 1024;

/** A process that stays, such as the editor's, reads each line of a transcript and each version of a file once. */
const readers = new QuickLRU<string, LogReader>({ maxSize: 200 });
const hashes = new QuickLRU<string, string>({ maxSize: 20_000 });
const memo = new QuickLRU<string, { change?: FileChange }>({ maxSize: 5000 });

class LogReader {
  private log: EditLog;
  private position = START;
  private reading: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly session: string,
    private readonly transcript: string,
  ) {
    this.log = new EditLog(session);
  }

  read(): Promise<EditLog> {
    const next = (): Promise<EditLog> => this.readOn();
    const log = this.reading.then(next, next);
    this.reading = log;
    return log;
  }

  private async readOn(): Promise<EditLog> {
    const size = statsAt(this.transcript)?.size ?? 0;
    // A backup has been restored.
    if (size < this.position.offset) [this.log, this.position] = [new EditLog(this.session), START];
    if (size === this.position.offset) return this.log;
    const visit: Visit = (text, start) => {
      this.position = start;
      this.log.add(parseLine(Entry, text, start.line));
    };
    try {
      this.position = await readLines(this.transcript, visit, { from: this.position, durable: true });
    } catch (error) {
      // The session list reports the damage. The edits above it still stand, and no more will follow.
      if (!(error instanceof DamagedLine)) throw error;
      this.log.isWorking = false;
    }
    return this.log;
  }
}

export function readLog(workspace: Workspace, session: string): Promise<EditLog> {
  const { transcript } = sessionPaths(workspace, session);
  const reader = readers.get(transcript) ?? new LogReader(session, transcript);
  readers.set(transcript, reader);
  return reader.read();
}

export async function readFamily(workspace: Workspace, session: string): Promise<Family> {
  existingSession(workspace, session);
  const parent = await readLog(workspace, session);
  // Children that are still at work have not been reported on. A fork's earlier children bear the original's name.
  const working = sessionIds(workspace).filter((id) => id.startsWith(`${session}-`));
  const ids = new Set([...[...parent.delegations.values()].flat(), ...working]);
  const children = await Promise.all([...ids].map((id) => readLog(workspace, id)));
  return { parent, children: children.filter(({ header }) => header?.parent) };
}

export interface Account extends Selection {
  family: Family;
  files: FileChange[];
  disk: Disk;
  titleOf(session: string): string;
}

export async function loadAccount(workspace: Workspace, session: string, scope: UndoScope = {}): Promise<Account> {
  const family = await readFamily(workspace, session);
  const selection = select(family, scope);
  const { edits, disk, titleOf } = await loadEdits(
    workspace,
    family,
    selection.edits[0]?.began ?? Number.POSITIVE_INFINITY,
  );
  const files = narrow(await remainingChanges(edits, selection.edits, disk, memo), scope);
  return { ...selection, family, files, disk, titleOf };
}

/** The edits of files by a family, and by every other session that has been at work since a time. */
export async function loadEdits(
  workspace: Workspace,
  family: Family,
  since: number,
): Promise<Pick<Account, 'disk' | 'titleOf'> & { edits: Edit[][] }> {
  const logs = new Map([family.parent, ...family.children].map((log) => [log.session, log]));
  for (const id of sessionIds(workspace)) {
    const mayHaveEdited = (statsAt(sessionPaths(workspace, id).transcript)?.mtimeMs ?? 0) >= since - CLOCK_SLACK_MS;
    if (mayHaveEdited && !logs.has(id)) logs.set(id, await readLog(workspace, id));
  }
  const edits = editsOf([...logs.values()], FILES_STORE);
  return { edits, disk: new WorkspaceDisk(workspace, edits.flat()), titleOf: (id) => logs.get(id)?.title || id };
}

/** A path may lead through what has become a file. */
const statsAt = (path: string, stat: (path: string) => Stats = statSync): Stats | undefined =>
  ignoring(['ENOENT', 'ENOTDIR', 'ELOOP'], () => stat(path));

class WorkspaceDisk implements Disk {
  /** Where each content can be had, by hash. */
  private readonly sources = new Map<string, () => Buffer | Promise<Buffer>>();

  constructor(
    private readonly workspace: Workspace,
    edits: Edit[],
  ) {
    for (const { session, changes } of edits) {
      const { blobs } = sessionPaths(workspace, session);
      for (const state of changes.flatMap(({ before, after }) => [before, after])) {
        const hash = FileState.parse(state)?.hash;
        if (hash) this.sources.set(hash, () => getBlob(blobs, hash));
      }
    }
  }

  exists(key: string): boolean {
    return this.entryAt(key)?.isFile() ?? false;
  }

  inTheWayOf(key: string): string[] {
    const entry = this.entryAt(key);
    if (entry) return entry.isDirectory() ? this.allUnder(key) : [key];
    return foldersOf(key).filter((folder) => this.entryAt(folder) && !statsAt(this.pathOf(folder))?.isDirectory());
  }

  private allUnder(folder: string): string[] {
    return readdirSync(this.pathOf(folder), { withFileTypes: true }).flatMap((entry) => {
      const key = posix.join(folder, entry.name);
      return entry.isDirectory() ? this.allUnder(key) : key;
    });
  }

  async stateOf(key: string): Promise<FileState> {
    const path = this.pathOf(key);
    const stamp = settledStamp(path);
    const stats = this.entryAt(key);
    if (!stats?.isFile()) return null;
    const read = async (): Promise<Buffer> =>
      stats.size > MAX_READ_BYTES ? Buffer.from(`\0${stampOf(stats)}`) : readFile(path);
    const known = stamp && hashes.get(`${path}\0${stamp}`);
    const hash = known || hashOf(await read());
    if (stamp) hashes.set(`${path}\0${stamp}`, hash);
    const readAgain = async (): Promise<Buffer> => {
      const bytes = await read();
      if (hashOf(bytes) === hash) return bytes;
      throw new LogosError('Changed', `${key} changed while it was being compared. Try again.`);
    };
    if (!this.sources.has(hash)) this.sources.set(hash, readAgain);
    return fileState(hash, stats.mode);
  }

  async linesOf(state: FileState): Promise<string[]> {
    if (!state) return [];
    const source = this.sources.get(state.hash);
    if (!source) throw new LogosError('Damaged', `No edit and no file has the content ${state.hash}.`);
    // Whoever asks has just worked on a whole file, so the event loop gets a turn first.
    await new Promise(setImmediate);
    return toLines(await source());
  }

  async touchedSince(time: number): Promise<string[]> {
    // This only helps to recognise a moved file. Without it, the file counts as deleted.
    const keys = await filesUnder({ root: this.workspace.root, paths: ['.'] }).catch(() => []);
    return keys.filter((key) => {
      const stats = statsAt(this.pathOf(key));
      return stats && stats.ctimeMs >= time - CLOCK_SLACK_MS && stats.size <= MAX_READ_BYTES;
    });
  }

  /** A symbolic link that has taken a file's place is not that file, and a write must not replace it. */
  private entryAt(key: string): Stats | undefined {
    return statsAt(this.pathOf(key), lstatSync);
  }

  private pathOf(key: string): string {
    return resolve(this.workspace.root, key);
  }
}
