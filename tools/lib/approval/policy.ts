/** Decides whether a call goes ahead, needs the person's approval, or is refused. */
import { resolve } from 'node:path';
import type { Capability } from '../../../router/protocol/node';
import { SHELL_TOOL, systemShell } from '../contracts/shell';
import { firstMaskIn } from '../secrets/mask';
import { escapeLine } from '../text/escape';
import type { Mode } from '../transcript/entries';
import { pathFrom, realPath } from '../workspace/paths';
import type { Workspace } from '../workspace/workspace';
import { checkCommand, protectedTarget } from './commands';
import { PathGuard } from './paths';
import { readRules } from './rules';

export interface Proposal {
  tool: Pick<Capability, 'name' | 'effect' | 'category' | 'subject' | 'context'>;
  args: Record<string, unknown>;
  /** The paths that its arguments name. */
  paths: string[];
}

interface PolicyContext {
  workspace: Workspace;
  /** Relative paths start at its root. */
  session?: { root?: string };
  mode: Mode;
  /** The person has approved the commands of this turn in advance. */
  yes: boolean;
}

export type Verdict =
  | { verdict: 'allow' }
  /** `reason` is one line for the person, and `why` is that line less the command. `rule` is what "always allow" would store. */
  | { verdict: 'ask'; reason: string; why?: string; rule?: string }
  /** `reason` is for the model. */
  | { verdict: 'refuse'; reason: string };

const ALLOW: Verdict = { verdict: 'allow' };

const ask = (reason: string, rule?: string): Verdict => ({ verdict: 'ask', reason: escapeLine(reason), rule });

const rulesFor = (workspace: Workspace, name: string): string[] =>
  readRules(workspace).flatMap(({ tool, rule }) => (tool === name ? rule : []));

const rootOf = ({ workspace, session }: PolicyContext): string => session?.root ?? workspace.root;

export async function judge(proposal: Proposal, context: PolicyContext): Promise<Verdict> {
  const { tool, args, paths } = proposal;
  const { name, effect, category } = tool;
  const subject = args[tool.subject ?? ''];
  const { workspace, mode, yes } = context;
  if (mode === 'plan' && effect !== 'read')
    return { verdict: 'refuse', reason: `${name} is not available in plan mode, which only reads.` };
  const mask = effect !== 'read' && !restoresMasks(proposal) && firstMaskIn(JSON.stringify(args));
  if (mask) {
    const reason = `${mask} only stands for a secret, and ${name} would use it as it is. Refer to the secret by its variable or its file, or ask the person.`;
    return { verdict: 'refuse', reason };
  }
  if (category === 'command' && typeof subject === 'string') return judgeCommand(subject, paths[0] ?? '.', context);
  // A session can stop only the jobs that it was allowed to start.
  if (category === 'job') return ALLOW;
  if (effect !== 'outward') return judgePaths(proposal, context);

  const page = category === 'fetch' && typeof subject === 'string' && URL.canParse(subject) && new URL(subject);
  const rule = page ? page.origin : name;
  if (mode === 'auto' || yes || rulesFor(workspace, name).includes(rule)) return ALLOW;
  return ask(page ? `Fetch ${page.href}` : `Call ${name} with ${JSON.stringify(args)}`, rule);
}

/** The file tools put the real value back in place of a mask. */
const restoresMasks = ({ tool: { category, context } }: Proposal): boolean =>
  (category === 'edit' || category === 'create') && (context?.includes('readSet') ?? false);

async function judgeCommand(command: string, folder: string, context: PolicyContext): Promise<Verdict> {
  const { workspace, mode, yes } = context;
  const guard = new PathGuard(workspace);
  // As in the shell tool, a link is followed before a `..` that comes after it.
  const path = pathFrom(rootOf(context), folder);
  const askWith = (why = '', rule?: string): Verdict => ({
    verdict: 'ask',
    reason: escapeLine(`${why} Run ${command}`.trimStart()),
    why: escapeLine(why.trim()),
    rule,
  });
  const where = realPath(path) === rootOf(context) ? '' : `It runs in ${folder}.`;
  const target = await protectedTarget(guard, command, path);
  if (target) return askWith(`It may write to ${target}, which is protected. ${where}`.trimEnd());
  if (mode === 'auto' || yes) return ALLOW;
  const risk = await guard.riskOf(path, 'read');
  if (risk) return askWith(`It runs in ${folder}, which ${risk}.`);
  const rules = (): string[] => rulesFor(workspace, SHELL_TOOL);
  const question = await checkCommand(command, { guard, cwd: realPath(path), rules, posix: systemShell().posix });
  return question ? askWith(`${question.warning ?? ''} ${where}`.trim(), question.rule) : ALLOW;
}

/** No mode and no rule lets a file tool reach a secret, a protected path or a path outside the workspace unasked. */
async function judgePaths({ tool: { name, effect }, args, paths }: Proposal, context: PolicyContext): Promise<Verdict> {
  const use = effect === 'read' ? 'read' : 'write';
  const guard = new PathGuard(context.workspace);
  const risks = await Promise.all(paths.map((path) => guard.riskOf(resolve(rootOf(context), path), use)));
  if (!risks.some(Boolean) && (use === 'read' || context.mode !== 'ask')) return ALLOW;
  if (paths.length === 0) return ask(`Call ${name} with ${JSON.stringify(args)}`);
  const targets = paths.map((path, index) => (risks[index] ? `${path}, which ${risks[index]}` : path));
  return ask(`Call ${name} on ${targets.join(' and ')}`);
}
