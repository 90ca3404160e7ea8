/** Whether a command line passes by being harmless or by the person's rules, and if not, what to tell the person. */
import { existsSync, readdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { attempt, pathFrom } from '../workspace/paths';
import { dryRun, opaqueWord, showsUnnamedFiles } from './dry-run';
import { isReadOnly } from './harmless';
import { type Invocation, invocationOf, pathWords, riskyWords, withoutNoise } from './invocation';
import type { PathGuard, PathUse } from './paths';
import { candidateRules, parseRule, wordsGrantedBy } from './rule-syntax';
import { type Argument, type CommandStep, stepsOf, visibleWrites } from './shell-syntax';
import { distrustOf } from './trust';

/** What goes with the question about a command. */
interface CommandQuestion {
  /** A sentence on what the person might overlook. */
  warning?: string;
  /** The rule that would let it pass. */
  rule?: string;
}

interface CommandContext {
  guard: PathGuard;
  /** Where the command starts. It is real, and in the workspace. */
  cwd: string;
  /** They are read only if a step needs one. */
  rules(): string[];
  posix: boolean;
}

interface StepContext {
  guard: PathGuard;
  /** Each folder that the step might run in. */
  folders: string[];
  rules(): CommandStep[];
  posix: boolean;
  /** The earlier steps that are not known to only read. A dry run is made before any of them has run. */
  earlierWrites: Invocation[];
}

/** Beyond this, a command is not looked into, and so asks. */
const MAX_WORDS = 500;
const MAX_FOLDERS = 8;

/** Undefined if the command may run without a question. */
export async function checkCommand(line: string, context: CommandContext): Promise<CommandQuestion | undefined> {
  const { guard, cwd, posix } = context;
  const steps = stepsOf(line, posix)?.map(withoutNoise);
  if (!steps || steps.flat().length > MAX_WORDS) return {};
  const [first, target, extra] = steps[0] ?? [];
  const entered = first?.value === 'cd' && !extra && !process.env.CDPATH ? folderAt(guard, cwd, target) : undefined;
  if (entered) steps.shift();
  // Unless all the rest depends on the `cd`, it may run in either folder.
  const isCertain = /^cd [^|&]+&&/.test(line) && !/;|\|\||\n/.test(line);
  const folders = [...new Set(entered && isCertain ? [entered] : [cwd, entered ?? cwd])];
  // After any other change of folder, no one knows what a path names.
  if (steps.some(changesFolder)) return {};

  let parsed: CommandStep[] | undefined;
  const rules = (): CommandStep[] => (parsed ??= context.rules().flatMap((rule) => parseRule(rule, posix) ?? []));
  const questions: CommandQuestion[] = [];
  const earlierWrites: Invocation[] = [];
  for (const written of steps) {
    const step = withoutGitFolder(guard, written, folders);
    const question = await checkStep(step.words, { guard, folders: step.folders, rules, posix, earlierWrites });
    if (question) questions.push(question);
    const invocation = invocationOf(step.words);
    if (!isReadOnly(invocation, posix)) earlierWrites.push(invocation);
  }
  if (questions.length === 0) return undefined;
  const offered = new Set(questions.map(({ rule }) => rule));
  const rule = offered.has(undefined) ? undefined : [...offered].join('; ');
  return { warning: questions.find(({ warning }) => warning)?.warning, rule };
}

export const changesFolder = ([first]: CommandStep): boolean => /^(cd|pushd|popd)$/.test(first?.value ?? '');

/** The folder of the workspace that a word plainly names. */
function folderAt(guard: PathGuard, from: string, word: Argument | undefined): string | undefined {
  if (!word || word.glob || /^-|\.\./.test(word.value)) return undefined;
  const { real, outside, secret } = guard.classify(pathFrom(from, word.value));
  return outside || secret ? undefined : real;
}

/** `git -C app status` is `git status` in `app`. */
function withoutGitFolder(
  guard: PathGuard,
  step: CommandStep,
  folders: string[],
): { words: CommandStep; folders: string[] } {
  const [program, option, target, ...rest] = step;
  const unchanged = { words: step, folders };
  if (program?.value !== 'git' || option?.value !== '-C') return unchanged;
  const inner = folders.map((from) => folderAt(guard, from, target));
  return inner.every((folder) => folder !== undefined)
    ? { words: withoutNoise([program, ...rest]), folders: inner }
    : unchanged;
}

async function checkStep(step: CommandStep, context: StepContext): Promise<CommandQuestion | undefined> {
  const { guard, folders, posix } = context;
  const words = step[0]?.glob ? undefined : expandAll(step, folders);
  if (!words) return {};
  const [written, expanded] = [invocationOf(step), invocationOf(words)];
  const opaque = opaqueWord(expanded);
  const readOnly = isReadOnly(expanded, posix);
  const warningBeyond = (granted: CommandStep): Promise<string | undefined> =>
    pathWarning(
      context,
      pathWords(expanded).filter((word) => !granted.includes(word) && word !== step[0]),
      readOnly || expanded.name === 'git add' ? 'read' : 'write',
    );
  const risky = riskyWords(expanded, (path) => folders.some((folder) => existsSync(pathFrom(folder, path))));
  const covering = async (rules: CommandStep[]): Promise<CommandStep | undefined> => {
    for (const rule of rules) {
      const granted = wordsGrantedBy(rule, written, risky);
      if (granted && !(await warningBeyond(granted))) return rule;
    }
    return undefined;
  };
  const named = await warningBeyond([]);
  if (opaque) return { warning: named ?? `With ${opaque}, Logos cannot tell whether it would show a secret.` };

  const distrust =
    readOnly && !named ? await firstOf(folders, (folder) => distrustOf(guard, expanded, folder)) : undefined;
  const isHarmless = readOnly && !named && !distrust;
  // The dry run starts the same program, so it is made only for a command that may run.
  if (isHarmless || (await covering(context.rules()))) {
    const { warning, outside } = await checkShown(expanded, context);
    if (warning) return { warning };
    if (!outside || (await covering(context.rules()))) return undefined;
  }

  const rule = readOnly && named ? undefined : await covering(candidateRules(written));
  const risk = risky.find(({ value }) => value.startsWith('-')) ?? risky.find((word) => !expanded.head.includes(word));
  const riskWarning = risk && `It uses ${risk.value}, which may discard work or run another program.`;
  return { warning: named ?? distrust ?? riskWarning, rule: rule?.map(({ text }) => text).join(' ') };
}

/** What such a step can add to the index is known beforehand. With `-f` it could add ignored files too. */
const onlyStages = ({ name, isDirect, unknownOptions }: Invocation): boolean =>
  name === 'git add' && isDirect && unknownOptions.length === 0;

/** No rule lifts a warning from here. */
async function checkShown(
  invocation: Invocation,
  { guard, folders, earlierWrites }: StepContext,
): Promise<{ warning?: string; outside?: boolean }> {
  const unknown = { warning: 'Logos could not find out whether it would show a secret.' };
  const followsGitWrite = [[invocation], earlierWrites].every((steps) =>
    steps.some(({ program }) => program === 'git'),
  );
  if (followsGitWrite && showsUnnamedFiles(invocation) && !earlierWrites.every(onlyStages)) return unknown;
  const shown = await Promise.all(folders.map((folder) => dryRun(guard, invocation, folder, followsGitWrite)));
  const secret = shown.find((files) => files?.secret)?.secret;
  if (secret) return { warning: `It would show ${secret}, which looks like a secret.` };
  return shown.includes(undefined) ? unknown : { outside: shown.some((files) => files?.outside) };
}

async function firstOf<T>(items: T[], find: (item: T) => Promise<string | undefined>): Promise<string | undefined> {
  for (const item of items) {
    const found = await find(item);
    if (found) return found;
  }
  return undefined;
}

/** Any word may be a path, and so may what follows the `=` of an option or the `:` of a revision. */
function pathWarning({ guard, folders }: StepContext, words: CommandStep, use: PathUse): Promise<string | undefined> {
  const inner = (value: string): string => value.replace(/^(file:\/\/|:\d:|[^=:]*[=:](?!\/\/)@?|-\w(?=[./])|@)/, '');
  const paths = new Set(words.flatMap(({ value }) => [value, inner(value)]));
  if (use === 'read') paths.delete('/dev/null');
  return firstOf([...paths], async (path) => {
    const risk = await firstOf(folders, (folder) => guard.riskOf(pathFrom(folder, path), use));
    return risk && `It names ${path}, which ${risk}.`;
  });
}

/** Each word, followed by at least all that it can expand to. Undefined if that is not known, or is too much. */
function expandAll(step: CommandStep, folders: string[]): CommandStep | undefined {
  const words: CommandStep = [];
  for (const word of step) {
    words.push(word);
    for (const folder of word.glob ? folders : []) {
      const matches = expand(word.value, folder);
      // A file whose name begins with a dash would be taken for an option.
      if (!matches || matches.some((match) => match.startsWith('-'))) return undefined;
      words.push(...matches.map((value) => ({ value, text: value, glob: true })));
    }
    if (words.length > MAX_WORDS) return undefined;
  }
  return words;
}

function expand(pattern: string, folder: string): string[] | undefined {
  let paths = [''];
  for (const segment of pattern.split('/')) {
    // In older shells, `.*` matches `..`.
    if (/^\.+[*?]/.test(segment)) return undefined;
    const [start = '', ...pieces] = segment.split(/[*?]/);
    const fits = (name: string): boolean =>
      name.startsWith(start) && name.endsWith(pieces.at(-1) ?? '') && name.startsWith('.') === segment.startsWith('.');
    const namesIn = (path: string): string[] =>
      pieces.length === 0 ? [segment] : (attempt(() => readdirSync(pathFrom(folder, path))) ?? []).filter(fits);
    paths = paths.flatMap((path) => namesIn(path).map((name) => `${path}${name}/`));
    if (paths.length > MAX_WORDS) return undefined;
  }
  return paths.map((path) => path.slice(0, -1));
}

/** The first protected path that a command line visibly writes to, from any folder that it visibly enters. */
export function protectedTarget(guard: PathGuard, line: string, cwd: string): Promise<string | undefined> {
  const spelt = (path: string): string =>
    path.replace(/^(~|\$HOME|\$\{HOME\})(?=\/|$)/, homedir).replace(/^\$\{?LOGOS_HOME\}?/, () => guard.workspace.home);
  const { paths, entered } = visibleWrites(line);
  const folders = new Set([cwd]);
  let latest = cwd;
  for (const target of entered.slice(0, MAX_FOLDERS).map(spelt)) {
    latest = pathFrom(latest, target);
    folders.add(latest).add(pathFrom(cwd, target));
  }
  return firstOf([...new Set(paths)], (path) =>
    firstOf([...folders], async (folder) =>
      (await guard.isProtected(guard.classify(pathFrom(folder, spelt(path))))) ? path : undefined,
    ),
  );
}
