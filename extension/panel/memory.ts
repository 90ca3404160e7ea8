/** Keeps what a panel remembers, such as its draft, beside the session's transcript. */
import { join } from 'node:path';
import * as z from 'zod';
import { Remembered } from '../../media/panel/messages';
import { readStored, writeCache } from '../../router/base/stored';
import type { SessionPaths } from '../../tools/lib/sessions/folder';

const Memory = z.object({ format: z.literal(1), remembered: Remembered });

const pathOf = ({ folder }: SessionPaths): string => join(folder, 'panel.json');

export function readMemory(paths: SessionPaths): Remembered | undefined {
  return readStored(pathOf(paths), Memory, { cache: true })?.remembered;
}

export function writeMemory(paths: SessionPaths, remembered: Remembered): void {
  writeCache(pathOf(paths), { format: 1, remembered });
}
