/** How a file is to be read, as far as its name and the editor's settings say. */
import { readFileSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { parse } from 'jsonc-parser';
import * as z from 'zod';
import type { Peer } from '../../router/peer/peer';
import { windowEncoding } from '../lib/contracts/editor';
import { isNotebook } from '../lib/text/notebook';
import { attempt, isInside } from '../lib/workspace/paths';
import { stampOf } from '../lib/workspace/stamp';
import { rootsOf, type Workspace } from '../lib/workspace/workspace';
import { legacyEncoding } from './encoding';

export interface Format {
  isNotebook: boolean;
  /** The legacy encoding that `files.encoding` names for the file, if any. */
  encoding(): string | undefined;
}

const Settings = z.object({ 'files.encoding': z.string() });

const settings = new Map<string, { stamp: string; encoding: string | undefined }>();

/** Like the editor, it takes what it can from a settings file that has mistakes. */
function encodingSetIn(root: string): string | undefined {
  const path = join(root, '.vscode', 'settings.json');
  const stats = attempt(() => statSync(path, { throwIfNoEntry: false }));
  if (!stats?.isFile()) return undefined;
  const stamp = stampOf(stats);
  if (settings.get(path)?.stamp !== stamp) {
    const content: unknown = attempt(() => parse(readFileSync(path, 'utf8')));
    settings.set(path, { stamp, encoding: Settings.safeParse(content).data?.['files.encoding'] });
  }
  return settings.get(path)?.encoding;
}

/** The settings of the root that holds the file come first, and then the person's own, which an open window publishes. */
export function formatOf(workspace: Workspace, peer: Peer, key: string): Format {
  const encoding = (): string | undefined => {
    const path = resolve(workspace.root, key);
    const root = isInside(workspace.root, path)
      ? workspace.root
      : rootsOf(workspace).find((one) => isInside(one, path));
    return isNotebook(key) || !root ? undefined : legacyEncoding(encodingSetIn(root) ?? windowEncoding(peer));
  };
  return { isNotebook: isNotebook(key), encoding };
}
