/** A transcript's state, calls, turns and rounds, built by the same replay that `logos verify` runs. Pure. */
import { getLocation } from 'jsonc-parser';
import { type DocumentSymbol, type Position, SymbolKind } from 'vscode-languageserver';
import { parseJson } from '../../router/journal/lines';
import { Entry, type EntryOf } from '../../tools/lib/transcript/entries';
import { replayLine } from '../../tools/lib/transcript/replay';
import { initialState } from '../../tools/lib/transcript/state';
import { type JournalIndex, linesRange } from './checked-file';
import { summarize } from './entry-summary';
import { hoverText, label } from './markdown';

/** The outline is sent whole each time, so only this many of the latest rounds are listed under their turns. */
const OUTLINED_ROUNDS = 2000;

interface Section {
  name: string;
  detail: string;
  first: number;
  last: number;
}

interface EntryLine {
  seq: number;
  line: number;
}

export class TranscriptIndex implements JournalIndex {
  readonly state = initialState();
  /** The entries that end a turn. */
  readonly ends: EntryLine[] = [];
  latest: EntryLine | undefined;
  private readonly calls = new Map<string, { label: string; made: number; result?: number }>();
  /** The line of each request's answer and of each answer's request, by the line of the other. */
  private readonly pairs = new Map<number, number>();
  private readonly turns: (Section & { rounds: Section[] })[] = [];

  add(text: string, line: number): void {
    const wasInTurn = this.state.turn !== undefined;
    const entry = replayLine(this.state, text, line + 1);
    this.latest = { seq: entry.seq, line };
    if (this.state.turn && !wasInTurn) {
      const detail = entry.type === 'input' ? label(entry.text) : 'resumed';
      this.turns.push({ name: `Turn ${this.turns.length + 1}`, detail, first: line, last: line, rounds: [] });
    }
    if (entry.type === 'reply' || entry.type === 'undo' || entry.type === 'external') {
      for (const { id, name, args } of this.state.calls) {
        this.calls.set(id, { label: label(`${name} ${JSON.stringify(args)}`), made: line });
      }
    }
    const call = entry.type === 'result' && this.calls.get(entry.call);
    if (call) call.result = line;
    if (entry.type === 'end') this.ends.push(this.latest);
    if (wasInTurn) this.extendTurn(entry, line);
  }

  summary(text: string): string | undefined {
    const entry = Entry.safeParse(parseJson(text)).data;
    const callOf = (id: string): string | undefined => this.calls.get(id)?.label;
    return entry && hoverText(summarize(entry, callOf), `entry ${entry.seq}`, entry.at);
  }

  counterpart(text: string, { line, character }: Position): number | undefined {
    const entry = Entry.safeParse(parseJson(text)).data;
    if (!entry) return undefined;
    switch (entry.type) {
      case 'reply': {
        const call = callAt(entry, text, character);
        return call ? this.calls.get(call)?.result : this.pairs.get(line);
      }
      case 'undo':
        return this.calls.get(entry.calls[0]?.id ?? '')?.result;
      case 'external':
        return this.calls.get(entry.call.id)?.result;
      case 'dispatch':
        return this.calls.get(entry.call)?.result;
      case 'ask':
      case 'result':
        return this.calls.get(entry.call ?? '')?.made;
      case 'request':
      case 'failure':
      case 'compaction':
        return this.pairs.get(line);
      case 'session':
      case 'input':
      case 'withdraw':
      case 'settings':
      case 'answer':
      case 'stop':
      case 'resume':
      case 'takeover':
      case 'prompt':
      case 'notice':
      case 'delta':
      case 'prune':
      case 'end':
        return undefined;
      default:
        return entry satisfies never;
    }
  }

  outline(): DocumentSymbol[] {
    let remaining = OUTLINED_ROUNDS;
    const latestFirst = this.turns.toReversed().map((turn) => {
      const rounds = turn.rounds.slice(Math.max(0, turn.rounds.length - remaining));
      remaining -= rounds.length;
      const children = rounds.map((round) => symbolOf(round, SymbolKind.Method));
      return { ...symbolOf(turn, SymbolKind.Namespace), children };
    });
    return latestFirst.reverse();
  }

  private extendTurn(entry: Entry, line: number): void {
    const turn = this.turns.at(-1);
    if (!turn) return;
    turn.last = line;
    if (entry.type === 'request') {
      turn.rounds.push({ name: `Round ${turn.rounds.length + 1}`, detail: '', first: line, last: line });
    }
    const round = turn.rounds.at(-1);
    if (!round || entry.type === 'end') return;
    round.last = line;
    if (entry.type !== 'reply' && entry.type !== 'failure' && entry.type !== 'compaction') return;
    round.detail = entry.type === 'reply' ? replyLabel(entry) : entry.type;
    this.pairs.set(round.first, line).set(line, round.first);
  }
}

/** The call that the column lies in, else the reply's first. */
function callAt({ parts }: EntryOf<'reply'>, text: string, column: number): string | undefined {
  const [field, index] = getLocation(text, column).path;
  const pointed = field === 'parts' && typeof index === 'number' ? parts.slice(index, index + 1) : [];
  return [...pointed, ...parts].find((part) => part.type === 'call')?.id;
}

function replyLabel({ parts }: EntryOf<'reply'>): string {
  const calls = parts.flatMap((part) => (part.type === 'call' ? part.name : []));
  return label(calls.join(', ') || (parts.find((part) => part.type === 'text')?.text ?? ''));
}

function symbolOf({ name, detail, first, last }: Section, kind: SymbolKind): DocumentSymbol {
  return { name, detail, kind, range: linesRange(first, last), selectionRange: linesRange(first) };
}
