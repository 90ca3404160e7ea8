/** The recorded edits of one session, folded from its transcript. Pure. */
import type { Anchor } from '../../../router/protocol/anchor';
import type { Entry, EntryOf, Placement } from '../transcript/entries';
import { titleOf } from '../transcript/fold';
import { callTitle } from '../transcript/wording';

/** One result that changed a store: of a tool, of a command, or of an undo. */
export interface Edit extends Anchor {
  kind: 'tool' | 'command' | 'undo';
  /** The id of its dispatch, which a fork's copy of the edit shares. */
  id: string;
  session: string;
  seq: number;
  /** The call, on one line. */
  title: string;
  /** The store was written at some time between these two. */
  began: number;
  ended: number;
  /** Of an undo: the ids of the edits that it took back, and whether it is a redo. */
  undoes: string[];
  redo: boolean;
  /** The files that it is known to have moved or brought back. Other moves are recognised by content. */
  placed: Placement[];
}

/** Whatever no transcript records is taken for the person's doing, though it may be another program's. */
export type Author = Edit | { kind: 'person' };

export const takesBack = (undo: Author, earlier: Author | undefined): boolean =>
  undo.kind === 'undo' && earlier !== undefined && earlier.kind !== 'person' && undo.undoes.includes(earlier.id);

/** A call with effects outside every store, such as a command. */
export interface OutwardCall {
  session: string;
  seq: number;
  at: number;
  title: string;
  /** The seq of its result, and the files that changed meanwhile of which no copy was kept. */
  result?: number;
  unrecorded: string[];
}

interface PendingEdit {
  title: string;
  undo?: EntryOf<'undo'>;
  dispatch?: EntryOf<'dispatch'>;
  outward?: OutwardCall;
}

export class EditLog {
  header: EntryOf<'session'> | undefined;
  title = '';
  seq = 0;
  /** It is in the middle of a turn. */
  isWorking = false;
  readonly edits: Edit[] = [];
  readonly outward: OutwardCall[] = [];
  /** The children that each result reports on, by its seq. */
  readonly delegations = new Map<number, string[]>();
  private readonly times: { seq: number; at: number }[] = [];
  private readonly bySeq = new Map<number, Edit>();
  private open = new Map<string, PendingEdit>();

  constructor(readonly session: string) {}

  /** The entries up to this one were copied from the session that this one was forked from. */
  get inherited(): number {
    return this.header?.forkedFrom?.seq ?? 0;
  }

  timeOf(seq: number): number {
    return this.times.findLast((time) => time.seq <= seq)?.at ?? 0;
  }

  add(entry: Entry): void {
    const { seq, at } = entry;
    this.seq = seq;
    if (entry.type === 'delta') return;
    this.times.push({ seq, at });
    if (entry.type === 'input' || entry.type === 'resume' || entry.type === 'end')
      this.isWorking = entry.type !== 'end';
    if (entry.type === 'session') this.header = entry;
    else if (entry.type === 'input') this.title ||= titleOf(entry.text);
    else if (entry.type === 'settings') this.title = entry.title ?? this.title;
    else if (entry.type === 'reply') {
      const calls = entry.parts.filter((part) => part.type === 'call');
      this.open = new Map(calls.map((call) => [call.id, { title: callTitle(call) }]));
    } else if (entry.type === 'external') {
      this.open = new Map([[entry.call.id, { title: callTitle(entry.call) }]]);
    } else if (entry.type === 'undo') {
      this.open = new Map(entry.calls.map(({ id }) => [id, { title: entry.redo ? 'redo' : 'undo', undo: entry }]));
    } else if (entry.type === 'dispatch') this.addDispatch(entry);
    else if (entry.type === 'result') this.addResult(entry);
  }

  private addDispatch(dispatch: EntryOf<'dispatch'>): void {
    const { seq, at, effect } = dispatch;
    const call = this.open.get(dispatch.call);
    if (!call) return;
    call.dispatch = dispatch;
    if (effect !== 'outward') return;
    call.outward = { session: this.session, seq, at, title: call.title, unrecorded: [] };
    this.outward.push(call.outward);
  }

  private addResult({ seq, at, call, anchor, observed, details }: EntryOf<'result'>): void {
    const { title = '', undo, dispatch, outward } = this.open.get(call) ?? {};
    if (outward) Object.assign(outward, { result: seq, unrecorded: details?.unrecorded ?? [] });
    if (details?.children) this.delegations.set(seq, details.children);
    const changed = anchor ?? observed;
    if (!changed || !dispatch) return;
    const undone = undo?.undoes.flatMap((result) => this.bySeq.get(result) ?? []) ?? [];
    const edit: Edit = {
      ...changed,
      kind: undo ? 'undo' : anchor ? 'tool' : 'command',
      id: dispatch.id,
      session: this.session,
      seq,
      title,
      began: dispatch.at,
      ended: at,
      undoes: [...undone.map(({ id }) => id), ...(undo?.ofChildren ?? [])],
      redo: undo?.redo ?? false,
      placed: undo?.placed ?? details?.moved ?? [],
    };
    this.edits.push(edit);
    this.bySeq.set(seq, edit);
  }
}

/** The edits of one store, session by session. One that forks have inherited is listed once. */
export function editsOf(logs: EditLog[], store: string): Edit[][] {
  const listed = new Set(logs.flatMap((log) => log.edits.filter(({ seq }) => seq > log.inherited).map(({ id }) => id)));
  const isNew = ({ id }: Edit): boolean => !listed.has(id) && Boolean(listed.add(id));
  return logs.map((log) =>
    log.edits.filter((edit) => edit.store === store && (edit.seq > log.inherited || isNew(edit))),
  );
}
