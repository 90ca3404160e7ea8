/** Whether a command line passes by being harmless or by the person's rules, and if not, what to tell the person. */
import { readdirSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname } from 'node:path';
import { looksSecret } from '../secrets/names';
import { pathFrom } from '../workspace/paths';
import type { Workspace } from '../workspace/workspace';
import { filesShownBy } from './dry-run';
import { asReadOnly, fileArguments } from './harmless';
import { concern, placeOf } from './places';
import { isDangerous, startsWith, usualPrefix } from './prefixes';
import { type Argument, type Step, stepsOf, writtenPaths } from './shell-syntax';

interface Objection {
  /** A sentence on what the person might overlook. */
  warning?: string;
  /** The rule that would let it pass. */
  rule?: string;
}

/** Beyond this, a command is not looked into, and so asks. */
const MAX_WORDS = 500;

const isFolder = (path: string): boolean => {
  try {
    return statSync(path).isDirectory();
  } catch {
    return false;
  }
};

/** At least all that a word can expand to, or undefined if that is not known. */
function expand({ value, glob }: Argument, folder: string): string[] | undefined {
  if (!glob) return [value];
  const [above, pattern] = [dirname(value), basename(value)];
  // In older shells, `.*` matches `..`.
  if (/[*?]/.test(above) || /^\.+[*?]/.test(pattern) || !isFolder(pathFrom(folder, above))) return undefined;
  const pieces = pattern.split(/[*?]/);
  const fits = (name: string): boolean =>
    name.startsWith(pieces[0] ?? '') &&
    name.endsWith(pieces.at(-1) ?? '') &&
    name.startsWith('.') === pattern.startsWith('.');
  const start = value.slice(0, value.lastIndexOf(pattern));
  return [value, ...readdirSync(pathFrom(folder, above)).flatMap((name) => (fits(name) ? start + name : []))];
}

function valuesOf(words: Argument[], folders: string[]): string[] | undefined {
  const lists = words.flatMap((word) => (word.glob ? folders.map((folder) => expand(word, folder)) : [[word.value]]));
  const values = lists.every((list) => list !== undefined) ? lists.flat() : undefined;
  return values && values.length <= MAX_WORDS ? values : undefined;
}

/** Any word may be a path, and so may what follows the `=` of an option or the `:` of a revision. */
function pathWarning(
  workspace: Workspace,
  values: string[],
  folders: string[],
  use: 'read' | 'write',
): string | undefined {
  for (const value of values) {
    for (const path of new Set([value, value.replace(/^(:\d:|[^=:]*[=:](?!\/\/)|-\w(?=[./])|@)/, '')])) {
      const why = folders.map((folder) => concern(placeOf(workspace, pathFrom(folder, path)), use)).find(Boolean);
      if (why) return `It names ${path}, which ${why}.`;
    }
  }
  return undefined;
}

function optionWarning(program: string, values: string[]): string | undefined {
  const option = values.find((word) => isDangerous(program, word));
  return option && `It uses ${option}, which can discard work or run another program.`;
}

function objectionToStep(
  workspace: Workspace,
  step: Step,
  folders: string[],
  rules: () => Step[],
  posix: boolean,
): Objection | undefined {
  const program = step[0]?.value ?? '';
  const values = step[0]?.glob ? undefined : valuesOf(step, folders);
  const readWarning = values && pathWarning(workspace, valuesOf(fileArguments(step), folders) ?? [], folders, 'read');
  const reading = values && !readWarning && asReadOnly(values, posix);
  if (reading) {
    const shown = folders.map((folder) => filesShownBy(workspace, reading, folder));
    const secret = shown.flatMap((files) => files ?? []).find(looksSecret);
    if (secret) return { warning: `It would show ${secret}, which looks like a secret.` };
    if (!shown.includes(undefined)) return undefined;
  }

  /** What the person wrote into a rule is allowed. The words after it are checked. */
  const beyond = (prefix: Step): Objection | undefined => {
    const added = valuesOf(step.slice(prefix.length), folders);
    if (!added) return {};
    const warning = optionWarning(program, added) ?? pathWarning(workspace, added, folders, 'write');
    return warning ? { warning } : undefined;
  };
  if (rules().some((prefix) => startsWith(step, prefix) && !beyond(prefix))) return undefined;
  const usual = usualPrefix(step);
  const unusual = beyond(usual);
  const warning = readWarning ?? unusual?.warning ?? optionWarning(program, values ?? []);
  return { warning, rule: (unusual ? step : usual).map(({ text }) => text).join(' ') };
}

/** The folder of the workspace that a step changes to, if it plainly does that. */
function enteredBy(workspace: Workspace, [program, target, extra]: Step): string | undefined {
  if (program?.value !== 'cd' || !target || extra || target.glob || process.env.CDPATH) return undefined;
  const { real, outside, secret } = placeOf(workspace, pathFrom(workspace.root, target.value));
  return outside || secret || /^-|\.\./.test(target.value) ? undefined : real;
}

/** A rule is itself a command line, each step of which is a prefix. */
export function objectionTo(
  workspace: Workspace,
  line: string,
  rules: () => string[],
  posix: boolean,
): Objection | undefined {
  const steps = stepsOf(line, posix);
  if (!steps || steps.flat().length > MAX_WORDS) return {};
  const entered = enteredBy(workspace, steps[0] ?? []);
  if (entered) steps.shift();
  // Unless all the rest depends on the `cd`, it may run in either folder.
  const certain = /^cd [^|&]+&&/.test(line) && !/;|\|\||\n/.test(line);
  const folders = [...new Set(entered && certain ? [entered] : [workspace.root, entered ?? workspace.root])];
  // After any other change of folder, no one knows what a path names.
  if (steps.some(([first]) => /^(cd|pushd|popd)$/.test(first?.value ?? ''))) return {};
  let prefixes: Step[] | undefined;
  const known = (): Step[] => (prefixes ??= rules().flatMap((rule) => stepsOf(rule, posix) ?? []));
  const objections = steps.flatMap((step) => objectionToStep(workspace, step, folders, known, posix) ?? []);
  if (objections.length === 0) return undefined;
  const offered = new Set(objections.map(({ rule }) => rule));
  const rule = offered.has(undefined) ? undefined : [...offered].join('; ');
  return { warning: objections.find(({ warning }) => warning)?.warning, rule };
}

/** The first protected path that a command line visibly writes to. */
export function protectedTarget(workspace: Workspace, line: string): string | undefined {
  const spelt = (path: string): string =>
    path.replace(/^(~|\$HOME|\$\{HOME\})(?=\/)/, () => homedir()).replace(/^\$\{?LOGOS_HOME\}?/, () => workspace.home);
  return [...new Set(writtenPaths(line))].find(
    (path) => placeOf(workspace, pathFrom(workspace.root, spelt(path))).protected,
  );
}
