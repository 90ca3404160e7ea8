/** Keeps a session from writing the paths that another owns. */
import { isAbsolute, normalize, sep } from 'node:path';
import { LogosError } from '../../router/base/errors';
import { isRunning } from '../../router/supervisor/processes';
import type { Author } from '../lib/contracts/files';
import { harnessId } from '../lib/contracts/session';
import { loadSession } from '../lib/sessions/load';
import { ownedBy, type PathClaim, postedClaims } from '../lib/sessions/owners';
import { keyOf } from '../lib/workspace/paths';
import type { Workspace } from '../lib/workspace/workspace';

/** A session may write what it owns itself, and what the session that gave it its task owns. */
export async function requireUnowned(
  workspace: Workspace,
  session: string,
  { owns, parent }: Pick<Author, 'owns' | 'parent'>,
  keys: string[],
): Promise<void> {
  const claims = postedClaims(workspace).filter((claim) => claim.session !== session && claim.session !== parent);
  if (claims.length === 0) return;
  const { default: picomatch } = await import('picomatch');
  // A folder's name stands for all that is in it, and a name such as "app/[id]" for itself.
  const includes = (globs: string[], key: string): boolean =>
    globs
      .map((glob) =>
        (isAbsolute(glob) ? keyOf(workspace.root, glob) : normalize(glob).replaceAll(sep, '/')).replace(/\/$/, ''),
      )
      .some(
        (glob) =>
          glob === '.' || `${key}/`.startsWith(`${glob}/`) || picomatch([glob, `${glob}/**`], { dot: true })(key),
      );

  for (const claim of claims) {
    const key = keys.find((target) => includes(claim.owns, target) && !includes(owns, target));
    if (!key || !(await isCurrent(workspace, claim))) continue;
    throw new LogosError(
      'Owned',
      `Nothing was written: session ${claim.session} owns ${key} until its turn ends. You may read it. Leave that change to its owner, and say what you need.`,
    );
  }
}

/** A harness that died may have left its claim behind, and its session may since have been deleted. */
async function isCurrent(workspace: Workspace, { session }: PathClaim): Promise<boolean> {
  if (isRunning(workspace.stateDir, harnessId(session))) return true;
  const loaded = await loadSession(workspace, session).catch(() => undefined);
  return loaded !== undefined && ownedBy(loaded.state) !== undefined;
}
