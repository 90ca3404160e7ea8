/** Decides whether a call goes ahead, needs the person's approval, or is refused. */
import { resolve } from 'node:path';
import type { Capability } from '../../../router/protocol/node';
import { SHELL_TOOL, systemShell } from '../contracts/shell';
import type { Mode } from '../transcript/entries';
import type { Workspace } from '../workspace/workspace';
import { objectionTo, protectedTarget } from './commands';
import { concern, placeOf } from './places';
import { readRules } from './rules';

export interface Proposal {
  tool: Pick<Capability, 'name' | 'effect' | 'category' | 'subject' | 'context'>;
  args: Record<string, unknown>;
  /** The paths that its arguments name. */
  paths: string[];
}

interface Circumstances {
  workspace: Workspace;
  mode: Mode;
  /** The person has approved the commands of this turn in advance. */
  yes: boolean;
}

export type Verdict =
  | { verdict: 'allow' }
  /** `reason` is one line for the person. `rule` is what "always allow" would store. */
  | { verdict: 'ask'; reason: string; rule?: string }
  /** `reason` is for the model. */
  | { verdict: 'refuse'; reason: string };

const ALLOW: Verdict = { verdict: 'allow' };

/** The whole text on one line, with nothing in it that could move, hide or reorder the rest. */
function visible(text: string): string {
  return text
    .replaceAll('\n', ' ⏎ ')
    .replace(/\p{C}|[^\P{Z} ]/gu, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`)
    .replace(/ {9,}/g, ({ length }) => ` [${length} spaces] `);
}

const ask = (reason: string, rule?: string): Verdict => ({ verdict: 'ask', reason: visible(reason), rule });

const rulesFor = (workspace: Workspace, name: string): string[] =>
  readRules(workspace).flatMap(({ tool, rule }) => (tool === name ? rule : []));

export function judge(proposal: Proposal, circumstances: Circumstances): Verdict {
  const { tool, args } = proposal;
  const { name, effect, category } = tool;
  const subject = args[tool.subject ?? ''];
  const { workspace, mode, yes } = circumstances;
  if (mode === 'plan' && effect !== 'read')
    return { verdict: 'refuse', reason: `${name} is not available in plan mode, which only reads.` };
  if (category === 'command' && typeof subject === 'string') return judgeCommand(subject, circumstances);
  // A session can stop only the jobs that it was allowed to start.
  if (category === 'job') return ALLOW;
  if (effect !== 'outward') return judgePaths(proposal, circumstances);

  const page = category === 'fetch' && typeof subject === 'string' && URL.canParse(subject) && new URL(subject);
  const rule = page ? page.origin : name;
  if (mode === 'auto' || yes || rulesFor(workspace, name).includes(rule)) return ALLOW;
  return ask(page ? `Fetch ${page.href}` : `Call ${name} with ${JSON.stringify(args)}`, rule);
}

function judgeCommand(command: string, { workspace, mode, yes }: Circumstances): Verdict {
  const target = protectedTarget(workspace, command);
  if (target) return ask(`It may write to ${target}, which is protected. Run ${command}`);
  if (mode === 'auto' || yes) return ALLOW;
  const objection = objectionTo(workspace, command, () => rulesFor(workspace, SHELL_TOOL), systemShell().posix);
  return objection ? ask(`${objection.warning ?? ''} Run ${command}`.trimStart(), objection.rule) : ALLOW;
}

/** No mode and no rule lets a file tool reach a secret, a protected path or a place outside the workspace unasked. */
function judgePaths({ tool: { name, effect }, args, paths }: Proposal, { workspace, mode }: Circumstances): Verdict {
  const use = effect === 'read' ? 'read' : 'write';
  const concerns = paths.map((path) => concern(placeOf(workspace, resolve(workspace.root, path)), use));
  if (!concerns.some(Boolean) && (use === 'read' || mode !== 'ask')) return ALLOW;
  if (paths.length === 0) return ask(`Call ${name} with ${JSON.stringify(args)}`);
  const targets = paths.map((path, index) => (concerns[index] ? `${path}, which ${concerns[index]}` : path));
  return ask(`Call ${name} on ${targets.join(' and ')}`);
}
