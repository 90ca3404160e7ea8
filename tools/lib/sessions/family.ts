/** A session and the children that it has handed tasks to. */
import type { OpenQuestion } from '../transcript/state';
import type { Workspace } from '../workspace/workspace';
import { sessionIds } from './folder';
import { loadSession } from './load';

export const childId = (parent: string, call: string, index: number): string => `${parent}-${call}-${index + 1}`;

/** What the session asks, or else what the first of its children asks. */
export async function familyQuestion(
  workspace: Workspace,
  id: string,
): Promise<{ session: string; question: OpenQuestion } | undefined> {
  const { question } = (await loadSession(workspace, id)).state;
  if (question) return { session: id, question };
  for (const session of sessionIds(workspace).filter((other) => other.startsWith(`${id}-c`))) {
    // A child that is damaged, or is just being made, asks nothing. Its parent reports on it.
    const child = await loadSession(workspace, session).catch(() => undefined);
    if (child?.state.question) return { session, question: child.state.question };
  }
  return undefined;
}
