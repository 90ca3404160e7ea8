/** Which edits of a session and its children an undo or a review is about. Pure. */
import * as z from 'zod';
import { LogosError } from '../../../router/base/errors';
import { OnOverlap } from '../../../router/protocol/anchor';
import type { Edit, EditLog, OutwardCall } from './edits';

export const UndoScope = z.object({
  /** What followed this entry. By default, all that the session itself did: a fork leaves out what it inherited. */
  after: z.int().optional(),
  /** Nothing later than this entry. */
  until: z.int().optional(),
  /** Only the result with this seq. That of an undo can be named, to redo, and so can that of a delegation. */
  only: z.int().optional(),
  /** The child in whose transcript `only` is. */
  child: z.string().optional(),
  /** Include what changed while a command ran, which may have been someone else's doing. */
  observed: z.boolean().optional(),
  /** Only these keys, such as the paths of files or folders. A file that was moved goes by either of its names. */
  keys: z.array(z.string()).optional(),
  /** Only the hunks with these ids. */
  hunks: z.array(z.string()).optional(),
});
export type UndoScope = z.infer<typeof UndoScope>;

/** Whether a key is one of these, or lies in a folder that is. */
export const isUnder = (keys: string[], key: string): boolean =>
  keys.some((named) => named === '.' || `${key}/`.startsWith(`${named}/`));

export const OverlapChoice = z.object({
  onOverlap: OnOverlap.optional(),
  /** The ids of overlapping hunks to overwrite, whatever `onOverlap` says of the others. */
  overwrite: z.array(z.string()).optional(),
});
export type OverlapChoice = z.infer<typeof OverlapChoice>;

export interface Family {
  parent: EditLog;
  children: EditLog[];
}

export interface Selection {
  /** Oldest first. */
  edits: Edit[];
  /** The outward calls of the same span. No undo takes back what they did outside the files. */
  outward: OutwardCall[];
}

export function select({ parent, children }: Family, scope: UndoScope): Selection {
  const { after = parent.inherited, until = Number.POSITIVE_INFINITY, observed } = scope;
  const owner = scope.child ?? parent.session;
  const unknown = [scope.child ? 0 : scope.only, scope.after, scope.until].find(
    (seq = 0) => seq < 0 || seq > parent.seq,
  );
  if (unknown !== undefined) {
    const message = `Session ${parent.session} has no entry ${unknown}. Its entries run from 1 to ${parent.seq}.`;
    throw new LogosError('InvalidArguments', message);
  }
  // A command is listed by the number of its dispatch, so that names it as well as its result does.
  const command = scope.child ? undefined : parent.outward.find(({ seq }) => seq === scope.only);
  const only = command?.result ?? scope.only;
  const hasEntry = (seq: number): boolean =>
    only === undefined ? seq > after && seq <= until : seq === only && !scope.child;
  // A child's entries have numbers of their own, so they are placed among its parent's by time.
  const spanOf = (child: EditLog): ((at: number) => boolean) => {
    if (only !== undefined) return () => !scope.child && Boolean(parent.delegations.get(only)?.includes(child.session));
    const last = child.header?.parent?.session === parent.session ? until : Math.min(until, parent.inherited);
    const [start, end] = [parent.timeOf(after), Number.isFinite(last) ? parent.timeOf(last) : last];
    return (at) => at > start && at <= end;
  };

  const named = parent.edits.filter(({ seq }) => hasEntry(seq));
  const outward = parent.outward.filter(({ seq, result = seq }) => hasEntry(only === undefined ? seq : result));
  for (const child of children) {
    const hasTime = spanOf(child);
    named.push(...child.edits.filter(({ seq, ended }) => hasTime(ended) || (child.session === owner && seq === only)));
    outward.push(...child.outward.filter(({ at }) => hasTime(at)));
  }
  const isWanted = ({ kind, session, seq }: Edit): boolean =>
    (session === owner && seq === only) || kind === 'tool' || (kind === 'command' && observed === true);
  const ids = new Set(named.filter(isWanted).map(({ id }) => id));

  // An undo of selected edits is selected with them, so that together they come to nothing.
  const all = [parent, ...children].flatMap(({ edits }) => edits).sort((a, b) => a.ended - b.ended);
  // To go back to an entry is also to take back the undos, since, of what came before it.
  const inSpan = new Set(named.map(({ id }) => id));
  const isCovered = (id: string, undone: string): boolean =>
    ids.has(undone) || (scope.after !== undefined && inSpan.has(id) && !inSpan.has(undone));
  for (const { id, undoes } of all)
    if (undoes.length > 0 && undoes.every((undone) => isCovered(id, undone))) ids.add(id);
  return { edits: all.filter(({ id }) => ids.has(id)), outward };
}
