/** Makes the record of what a model is shown of a file. */
import { existsSync, readFileSync } from 'node:fs';
import { messageOf } from '../../../router/base/errors';
import { ifPresent, replaceFile } from '../../../router/base/stored';
import { blobPath, hashOf } from '../../../router/journal/blobs';
import { type Delivery, plainText, type View } from '../transcript/read-set';
import { keyOf } from '../workspace/paths';
import type { Workspace } from '../workspace/workspace';
import { sessionPaths } from './folder';

const MAX_INLINE_CHARACTERS = 400;

const unwritten = new Map<string, string>();

/** A part is made of whole lines, except that it may end within its last one. */
export function viewOf(blobs: string, text: string, line?: number): View {
  if (text.length <= MAX_INLINE_CHARACTERS) return { line, text };
  const blob = hashOf(text);
  if (!existsSync(blobPath(blobs, blob))) keepSoon(unsyncedPath(blobs, blob), text);
  return { line, blob };
}

/** Making a file takes longer than the read itself, so it happens once the answer has left. */
function keepSoon(path: string, text: string): void {
  if (unwritten.size === 0) setImmediate(writeCopies);
  unwritten.set(path, text);
}

function writeCopies(): void {
  const copies = [...unwritten];
  unwritten.clear();
  for (const [path, text] of copies) {
    try {
      replaceFile(path, text, { cache: true });
    } catch (error) {
      console.error(`A text that was read was not kept. ${messageOf(error)}`);
    }
  }
}

/** Undefined if it was lost. That costs only a second read, which is why no read waits for a sync. */
export function textOf(blobs: string, { text, blob }: View): string | undefined {
  if (!blob) return text;
  writeCopies();
  const bytes =
    ifPresent(() => readFileSync(blobPath(blobs, blob))) ?? ifPresent(() => readFileSync(unsyncedPath(blobs, blob)));
  return bytes && hashOf(bytes) === blob ? bytes.toString() : undefined;
}

/** A name of its own, so that an anchor never takes it for a durable copy. */
const unsyncedPath = (blobs: string, hash: string): string => `${blobPath(blobs, hash)}.seen`;

/** For a file attached to a message, or for a selection that starts at the beginning of `line`. */
export function deliveryOf(workspace: Workspace, session: string, path: string, text: string, line?: number): Delivery {
  const { blobs } = sessionPaths(workspace, session);
  const view = viewOf(blobs, plainText(text), line);
  // It is read by another process, which cannot wait for this one to write it.
  writeCopies();
  return { path: keyOf(workspace.root, path), views: [view] };
}
