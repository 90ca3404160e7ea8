/** The person's "always allow" rules. They are kept with the workspace's state, where no file of the workspace can set them. */
import { join } from 'node:path';
import * as z from 'zod';
import { LogosError } from '../../../router/base/errors';
import { readStored, writeStored } from '../../../router/base/stored';
import { FETCH_TOOL, SHELL_TOOL, systemShell } from '../contracts/shell';
import type { Workspace } from '../workspace/workspace';
import { stepsOf } from './shell-syntax';

const Rules = z.object({ format: z.literal(1), allow: z.array(z.object({ tool: z.string(), rule: z.string() })) });
type Rule = z.infer<typeof Rules>['allow'][number];

const rulesPath = ({ stateDir }: Workspace): string => join(stateDir, 'approvals.json');

export function readRules(workspace: Workspace): Rule[] {
  return readStored(rulesPath(workspace), Rules)?.allow ?? [];
}

const without = (rules: Rule[], { tool, rule }: Rule): Rule[] =>
  rules.filter((other) => other.tool !== tool || other.rule !== rule);

/** What a rule for its tool should look like, if this one could never match. */
function expectedForm({ tool, rule }: Rule): string | undefined {
  if (tool === SHELL_TOOL) {
    return stepsOf(rule, systemShell().posix)
      ? undefined
      : 'the first words of a command, such as "npm test", with no redirect or expansion';
  }
  if (tool !== FETCH_TOOL) return rule === tool ? undefined : "the tool's name";
  return URL.canParse(rule) && new URL(rule).origin === rule
    ? undefined
    : 'an origin, such as "https://nodejs.org", with no path';
}

export function addRule(workspace: Workspace, added: Rule): void {
  const form = expectedForm(added);
  if (form) throw new LogosError('InvalidArguments', `A rule for ${added.tool} is ${form}.`);
  writeStored(rulesPath(workspace), { format: 1, allow: [...without(readRules(workspace), added), added] });
}

export function removeRule(workspace: Workspace, removed: Rule): void {
  writeStored(rulesPath(workspace), { format: 1, allow: without(readRules(workspace), removed) });
}
