/**
 * The files of a project that a server's listing runs. A session or a `git pull` can change them without asking, so
 * consent covers their contents as it covers the listing.
 */
import { readFileSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { hashOf } from '../../../router/journal/blobs';
import type { Server } from '../../lib/config/servers/entry';
import { isInside } from '../../lib/workspace/paths';

/** Other arguments may name data, such as a database, that the server itself changes. */
const SCRIPT = /\.([cm]?[jt]sx?|py|rb|php|pl|lua|go|jar|dll|wasm|(ba|z)?sh|ps1|cmd|bat)$/i;
/** A larger file is a compiled program, too slow to hash each time that the listings are read. */
const MAX_HASHED_BYTES = 8 * 1024 * 1024;

/** Whether they exist or not, since one that appears is a change too. */
export function scriptsOf({ transport }: Server, folder: string): string[] {
  if (transport.type !== 'stdio') return [];
  const { command, args, cwd, envFile } = transport;
  const scripts = args.map((arg) => arg.replace(/^-[\w-]+=/, '')).filter((arg) => SCRIPT.test(arg));
  // A bare name is looked up on the PATH.
  const named = [...(/[\\/]/.test(command) ? [command] : []), ...scripts, ...(envFile ? [envFile] : [])];
  return named.map((path) => resolve(cwd, path)).filter((path) => isInside(folder, path));
}

/** Undefined for what cannot be read as a file, and so cannot be run either. */
export function fingerprint(path: string): string | undefined {
  try {
    const stat = statSync(path);
    if (!stat.isFile()) return undefined;
    return stat.size > MAX_HASHED_BYTES ? `${stat.size} ${stat.ctimeMs}` : hashOf(readFileSync(path));
  } catch {
    return undefined;
  }
}
