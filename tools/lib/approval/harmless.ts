/** The commands that only read, as long as they have only the options that are listed here. Pure. */
import { type Step, stepsOf } from './shell-syntax';

/** Single letters may be combined, and followed by a number or a range. */
const options = (letters: string, ...long: string[]): RegExp =>
  new RegExp(`^(-[${letters}]*[\\d,]*|--(${long.join('|')})?)$`);

const DIFF = ['(short|num)?stat', 'name-only', 'name-status', 'summary', 'no-color', 'color=never', 'unified=\\d+'];
/** `%G` would run the program that checks signatures. */
const COMMITS = ['oneline', 'decorate', '(format|pretty)=(?!.*%\\W?G).*', 'date=.*'];
const HISTORY = ['graph', 'all', 'follow', 'reverse', 'no-merges', '(since|until|author|grep|max-count)=.*'];
const SEARCH = ['color=never', 'line-number', 'ignore-case', 'fixed-strings', 'count', 'files-with-matches'];

const OPTIONS = new Map<string, RegExp>([
  ['pwd', options('LP')],
  ['true', options('')],
  ['echo', /^/],
  ['which', options('a')],
  ['ls', options('1AFRSadhlprt', 'all', 'color=never')],
  ['cat', options('Abens')],
  ['nl', /^-ba$/],
  ['sed', /^-n$/],
  ['head', options('cnq')],
  ['tail', options('cnq')],
  ['wc', options('clmw')],
  ['sort', options('fhknruV')],
  ['uniq', /^-[cdu]+$/],
  ['grep', options('ABCEFHIchilmnoqrsvwx', ...SEARCH, '(include|exclude|exclude-dir)=.*')],
  ['rg', options('ABCFHNSTUcgilmnostvwx', ...SEARCH, 'files', 'hidden', 'no-heading', '(glob|type)(=.*)?')],
  ['find', /^-(i?name|i?path|type|maxdepth|mindepth|not|o|a|prune|print|empty)$/],
  ['git status', options('bsu', 'short', 'branch', 'porcelain(=v[12])?')],
  ['git diff', options('Uw', ...DIFF, 'cached', 'staged', 'check')],
  ['git log', options('np', ...DIFF, ...COMMITS, ...HISTORY)],
  ['git show', options('Uw', ...DIFF, ...COMMITS)],
  ['git blame', options('Lsw')],
  ['git branch', /^(-[arv]+|--show-current|--list)$/],
  ['git ls-files', options('cdmo', 'exclude-standard')],
  ['git rev-parse', options('q', 'abbrev-ref', 'short', 'show-toplevel')],
]);

/** To these programs, some words that are no options are a script to run or a thing to make. */
const OPERANDS = new Map<string, (operands: string[]) => boolean>([
  ['sed', ([script = '']) => /^\d+(,(\d+|\$))?p$/.test(script)],
  ['uniq', ({ length }) => length === 0],
  ['git branch', ({ length }) => length === 0],
]);

export interface ReadOnlyCommand {
  /** The program, and for git its subcommand too. */
  name: string;
  args: string[];
}

/** Undefined unless the words are a command that only reads. What it reads is not looked at here. */
export function asReadOnly([program = '', ...args]: string[], posix: boolean): ReadOnlyCommand | undefined {
  const git = program === 'git';
  if (git && args[0] === '--no-pager') args.shift();
  const name = git ? `git ${args.shift()}` : program;
  const allowed = program.includes(' ') ? undefined : OPTIONS.get(name);
  // In PowerShell, most of these names stand for other programs.
  if (!allowed || !(posix || git || name === 'pwd')) return undefined;
  const operands = args.filter((word) => !allowed.test(word));
  const plain = !operands.some((word) => word.startsWith('-')) && (OPERANDS.get(name)?.(operands) ?? true);
  return plain ? { name, args } : undefined;
}

export function mayWrite(line: string, posix: boolean): boolean {
  const reads = (words: string[]): boolean => words[0] === 'cd' || asReadOnly(words, posix) !== undefined;
  return !stepsOf(line, posix)?.every((step) => reads(step.map(({ value }) => value)));
}

/** A step's arguments, less those that are only text: what `echo` prints, and the pattern of a search. */
export function fileArguments([program, ...args]: Step): Step {
  if (program?.value === 'echo') return args.filter(({ glob }) => glob);
  const searches = /^(grep|rg)$/.test(program?.value ?? '') && !args.some(({ value }) => value === '--files');
  const pattern = searches && args.find(({ value }) => !/^--?\w/.test(value));
  return args.filter((word) => word !== pattern || word.glob);
}
