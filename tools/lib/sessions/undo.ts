/** Previews an undo, and carries one out through the session's harness. A rewind is an undo and a fork. */
import { resolve } from 'node:path';
import { LogosError } from '../../../router/base/errors';
import { type OnOverlap, UndoPlan } from '../../../router/protocol/anchor';
import type { OutwardCall } from '../changes/edits';
import { type Account, loadAccount } from '../changes/load';
import { type FileRevert, planRevert } from '../changes/revert';
import type { UndoScope } from '../changes/scope';
import { isRedo, otherStores } from '../changes/undo';
import { type OverlapSummary, overlapsIn } from '../changes/wording';
import type { Client } from '../client/bus';
import { unsavedPaths } from '../contracts/editor';
import type { EntryOf } from '../transcript/entries';
import { existingSession } from './folder';
import { loadSession } from './load';
import { steer } from './steer';
import { watchUntil } from './watch';

export interface UndoPreview {
  account: Account;
  redo: boolean;
  /** What becomes of the files if all later changes are kept. */
  files: FileRevert[];
  overlaps: OverlapSummary[];
  /** What would change in other stores. An overlapping key is listed with what overwriting it would do. */
  stores: (UndoPlan & { store: string })[];
  /** Files that must be saved first. */
  unsaved: string[];
  /** Files that stay as they are, because the scope leaves out what changed while a command ran. */
  leftByCommands: string[];
  /** Outward calls in the same span, which stay as they are. */
  irreversible: OutwardCall[];
}

export async function previewUndo(
  { peer, workspace }: Client,
  session: string,
  scope: UndoScope,
): Promise<UndoPreview> {
  const account = await loadAccount(workspace, session, scope);
  const source = { ...account, session, scope };
  const options = { session: { id: session, blobs: existingSession(workspace, session).blobs } };
  const stores = [...otherStores(source)].map(async ([store, { changes }]) => {
    const plan = await peer.call(`${store}.preview`, { changes, onOverlap: 'overwrite' }, options);
    return { store, ...UndoPlan.parse(plan) };
  });
  const storePlans = await Promise.all(stores);
  const hasLeftOut = !scope.observed && !scope.hunks && scope.only === undefined && account.outward.length > 0;
  const withCommands = hasLeftOut ? (await loadAccount(workspace, session, { ...scope, observed: true })).files : [];
  const unsaved = unsavedPaths(peer);
  return {
    account,
    redo: isRedo(source),
    files: (await planRevert(account.files, account.disk, () => false)).files,
    overlaps: account.files.flatMap((file) => overlapsIn(account, file)),
    stores: storePlans,
    unsaved: account.files.map(({ key }) => key).filter((key) => unsaved.has(resolve(workspace.root, key))),
    leftByCommands: withCommands
      .filter(({ edits }) => edits.some(({ kind }) => kind === 'command'))
      .map(({ key }) => key),
    irreversible: scope.keys || scope.hunks ? [] : account.outward,
  };
}

/** One change of a preview, as a verb and what it is done to. */
export function describeRevert({ change, key, state }: FileRevert): [action: string, subject: string] {
  if (!state) return ['remove', key];
  if (!change.state) return ['recreate', key];
  return key === change.key ? ['restore', key] : ['move', `${change.key} → ${key}`];
}

/**
 * Resolves with the results of the undo, one for each store, and throws if one of them failed. `overwrite` names the
 * overlapping hunks to overwrite, whatever `onOverlap` says of the others.
 */
export async function undo(
  client: Client,
  session: string,
  scope: UndoScope,
  onOverlap?: OnOverlap,
  overwrite?: string[],
): Promise<EntryOf<'result'>[]> {
  const from = await loadSession(client.workspace, session);
  const seq = await steer(client, session, { type: 'undo', scope, onOverlap, overwrite });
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
  if (failed) throw new LogosError<string>(failed.code ?? 'Failed', failed.details?.reason ?? failed.text);
  return results;
}

/** What a rewind to an entry takes back: all that followed it, the changes of commands included. */
export const rewindScope = (seq: number): UndoScope => ({ after: seq, observed: true });
