/** Picks from a transcript the anchors that an undo takes back, and lists what it cannot take back. */
import * as z from 'zod';
import type { KeyChange } from '../../../router/protocol/anchor';
import type { Entry, EntryOf } from './entries';

export const UndoScope = z.object({
  /** Everything after this entry. By default, all that the session itself did. */
  after: z.int().optional(),
  /** Only the result with this seq. The result of an undo can be named too. */
  only: z.int().optional(),
  /** Only these keys, such as paths. */
  keys: z.array(z.string()).optional(),
  /** Include what changed while a command ran, which may have been someone else's doing. */
  observed: z.boolean().optional(),
});
export type UndoScope = z.infer<typeof UndoScope>;

export interface Irreversible {
  seq: number;
  name: string;
  args: Record<string, unknown>;
}

/** Takes the entries of a transcript in order, and keeps only what the scope needs. */
export class UndoSelection {
  readonly undoes: number[] = [];
  readonly irreversible: Irreversible[] = [];
  private readonly oldestFirst = new Map<string, KeyChange[]>();
  private open = new Map<string, Omit<Irreversible, 'seq'>>();
  private after: number | undefined;
  /** Results whose changes are not the session's own: those seen during a command, and the undos of those. */
  private readonly foreign = new Set<number>();
  private restoring = new Set<string>();

  constructor(private readonly scope: UndoScope) {
    this.after = scope.after;
  }

  /** By store, newest first. */
  get changes(): Map<string, KeyChange[]> {
    return new Map([...this.oldestFirst].map(([store, changes]) => [store, changes.toReversed()]));
  }

  add(entry: Entry): void {
    if (entry.type === 'session') this.after ??= entry.forkedFrom?.seq ?? 0;
    if (entry.type === 'reply') {
      this.open = new Map(entry.parts.flatMap((part) => (part.type === 'call' ? [[part.id, part]] : [])));
    }
    if (entry.type === 'undo' && entry.undoes.every((seq) => this.foreign.has(seq))) {
      this.restoring = new Set(entry.calls.map(({ id }) => id));
    }
    if (entry.type === 'result' && (entry.anchor ? this.restoring.has(entry.call) : entry.observed)) {
      this.foreign.add(entry.seq);
    }
    const { only } = this.scope;
    if (only === undefined ? entry.seq <= (this.after ?? 0) : entry.seq !== only) return;
    if (entry.type === 'result') this.addResult(entry);
    const call = entry.type === 'dispatch' && entry.effect === 'outward' && this.open.get(entry.call);
    if (call) this.irreversible.push({ seq: entry.seq, name: call.name, args: call.args });
  }

  private addResult({ seq, anchor, observed }: EntryOf<'result'>): void {
    const { keys, only } = this.scope;
    const own = only === undefined && this.foreign.has(seq) ? undefined : anchor;
    const source = this.scope.observed ? (anchor ?? observed) : own;
    const changes = source?.changes.filter(({ key }) => !keys || keys.includes(key)) ?? [];
    if (!source || changes.length === 0) return;
    this.undoes.push(seq);
    const list = this.oldestFirst.get(source.store) ?? [];
    for (const change of changes) list.push(change);
    this.oldestFirst.set(source.store, list);
  }
}
