/** Turns what a tool proposes into an anchor and a result. It changes no file of the workspace. */

import { LogosError } from '../../router/base/errors';
import { hashOf, putBlobs } from '../../router/journal/blobs';
import type { Call } from '../../router/peer/call';
import type { KeyChange } from '../../router/protocol/anchor';
import { type FileState, fileState } from '../lib/contracts/files';
import type { ToolOutput } from '../lib/transcript/output';
import type { Delivery } from '../lib/transcript/read-set';
import { keyOf } from '../lib/workspace/paths';
import { type DiskFile, requireFits } from './disk';
import type { ReadCheck } from './read-check';
import type { Services } from './services';
import { shownText } from './text';
import { covers, type TextView } from './views';

export interface Target {
  key: string;
  file: DiskFile | undefined;
}

/** What becomes of one file. */
interface ProposedFile {
  target: Target;
  /** Undefined removes it. */
  bytes: Buffer | undefined;
  /** Where it takes its permissions and its views from, if not from itself. */
  source?: Target;
  /** It replaces whatever its target holds, all of which its author must have seen. */
  overwrites?: boolean;
  /** What the model knows of it afterwards, given what it knew before. */
  views(before: TextView[]): TextView[];
}

export interface Proposal {
  outcomes: ProposedFile[];
  text: string;
  diff: string;
}

export interface Proposer {
  call: Call;
  propose(target: (path: string) => Target): Proposal;
}

export interface FilePlan {
  changes: KeyChange<FileState>[];
  result: ToolOutput;
  /** What each changed file will show. Undefined for one that is removed. */
  texts: { key: string; text: string | undefined }[];
}

/** `files` holds the targets by key. It resolves when the contents that the anchor names are durable. */
export async function planWrite(
  { workspace, store }: Services,
  check: ReadCheck | undefined,
  { call, propose }: Proposer,
  files: Map<string, DiskFile | undefined>,
): Promise<FilePlan> {
  const { outcomes, text, diff } = propose((path) => {
    const key = keyOf(workspace.root, path);
    return { key, file: files.get(key) };
  });
  const contents = new Map<string, Buffer>();
  const keep = (bytes: Buffer): string => {
    const hash = hashOf(bytes);
    contents.set(hash, bytes);
    return hash;
  };
  const stateOf = ({ file }: Target): FileState => (file ? fileState(keep(file.bytes), file.stats.mode) : null);

  const made = outcomes.filter(({ target, bytes }) => !bytes || !target.file?.bytes.equals(bytes));
  const changes = made.map(({ target, bytes, source, overwrites }): KeyChange<FileState> => {
    const { key, file } = target;
    if (file && bytes && (file.stats.mode & 0o222) === 0) {
      throw new LogosError('ReadOnly', `${key} is marked read-only. Ask the person before you change that.`);
    }
    // A larger file could not be loaded again, to finish this write after a crash or to undo it.
    requireFits(`${key} would have`, bytes?.length ?? 0);
    if (check && overwrites) requireSeen(check, target);
    const before = stateOf(target);
    const origin = source ? stateOf(source) : before;
    return { key, before, after: bytes ? { executable: false, ...origin, hash: keep(bytes) } : null };
  });
  await putBlobs(store.blobsOf(call), contents);
  const result: ToolOutput = { text, details: { diff } };
  const texts = made.map(({ target, bytes }) => ({ key: target.key, text: bytes && shownText(bytes) }));
  return { changes, texts, result: check ? withDeliveries(result, check, outcomes) : result };
}

function requireSeen({ readSet, comparison }: ReadCheck, { key, file }: Target): void {
  const views = readSet.seen.get(key)?.views ?? [];
  if (!file || readSet.author.anyway || covers(comparison.open(views), shownText(file.bytes))) return;
  throw new LogosError(
    'NotRead',
    `Nothing was written: ${key} exists, and you have not read ${views.length > 0 ? 'all of ' : ''}it as it is now. Read it first, or change a part with edit_file.`,
  );
}

function withDeliveries(result: ToolOutput, { readSet, comparison }: ReadCheck, outcomes: ProposedFile[]): ToolOutput {
  const delivered = outcomes.map(({ target, source = target, views }): Delivery => {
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
