/** Turns what a tool proposes into an anchor and a result. It changes no file of the workspace. */

import { LogosError } from '../../router/base/errors';
import { hashOf, putBlobs } from '../../router/journal/blobs';
import type { Call } from '../../router/peer/call';
import type { KeyChange } from '../../router/protocol/anchor';
import { type FileState, fileState } from '../lib/contracts/files';
import { unmask } from '../lib/secrets/mask';
import { cutLine } from '../lib/text/lines';
import type { ToolOutput } from '../lib/transcript/output';
import type { Delivery } from '../lib/transcript/read-set';
import { keyOf } from '../lib/workspace/paths';
import { type DiskFile, requireFits } from './disk';
import { type DraftFile, type Target, textInDraft, textOnDisk, WriteDraft } from './draft';
import { formatOf } from './format';
import { findPlaceholder, isWrappedInFence } from './placeholders';
import type { ReadCheck } from './read-check';
import type { Services } from './services';
import { shownText } from './text';
import { covers } from './views';

export interface Proposer {
  call: Call;
  /** Makes its changes on the draft, and returns what to tell the model. */
  propose(draft: WriteDraft): string;
}

export interface FilePlan {
  changes: KeyChange<FileState>[];
  result: ToolOutput;
}

/** `files` holds the targets by key. It resolves when the contents that the anchor names are durable. */
export async function planWrite(
  { workspace, store, joined }: Services,
  check: ReadCheck | undefined,
  { call, propose }: Proposer,
  files: Map<string, DiskFile | undefined>,
): Promise<FilePlan> {
  const peer = await joined;
  const targetAt = (path: string): Target => {
    const key = keyOf(workspace.root, path);
    if (!files.has(key)) throw new LogosError('Changed', `Nothing was written: ${path} has just become another file.`);
    return { key, file: files.get(key), format: formatOf(workspace, peer, key) };
  };
  const draft = new WriteDraft(workspace.root, targetAt, (...texts) => unmask(workspace, ...texts));
  const text = propose(draft);
  const outcomes = draft.files;
  const contents = new Map<string, Buffer>();
  const keep = (bytes: Buffer): string => {
    const hash = hashOf(bytes);
    contents.set(hash, bytes);
    return hash;
  };
  const stateOf = ({ file }: Target): FileState => (file ? fileState(keep(file.bytes), file.stats.mode) : null);

  const made = outcomes.filter(({ target, bytes }) => !bytes || !target.file?.bytes.equals(bytes));
  if (check) for (const { overwrites, source } of made) if (overwrites) requireSeen(check, source);
  const refusal = check && !check.readSet.author.verbatim && placeholderRefusal(made);
  if (refusal) return { changes: [], result: refusal };
  const changes = made.map(({ target, bytes, source }): KeyChange<FileState> => {
    const { key, file } = target;
    if (file && bytes && (file.stats.mode & 0o222) === 0) {
      throw new LogosError('ReadOnly', `${key} is marked read-only. Ask the person before you change that.`);
    }
    // A larger file could not be loaded again, to finish this write after a crash or to undo it.
    requireFits(`${key} would have`, bytes?.length ?? 0);
    const before = stateOf(target);
    const origin = source.key === key ? before : stateOf(source);
    return { key, before, after: bytes ? { executable: false, ...origin, hash: keep(bytes) } : null };
  });
  await putBlobs(store.blobsOf(call), contents);
  const { moved } = draft;
  const result: ToolOutput = { text, details: { diff: draft.diff(), moved: moved.length > 0 ? moved : undefined } };
  return { changes, result: check ? withDeliveries(result, check, outcomes) : result };
}

function requireSeen({ readSet, comparison }: ReadCheck, { key, file, format }: Target): void {
  const views = readSet.seen.get(key)?.views ?? [];
  if (!file || readSet.author.anyway || covers(comparison.open(views), shownText(file.bytes, format))) return;
  throw new LogosError(
    'NotRead',
    `Nothing was written: ${key} exists, and you have not read ${views.length > 0 ? 'all of ' : ''}it as it is now. Read it first, or change only a part of it.`,
  );
}

function whyNotContent(file: DraftFile): string | undefined {
  const { key } = file.target;
  const [before, after] = [textOnDisk(file.source) ?? '', textInDraft(file) ?? ''];
  const asGiven = 'Text is stored exactly as you give it.';
  if (isWrappedInFence(key, before, after))
    return `${key} would be one Markdown code block. ${asGiven} Leave out the fence.`;
  const found = findPlaceholder(key, before, after);
  if (!found) return undefined;
  const lost = found.lost === 1 ? 'one line' : `${found.lost} lines`;
  return `this line is a placeholder or a tool's decoration, and would replace ${lost} of ${key}:\n${cutLine(found.line, 200)}\n${asGiven} Write it out in full, or edit only the part that changes.`;
}

function placeholderRefusal(files: DraftFile[]): ToolOutput | undefined {
  for (const file of files) {
    const problem = whyNotContent(file);
    if (!problem) continue;
    return {
      text: `Nothing was written: ${problem}\n`,
      isError: true,
      code: 'Placeholder',
      details: { targets: files.map(({ target }) => target.key) },
    };
  }
  return undefined;
}

function withDeliveries(result: ToolOutput, { readSet, comparison }: ReadCheck, outcomes: DraftFile[]): ToolOutput {
  const delivered = outcomes.map(({ target, source, views }): Delivery => {
    const [seen, next] = [readSet.seen, readSet.next].map((files) => files.get(source.key)?.views);
    const carried = (before: Delivery['views'] = []): Delivery['views'] =>
      comparison.keep(views(comparison.open(before)));
    const differ = next && JSON.stringify(next) !== JSON.stringify(seen);
    return { path: target.key, after: 'edit', views: carried(next ?? seen), known: differ ? carried(seen) : undefined };
  });
  let { text } = result;
  for (const file of readSet.author.waived.flatMap((path) => readSet.seen.get(path) ?? [])) {
    if (comparison.holds(file)) continue;
    delivered.push({ path: file.path, after: 'edit', views: [] });
    text += `\n${file.path} keeps changing, so your writes are no longer checked against it. Read it again before you rely on it.`;
  }
  return { ...result, text, delivered };
}
