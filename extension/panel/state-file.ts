/** Keeps what a panel remembers, such as its draft, beside the session's transcript. */
import { join } from 'node:path';
import * as z from 'zod';
import { PanelState } from '../../media/panel/messages';
import { readStored, writeCache } from '../../router/base/stored';
import type { SessionPaths } from '../../tools/lib/sessions/folder';

const StateFile = z.object({ format: z.literal(1), remembered: PanelState });

const pathOf = ({ folder }: SessionPaths): string => join(folder, 'panel.json');

export function readPanelState(paths: SessionPaths): PanelState | undefined {
  return readStored(pathOf(paths), StateFile, { cache: true })?.remembered;
}

export function writePanelState(paths: SessionPaths, remembered: PanelState): void {
  writeCache(pathOf(paths), { format: 1, remembered });
}
