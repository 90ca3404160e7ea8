/** Finds `AGENTS.md` (or `CLAUDE.md`): the person's own, the project's, and those of the folders that a session works in. */
import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { dirname, join, relative, resolve, sep } from 'node:path';
import { messageOf } from '../../router/base/errors';
import { isInside } from '../lib/workspace/paths';
import { gitRootOf, rootsOf, type Workspace } from '../lib/workspace/workspace';

export interface Instructions {
  /** The path, as the person would write it. */
  source: string;
  text: string;
}

const NAMES = ['AGENTS.md', 'CLAUDE.md'];
const MAX_CHARACTERS = 40_000;
const MAX_BYTES = 1024 * 1024;

/**
 * The text of a Markdown file that is sent to the model unasked. With `within`, a link must lead to a Markdown file in
 * that folder, so a cloned repository cannot have a secret read this way.
 */
export function readMarkdown(path: string, within?: string): string | undefined {
  if (!existsSync(path)) return undefined;
  const real = realpathSync.native(path);
  const stat = statSync(real);
  if (!stat.isFile() || (within && !(isInside(within, real) && /\.md$/i.test(real)))) return undefined;
  if (stat.size > MAX_BYTES) return '[This file is larger than 1 MiB, and was not loaded.]';
  let text: string;
  try {
    text = new TextDecoder().decode(readFileSync(real)).replace(/\r\n?/g, '\n').trim();
  } catch (error) {
    return `[This file could not be read (${messageOf(error)}). Tell the person.]`;
  }
  if (text.includes('\0'))
    return '[This file is not UTF-8 text, and was not loaded. Tell the person to save it as UTF-8.]';
  return text.length > MAX_CHARACTERS ? `${text.slice(0, MAX_CHARACTERS)}\n[The rest of this file is left out.]` : text;
}

function instructionsIn(folder: string, { root }: Workspace, within?: string): Instructions[] {
  for (const name of NAMES) {
    const path = join(folder, name);
    const text = readMarkdown(path, within);
    if (text) return [{ source: isInside(root, path) ? relative(root, path).replaceAll(sep, '/') : path, text }];
  }
  return [];
}

/** The folders from `top` down to `folder`. */
function foldersDownTo(top: string, folder: string): string[] {
  return folder === top || folder === dirname(folder) ? [folder] : [...foldersDownTo(top, dirname(folder)), folder];
}

/** Those that hold for the whole session, the most general first. */
export function rootInstructions(workspace: Workspace): Instructions[] {
  const projects = rootsOf(workspace).flatMap((root) => {
    const top = gitRootOf(root) ?? root;
    return foldersDownTo(top, root).flatMap((folder) => instructionsIn(folder, workspace, top));
  });
  const all = [...instructionsIn(workspace.home, workspace), ...projects];
  return [...new Map(all.map((found) => [found.source, found])).values()];
}

/** Finds those of the folders between a root and a file. Each folder is looked at once. */
export function nestedInstructions(workspace: Workspace): (path: string) => Instructions[] {
  const roots = rootsOf(workspace);
  const known = new Map<string, Instructions[]>();
  return (path) => {
    const folder = dirname(resolve(workspace.root, path));
    const root = roots.find((candidate) => isInside(candidate, folder));
    return (root && existsSync(folder) ? foldersDownTo(root, folder).slice(1) : []).flatMap((nested) => {
      const found = known.get(nested) ?? instructionsIn(nested, workspace, root);
      known.set(nested, found);
      return found;
    });
  };
}

export const formatInstructions = ({ source, text }: Instructions): string =>
  `<instructions source=${JSON.stringify(source)}>\n${text}\n</instructions>`;
