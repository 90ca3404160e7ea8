/** Which sessions own paths. A harness posts a claim while its turn is open. A claim is only a hint: the transcript decides. */
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { namesIn, readStored, writeCache } from '../../../router/base/stored';
import type { SessionState } from '../transcript/state';
import type { Workspace } from '../workspace/workspace';

const PathClaim = z.object({ format: z.literal(1), session: z.string(), owns: z.array(z.string()) });
export type PathClaim = z.infer<typeof PathClaim>;

const folderOf = ({ stateDir }: Workspace): string => join(stateDir, 'owners');

export const ownedBy = ({ turn, settings }: SessionState): string[] | undefined =>
  turn && settings.owns?.length ? settings.owns : undefined;

export function postClaim(workspace: Workspace, session: string, owns: string[] | undefined): void {
  const path = join(folderOf(workspace), `${session}.json`);
  if (owns) writeCache(path, { format: 1, session, owns });
  else rmSync(path, { force: true });
}

export function postedClaims(workspace: Workspace): PathClaim[] {
  const folder = folderOf(workspace);
  return namesIn(folder)
    .filter((name) => name.endsWith('.json'))
    .flatMap((name) => readStored(join(folder, name), PathClaim, { cache: true }) ?? []);
}
