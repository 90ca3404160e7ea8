/** What a rule for commands means, and which one to offer. Pure. */
import { asksVersion } from './harmless';
import { type Invocation, invocationOf, isAssignment, programOf, withoutNoise } from './invocation';
import { INTERPRETER, PROJECT_TOOLS, WRAPPERS } from './programs';
import { type Argument, type CommandStep, stepsOf } from './shell-syntax';

/** A rule is itself a command line, each step of which is a prefix. Undefined if it cannot be understood. */
export function parseRule(rule: string, posix: boolean): CommandStep[] | undefined {
  // PowerShell is not parsed, but a star in a rule never reaches it.
  return stepsOf(rule.replaceAll('*', 'x'), posix) && stepsOf(rule, true)?.map(withoutNoise);
}

const endsInStar = (rule: CommandStep): boolean => rule.at(-1)?.text === '*';

function originOf({ value }: Argument): string | undefined {
  // A backslash or a user's name would let curl and `URL` disagree on the host.
  return /^https?:\/\/[\w.:[\]-]+([/?]|$)/.test(value) && URL.canParse(value) ? new URL(value).origin : undefined;
}

/** A `*` stands for any characters, and `test:*` also for `test`. An origin stands for all of its URLs. */
function fits(pattern: Argument, word: Argument): boolean {
  if (pattern.value === word.value) return pattern.glob || !word.glob;
  if (!pattern.glob) return pattern.value === originOf(word);
  if (pattern.value === `${word.value}:*`) return true;
  const [first = '', ...pieces] = pattern.value.split('*');
  const last = pieces.pop();
  let at = word.value.startsWith(first) && !/(^|\/)\.\.(\/|$)/.test(word.value) ? first.length : -1;
  for (const piece of pieces) {
    const found = at === -1 ? -1 : word.value.indexOf(piece, at);
    at = found === -1 ? -1 : found + piece.length;
  }
  return at !== -1 && last !== undefined && word.value.slice(at).endsWith(last);
}

/** The words of a step, less the options that are known to be safe. A rule need not spell those out. */
function essentialWords({ known, head, args, options, values }: Invocation): CommandStep {
  return [...head, ...args.filter((word) => known?.readOnly || !(options.includes(word) || values.includes(word)))];
}

/**
 * The words of a step that the rule spells out, or undefined if the rule does not cover the step. The paths in the other
 * words are still to be checked. `risky` holds the words that it must spell out.
 */
export function wordsGrantedBy(rule: CommandStep, invocation: Invocation, risky: CommandStep): CommandStep | undefined {
  const { known, head, args, operands, unknownOptions } = invocation;
  const prefix = endsInStar(rule) ? rule.slice(0, -1) : rule;
  const matched = [[...head, ...args], essentialWords(invocation)]
    .map((words) => words.slice(0, prefix.length))
    .find((words) => prefix.every((pattern, index) => words[index] && fits(pattern, words[index])));
  if (!matched || prefix.length === 0 || prefix[0]?.glob) return undefined;
  const granted = matched.filter((_, index) => !prefix[index]?.glob);
  if (!risky.every((word) => granted.includes(word))) return undefined;
  // The rule `rm -r dist` does not cover `rm -r dist src`.
  const isExact =
    (known?.exact || risky.length > 0) && !endsInStar(rule) && operands.some((word) => matched.includes(word));
  return isExact && [...operands, ...unknownOptions].some((word) => !matched.includes(word)) ? undefined : granted;
}

const isName = (word: Argument | undefined): boolean => /^[a-z][\w:-]*$/i.test(word?.value ?? '');
/** Subcommands that say nothing without the word after them. */
const TAKES_A_NAME = /^(run|run-script|exec|compose|pip|mod|config)$/;
/** These run the command that follows them. */
const LAUNCHER =
  /^(npx|bunx|uvx|time|timeout \d+\w?|(npm|pnpm|yarn|bun|bundle) (exec|dlx|x)|(uv|poetry|pipenv) run|python[\d.]* -m)$/;

/** The words that say what a command does, without those that say to what. Undefined if Logos cannot tell them apart. */
function usualPrefix(step: CommandStep): CommandStep | undefined {
  const [first, second, third] = step;
  if (!first) return undefined;
  if (asksVersion(step)) return step;
  const program = programOf(first);
  const launcher =
    isAssignment(first) || LAUNCHER.test(program) ? 1 : LAUNCHER.test(`${program} ${second?.value}`) ? 2 : 0;
  if (launcher > 0) {
    const launched = usualPrefix(step.slice(launcher));
    return launched && [...step.slice(0, launcher), ...launched];
  }
  if (program === 'node' && second?.value === '--test') return step.slice(0, 2);
  if (INTERPRETER.test(program))
    return second && /^[^-].*\.\w+$/.test(second.value) ? step.slice(0, isName(third) ? 3 : 2) : undefined;
  if (/^(mkdir|touch|sleep|unittest)$/.test(program)) return [first];

  const invocation = invocationOf(step);
  const { name, known, head, operands } = invocation;
  if (program === 'curl') {
    const origins = operands.flatMap((url) => originOf(url) ?? []);
    return origins.length > 0 ? [first, ...origins.map((value) => ({ value, text: value, glob: false }))] : undefined;
  }
  if (name === 'git checkout') return third?.value === '-b' ? step.slice(0, 3) : undefined;
  if (/^git (remote|worktree)$/.test(name)) return [...head, ...operands.slice(0, 1)];
  if (known) return program === 'git' ? head : undefined;

  const length = PROJECT_TOOLS.get(program);
  if (!length) return /^\.\/./.test(first.value) ? step.slice(0, isName(second) ? 2 : 1) : undefined;
  if (program === 'docker' && step.some(({ value }) => /^(run|exec)$/.test(value))) return undefined;
  const hasThird = length === 2 && TAKES_A_NAME.test(second?.value ?? '') && program !== 'cargo';
  const prefix = step.slice(0, hasThird ? 3 : length);
  const isWhole = prefix.length === (hasThird ? 3 : length) || program === 'make';
  return isWhole && prefix.every(({ value }) => !value.startsWith('-')) ? prefix : undefined;
}

/** As a rule, `git`, `npm run` or `node --inspect` would cover far more than was asked about. */
function isUnfinished(program: string, words: CommandStep): boolean {
  const rest = words.slice(words.findIndex((word) => programOf(word) === program) + 1);
  const named = rest.filter(({ value }) => !value.startsWith('-') && !TAKES_A_NAME.test(value));
  const runsOthers = program === 'git' || INTERPRETER.test(program) || WRAPPERS.has(program);
  return named.length < (PROJECT_TOOLS.get(program) ?? (runsOthers ? 2 : 1)) - 1;
}

/** The rules that might be offered for a step, the most useful first. One that could serve only once is not among them. */
export function candidateRules(invocation: Invocation): CommandStep[] {
  const { program, head, args } = invocation;
  const step = [...head, ...args];
  const isPlain = ({ value }: Argument): boolean => /^[\p{L}\w@%+=:,./*~^-]+$/u.test(value);
  // In a rule, a final star would stand for any further words.
  const isFit = (words: CommandStep): boolean =>
    words.every(isPlain) && !endsInStar(words) && !isUnfinished(program, words);
  const usual = usualPrefix(step);
  return [...(usual ? [usual] : []), ...[essentialWords(invocation), step].filter(isFit)];
}
