/** Keeps what the model is told up to date: the system prompt, the tool list, and the instructions of nested folders. */

import { suitedTo, toolsOnBus } from '../lib/calls/pipeline';
import type { ToolSchema } from '../lib/transcript/messages';
import { promptDigest } from '../lib/transcript/projection';
import { summarizeCall } from '../lib/transcript/wording';
import { git } from '../lib/workspace/git';
import { gitRootOf, rootsOf } from '../lib/workspace/workspace';
import { formatInstructions, type Instructions, nestedInstructions, rootInstructions } from './instructions';
import { localToolNamed, localTools } from './local-tools';
import type { Session } from './session';
import { findSkills } from './skills';
import { type ProjectInfo, systemPrompt } from './system-prompt';

interface TurnContext {
  turn: unknown;
  project: ProjectInfo;
  nested(path: string): Instructions[];
  /** What the prompt was last worked out from. */
  basis: unknown[];
}

const turnContexts = new WeakMap<Session, TurnContext>();

/** Files are read once a turn. */
async function turnContextOf(session: Session): Promise<TurnContext> {
  const { state, workspace } = session;
  const known = turnContexts.get(session);
  if (known && known.turn === state.turn) return known;
  const project = {
    roots: rootsOf(workspace),
    instructions: rootInstructions(workspace),
    skills: await findSkills(workspace),
    branch: await branchOf(workspace.root),
  };
  const turnContext = { turn: state.turn, project, nested: nestedInstructions(workspace), basis: [] };
  turnContexts.set(session, turnContext);
  return turnContext;
}

/** Undefined outside a repository, on a detached head, and without git. */
async function branchOf(root: string): Promise<string | undefined> {
  if (!gitRootOf(root)) return undefined;
  return (await git(root, ['symbolic-ref', '--short', '--quiet', 'HEAD']).catch(() => undefined))?.trim();
}

export async function refreshPrompt(session: Session, model: string): Promise<void> {
  const turnContext = await turnContextOf(session);
  const { state, peer } = session;
  const { mode = 'default', owns } = state.settings;
  const basis = [peer.table.nodes, model, mode, owns, state.sender, state.withheldTools.length];
  if (basis.some((part, index) => part !== turnContext.basis[index])) {
    turnContext.basis = basis;
    const { project } = turnContext;
    const assignment = {
      mode,
      owns: owns ?? [],
      ...state.sender,
      startedAt: state.header?.at ?? 0,
      isChild: state.header?.parent !== undefined,
    };
    const system = systemPrompt(project, assignment);
    const tools = toolsFor(session, project, model);
    const sources = project.instructions.map(({ source }) => source);
    if (state.prompt?.digest !== promptDigest(state, system, tools))
      session.record({ type: 'prompt', system, tools, sources });
  }
  noticeNestedInstructions(session, turnContext);
}

/** By name, so that the same tools always give the same prefix for the provider's cache. */
function toolsFor(session: Session, project: ProjectInfo, model: string): ToolSchema[] {
  const { withheldTools, settings } = session.state;
  const local = localTools.filter((tool) => tool.offered(session, project)).map((tool) => tool.capability());
  const onBus = suitedTo(toolsOnBus(session.peer.table), model).filter(
    ({ name, effect }) => !localToolNamed(name) && (settings.mode !== 'plan' || effect === 'read'),
  );
  return [...onBus, ...local]
    .filter(({ name }) => !withheldTools.includes(name))
    .map(({ name, description, input }) => ({ name, description, input }))
    .sort((a, b) => (a.name < b.name ? -1 : 1));
}

function noticeNestedInstructions(session: Session, { nested }: TurnContext): void {
  const { state } = session;
  const parts = state.context.findLast((message) => message.role === 'assistant')?.parts ?? [];
  const named = parts.flatMap((part) => (part.type === 'call' ? summarizeCall(part).paths : []));
  const paths = [...named, ...Object.values(state.reads.next).map(({ path }) => path)];
  for (const found of paths.flatMap(nested)) {
    const { source } = found;
    if (state.sources.some((loaded) => loaded.source === source) || state.prompt?.sources.includes(source)) continue;
    session.record({
      type: 'notice',
      kind: 'instructions',
      source,
      text: `These instructions hold for their folder.\n${formatInstructions(found)}`,
    });
  }
}
