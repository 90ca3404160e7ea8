/** Folds events into the lives of processes, and transcript entries into calls. Pure, and bounded in memory. */

import type { CallSpan, Lane, Mark, ProcessSpan } from '../../media/timeline/chart';
import type { BusEvent, OfflineReason } from '../../router/protocol/events';
import { ROUTER } from '../../router/protocol/node';
import { duration } from '../../tools/lib/display/format';
import type { Entry, EntryOf } from '../../tools/lib/transcript/entries';
import { callTitle } from '../../tools/lib/transcript/wording';

/** The latest this many of each thing are kept on a lane. */
const KEPT = 300;

const NAME_CHARACTERS = 200;
const DEATHS: Partial<Record<OfflineReason, string>> = { lost: 'died', hung: 'hung' };

function pushBounded<T>(list: T[], item: T): void {
  if (list.push(item) > KEPT) list.shift();
}

export class ProcessFold {
  /** The one last heard of comes last. */
  readonly lanes = new Map<string, Pick<Lane, 'lives' | 'marks'>>();
  /** The time of the latest event. */
  lastAt = 0;
  private readonly dead = new Set<string>();
  /** The bus of the current router is being shut down. */
  private shuttingDown = false;
  /** The last that is known of the previous router, and the nodes of its time that have not come back yet. */
  private previous = { aliveAt: 0, shutDown: false, away: new Set<string>() };

  add(event: BusEvent): void {
    const { at } = event;
    if (event.type === 'epoch') this.newRouter(event);
    else if (event.type === 'online' && event.node.role !== 'observer') {
      if (this.living(event.id)?.pid !== event.node.pid) this.endUnseen(event.id, at);
      this.previous.away.delete(event.id);
      this.begin(event.id, at, event.node.pid);
    } else if (event.type === 'offline') {
      this.shuttingDown ||= event.shutdown === true;
      this.endUnseen(event.id, at);
      this.end(event.id, at, event.shutdown ? undefined : DEATHS[event.reason]);
    } else if (event.type === 'rejected') this.mark(event.claimant.id, { at, kind: 'refusal', text: event.message });
    this.lastAt = at;
  }

  /** A router records no end of its own. It ended on purpose if the bus was shut down or all others had left. */
  private newRouter({ at, pid, lastAlive = 0 }: Extract<BusEvent, { type: 'epoch' }>): void {
    const away = new Set([...this.lanes.keys()].filter((id) => this.living(id)));
    const wasAlone = [...away].every((id) => id === ROUTER);
    const aliveAt = Math.min(at, Math.max(this.lastAt, lastAlive));
    this.previous = { aliveAt, shutDown: this.shuttingDown || wasAlone, away };
    this.shuttingDown = false;
    this.endUnseen(ROUTER, at);
    this.begin(ROUTER, at, pid);
  }

  /** Ends a process that went while no router ran. It is drawn only as far as it is known to have lived. */
  private endUnseen(id: string, noticedAt: number): void {
    const { aliveAt, shutDown, away } = this.previous;
    if (!away.delete(id)) return;
    this.end(id, aliveAt, shutDown ? undefined : `died within the next ${duration(noticedAt - aliveAt)}`);
  }

  private living(id: string): ProcessSpan | undefined {
    const life = this.lanes.get(id)?.lives.at(-1);
    return life?.to === undefined ? life : undefined;
  }

  private begin(id: string, at: number, pid: number): void {
    // A node comes online again with each new router, and whenever it changes its claim.
    if (this.living(id)?.pid === pid) return;
    this.end(id, at);
    pushBounded(this.lane(id).lives, { from: at, pid });
    if (this.dead.delete(id)) this.mark(id, { at, kind: 'restart', text: `Process ${pid} took over` });
  }

  private end(id: string, at: number, death?: string): void {
    const life = this.living(id);
    if (!life) return;
    life.to = at;
    if (!death) return;
    this.dead.add(id);
    this.mark(id, { at, kind: 'death', text: `Process ${life.pid} ${death}` });
  }

  private mark(id: string, mark: Mark): void {
    pushBounded(this.lane(id).marks, mark);
  }

  private lane(id: string): Pick<Lane, 'lives' | 'marks'> {
    const lane = this.lanes.get(id) ?? { lives: [], marks: [] };
    this.lanes.delete(id);
    this.lanes.set(id, lane);
    return lane;
  }
}

export class CallFold {
  readonly spans: (CallSpan & { provider: string })[] = [];
  /** By the id of a call, or the seq of a request. */
  private readonly open = new Map<string | number, CallSpan>();
  private names = new Map<string, string>();
  /** How many earlier calls have been dropped to keep within the limit. */
  dropped = 0;
  private inherited = 0;
  private stopping = false;

  constructor(private readonly session: string) {}

  add(entry: Entry): void {
    if (entry.type === 'session') this.inherited = entry.forkedFrom?.seq ?? 0;
    if (entry.seq <= this.inherited) return;
    switch (entry.type) {
      case 'request':
        this.begin(entry.seq, entry, entry.model, 'model');
        break;
      case 'reply':
        this.names = new Map(
          entry.parts.flatMap((part) =>
            part.type === 'call' ? [[part.id, callTitle(part).slice(0, NAME_CHARACTERS)]] : [],
          ),
        );
        this.end(entry.request, entry, entry.recovered ? 'recovered' : 'done');
        break;
      case 'undo':
        this.names = new Map(entry.calls.map(({ id, name }) => [id, name]));
        break;
      case 'external':
        this.names = new Map([[entry.call.id, callTitle(entry.call).slice(0, NAME_CHARACTERS)]]);
        break;
      case 'compaction':
        this.end(entry.request, entry, 'done');
        break;
      case 'failure':
        this.end(entry.request, entry, entry.kind === 'stopped' ? 'stopped' : 'failed');
        break;
      case 'dispatch':
        this.begin(entry.call, entry, this.names.get(entry.call) ?? entry.call, entry.provider);
        break;
      case 'ask':
        // A question about a call that is under way means that its outcome is unknown, or that it was refused.
        if (entry.call) this.end(entry.call, entry, entry.kind === 'unknown' ? 'unknown' : 'failed');
        break;
      case 'result':
        this.end(entry.call, entry, this.outcomeOf(entry));
        break;
      case 'stop':
      case 'end':
        this.stopping = entry.type === 'stop';
        break;
      case 'session':
      case 'input':
      case 'withdraw':
      case 'settings':
      case 'answer':
      case 'resume':
      case 'takeover':
      case 'prompt':
      case 'notice':
      case 'delta':
      case 'prune':
        break;
      default:
        entry satisfies never;
    }
  }

  private outcomeOf({ isError, code, recovered }: EntryOf<'result'>): CallSpan['outcome'] {
    if (code === 'OutcomeUnknown') return 'unknown';
    if (recovered) return 'recovered';
    if (!isError) return 'done';
    return this.stopping ? 'stopped' : 'failed';
  }

  private begin(key: string | number, entry: Entry, name: string, provider: string): void {
    this.end(key, entry, 'unknown');
    const span = { session: this.session, seq: entry.seq, name, provider, from: entry.at, outcome: 'open' } as const;
    this.open.set(key, span);
    if (this.spans.length === KEPT) this.dropped++;
    pushBounded(this.spans, span);
  }

  private end(key: string | number, { at }: Entry, outcome: CallSpan['outcome']): void {
    const span = this.open.get(key);
    if (span) Object.assign(span, { to: at, outcome });
    this.open.delete(key);
  }
}
