/** Keeps a session from writing the paths that another owns, and a sub-session within those that it was given. */
import { isAbsolute, normalize, sep } from 'node:path';
import { LogosError } from '../../router/base/errors';
import { isRunning } from '../../router/supervisor/processes';
import type { WriterContext } from '../lib/contracts/files';
import { harnessId } from '../lib/contracts/session';
import { loadSession } from '../lib/sessions/load';
import { ownedBy, type PathClaim, postedClaims } from '../lib/sessions/owners';
import { keyOf } from '../lib/workspace/paths';
import type { Workspace } from '../lib/workspace/workspace';

/** A parent's claim does not hold up its children. */
export async function requireWritable(
  workspace: Workspace,
  session: string,
  { owns, parent }: Pick<WriterContext, 'owns' | 'parent'>,
  keys: string[],
): Promise<void> {
  const claims = postedClaims(workspace).filter((claim) => claim.session !== session && claim.session !== parent);
  const isFenced = parent !== undefined && owns.length > 0;
  if (claims.length === 0 && !isFenced) return;
  const { default: picomatch } = await import('picomatch');
  // A folder's name stands for all that is in it, and a name such as "app/[id]" for itself.
  const includes = (globs: string[], key: string): boolean =>
    globs
      .map((glob) =>
        (isAbsolute(glob) ? keyOf(workspace.root, glob) : normalize(glob).replaceAll(sep, '/')).replace(/\/$/, ''),
      )
      .some(
        (glob) =>
          (glob === '.' && !isAbsolute(key)) ||
          `${key}/`.startsWith(`${glob}/`) ||
          picomatch([glob, `${glob}/**`], { dot: true })(key),
      );

  const outside = isFenced && keys.find((key) => !includes(owns, key));
  if (outside) {
    throw new LogosError(
      'Owned',
      `Nothing was written: ${outside} is outside the paths of your task (${owns.join(', ')}). Say in your report what it needs.`,
    );
  }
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
