/** The harness's part in read sets: what goes with a write, what becomes of a refusal, and the notice before a round. */
import { resolve } from 'node:path';
import * as z from 'zod';
import { LogosError } from '../../router/base/errors';
import { within } from '../../router/base/signal';
import { supplies } from '../../router/protocol/table';
import { unsavedPaths } from '../lib/contracts/editor';
import { changesIn, type WriterContext } from '../lib/contracts/files';
import { maskSecrets } from '../lib/secrets/mask';
import type { DraftOf } from '../lib/transcript/entries';
import { type FileRead, latestReads, timesChanged, wasReadAt } from '../lib/transcript/read-set';
import { CONFIRM_WRITE, isStale } from '../lib/transcript/refusals';
import { shardLabel } from '../lib/transcript/shard-reads';
import type { OpenCall, SessionState } from '../lib/transcript/state';
import { settledStamp } from '../lib/workspace/stamp';
import { resultBudget } from './budget';
import { type LocalTool, localTool } from './local-tool';
import type { Session } from './session';

/** After it has been told of this many changes to a file or a shard, the model may confirm a write without seeing the next. */
const CHANGES_BEFORE_WAIVER = 2;
/** When writes are refused in this many rounds in a row, the person is asked whether to write anyway. */
const ROUNDS_BEFORE_ASKING = 3;

/** The `readSet` context of a call. */
export function readSetContext({ state }: Session, call?: OpenCall): WriterContext {
  const { confirms, answer } = call ?? {};
  const { reads, shardReads, refusals, settings, header } = state;
  // No notice reports the changes of a shard, so the model hears of one with each refusal.
  const timesTold = (path: string): number =>
    shardReads.some(({ key }) => shardLabel(key) === path) ? refusals.rounds : timesChanged(reads, path);
  const sent = ({ path, views }: FileRead): FileRead => ({ path, views });
  // A file that the session has edited is the same in `seen` and `next`, so it is sent only once.
  const differs = ([slot, { views }]: [string, FileRead]): boolean =>
    reads.seen[slot] ? views !== reads.seen[slot].views : views.length > 0;
  return {
    seen: Object.values(reads.seen).map(sent),
    next: Object.entries(reads.next)
      .filter(differs)
      .map(([, file]) => sent(file)),
    waived: confirms?.over.filter((path) => timesTold(path) >= CHANGES_BEFORE_WAIVER) ?? [],
    anyway: answer?.to.kind === 'stale' && answer.yes,
    verbatim: confirms?.placeholder,
    owns: settings.owns ?? [],
    parent: header?.parent?.session,
    title: settings.title,
  };
}

export const asksIfRefused = ({ refusals }: SessionState): boolean => refusals.rounds + 1 >= ROUNDS_BEFORE_ASKING;

/** Adds to a refusal what the model can do next, or puts the write to the person. Other results pass as they are. */
export function afterRefusal({ state, stopped }: Session, result: DraftOf<'result'>): DraftOf<'result' | 'ask'> {
  const { code, call, text, details } = result;
  if (code === 'Placeholder')
    return {
      ...result,
      text: `${text}If you do mean to lose those lines, ${CONFIRM_WRITE} {"call": "${call}"} applies it.`,
    };
  if (!isStale(code) || !details?.targets) return result;
  if (asksIfRefused(state) && !stopped.aborted) {
    const changed = details.stale?.[0]?.path;
    const reason = `${changed} keeps changing after the session reads it. Write ${details.targets.join(' and ')} anyway?`;
    return { type: 'ask', kind: 'stale', call, reason, detail: text };
  }
  const advice =
    code === 'CrossShardStale'
      ? `If your write is still right, ${CONFIRM_WRITE} {"call": "${call}"} applies it as it is. If not, make it again.`
      : 'Make your change again on top of this, and keep theirs.';
  return { ...result, text: text + advice };
}

/** The fold turns a call that names a refused write into that write, so this runs only for one that names none. */
export const confirmWrite: LocalTool = localTool({
  name: CONFIRM_WRITE,
  category: 'edit',
  title: 'Confirm the write',
  subject: 'call',
  description: 'Apply a refused write as it is, where the refusal offers that and you have checked that it is right.',
  input: z.object({ call: z.string().describe('The id in the refusal, such as "c12".') }),
  run({ call }) {
    throw new LogosError(
      'InvalidArguments',
      `"${call}" is not a write that can be confirmed: its refusal did not offer that, it has been confirmed already, or its target has changed. Make the write again.`,
    );
  },
});

/** The stamp at which each file was last found to match its views. */
const checked = new WeakMap<FileRead['views'], string>();

/**
 * Tells the model what has changed in its read set. The files tool is asked only about files that may have changed.
 * If it cannot answer, the round goes ahead: a write is checked in any case.
 */
export async function noticeChanges(session: Session): Promise<void> {
  const { state, peer, workspace } = session;
  const files = latestReads(state.reads);
  if (files.length === 0 || !supplies(peer.table).has(changesIn.name)) return;
  const unsaved = unsavedPaths(peer);
  const maybeChanged = files
    .map(({ path, views }) => {
      const absolute = resolve(workspace.root, path);
      return { file: { path, views }, stamp: unsaved.has(absolute) ? undefined : settledStamp(absolute) };
    })
    .filter(({ file, stamp }) => !stamp || (checked.get(file.views) !== stamp && !wasReadAt(file.views, stamp)));
  if (maybeChanged.length === 0) return;

  const { seq } = state;
  const input = { files: maybeChanged.map(({ file }) => file), room: resultBudget(state) };
  const onWaiting = (reason: string): void => session.waiting(changesIn.name, reason);
  const asked = peer.request(changesIn, input, { session: session.ref, signal: session.stopped, onWaiting });
  const changes = await within(asked, { abort: session.stopped }).catch(() => undefined);
  onWaiting('');
  if (!changes) return;
  // A message that came meanwhile may have delivered newer views.
  if (state.seq !== seq && changes.text) return noticeChanges(session);
  for (const { file, stamp } of maybeChanged) if (stamp) checked.set(file.views, stamp);
  if (!changes.text) return;
  const text = `Files that you have read have changed since.\n${maskSecrets(workspace, changes.text)}`;
  session.record({ type: 'notice', kind: 'changes', text, delivered: changes.delivered });
}
