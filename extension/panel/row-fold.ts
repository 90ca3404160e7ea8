/**
 * Folds lines of a transcript into rows. A round begins with a request or an undo, where nothing is open, so a fold
 * can start at any round with no knowledge of what came before.
 */
import type { AskedQuestion, CallRow, Row } from '../../media/panel/rows';
import { parseJson } from '../../router/journal/lines';
import { Entry, type EntryOf } from '../../tools/lib/transcript/entries';
import type { OpenCall } from '../../tools/lib/transcript/state';
import { fromArguments, PREVIEW, shorten, withResult } from './call-rows';
import { type EventDescription, eventOf, undoneEvent } from './event-rows';

export const entryIn = (line: string): Entry | undefined => Entry.safeParse(parseJson(line)).data;

export const beginsRound = ({ type }: Entry): boolean => type === 'request' || type === 'undo' || type === 'external';

export const replyRowId = (request: number, kind: string): string => `${request}.${kind}`;

export class RowFold {
  /** The rows of the current round. A row is replaced, never changed. */
  private readonly rows = new Map<string, Row>();
  /** For each dispatch, its call and how much of its output the row no longer holds. */
  private readonly outputs = new Map<number, { call: string; dropped: number }>();
  private request: EntryOf<'request'> | undefined;
  private takeover: string | undefined;
  private undo: EntryOf<'undo'> | undefined;
  private stopping = false;
  private order: number;
  private entry = { seq: 0, at: 0 };

  constructor(
    /** The offset of the current round. */
    public round: number,
    private readonly changed: (row: Row) => void,
  ) {
    this.order = round;
  }

  add(line: string, offset: number): void {
    const entry = entryIn(line);
    if (!entry) {
      const title = 'A damaged line stands here';
      this.event({ icon: 'error', tone: 'error', title, text: shorten(line) }, `${this.entry.seq}.damage`);
      return;
    }
    this.entry = entry;
    if (beginsRound(entry)) this.beginRound(offset);
    this.fold(entry);
    const event = eventOf(entry);
    if (event) this.event(event, this.idOfEvent(entry));
    if (entry.type === 'resume') for (const call of entry.calls ?? []) this.call(call);
    if (entry.type !== 'end') return;
    this.put({ ...this.baseRow(`${entry.seq}.summary`), kind: 'summary', text: '' });
    this.order = offset;
  }

  /** Tells the fold that the next line begins a round. */
  closeRound(): void {
    this.dropQuestions();
    this.rows.clear();
    this.outputs.clear();
    this.request = undefined;
    this.takeover = undefined;
    this.stopping = false;
  }

  /** An undo's row gives way to its result. A withdrawal takes the place of its message, if that is in this round. */
  private idOfEvent(entry: Entry): string | undefined {
    if (entry.type === 'undo') return entry.calls[0]?.id;
    return entry.type === 'withdraw' && this.rows.has(String(entry.input)) ? String(entry.input) : undefined;
  }

  private beginRound(offset: number): void {
    this.closeRound();
    this.round = offset;
    this.order = offset;
  }

  private fold(entry: Entry): void {
    switch (entry.type) {
      case 'input':
        this.input(entry);
        break;
      case 'request':
        this.request = entry;
        break;
      case 'undo':
        this.undo = entry;
        break;
      case 'takeover':
        this.takeover = String(entry.seq);
        break;
      case 'delta':
        this.delta(entry);
        break;
      case 'external':
        this.call(entry.call);
        break;
      case 'reply':
        this.reply(entry);
        break;
      case 'failure':
        for (const row of this.rows.values()) if ('live' in row && row.live) this.put({ ...row, live: false });
        break;
      case 'ask':
        this.ask(entry);
        break;
      case 'answer':
        this.closeQuestions({ state: entry.yes ? 'yes' : 'no', said: entry.text, allowed: entry.rule });
        break;
      case 'dispatch':
        this.outputs.set(entry.seq, { call: entry.call, dropped: 0 });
        this.amend(entry.call, (row) => ({
          ...row,
          state: 'running',
          startedAt: entry.at,
          text: '',
          runs: (row.runs ?? 0) + 1,
        }));
        // Whatever is recovered from here on was not under way when the session's process died.
        this.takeover = undefined;
        break;
      case 'result':
        this.result(entry);
        break;
      case 'stop':
      case 'end':
        this.dropQuestions();
        this.stopping = entry.type === 'stop';
        if (entry.type === 'end') this.request = undefined;
        break;
      case 'session':
      case 'withdraw':
      case 'settings':
      case 'resume':
      case 'prompt':
      case 'notice':
      case 'prune':
      case 'compaction':
        // These show only as the rows of `eventOf`.
        break;
      default:
        entry satisfies never;
    }
  }

