/** Where a path really leads, and whether that is a place to ask about. */
import { parse, relative, resolve, sep } from 'node:path';
import { looksSecret } from '../secrets/names';
import { isInside, realPath } from '../workspace/paths';
import { rootsOf, type Workspace } from '../workspace/workspace';

interface Place {
  /** With every link followed. */
  real: string;
  outside: boolean;
  secret: boolean;
  /** A write here could start a program or widen approvals. */
  protected: boolean;
}

/** The tail allows for Windows, which ignores trailing dots and spaces, and a stream's name. */
const PROTECTED = /^(\.(git|hg|husky|vscode|devcontainer|logos)|\.?mcp\.json|.+\.code-workspace)[. ]*(:.*)?$/i;

/** To look at a path on another machine, Windows signs in there with the person's credentials. */
function isOnStrangeShare(workspace: Workspace, path: string): boolean {
  const volume = (of: string): string => parse(resolve(of)).root.toLowerCase();
  return volume(path).startsWith('\\\\') && !rootsOf(workspace).map(volume).includes(volume(path));
}

/** `path` is absolute. Both the name that it goes by and the place that it leads to count. */
export function placeOf(workspace: Workspace, path: string): Place {
  const real = isOnStrangeShare(workspace, path) ? resolve(path) : realPath(path);
  const rootOf = (target: string): string | undefined =>
    isInside(workspace.root, target)
      ? workspace.root
      : rootsOf(workspace)
          .map((root) => realPath(root))
          .find((root) => isInside(root, target));
  const root = rootOf(real);
  const home = realPath(workspace.home);
  // A workspace may be a folder within the home, such as that of a skill.
  const ours = isInside(home, real) && !(root && root !== home && isInside(home, root));
  const names = [resolve(path), real].map((name) => relative(rootOf(name) ?? sep, name));
  return {
    real,
    outside: root === undefined,
    secret:
      names.some(looksSecret) || (ours && /^(tokens|router\.json)/.test(relative(realPath(workspace.stateDir), real))),
    protected: ours || names.some((name) => name.split(sep).some((part) => PROTECTED.test(part))),
  };
}

/** Why this use of a place needs the person, in words that follow "which". */
export function concern(place: Place, use: 'read' | 'write'): string | undefined {
  if (use === 'write' && place.protected) return 'is protected';
  if (place.secret) return 'looks like a secret';
  return place.outside ? `is outside the workspace, at ${place.real}` : undefined;
}
