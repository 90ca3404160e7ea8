/** Contents kept in a folder under their SHA-256, durable before their hash is handed out. */
import { createHash, randomUUID } from 'node:crypto';
import { existsSync, open, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { promisify } from 'node:util';
import { LogosError } from '../base/errors';
import { rename } from '../base/rename';
import { ifPresent, makeFolder, replaceFile, syncFolder, syncInBackground } from '../base/stored';

const WRITERS = 16;

export function hashOf(content: string | Uint8Array): string {
  return createHash('sha256').update(content).digest('hex');
}

export function blobPath(folder: string, hash: string): string {
  if (!/^[0-9a-f]{64}$/.test(hash)) throw new LogosError('InvalidArguments', `"${hash}" is not a content hash.`);
  return join(folder, hash);
}

export function putBlob(folder: string, content: string | Uint8Array): string {
  const hash = hashOf(content);
  const path = blobPath(folder, hash);
  if (!existsSync(path)) replaceFile(path, content);
  return hash;
}

/** Stores many contents, given by their hashes. Their syncs overlap, and the folder is synced once. */
export async function putBlobs(folder: string, contents: Map<string, Uint8Array>): Promise<void> {
  if (contents.size === 0) return;
  makeFolder(folder);
  const queue = contents.entries();
  const work = async (): Promise<void> => {
    for (const [hash, content] of queue) {
      const path = blobPath(folder, hash);
      if (existsSync(path)) continue;
      const draft = `${path}.${randomUUID()}.tmp`;
      try {
        await syncInBackground(await promisify(open)(draft, 'wx', 0o600), (fd) => writeFileSync(fd, content));
        rename(draft, path);
      } catch (error) {
        rmSync(draft, { force: true });
        throw error;
      }
    }
  };
  await Promise.all(Array.from({ length: WRITERS }, work));
  await syncFolderSoon(folder);
}

const folderSyncs = new Map<string, Promise<void>>();

/** All who ask in one turn of the event loop share one sync. */
function syncFolderSoon(folder: string): Promise<void> {
  const sync = (): void => {
    folderSyncs.delete(folder);
    syncFolder(folder);
  };
  const synced = folderSyncs.get(folder) ?? nextTurn().then(sync);
  folderSyncs.set(folder, synced);
  return synced;
}

export function getBlob(folder: string, hash: string): Buffer {
  const content = ifPresent(() => readFileSync(blobPath(folder, hash)));
  if (!content) throw new LogosError('Damaged', `The stored content ${hash} is missing from ${folder}.`);
  return content;
}
