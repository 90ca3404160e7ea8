/** Which commands only read, going by their words alone. Pure. */
import { type Invocation, invocationOf, withoutNoise } from './invocation';
import { HAS_PLAIN_VERSION, VERSION_OPTION } from './programs';
import { type CommandStep, stepsOf } from './shell-syntax';

export function asksVersion([program, option, ...rest]: CommandStep): boolean {
  if (!program || !option || rest.length > 0 || !HAS_PLAIN_VERSION.has(program.value)) return false;
  return option.value === '--version' || option.value === VERSION_OPTION.get(program.value);
}

/** What it reads, and whether its program is the real one, is not looked at here. */
export function isReadOnly(invocation: Invocation, posix: boolean): boolean {
  const { program, known, head, args, isDirect, unknownOptions, operands } = invocation;
  if (asksVersion([...head, ...args])) return true;
  // In PowerShell, most of these names stand for other programs.
  if (!known?.readOnly || !isDirect || !(posix || program === 'git' || program === 'pwd')) return false;
  return unknownOptions.length === 0 && (known.readOnly === true || known.readOnly(operands.map(({ value }) => value)));
}

export function mayWrite(line: string, posix: boolean): boolean {
  const reads = (step: CommandStep): boolean =>
    step[0]?.value === 'cd' || isReadOnly(invocationOf(withoutNoise(step)), posix);
  return !stepsOf(line, posix)?.every(reads);
}
