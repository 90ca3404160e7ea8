/** Reads a command line as far as that can be done without running it. Whatever is not plain is not understood. */
import type { Command, Redirection, SyntaxNode, Word } from 'unbash';

export interface Argument {
  value: string;
  /** As it was written. */
  text: string;
  /** The shell will expand a `*` or `?` in it. */
  glob: boolean;
}

/** One program with its arguments, after any variables that are set for it. */
export type CommandStep = Argument[];

/** Loaded with the first command, so that a program's start does not pay for it. */
const parser = (): typeof import('unbash') => require('unbash');

/** PowerShell is not parsed. These characters mean the same to it as to bash. */
const PLAIN_ANYWHERE = /^[\w ./:=-]+$/;
/** Looking into nested expansions takes more than linear time. */
const MAX_LENGTH = 4096;
const INVISIBLE = /[^\P{C}\n\t]|[^\P{Z} ]/u;

function argumentOf({ text, value, parts = [] }: Word): Argument | undefined {
  const plain = parts.every((part) => {
    if (part.type === 'DoubleQuoted') return part.parts.every(({ type }) => type === 'Literal');
    return part.type === 'Glob' ? part.kind !== 'bracket' : part.type === 'Literal' || part.type === 'SingleQuoted';
  });
  const glob = parts.some(({ type }) => type === 'Glob');
  // The parser leaves tildes, some braces and some dollar signs as text, though the shell may expand them.
  const unquoted = text.replace(/\\.|'[^']*'|"(\\.|[^"\\])*"/gs, '_');
  const outsideSingleQuotes = text.replace(/\\[^\n]|'[^']*'|("(?:\\.|[^"\\])*")/gs, '$1_');
  const expands = /(^|[=:])~|\{.*(,|\.\.)|[$`]/s.test(unquoted) || /\$(?!"_)|`/.test(outsideSingleQuotes);
  return plain && !expands && !text.includes('\\\n') ? { value, text, glob } : undefined;
}

/** Such as `2>&1` and `>/dev/null`. */
function touchesNoFile(redirect: Redirection): boolean {
  if (redirect.type !== 'Redirect' || redirect.descriptor?.type === 'FileDescriptorVariable') return false;
  const target = redirect.target?.text ?? '';
  return target === '/dev/null' || (redirect.operator === '>&' && /^[12]$/.test(target));
}

function stepOf({ name, prefix, args, redirects }: Command): CommandStep | undefined {
  if (!name || !redirects.every(touchesNoFile)) return undefined;
  const words = [...prefix.filter((part) => part.type === 'Assignment'), name, ...args].map((word) => {
    if (word.type === 'Word') return argumentOf(word);
    return /^\w+=[\w./,:=+-]*$/.test(word.text) ? { value: word.text, text: word.text, glob: false } : undefined;
  });
  return words.every((word) => word !== undefined) ? words : undefined;
}

function commandsOf(node: SyntaxNode): SyntaxNode[] {
  if (node.type === 'Statement' && !node.background) return commandsOf(node.command);
  if (node.type === 'AndOr' || node.type === 'Pipeline') return node.commands.flatMap(commandsOf);
  return [node];
}

/** The steps of a command line that is only plain words joined by `|`, `&&`, `||` or `;`. Otherwise undefined. */
export function stepsOf(line: string, posix: boolean): CommandStep[] | undefined {
  if (line.length > MAX_LENGTH || INVISIBLE.test(line) || (!posix && !PLAIN_ANYWHERE.test(line))) return undefined;
  const { commands, errors } = parser().parse(line);
  const nodes = commands.flatMap(commandsOf);
  if (errors?.length || nodes.length === 0 || !nodes.every((node) => node.type === 'Command')) return undefined;
  const steps = nodes.map(stepOf);
  return steps.every((step) => step !== undefined) && isAllParsed(line, nodes) ? steps : undefined;
}

/** The parser passes over some mistakes in silence, so only operators and comments may lie between what it found. */
function isAllParsed(line: string, commands: Command[]): boolean {
  const found = commands.flatMap(({ prefix, name, suffix }) => [...prefix, ...(name ? [name] : []), ...suffix]);
  const gaps = [...found, { pos: line.length }].map(({ pos }, index) => line.slice(found[index - 1]?.end ?? 0, pos));
  return gaps.every((gap) => /^[\s|&;]*$/.test(gap.replace(/#.*|\\\n/g, '')));
}

const pathIn = (word: Word | undefined): string[] => (word && word.text.length <= MAX_LENGTH ? [word.value] : []);

const WRITERS = new Set(['chmod', 'cp', 'install', 'ln', 'mv', 'rm', 'tee', 'touch', 'truncate']);

/** The paths that a command line visibly writes to, and the folders that it enters. What its programs do cannot be seen. */
export function visibleWrites(line: string): { paths: string[]; entered: string[] } {
  const paths: string[] = [];
  const entered: string[] = [];
  const visit = (node: SyntaxNode): void => {
    if (node.type === 'HereDoc' || (node.type === 'Word' && node.text.length > MAX_LENGTH / 8)) return;
    if (node.type === 'Redirect' && node.operator.includes('>')) paths.push(...pathIn(node.target));
    if (node.type === 'Command') {
      const [program = ''] = pathIn(node.name);
      const words = node.args.flatMap((word) => (word.type === 'Word' ? pathIn(word) : []));
      if (program === 'cd' || program === 'pushd') entered.push(...words.slice(-1));
      const inPlace = program === 'sed' && words.some((word) => /^(-\w*i|--in-place)/.test(word));
      if (inPlace || WRITERS.has(program)) for (const word of words) paths.push(word);
    }
    parser().forEachChild(node, visit);
  };
  visit(parser().parse(line));
  return { paths, entered };
}
