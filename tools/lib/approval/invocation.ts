/** Sorts the words of one step by what they mean to its program. Pure. */
import {
  GIT_DISCARDING,
  HARMFUL_VERB,
  isHarmfulOption,
  type KnownProgram,
  PROGRAMS,
  PROJECT_TOOLS,
  WRAPPERS,
} from './programs';
import type { Argument, CommandStep } from './shell-syntax';

export interface Invocation {
  /** Without its folder or `.exe`. */
  program: string;
  /** The program, and for git its subcommand too. */
  name: string;
  known: KnownProgram | undefined;
  /** The words up to the end of the name. */
  head: CommandStep;
  /** The name stands first, as it is: there is no variable, wrapper, folder or option of git before it. */
  isDirect: boolean;
  /** The words after the name. Each is also in one of the lists below. */
  args: CommandStep;
  options: CommandStep;
  /** The values of `options`. */
  values: CommandStep;
  unknownOptions: CommandStep;
  operands: CommandStep;
}

export const isAssignment = ({ text }: Argument): boolean => /^\w+=/.test(text);

export const programName = (path: string): string => path.replace(/^.*[\\/]|\.(exe|cmd)$/gi, '');
export const programOf = (word: Argument | undefined): string => programName(word?.value ?? '');

const isOption = ({ value }: Argument): boolean => /^-./.test(value);

function programIndex(step: CommandStep): number {
  const first = step.findIndex((word) => !isAssignment(word));
  if (!WRAPPERS.has(programOf(step[first]))) return first;
  const isKnown = (name: string): boolean => name === 'git' || PROGRAMS.has(name) || PROJECT_TOOLS.has(name);
  const wrapped = step.findIndex((word, index) => index > first && !isAssignment(word) && isKnown(programOf(word)));
  return wrapped === -1 ? first : wrapped;
}

export function invocationOf(step: CommandStep): Invocation {
  const start = programIndex(step);
  const program = programOf(step[start]);
  let end = start + 1;
  if (program === 'git') {
    for (let word = step[end]; word && isOption(word); word = step[end])
      end += /^(-[cC]|--(git-dir|work-tree|namespace|config-env))$/.test(word.value) ? 2 : 1;
    end++;
  }
  const head = step.slice(0, end);
  const name = program === 'git' && step[end - 1] ? `git ${step[end - 1]?.value}` : program;
  const known = program.includes(' ') ? undefined : PROGRAMS.get(name);
  const isDirect = head.map(({ value }) => value).join(' ') === name;
  const args = step.slice(end);
  const sorted: Pick<Invocation, 'options' | 'values' | 'unknownOptions' | 'operands'> = {
    options: [],
    values: [],
    unknownOptions: [],
    operands: [],
  };

  let expected: 'anything' | 'value' | 'operands' = 'anything';
  for (const word of args) {
    if (expected === 'value') {
      // With these, curl would read a file or write one.
      sorted[program === 'curl' && /^@|%output/.test(word.value) ? 'unknownOptions' : 'values'].push(word);
      expected = 'anything';
    } else if (expected === 'operands' || !isOption(word)) sorted.operands.push(word);
    else if (known?.valued?.test(word.value)) {
      sorted.options.push(word);
      expected = 'value';
    } else {
      sorted[known?.flags.test(word.value) ? 'options' : 'unknownOptions'].push(word);
      // Elsewhere, `--` could be the value of an option that is not known to take one.
      if (word.value === '--' && known?.searches) expected = 'operands';
    }
  }
  return { program, name, known, head, isDirect, args, ...sorted };
}

export const hasOption = ({ options }: Invocation, pattern: RegExp): boolean =>
  options.some(({ value }) => pattern.test(value));

/** The words that may be paths. That leaves out what `echo` prints, the pattern of a search and a commit's message. */
export function pathWords(invocation: Invocation): CommandStep {
  const { name, known, head, args, values, operands, unknownOptions } = invocation;
  if (name === 'echo') return [...head, ...args.filter(({ glob }) => glob)];
  if (unknownOptions.length > 0 && known?.searches) return [...head, ...args];
  const pattern = known?.searches && !hasOption(invocation, /^(--files|-\w*e)$/) && operands[0];
  const isText = (word: Argument): boolean =>
    word === pattern || values.includes(word) || /^--message=/.test(word.value);
  return [...head, ...args.filter((word) => word.glob || !isText(word))];
}

/** The words that may discard work or run another program. A rule covers them only if it spells them out. */
export function riskyWords(invocation: Invocation, exists: (path: string) => boolean): CommandStep {
  const { program, name, known, head, args, unknownOptions, operands } = invocation;
  const ownOptions = program === 'git' ? head.slice(head.findIndex((word) => programOf(word) === 'git') + 1, -1) : [];
  if (known) {
    // Given a path, `git checkout` discards the changes to it.
    const restores = ({ value }: Argument, index: number): boolean =>
      !hasOption(invocation, /^-b$/) && (index > 0 || /[*?[]|^:/.test(value) || exists(value));
    const isRisky = (word: Argument, index: number): boolean =>
      name === 'git checkout' ? restores(word, index) : (known.risky?.(word.value, index) ?? false);
    return [...ownOptions, ...unknownOptions, ...operands.filter(isRisky)];
  }
  if (program === 'git') {
    // The first operand of a subcommand that is not known may be a verb, as in `git submodule deinit`.
    const verb = GIT_DISCARDING.has(name.slice('git '.length)) ? [] : operands.slice(0, 1);
    return [...ownOptions, ...unknownOptions, ...verb, ...head.slice(-1)];
  }
  const verbs = PROJECT_TOOLS.has(program) ? args.slice(0, 2).filter(({ value }) => HARMFUL_VERB.test(value)) : [];
  return [...args.filter(({ value }) => isHarmfulOption(program, value)), ...verbs];
}

/** Leaves out what changes nothing: git's `--no-pager`, and an output file that is `/dev/null`. */
export function withoutNoise(step: CommandStep): CommandStep {
  // To a search, `-o` takes no file.
  if (invocationOf(step).known?.searches && step[0]?.value !== 'git') return step;
  const isGit = step[0]?.value === 'git';
  const discards = (index: number): boolean =>
    /^(-o|--output)$/.test(step[index]?.value ?? '') && step[index + 1]?.value === '/dev/null' && !isGit;
  return step.filter(({ value }, index) =>
    isGit
      ? !(index === 1 && value === '--no-pager')
      : value !== '--output=/dev/null' && !discards(index) && !discards(index - 1),
  );
}
