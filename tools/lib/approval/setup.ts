/**
 * Finds what the person's environment and git's config make programs load and run. Writing such a file asks, and a
 * command that would load one from the workspace is not harmless.
 */
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { hasCode } from '../../../router/base/errors';
import { git, nulSeparated } from '../workspace/git';
import { attempt, realPath } from '../workspace/paths';
import { stampOf } from '../workspace/stamp';

/** All paths are real. */
export interface Setup {
  /** Files that are loaded or run. They need not exist yet. */
  files: string[];
  /** Folders whose files are run by name. */
  programFolders: string[];
}

interface GitSetup extends Setup {
  /** The files of settings, which every git command loads. */
  configFiles: string[];
  /** The commands that even `git status` or `git diff` may run, as their words. */
  helpers: string[][];
  /** The hook that they run if they refresh the index, if there is one. */
  indexHook: string | undefined;
}

const located = (folder: string, path: string): string =>
  realPath(resolve(folder, path.replace(/^~(?=\/|$)/, homedir)));
const wordsOf = (command: string): string[] => command.match(/[^\s"'!;|&()<>=]+/g) ?? [];

/** The files that a configured command names, if it runs in `folder`. */
export const filesNamedBy = (words: string[], folder: string): string[] =>
  words
    .map((word) => ({ word, path: located(folder, word) }))
    .filter(({ word, path }) => attempt(() => statSync(path).isFile()) ?? word.includes('/'))
    .map(({ path }) => path);

/** The folders of the PATH for a command that runs in `folder`. An empty entry means that folder. */
export const searchPath = (folder: string): string[] =>
  (process.env.PATH ?? '')
    .split(delimiter)
    .map((entry) => resolve(folder, entry.replace(/^~(?=\/|$)/, homedir).replaceAll('"', '')));

export function fileInVariable(name: string, folder: string): string[] {
  const path = process.env[name];
  return path ? [located(folder, path)] : [];
}

const FILE_VARIABLES = ['BASH_ENV', 'ENV', 'RIPGREP_CONFIG_PATH', 'GIT_CONFIG_GLOBAL', 'PYTHONSTARTUP'];

/** Every write is checked against this, so it is worked out once. */
let environment: { inputs: string; setup: Setup } | undefined;

export function environmentSetup(root: string): Setup {
  const inputs = [root, ...['PATH', ...FILE_VARIABLES].map((name) => process.env[name])].join('\0');
  if (environment?.inputs !== inputs) {
    const files = FILE_VARIABLES.flatMap((name) => fileInVariable(name, root));
    environment = { inputs, setup: { files, programFolders: searchPath(root).map((folder) => realPath(folder)) } };
  }
  return environment.setup;
}

/** Whether ripgrep's config has it run a program, follow links, or print the files that do not match. */
export const widensRipgrep = (config: string): boolean =>
  /^\s*(--pre\b|--hostname-bin|--passthr|--follow|-L)/m.test(attempt(() => readFileSync(config, 'utf8')) ?? '');

/** The top of the repository that git would find, unless it might take a folder that a model wrote for a bare one. */
export function repositoryOf(folder: string): string | undefined {
  if (existsSync(join(folder, '.git'))) return folder;
  return existsSync(join(folder, 'HEAD')) || dirname(folder) === folder ? undefined : repositoryOf(dirname(folder));
}

interface Setting {
  /** Undefined for one from the environment. */
  file: string | undefined;
  key: string;
  value: string;
}

const INCLUDE = /^include(if\..*)?\.path$/;
const RUN_BY_READING =
  /^(core\.fsmonitor|diff\.external|diff\..*\.(textconv|command)|filter\..*\.(clean|process)|hook\..*\.command)$/;
const RUN_BY_OTHERS =
  /^(core\.(editor|pager|sshcommand|askpass)|sequence\.editor|.*\.(smudge|driver|helper|program|cmd))$/;

const includedBy = (settings: Setting[]): string[] =>
  settings.flatMap(({ file, key, value }) => (file && INCLUDE.test(key) ? located(dirname(file), value) : []));

const cache = new Map<string, { sources: string[]; stamp: string; settings: Setting[] }>();

const stampOfAll = (paths: string[]): string => paths.map((path) => attempt(() => stampOf(statSync(path)))).join();

/** Git is asked again only when a file that its answer depends on has changed. */
async function gitSettings(top: string): Promise<Setting[]> {
  const cached = cache.get(top);
  if (cached && cached.stamp === stampOfAll(cached.sources)) return cached.settings;
  const fields = nulSeparated(await git(top, ['config', '--list', '--show-origin', '-z']));
  const settings = fields.flatMap((field, index): Setting[] => {
    if (index % 2 === 0) return [];
    const [, key = '', value = ''] = /^([^\n]*)\n?(.*)$/s.exec(field) ?? [];
    const [, file] = /^file:(.*)$/s.exec(fields[index - 1] ?? '') ?? [];
    // Logos's own launcher sets these two.
    if (!file && /^core\.(hookspath\n\/dev\/null|fsmonitor\nfalse)$/.test(field)) return [];
    return [{ file: file && resolve(top, file), key, value }];
  });
  const usual = [join(top, '.git/config'), join(top, '.git/HEAD'), join(homedir(), '.gitconfig')];
  const sources = [...new Set([...usual, ...settings.flatMap(({ file }) => file ?? []), ...includedBy(settings)])];
  cache.set(top, { sources, stamp: stampOfAll(sources), settings });
  return settings;
}

/** Undefined if git cannot say, as when its config is damaged. */
export async function gitSetup(top: string): Promise<GitSetup | undefined> {
  const settings = await gitSettings(top).catch((error: unknown) => (hasCode(error, 'ENOENT') ? [] : undefined));
  if (!settings) return undefined;
  const last = (name: string): Setting | undefined => settings.findLast(({ key }) => key === name);
  const commands = (keys: RegExp): string[][] =>
    settings
      .filter(({ key, value }) => keys.test(key) && !/^(true|false|)$/.test(value))
      .map(({ value }) => wordsOf(value));

  const gitFolder = dirname(last('core.repositoryformatversion')?.file ?? join(top, '.git/config'));
  const hooks = located(top, last('core.hookspath')?.value || join(gitFolder, 'hooks'));
  // A hook is often a link to a script in the project.
  const hookNames = (attempt(() => readdirSync(hooks)) ?? []).filter((name) => !name.endsWith('.sample'));
  const attributes = last('core.attributesfile')?.value;
  const configFiles = [
    ...new Set(settings.flatMap(({ file }) => file ?? [])),
    ...includedBy(settings),
    ...(attributes ? [attributes] : []),
  ].map((file) => located(top, file));
  const { GIT_EXTERNAL_DIFF: externalDiff } = process.env;
  const helpers = [...commands(RUN_BY_READING), ...(externalDiff ? [wordsOf(externalDiff)] : [])];
  return {
    configFiles,
    helpers,
    indexHook: hookNames.includes('post-index-change') ? join(hooks, 'post-index-change') : undefined,
    programFolders: [hooks],
    files: [
      ...configFiles,
      ...hookNames.map((name) => realPath(join(hooks, name))),
      ...[...helpers, ...commands(RUN_BY_OTHERS)].flatMap((words) => filesNamedBy(words, top)),
    ],
  };
}
