/** What a prefix rule covers, and which one to offer. */
import type { Step } from './shell-syntax';

const names = (list: string): Set<string> => new Set(list.split(' '));

/** Offered by name alone. */
const CHECKERS = names('biome eslint jest mkdir mypy prettier pytest ruff tsc vitest');
/** Offered with their subcommand. Any other program is offered with all of its arguments. */
const FAMILIES = names('bun cargo deno dotnet git go gradle ./gradlew make mvn npm npx pnpm poetry uv yarn');
/** With other arguments, these subcommands of git discard work or change its settings. */
const GIT_RISKS = names('checkout clean config reset restore rm');
const RUNS_ANOTHER = names('run exec dlx x');

/** Options that make a program run another, write a file, or destroy work. */
const DANGEROUS_LONG = [
  ...names('--force --force-with-lease --hard --delete --mirror --no-verify --exec --eval --output --config --pre'),
  ...names('--upload-pack --receive-pack --ext-diff --open-files-in-pager --to-command --checkpoint-action'),
  ...names('--in-place --script-shell --node-options --compress-program --use-compress-program --hostname-bin'),
];
const DANGEROUS = new Map<string, RegExp>([
  ['find', /^-(exec|ok|delete|fprint|fls)/],
  ['git', /^(-[a-zA-Z]*[fDOx]|-[cd]$|\+|:[^(!]|(drop|clear)$)/],
  ['go', /^--?(exec|toolexec|vettool)/],
  ['rm', /^(-[a-zA-Z]*[rR]|--r)/],
  ['sed', /^-[a-zA-Z]*i/],
  ['sort', /^-[a-zA-Z]*o/],
  ['node', /^-(e|p|pe|r)$/],
  ...['bash', 'sh', 'zsh', 'python', 'python3'].map((name): [string, RegExp] => [name, /^-[a-zA-Z]*c/]),
]);

export function isDangerous(program: string, word: string): boolean {
  // Many programs accept the start of a long option for the whole.
  const [option = ''] = word.split('=', 1);
  const long = option.length > 3 && DANGEROUS_LONG.some((name) => name.startsWith(option));
  return long || (DANGEROUS.get(program)?.test(word) ?? false);
}

export function startsWith(step: Step, prefix: Step): boolean {
  return prefix.every(({ value, glob }, index) => step[index]?.value === value && step[index].glob === glob);
}

export function usualPrefix(step: Step): Step {
  const [program = '', second = ''] = step.map(({ value }) => value);
  if (CHECKERS.has(program)) return step.slice(0, 1);
  if (program === 'git' && GIT_RISKS.has(second)) return step;
  const prefix = step.slice(0, RUNS_ANOTHER.has(second) ? 3 : 2);
  return FAMILIES.has(program) && prefix.every(({ value }) => !value.startsWith('-')) ? prefix : step;
}
