/** Previews an undo, and carries one out through the session's harness. */

import { LogosError } from '../../../router/base/errors';
import { type OnOverlap, UndoPlan } from '../../../router/protocol/anchor';
import type { Client } from '../client/bus';
import type { EntryOf } from '../transcript/entries';
import { type Irreversible, type UndoScope, UndoSelection } from '../transcript/undo';
import type { Workspace } from '../workspace/workspace';
import { existingSession } from './folder';
import { loadSession, replayTranscript } from './load';
import { steer } from './steer';
import { watchUntil } from './watch';

export interface UndoPreview {
  /** What would change, by store. An overlapping key is listed with what overwriting it would do. */
  stores: (UndoPlan & { store: string })[];
  /** Outward calls in the same span, which stay as they are. */
  irreversible: Irreversible[];
}

export async function selectUndo(workspace: Workspace, session: string, scope: UndoScope): Promise<UndoSelection> {
  const selection = new UndoSelection(scope);
  const { seq } = await replayTranscript(existingSession(workspace, session).transcript, (entry) =>
    selection.add(entry),
  );
  const named = scope.only ?? scope.after ?? 0;
  if (named < 0 || named > seq) {
    throw new LogosError(
      'InvalidArguments',
      `Session ${session} has no entry ${named}. Its entries run from 1 to ${seq}.`,
    );
  }
  return selection;
}

export async function previewUndo(
  { peer, workspace }: Client,
  session: string,
  scope: UndoScope,
): Promise<UndoPreview> {
  const { changes, irreversible } = await selectUndo(workspace, session, scope);
  const options = { session: { id: session, blobs: existingSession(workspace, session).blobs } };
  const stores = [...changes].map(async ([store, list]) => {
    const plan = await peer.call(`${store}.preview`, { changes: list, onOverlap: 'overwrite' }, options);
    return { store, ...UndoPlan.parse(plan) };
  });
  return { stores: await Promise.all(stores), irreversible };
}

/** Resolves with the results of the undo, one for each store, and throws if one of them failed. */
export async function undo(
  client: Client,
  session: string,
  scope: UndoScope,
  onOverlap?: OnOverlap,
): Promise<EntryOf<'result'>[]> {
  const from = await loadSession(client.workspace, session);
  const seq = await steer(client, session, { type: 'undo', scope, onOverlap });
  const results: EntryOf<'result'>[] = [];
  await watchUntil(client, session, ({ finish, fail }) => ({
    from,
    entry: (entry) => entry.type === 'result' && results.push(entry),
    caughtUp: (state) => state.seq >= seq && state.calls[0]?.by !== 'undo' && finish(),
    status: ({ state }) =>
      state === 'stalled' &&
      fail(new LogosError('Stalled', `The undo was interrupted. Resume ${session} to finish it.`)),
  }));
  const failed = results.find(({ isError }) => isError);
  if (failed) throw new LogosError<string>(failed.code ?? 'Failed', failed.text);
  return results;
}
