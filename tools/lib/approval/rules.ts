/** The person's "always allow" rules. They are kept with the workspace's state, where no file of the workspace can set them. */
import { join } from 'node:path';
import * as z from 'zod';
import { LogosError } from '../../../router/base/errors';
import { readStored, writeStored } from '../../../router/base/stored';
import { TOOL_NAME } from '../../../router/protocol/node';
import { supplies, type Table } from '../../../router/protocol/table';
import { FETCH_TOOL, SHELL_TOOL, systemShell } from '../contracts/shell';
import type { Workspace } from '../workspace/workspace';
import { changesFolder } from './commands';
import { opaqueWord } from './dry-run';
import { invocationOf, riskyWords } from './invocation';
import { parseRule } from './rule-syntax';

const Rules = z.object({ format: z.literal(1), allow: z.array(z.object({ tool: z.string(), rule: z.string() })) });
type AllowRule = z.infer<typeof Rules>['allow'][number];

const rulesPath = ({ stateDir }: Workspace): string => join(stateDir, 'approvals.json');

export function readRules(workspace: Workspace): AllowRule[] {
  return readStored(rulesPath(workspace), Rules)?.allow ?? [];
}

const without = (rules: AllowRule[], { tool, rule }: AllowRule): AllowRule[] =>
  rules.filter((other) => other.tool !== tool || other.rule !== rule);

/** Why a rule for commands could never let one pass. */
function flawOfCommandRule(rule: string): string | undefined {
  const steps = parseRule(rule, systemShell().posix);
  if (!steps)
    return 'A rule for shell is the first words of a command, such as "npm test" or "npm run *", with no redirect or expansion.';
  if (steps.every(changesFolder))
    return 'A leading "cd" to a folder in the workspace needs no rule, and no rule covers any other.';
  for (const step of steps) {
    const invocation = invocationOf(step);
    const { program, name, known, args } = invocation;
    const opaque = opaqueWord(invocation);
    if (opaque)
      return `No rule covers ${opaque} here, since Logos cannot tell whether the command would show a secret.`;
    if (step[0]?.value.includes('://')) return `A rule for an address belongs to the tool ${FETCH_TOOL}.`;
    if (step[0]?.glob) return 'A rule begins with the name of a program. To allow every command, use Approve all.';
    if (
      program === 'git' &&
      !known &&
      riskyWords(invocation, () => false).some((word) => word.glob && args.includes(word))
    )
      return `Logos does not know which uses of "${name}" discard work. Name the word that follows it too.`;
  }
  return undefined;
}

function flawOf({ tool, rule }: AllowRule, table: Table | undefined): string | undefined {
  if (tool === SHELL_TOOL) return flawOfCommandRule(rule);
  // A tool that is not on the bus may be that of a server which has yet to start.
  const offered = table && supplies(table).get(tool)?.capability;
  if (offered && offered.effect !== 'outward')
    return `No rule covers ${tool}. It asks only in ask mode, or for a path that is secret, protected or outside the workspace.`;
  if (tool !== FETCH_TOOL)
    return rule === tool && TOOL_NAME.test(tool) ? undefined : `A rule for ${tool} is the tool's name, in full.`;
  const isOrigin = URL.canParse(rule) && new URL(rule).origin === rule && !rule.includes('*');
  return isOrigin
    ? undefined
    : `A rule for ${tool} is an origin, such as "https://nodejs.org", with no path or wildcard.`;
}

/** A rule that could never match is refused with the reason. `table` says what sort of tool it is for. */
export function addRule(workspace: Workspace, added: AllowRule, table?: Table): void {
  const flaw = flawOf(added, table);
  if (flaw) throw new LogosError('InvalidArguments', flaw);
  writeStored(rulesPath(workspace), { format: 1, allow: [...without(readRules(workspace), added), added] });
}

export function removeRule(workspace: Workspace, removed: AllowRule): void {
  writeStored(rulesPath(workspace), { format: 1, allow: without(readRules(workspace), removed) });
}
