/** Who has changed the files that a session read, since it read them. */
import type { FileRead } from '../transcript/read-set';
import type { Workspace } from '../workspace/workspace';
import { toBytes } from './content';
import type { Author } from './edits';
import { latest, traceFiles } from './history';
import { loadEdits, readFamily } from './load';
import { describeAuthors } from './wording';

/**
 * For each of the files that some session has changed since, the authors of its versions since the one that was seen, in words.
 * `wasSeen` says whether some content is as the session was shown it.
 */
export async function authorsSinceRead(
  workspace: Workspace,
  session: string,
  reads: FileRead[],
  wasSeen: (key: string, bytes: Buffer) => boolean,
): Promise<Map<string, string>> {
  const described = new Map<string, string>();
  const keys = new Map(
    reads.map(({ path, views }) => [path, Math.max(1, ...views.flatMap(({ shown = [] }) => shown))]),
  );
  if (keys.size === 0) return described;
  const family = await readFamily(workspace, session);
  const { edits, disk, titleOf } = await loadEdits(workspace, family, family.parent.timeOf(1));
  const touchesOne = (author: Author): boolean =>
    author.kind !== 'person' && author.changes.some(({ key }) => keys.has(key));
  for (const history of await traceFiles(edits, touchesOne, disk)) {
    const key = [latest(history), ...history].find((version) => keys.has(version.key))?.key;
    if (key === undefined) continue;
    const readAt = family.parent.timeOf(keys.get(key) ?? 1);
    const authors: Author[] = [];
    for (const version of history.toReversed()) {
      if (version.author.kind !== 'person' && version.author.ended <= readAt) break;
      const bytes = version.key === key ? toBytes(await disk.linesOf(version.state)) : undefined;
      if (bytes && wasSeen(key, bytes)) break;
      authors.unshift(version.author);
    }
    if (authors.some(({ kind }) => kind !== 'person'))
      described.set(key, describeAuthors({ family, titleOf }, authors));
  }
  return described;
}
