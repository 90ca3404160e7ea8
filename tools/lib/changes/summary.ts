/** How much a turn, or a whole session, has changed: what remains of it on disk now. */
import type { Workspace } from '../workspace/workspace';
import { countChangedLines } from './account';
import { loadAccount } from './load';
import type { UndoScope } from './scope';

export interface ChangeSummary {
  /** `from` is the earlier name of a file that was moved. */
  files: { key: string; from?: string; added: number; removed: number }[];
  added: number;
  removed: number;
}

export async function summarizeChanges(
  workspace: Workspace,
  session: string,
  scope: UndoScope,
): Promise<ChangeSummary> {
  const { files } = await loadAccount(workspace, session, scope);
  return {
    files: files
      .map(({ key, move, hunks }) => ({ key, from: move?.before, ...countChangedLines(hunks) }))
      .sort((a, b) => (a.key < b.key ? -1 : 1)),
    ...countChangedLines(files.flatMap(({ hunks }) => hunks)),
  };
}
