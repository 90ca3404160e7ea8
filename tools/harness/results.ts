/** Turns what a tool returned, or threw, into a result entry of bounded size. */

import { toFailure } from '../../router/base/errors';
import { putBlob } from '../../router/journal/blobs';
import { UndoPlan } from '../../router/protocol/anchor';
import type { Outcome } from '../../router/protocol/frames';
import type { DraftOf } from '../lib/transcript/entries';
import { type ToolOutput, toOutput } from '../lib/transcript/output';
import type { OpenCall } from '../lib/transcript/state';
import { resultBudget, shorten } from './budget';
import type { Session } from './session';

export function resultOf(session: Session, call: OpenCall, { value, anchor, recovered }: Outcome): DraftOf<'result'> {
  const output = call.by === 'undo' ? { text: undoNotice(UndoPlan.parse(value)) } : toOutput(value);
  return { ...fromOutput(session, call, output), anchor, recovered };
}

export function failedResult(session: Session, call: OpenCall, error: unknown): DraftOf<'result'> {
  const { code, message } = toFailure(error);
  const text = call.by === 'undo' ? `The person tried to take back some of your changes. ${message}` : message;
  return { ...fromOutput(session, call, { text, isError: true }), code };
}

export function fromOutput({ paths, state }: Session, { id }: OpenCall, output: ToolOutput): DraftOf<'result'> {
  const images = output.images?.map(({ data, mediaType }) => ({
    blob: putBlob(paths.blobs, Buffer.from(data, 'base64')),
    mediaType,
  }));
  const result = { ...output, type: 'result' as const, call: id, images };
  const { text } = output;
  const budget = resultBudget(state);
  if (text.length <= budget) return result;

  return {
    ...result,
    text: shorten(text, budget, id),
    full: putBlob(paths.blobs, text),
    // A file that was shown only in part, and no one knows which, has not been read.
    delivered: undefined,
    shards: output.shards?.map((read) => ({ ...read, partial: true })),
  };
}

const LISTED_KEYS = 50;

function undoNotice({ changes, overlaps }: UndoPlan): string {
  const list = (keys: string[]): string =>
    keys.slice(0, LISTED_KEYS).join(', ') + (keys.length > LISTED_KEYS ? ' and more' : '');
  const changed = changes.map(({ key }) => key);
  const kept = overlaps.filter((key) => !changed.includes(key));
  return [
    changed.length > 0
      ? `The person took back earlier changes to ${list(changed)}.`
      : 'The person asked for an undo, which changed nothing.',
    kept.length > 0 ? ` Later changes overlap in ${list(kept)}, so those stay as they were.` : '',
    changed.length > 0 ? ' Read them again before you rely on them.' : '',
  ].join('');
}
