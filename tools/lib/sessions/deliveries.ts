/** Makes the record of what a model is shown of a file. */
import { setImmediate as nextTurn } from 'node:timers/promises';
import { messageOf } from '../../../router/base/errors';
import { cacheBlob, getBlobIfPresent, hashOf } from '../../../router/journal/blobs';
import { secretsIn } from '../secrets/mask';
import { type Delivery, plainText, type View } from '../transcript/read-set';
import { keyOf } from '../workspace/paths';
import type { Workspace } from '../workspace/workspace';
import { sessionPaths } from './folder';

const MAX_INLINE_CHARACTERS = 400;

/** The copies that are not yet on disk, by folder and hash. */
const pending = new Map<string, { text: string; stored: Promise<void> }>();

/** A part is made of whole lines, except that it may end within its last one. */
export function viewOf(blobs: string, text: string, line?: number): View {
  // An inline text goes into the transcript, which holds no secret that was masked.
  if (text.length <= MAX_INLINE_CHARACTERS && secretsIn(text).length === 0) return { line, text };
  const blob = hashOf(text);
  const key = `${blobs}/${blob}`;
  if (!pending.has(key)) {
    // Making a file takes longer than the read itself, so it happens once the answer has left.
    const stored = nextTurn()
      .then(() => cacheBlob(blobs, blob, Buffer.from(text)))
      .catch((error: unknown) => console.error(`A text that was read was not kept. ${messageOf(error)}`))
      .finally(() => pending.delete(key));
    pending.set(key, { text, stored });
  }
  return { line, blob };
}

/** Undefined if it was lost. That costs only a second read, which is why no read waits for a sync. */
export function textOf(blobs: string, { text, blob }: View): string | undefined {
  if (!blob) return text;
  return pending.get(`${blobs}/${blob}`)?.text ?? getBlobIfPresent(blobs, blob)?.toString();
}

/** For a file attached to a message, or for a selection that starts at the beginning of `line`. */
export async function deliveryOf(
  workspace: Workspace,
  session: string,
  path: string,
  text: string,
  line?: number,
): Promise<Delivery> {
  const { blobs } = sessionPaths(workspace, session);
  const view = viewOf(blobs, plainText(text), line);
  // It is read by another process, which cannot wait for this one to write it.
  await pending.get(`${blobs}/${view.blob}`)?.stored;
  return { path: keyOf(workspace.root, path), views: [view] };
}
