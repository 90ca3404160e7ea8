/** The command that lists and edits the "always allow" rules of a workspace. */
import type { Command } from 'commander';
import { LogosError } from '../../../router/base/errors';
import { addRule, readRules, removeRule } from '../../lib/approval/rules';
import { requirePerson } from '../../lib/config/environment';
import { FETCH_TOOL, SHELL_TOOL } from '../../lib/contracts/shell';
import { currentWorkspace, withBus } from '../context';
import { print, printJson, printTable } from '../terminal';

interface Options {
  add?: string;
  remove?: string;
  tool?: string;
  json?: boolean;
}

async function rules({ add, remove, tool, json }: Options): Promise<void> {
  const workspace = currentWorkspace();
  if (add !== undefined) {
    requirePerson(process.env, 'add a rule');
    const rule = { tool: tool ?? SHELL_TOOL, rule: add };
    if (rule.tool === SHELL_TOOL || rule.tool === FETCH_TOOL) addRule(workspace, rule);
    else await withBus(({ peer }) => addRule(workspace, rule, peer.table));
  }
  if (remove !== undefined) {
    const found = readRules(workspace).filter((one) => one.rule === remove && one.tool === (tool ?? one.tool));
    if (found.length === 0) throw new LogosError('Usage', `There is no rule "${remove}". "logos rules" lists them.`);
    for (const rule of found) removeRule(workspace, rule);
  }
  const all = readRules(workspace);
  if (json) printJson(all);
  else if (all.length === 0) print('There are no rules.');
  else printTable([['TOOL', 'RULE'], ...all.map((one) => [one.tool, one.rule])]);
}

export function rulesCommand(program: Command): void {
  program
    .command('rules')
    .description('list or edit what is always allowed in this workspace')
    .option('--add <rule>', 'the first words of a command, such as "npm test"')
    .option('--remove <rule>')
    .option('--tool <name>', 'the tool that the rule is for, if not shell')
    .option('--json')
    .action(rules);
}
