/** An event stream's epochs, arrivals and departures, built by the same replay that `logos verify` runs. Pure. */
import { type DocumentSymbol, type Position, SymbolKind } from 'vscode-languageserver';
import { parseJson } from '../../router/journal/lines';
import { BusEvent } from '../../router/protocol/events';
import { replayEvent } from '../../router/protocol/replay';
import { emptyTable } from '../../router/protocol/table';
import { type JournalIndex, linesRange } from './checked-file';
import { hoverText, type Summary } from './markdown';

export class EventIndex implements JournalIndex {
  private table = emptyTable;
  private readonly epochs: DocumentSymbol[] = [];
  /** The line on which each node last came online. */
  private readonly arrivals = new Map<string, number>();
  /** From each event about a node to its arrival, and from an arrival to its departure. */
  private readonly pairs = new Map<number, number>();

  add(text: string, line: number): void {
    const { event, table } = replayEvent(this.table, text, line + 1);
    this.table = table;
    if (event.type === 'epoch') {
      const [name, detail] = [`Epoch ${event.epoch}`, `router ${event.pid}`];
      this.epochs.push({
        name,
        detail,
        kind: SymbolKind.Event,
        range: linesRange(line),
        selectionRange: linesRange(line),
      });
      return;
    }
    const epoch = this.epochs.at(-1);
    if (epoch) epoch.range.end.line = line;
    if (event.type === 'online') {
      this.arrivals.set(event.id, line);
      return;
    }
    const arrival = this.arrivals.get(event.type === 'rejected' ? (event.holder?.id ?? '') : event.id);
    if (arrival === undefined) return;
    this.pairs.set(line, arrival);
    if (event.type === 'offline') this.pairs.set(arrival, line);
  }

  summary(text: string): string | undefined {
    const event = BusEvent.safeParse(parseJson(text)).data;
    return event && hoverText(summarize(event), `event ${event.epoch}.${event.seq}`, event.at);
  }

  counterpart(_text: string, { line }: Position): number | undefined {
    return this.pairs.get(line);
  }

  outline(): DocumentSymbol[] {
    return this.epochs;
  }
}

function summarize(event: BusEvent): Summary {
  switch (event.type) {
    case 'epoch':
      return [`A new router started, as process ${event.pid}`, event.version];
    case 'online': {
      const { role, pid, provides } = event.node;
      return [`Online (${role}, process ${pid})`, event.id, provides.map(({ name }) => name).join(', ')];
    }
    case 'state':
      return ['New state', event.id, JSON.stringify(event.state, undefined, 2)];
    case 'leaving':
      return ['Leaving, once its dependents have finished', event.id];
    case 'offline':
      return [`Offline (${event.reason})`, event.id];
    case 'gone':
      return ['Did not come back', event.id];
    case 'rejected':
      return [`Claim rejected (${event.reason})`, event.claimant.id, event.message];
  }
}
