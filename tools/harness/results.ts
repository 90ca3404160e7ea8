/** Joins a session to the ends of the pipeline: what goes out with a call, and the entry for what comes back. */
import * as z from 'zod';
import { toFailure } from '../../router/base/errors';
import { putBlob, putImage } from '../../router/journal/blobs';
import { UndoPlan } from '../../router/protocol/anchor';
import type { Outcome } from '../../router/protocol/frames';
import { type CallOrigin, finalize } from '../lib/calls/pipeline';
import { undoNotice } from '../lib/changes/undo';
import type { DraftOf } from '../lib/transcript/entries';
import type { Image } from '../lib/transcript/messages';
import { type ToolOutput, toOutput, withNote } from '../lib/transcript/output';
import { notRun } from '../lib/transcript/recovery';
import { shardsSeen } from '../lib/transcript/shard-reads';
import type { OpenCall } from '../lib/transcript/state';
import { resultBudget } from './budget';
import { readSetContext } from './reads';
import type { Session } from './session';

export function originOf(session: Session, call?: OpenCall): CallOrigin {
  const { peer, workspace, state } = session;
  return {
    peer,
    workspace,
    session: session.ref,
    mode: state.settings.mode ?? 'default',
    yes: state.turn?.yes ?? false,
    budget: resultBudget(state),
    readSet: () => readSetContext(session, call),
    shardReads: () => shardsSeen(state.shardReads),
  };
}

export async function resultOf(session: Session, call: OpenCall, outcome: Outcome): Promise<DraftOf<'result'>> {
  const { value, anchor, recovered } = outcome;
  const output = call.by === 'undo' ? { text: undoNotice(call.args, UndoPlan.parse(value)) } : toOutput(value);
  return { ...(await finalResult(session, call, output)), anchor, recovered };
}

export function failedResult(session: Session, call: OpenCall, error: unknown): Promise<DraftOf<'result'>> {
  const { code, message } = toFailure(error);
  const text = call.by === 'undo' ? `The person tried to take back some of your changes. ${message}` : message;
  return finalResult(session, call, { text, isError: true, code });
}

/** The entry is of bounded size: images, and the whole of a text that was shortened, are stored beside the transcript. */
export async function finalResult(session: Session, call: OpenCall, output: ToolOutput): Promise<DraftOf<'result'>> {
  const { whole, images, ...result } = withNote(await finalize(originOf(session, call), call.id, output), call.note);
  const { blobs } = session.paths;
  const storeImage = async ({ data, mediaType }: { data: string; mediaType: string }): Promise<Image> => ({
    blob: await putImage(blobs, Buffer.from(data, 'base64')),
    mediaType,
  });
  return session.store(async () => ({
    ...result,
    type: 'result',
    call: call.id,
    images: images && (await Promise.all(images.map(storeImage))),
    full: whole && (await putBlob(blobs, whole)),
  }));
}

const Unknown = z.object({ output: z.string() });

/**
 * Asks the person what to do about a call whose outcome is unknown. "Go on" runs nothing, so one such answer also covers
 * the other writes that were under way when it was given.
 */
export function afterUnknown(
  { state, stopped }: Session,
  call: OpenCall,
  error: unknown,
  output: string,
): DraftOf<'result' | 'ask'> {
  if (stopped.aborted) return notRun(call, 'the person stopped the turn');
  const wentOn = ({ answer, result }: OpenCall): boolean =>
    answer?.to.kind === 'unknown' && !answer.yes && (result?.seq ?? 0) > (call.dispatch?.seq ?? 0);
  if (state.calls.some(wentOn)) return notRun(call, 'the person chose to go on without running it again');

  const { message, data } = toFailure(error);
  const isAlone = !state.calls.some((other) => other !== call && other.dispatch);
  return {
    type: 'ask',
    kind: 'unknown',
    call: call.id,
    reason: isAlone ? message : `${message} Going on also covers any write that was sent with it and is unknown too.`,
    detail: Unknown.safeParse(data).data?.output ?? output,
  };
}
