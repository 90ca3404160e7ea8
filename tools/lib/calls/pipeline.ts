/**
 * The one path of a tool call, whoever makes it: `prepare`, `authorize`, `execute` and `finalize`. A session's harness
 * and `logos mcp` both run these stages. They differ only in how they ask the person, and in what they record between.
 */

import { LogosError } from '../../../router/base/errors';
import type { CallOptions } from '../../../router/peer/calls';
import type { Peer } from '../../../router/peer/peer';
import type { Outcome, SessionRef } from '../../../router/protocol/frames';
import type { Capability } from '../../../router/protocol/node';
import { availability, supplies, type Table } from '../../../router/protocol/table';
import { judge, type Proposal, type Verdict } from '../approval/policy';
import { withoutKeys } from '../config/environment';
import { maskFailure, maskingProgress, maskOutput } from '../secrets/results';
import { mapPatchPaths, patchIn, patchPaths } from '../text/patch';
import type { Mode } from '../transcript/entries';
import { shorten, type ToolOutput } from '../transcript/output';
import { normalizePath } from '../workspace/spelling';
import type { Workspace } from '../workspace/workspace';
import { fitArguments } from './arguments';
import { type CallContext, type ContextPart, isContextPart, wants } from './context';
import { BRIEF_CHARACTERS, cutLog } from './cut-log';

/** Whoever makes a call. */
export interface CallOrigin {
  peer: Peer;
  workspace: Workspace;
  session: SessionRef;
  mode: Mode;
  /** The person has approved the commands of this turn in advance. */
  yes: boolean;
  /** The most characters of a result that its model is shown. Without it, results are never shortened. */
  budget?: number;
  readSet(): CallContext['readSet'];
  shardReads(): CallContext['shardReads'];
}

export interface PreparedCall extends Proposal {
  origin: CallOrigin;
  /** Told to the model with the result: what was left out of its arguments. */
  note?: string;
}

/** The tools that a model can be offered, by name, so that the same tools give the same prefix for a provider's cache. */
export function toolsOnBus(table: Table): Capability[] {
  // A provider that was lost is expected back, and a call to it waits.
  return [...supplies(table).values()]
    .filter(
      ({ node, capability }) => capability.kind === 'tool' && ['ready', 'lost'].includes(availability(table, node)),
    )
    .map(({ capability }) => capability)
    .sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** Leaves out the tools that are meant for other models, and those that a tool meant for this model replaces. An MCP client gives no model. */
export function suitedTo(tools: Capability[], model = ''): Capability[] {
  const suited = tools.filter(({ models }) => models?.some((part) => model.toLowerCase().includes(part)) ?? true);
  const replaced = new Set(suited.flatMap(({ replaces = [] }) => replaces));
  return suited.filter(({ name }) => !replaced.has(name));
}

/** A tool that does not say which of its arguments are paths has these checked. */
const USUAL_PATHS = ['path', 'from', 'to'];

/** Fits the arguments to the tool's schema, and spells its paths as the disk does. It throws `InvalidArguments`. */
export function prepare(origin: CallOrigin, tool: Capability, given: Record<string, unknown>): PreparedCall {
  const { args, ignored } = fitArguments(tool, given);
  const respell = (path: string): string => normalizePath(origin.session.root ?? origin.workspace.root, path);
  const respelt = [tool.paths ?? [], tool.patch ?? []].flat().flatMap((name) => {
    const text = args[name];
    return typeof text === 'string' ? [[name, name === tool.patch ? mapPatchPaths(text, respell) : respell(text)]] : [];
  });
  const note = ignored.length > 0 ? `[${tool.name} has no use for: ${ignored.join(', ')}.]` : undefined;
  return { ...alreadyPrepared(origin, tool, { ...args, ...Object.fromEntries(respelt) }), note };
}

/** For arguments that `prepare` has made, which a session keeps in its transcript from one stage to the next. */
export function alreadyPrepared(origin: CallOrigin, tool: Capability, args: Record<string, unknown>): PreparedCall {
  const paths = (tool.paths ?? USUAL_PATHS).map((name) => args[name]).filter((path) => typeof path === 'string');
  return { origin, tool, args, paths: [...paths, ...patchPaths(patchIn(tool, args))] };
}

export type Authorization = Exclude<Verdict, { verdict: 'refuse' }>;

/** Says whether the call may go ahead or needs the person's approval. It throws `Denied` if it may not run at all. */
export async function authorize(call: PreparedCall): Promise<Authorization> {
  const verdict = await judge(call, call.origin);
  if (verdict.verdict === 'refuse') throw new LogosError('Denied', verdict.reason);
  return verdict;
}

interface ExecuteOptions extends Omit<CallOptions, 'session' | 'context'> {
  /** The id of the write that was sent just before this one, without waiting for its result. */
  follows?: string;
}

/** Sends the call straight to its provider, with the parts of the context that the tool asked for. */
export function execute(
  { origin, tool, args }: PreparedCall,
  { follows, ...options }: ExecuteOptions,
): Promise<Outcome> {
  const parts: { [Part in ContextPart]: () => CallContext[Part] | undefined } = {
    environment: () => withoutKeys(process.env, origin.workspace.home),
    readSet: () => (follows && wants(tool, 'follows') ? undefined : origin.readSet()),
    shardReads: () => origin.shardReads(),
    budget: () => origin.budget,
    follows: () => follows,
  };
  const wanted = tool.context?.filter(isContextPart);
  const context = wanted && Object.fromEntries(wanted.map((part) => [part, parts[part]()]));
  const { peer, workspace, session } = origin;
  const onProgress = options.onProgress && maskingProgress(workspace, options.onProgress);
  return peer
    .dispatch(tool.name, args, { ...options, onProgress, session, context })
    .catch((error: unknown) => Promise.reject(maskFailure(workspace, error)));
}

interface FinalOutput extends ToolOutput {
  /** The whole text, if `text` is only a part of it. */
  whole?: string;
}

/** Shapes a result, or the message of a failure, for the model. `id` is what `read_output` will know the whole by. */
export async function finalize({ workspace, budget }: CallOrigin, id: string, raw: ToolOutput): Promise<FinalOutput> {
  const output = await maskOutput(workspace, raw);
  if (budget === undefined) return output;
  const limit = output.details?.brief ? Math.min(budget, BRIEF_CHARACTERS) : budget;
  // A tool that kept to the budget is not cut because a mask is longer than its value.
  if (Math.min(raw.text.length, output.text.length) <= limit) return output;
  const isLog = output.details?.exitCode !== undefined;
  return {
    ...output,
    text: isLog ? cutLog(output.text, { usual: limit, most: budget }, id) : shorten(output.text, budget, id),
    whole: output.text,
    // No one knows which part of a file was cut away, so the file does not count as read.
    delivered: undefined,
    shards: output.shards?.map((read) => ({ ...read, partial: true })),
  };
}
