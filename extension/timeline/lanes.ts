/** Folds events into the lives of processes, and transcript entries into calls. Pure, and bounded in memory. */
import type { CallSpan, Lane, Mark, ProcessSpan } from '../../media/timeline/chart';
import type { BusEvent, OfflineReason } from '../../router/protocol/events';
import { ROUTER } from '../../router/protocol/node';
import type { Entry } from '../../tools/lib/transcript/entries';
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
  private lastAt = 0;
  private readonly dead = new Set<string>();

  add(event: BusEvent): void {
    const { at } = event;
    if (event.type === 'epoch') {
      // A router records no end of its own. It was taken down if all others had left, and else it died.
      const others = [...this.lanes].some(([id]) => id !== ROUTER && this.living(id));
      this.end(ROUTER, others ? at : this.lastAt, others ? 'had died by this time' : undefined);
      this.begin(ROUTER, at, event.pid);
    } else if (event.type === 'online' && event.node.role !== 'observer') this.begin(event.id, at, event.node.pid);
    else if (event.type === 'offline') {
      this.end(event.id, at, DEATHS[event.reason]);
    } else if (event.type === 'rejected') this.mark(event.claimant.id, { at, kind: 'refusal', text: event.message });
    this.lastAt = at;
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
  private inherited = 0;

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
      case 'compaction':
      case 'failure':
        this.end(entry.request, entry, entry.type === 'failure' ? 'failed' : 'done');
        break;
      case 'dispatch':
        this.begin(entry.call, entry, this.names.get(entry.call) ?? entry.call, entry.provider);
        break;
      case 'ask':
        // A question about a call that is under way means that its outcome is unknown, or that it was refused.
        if (entry.call) this.end(entry.call, entry, 'failed');
        break;
      case 'result':
        this.end(entry.call, entry, entry.recovered ? 'recovered' : entry.isError ? 'failed' : 'done');
        break;
      case 'session':
      case 'input':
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
        break;
      default:
        entry satisfies never;
    }
  }

  private begin(key: string | number, entry: Entry, name: string, provider: string): void {
    this.end(key, entry, 'failed');
    const span = { session: this.session, seq: entry.seq, name, provider, from: entry.at, outcome: 'open' } as const;
    this.open.set(key, span);
    pushBounded(this.spans, span);
  }

  private end(key: string | number, { at }: Entry, outcome: CallSpan['outcome']): void {
    const span = this.open.get(key);
    if (span) Object.assign(span, { to: at, outcome });
    this.open.delete(key);
  }
}
