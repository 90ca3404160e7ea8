/** Turns an account into the `undo` entry that takes it back: one call for each store. Pure. */
import * as z from 'zod';
import { LogosError } from '../../../router/base/errors';
import { type KeyChange, type UndoPlan, UndoRequest } from '../../../router/protocol/anchor';
import { FILES_STORE } from '../contracts/files';
import type { DraftOf } from '../transcript/entries';
import { differencesOf, type FileChange } from './account';
import type { Disk } from './content';
import type { Edit } from './edits';
import { planRevert, type RevertPlan } from './revert';
import type { OverlapChoice, UndoScope } from './scope';

/** The arguments of an undo's call. What they add to the store's request is for the notice to the model. */
const UndoArguments = UndoRequest.extend({
  redo: z.boolean().optional(),
  /** Some of the changes were made by child sessions. */
  byChildren: z.boolean().optional(),
  /** The files in which overlapping hunks were skipped. */
  skipped: z.array(z.string()).optional(),
});

interface UndoSource {
  session: string;
  scope: UndoScope;
  edits: Edit[];
  files: FileChange[];
  disk: Disk;
}

export const isRedo = ({ session, scope, edits }: UndoSource): boolean =>
  edits.some((edit) => edit.session === session && edit.seq === scope.only && edit.kind === 'undo' && !edit.redo);

/** A store other than the files takes back its own changes. It gets them newest first. */
export function otherStores({ edits, scope }: UndoSource): Map<string, { edits: Edit[]; changes: KeyChange[] }> {
  const stores = new Map<string, { edits: Edit[]; changes: KeyChange[] }>();
  for (const edit of scope.hunks ? [] : edits.toReversed()) {
    const changes = edit.changes.filter(({ key }) => !scope.keys || scope.keys.includes(key)).reverse();
    if (edit.store === FILES_STORE || changes.length === 0) continue;
    const store = stores.get(edit.store) ?? { edits: [], changes: [] };
    store.edits.push(edit);
    store.changes.push(...changes);
    stores.set(edit.store, store);
  }
  return stores;
}

interface UndoDraft {
  /** Undefined if there is nothing to undo. Its calls still lack their ids. */
  entry?: Omit<DraftOf<'undo'>, 'command' | 'calls'> & {
    calls: { name: string; args: z.infer<typeof UndoArguments> }[];
  };
  /** To be stored before the entry is. */
  contents: RevertPlan['contents'];
}

export async function draftUndo(
  source: UndoSource,
  { onOverlap = 'stop', overwrite = [] }: OverlapChoice,
): Promise<UndoDraft> {
  const { session, files, disk } = source;
  const isOverwritten = ({ id }: { id: string }): boolean => onOverlap === 'overwrite' || overwrite.includes(id);
  const plan = await planRevert(files, disk, isOverwritten);
  const overlapping = files.filter((file) => differencesOf(file).some((one) => one.overlap && !isOverwritten(one)));
  const blocked = plan.files.filter(({ nameTaken }) => nameTaken).map(({ change }) => change);
  const skipped = [...new Set([...overlapping, ...blocked].map(({ key }) => key))];
  if (skipped.length > 0 && onOverlap === 'stop') {
    throw new LogosError('Overlap', `Nothing was undone: later changes overlap in ${skipped.join(', ')}.`);
  }

  const redo = isRedo(source) || undefined;
  const stores = [...otherStores(source)].map(([store, { edits, changes }]) => ({
    store,
    edits,
    args: { changes, onOverlap },
  }));
  // The files tool is given exact states, so it refuses if a file has changed since it was planned.
  const changes = plan.writes.map(({ key, before, after }) => ({ key, before: after, after: before }));
  const edits = [...new Set(plan.files.flatMap(({ change }) => change.edits))];
  const ofFiles = { store: FILES_STORE, edits, args: { changes, onOverlap: 'stop' as const, skipped } };
  const parts = changes.length > 0 ? [ofFiles, ...stores] : stores;
  if (parts.length === 0) return { contents: plan.contents };

  const undone = parts.flatMap((part) => part.edits).sort((a, b) => a.ended - b.ended);
  const ownSeqs = new Map(source.edits.filter((edit) => edit.session === session).map(({ id, seq }) => [id, seq]));
  const ofChildren = undone.filter(({ id }) => !ownSeqs.has(id)).map(({ id }) => id);
  const byChildren = ofChildren.length > 0 || undefined;
  const entry = {
    type: 'undo' as const,
    undoes: undone.flatMap(({ id }) => ownSeqs.get(id) ?? []),
    ofChildren: byChildren && ofChildren,
    redo,
    placed: plan.placed.length > 0 ? plan.placed : undefined,
    calls: parts.map(({ store, args }) => ({ name: `${store}.undo`, args: { ...args, redo, byChildren } })),
  };
  return { entry, contents: plan.contents };
}

const LISTED_KEYS = 50;

/** What the model is told of an undo, given the arguments of its call and what the store did. */
export function undoNotice(args: unknown, { changes, overlaps }: UndoPlan): string {
  const { redo, byChildren, skipped = [] } = UndoArguments.parse(args);
  const list = (keys: string[]): string =>
    keys.slice(0, LISTED_KEYS).join(', ') + (keys.length > LISTED_KEYS ? ' and more' : '');
  const changed = new Set(changes.map(({ key }) => key));
  const kept = [...skipped, ...overlaps.filter((key) => !changed.has(key))];
  const what = redo ? 'redid the changes that they had undone in' : 'took back earlier changes to';
  return [
    changed.size > 0
      ? `The person ${what} ${list([...changed])}.`
      : 'The person asked for an undo, which changed nothing.',
    changed.size > 0 && byChildren && 'That includes work of your child sessions, so their reports no longer hold.',
    kept.length > 0 && `Later changes overlap in ${list(kept)}, so those parts were kept.`,
    changed.size > 0 && 'Read them again before you rely on them.',
  ]
    .filter(Boolean)
    .join(' ');
}