  private baseRow(id: string = String(this.entry.seq)): Omit<Row, 'kind' | 'text'> {
    const { seq, at } = this.entry;
    return { id, seq, at, shownAt: this.request?.seq ?? seq, round: this.round, order: this.order };
  }

  private put(row: Row): void {
    this.rows.set(row.id, row);
    this.changed(row);
  }

  private event({ text = '', ...event }: EventDescription, id?: string): void {
    this.put({ ...this.baseRow(id), kind: 'event', text, ...event });
  }

  private amend(call: string, change: (row: CallRow) => CallRow): void {
    const row = this.rows.get(call);
    if (row?.kind === 'call') this.put({ ...change(row), seq: this.entry.seq });
  }

  private input({ seq, text, attachments = [], images = [] }: EntryOf<'input'>): void {
    this.put({
      ...this.baseRow(),
      // A message typed during a round reaches the model after that round, so it is sorted after it.
      order: this.order + (this.request ? 1 : 0),
      shownAt: seq,
      kind: 'input',
      text: shorten(text),
      shortened: text.length > PREVIEW,
      attachments: attachments.map(({ label }) => label),
      images,
    });
  }

  private delta({ of, channel, offset, text }: EntryOf<'delta'>): void {
    const output = this.outputs.get(of);
    if (output && channel === 'output') {
      this.amend(output.call, (row) => {
        const kept = offset - output.dropped;
        const all = kept < 0 || kept > row.text.length ? text : row.text.slice(0, kept) + text;
        const tail = all.length > PREVIEW ? all.slice(-PREVIEW / 2) : all;
        output.dropped = offset + text.length - tail.length;
        return { ...row, text: tail };
      });
    } else if (!output && !this.request?.summary && (channel === 'text' || channel === 'reasoning')) {
      const id = replyRowId(of, channel);
      const held = this.rows.get(id)?.text ?? '';
      this.put({ ...this.baseRow(id), kind: channel, live: true, text: held.slice(0, offset) + text });
    }
  }

  private reply({ request, parts, recovered }: EntryOf<'reply'>): void {
    for (const kind of ['reasoning', 'text'] as const) {
      const id = replyRowId(request, kind);
      const text = parts.flatMap((part) => (part.type === kind ? part.text : [])).join('\n\n');
      if (text.trim() || this.rows.has(id)) this.put({ ...this.baseRow(id), kind, live: false, text });
    }
    for (const part of parts) if (part.type === 'call') this.call(part);
    if (recovered) this.noteRecovery('Collected the reply that was under way. The model was not asked again.');
  }

  private call(call: Pick<OpenCall, 'id' | 'name' | 'args' | 'malformed' | 'traits'>): void {
    const described = fromArguments(call);
    this.put({ ...this.baseRow(call.id), kind: 'call', state: 'pending', text: '', questions: [], ...described });
  }

  private ask({ type: _type, at: _at, ...asked }: EntryOf<'ask'>): void {
    const question: AskedQuestion = { ...asked, detail: asked.detail && shorten(asked.detail), state: 'open' };
    if (!asked.call) this.put({ ...this.baseRow(), kind: 'question', text: '', question });
    else
      this.amend(asked.call, (row) => ({
        ...row,
        // A write that was refused did not run.
        runs: asked.kind === 'stale' ? undefined : row.runs,
        state: 'pending',
        text: '',
        questions: [...row.questions, question],
      }));
  }

  private result(result: EntryOf<'result'>): void {
    const row = this.rows.get(result.call);
    if (row?.kind !== 'call') {
      this.event(undoneEvent(result, this.undo), result.call);
      return;
    }
    if (row.questions.at(-1)?.state === 'open') this.dropQuestions();
    this.amend(result.call, (latest) => withResult(latest, result, this.stopping));
    const runs = (row.runs ?? 1) > 1 ? 'It was not started yet again.' : 'It ran once.';
    if (result.recovered) this.noteRecovery(`Collected the result of the call that was under way. ${runs}`);
  }

  private noteRecovery(note: string): void {
    const row = this.rows.get(this.takeover ?? '');
    if (row?.kind === 'event') this.put({ ...row, note });
  }

  private dropQuestions(): void {
    this.closeQuestions({ state: 'dropped' });
  }

  private closeQuestions(closing: Partial<AskedQuestion>): void {
    const close = (asked: AskedQuestion): AskedQuestion => (asked.state === 'open' ? { ...asked, ...closing } : asked);
    for (const row of this.rows.values()) {
      if (row.kind === 'question' && row.question.state === 'open') this.put({ ...row, question: close(row.question) });
      if (row.kind === 'call' && row.questions.at(-1)?.state === 'open') {
        this.put({ ...row, questions: row.questions.map(close) });
      }
    }
  }
}
