/** Finds `AGENTS.md` (or `CLAUDE.md`): the person's own, the project's, and those of the folders that a session works in. */
import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, relative, resolve, sep } from 'node:path';
import { messageOf } from '../../router/base/errors';
import { PathGuard } from '../lib/approval/paths';
import { maskSecrets } from '../lib/secrets/mask';
import { attempt, isInside, realPath } from '../lib/workspace/paths';
import { gitRootOf, rootsOf, type Workspace } from '../lib/workspace/workspace';

export interface Instructions {
  /** The path, as the person would write it. */
  source: string;
  text: string;
}

const NAMES = ['AGENTS.md', 'CLAUDE.md'];
const MAX_CHARACTERS = 40_000;
const MAX_IMPORT_DEPTH = 5;
const MAX_IMPORTS = 30;
const MAX_BYTES = 1024 * 1024;

/**
 * The text of a Markdown file that is sent to the model unasked. With `within`, a link must lead to a Markdown file in
 * that folder, so a cloned repository cannot have a secret read this way.
 */
export function readMarkdown(path: string, within?: string): string | undefined {
  if (!existsSync(path)) return undefined;
  const real = realpathSync.native(path);
  return within && !(isInside(within, real) && /\.md$/i.test(real)) ? undefined : readText(real);
}

/** A file that cannot be loaded gives a note for the model in place of its text. */
function readText(real: string): string | undefined {
  const stat = statSync(real);
  if (!stat.isFile()) return undefined;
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

const sourceOf = ({ root }: Workspace, path: string): string =>
  isInside(root, path) ? relative(root, path).replaceAll(sep, '/') : path;

function instructionsIn(folder: string, workspace: Workspace, within?: string): Instructions[] {
  for (const name of NAMES) {
    const path = join(folder, name);
    const text = readMarkdown(path, within);
    if (text) return [{ source: sourceOf(workspace, path), text }, ...importsOf(path, text, workspace, within)];
  }
  return [];
}

/** Fenced code and code spans. */
const CODE = /^ {0,3}(`{3}|~{3})[\s\S]*?(?:^ {0,3}\1|(?![\s\S]))|`[^`\n]+`/gm;

/** The files that a text names as `@path`, outside code. A word such as `@someone` names none, and is passed over. */
function importedPaths(from: string, text: string): string[] {
  const words = text.replace(CODE, ' ').matchAll(/(?<=^|\s)@((?:\\ |[^\s#])+)/g);
  return [...words].flatMap(([, word = '']) => {
    const spelt = word.replaceAll('\\ ', ' ').replace(/^~(?=\/)/, () => homedir());
    // Windows would sign in to another machine just to look at such a path.
    if (/^[\\/]{2}/.test(spelt)) return [];
    const readings = [spelt, spelt.replace(/[.,;:!?)]{1,3}$/, '')].map((one) => resolve(dirname(from), one));
    return readings.find((path) => attempt(() => statSync(path))?.isFile()) ?? [];
  });
}

const WITHHELD =
  '[This file is outside the project or looks like a secret, and was not loaded. read_file asks the person for it.]';

/** All that a file imports, each once. A project's file imports nothing from outside the project, and none a secret. */
function importsOf(path: string, text: string, workspace: Workspace, within?: string): Instructions[] {
  const imported: Instructions[] = [];
  const seen = new Set([realPath(path)]);
  const visit = (from: string, text: string, depth: number): void => {
    for (const target of importedPaths(from, text)) {
      const { real, secret } = new PathGuard(workspace).classify(target);
      if (seen.has(real) || imported.length >= MAX_IMPORTS) continue;
      seen.add(real);
      const isWithheld = secret || (within && !isInside(within, real));
      const loaded = isWithheld ? WITHHELD : maskSecrets(workspace, readText(real) ?? '');
      imported.push({ source: sourceOf(workspace, target), text: loaded });
      if (depth < MAX_IMPORT_DEPTH) visit(real, loaded, depth + 1);
    }
  };
  visit(realPath(path), text, 1);
  return imported;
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
