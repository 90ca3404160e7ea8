/** Skills are folders with a `SKILL.md`. The model sees only their names and descriptions until it loads one. */
import { existsSync, readdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import * as z from 'zod';
import { ignoring, LogosError } from '../../router/base/errors';
import { isInside } from '../lib/workspace/paths';
import { rootsOf, type Workspace } from '../lib/workspace/workspace';
import { readMarkdown } from './instructions';

export interface Skill {
  name: string;
  description: string;
  path: string;
  /** The root that a workspace's skill must stay within. */
  within?: string;
}

const FOLDERS = ['.agents/skills', '.claude/skills', '.github/skills'];
const FRONT_MATTER = /^---[ \t]*\n([\s\S]*?)\n---[ \t]*(?:\n|$)/;
const FOR_PEOPLE_ONLY = /^["']?disable-model-invocation["']?\s*:\s*["']?(true|yes|on|1)\b/im;
const MAX_SKILLS = 200;
const MAX_DESCRIPTION = 1024;

const FrontMatter = z.object({ name: z.string().optional(), description: z.string().optional() });

function skillFiles(folder: string): string[] {
  const names = ignoring(['ENOENT', 'ENOTDIR', 'EACCES', 'EPERM', 'ELOOP'], () => readdirSync(folder)) ?? [];
  return names
    .sort()
    .map((name) => join(folder, name, 'SKILL.md'))
    .filter(existsSync);
}

/** Of two skills with one name, the workspace's wins over the person's own. */
export async function findSkills(workspace: Workspace): Promise<Skill[]> {
  const own = [join(workspace.home, 'skills'), ...FOLDERS.slice(0, 2).map((folder) => join(homedir(), folder))];
  const files = [
    ...rootsOf(workspace).flatMap((within) =>
      FOLDERS.flatMap((folder) => skillFiles(join(within, folder))).map((path) => ({ path, within })),
    ),
    ...own.flatMap(skillFiles).map((path) => ({ path, within: undefined })),
  ].slice(0, MAX_SKILLS);
  if (files.length === 0) return [];

  const { parse } = await import('yaml');
  const frontMatterOf = (text: string): z.infer<typeof FrontMatter> | undefined => {
    try {
      return FrontMatter.parse(parse(FRONT_MATTER.exec(text)?.[1] ?? '', { logLevel: 'error' }));
    } catch {
      return undefined;
    }
  };
  const skills = new Map<string, Skill>();
  for (const { path, within } of files) {
    const text = readMarkdown(path, within);
    if (!text) continue;
    const frontMatter = frontMatterOf(text);
    const name = frontMatter?.name ?? basename(dirname(path));
    // Front matter that is not valid YAML still tells a model what the skill is for.
    const description = (frontMatter?.description ?? text).replace(/\s+/g, ' ').slice(0, MAX_DESCRIPTION);
    // Such a skill is for the person to start. The key is matched as text, so that it holds in front matter that is not valid YAML too.
    if (FOR_PEOPLE_ONLY.test(FRONT_MATTER.exec(text)?.[1] ?? '')) continue;
    if (!skills.has(name)) skills.set(name, { name, description, path, within });
  }
  return [...skills.values()];
}

/** The text of a skill, or of a further Markdown file in its folder. */
export async function readSkill(workspace: Workspace, name: string, file: string): Promise<string> {
  const skills = await findSkills(workspace);
  const skill = skills.find((candidate) => candidate.name === name);
  if (!skill) {
    const names = skills.map((known) => known.name).join(', ');
    throw new LogosError('InvalidArguments', `There is no skill "${name}". The skills are: ${names}.`);
  }
  const folder = dirname(skill.path);
  const path = resolve(folder, file);
  const text = isInside(folder, path) && /\.md$/i.test(path) ? readMarkdown(path, skill.within) : undefined;
  if (text) return `The skill's folder is ${folder}.\n\n${text.replace(FRONT_MATTER, '').trim()}`;
  throw new LogosError(
    'InvalidArguments',
    `${file} is not a Markdown file in ${folder}. Use read_file for other files.`,
  );
}
