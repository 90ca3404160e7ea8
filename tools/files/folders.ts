/** The folders that a new file needs. They go again with their last file, while a folder that the person made stays. */
import { existsSync, mkdirSync, rmdirSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { LogosError } from '../../router/base/errors';
import { syncFolder, writeCache } from '../../router/base/stored';
import { hashOf } from '../../router/journal/blobs';
import { statsOf } from './disk';

const markOf = (stateDir: string, folder: string): string => join(stateDir, 'folders', hashOf(folder).slice(0, 24));

export function makeFolders(stateDir: string, folder: string): void {
  const stats = statsOf(folder);
  if (stats?.isDirectory() || folder === dirname(folder)) return;
  if (stats) throw new LogosError('NotAFolder', `Nothing was written: ${folder} is a file, so it cannot hold another.`);
  makeFolders(stateDir, dirname(folder));
  writeCache(markOf(stateDir, folder), { format: 1 });
  mkdirSync(folder, { recursive: true });
  syncFolder(dirname(folder));
}

export function dropFolders(stateDir: string, folder: string): void {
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
