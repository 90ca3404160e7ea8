/** The events that the Broadcasts view lists, and the words for each. Pure, and bounded in memory. */
import type { BusEvent } from '../../router/protocol/events';
import { Status } from '../../tools/lib/transcript/status';
import { dotted } from '../wording';
import { REASONS } from './receipt-fold';

interface EventSummary {
  /** The id of the node that it is about. */
  subject: string;
  verb: string;
  detail?: string;
  icon: [id: string, colour?: string];
}

/** One event, or a run of `state` events, of which only the latest are kept. */
export interface EventGroup {
  first: BusEvent;
  events: BusEvent[];
  count: number;
}

const SHOWN = 200;
const SHOWN_OF_RUN = 50;

export const numberOf = ({ epoch, seq }: BusEvent): string => `${epoch}.${seq}`;

const fieldsOf = (state: object): string =>
  dotted(...Object.entries(state).map(([name, value]) => `${name}: ${JSON.stringify(value)}`));

export function summarize(event: BusEvent): EventSummary {
  switch (event.type) {
    case 'epoch':
      return { subject: 'router', verb: 'started', icon: ['radio-tower'] };
    case 'online': {
      const detail = event.node.provides.flatMap(({ kind, name }) => (kind === 'tool' ? name : [])).join(', ');
      return { subject: event.id, verb: 'online', detail, icon: ['arrow-circle-up', 'testing.iconPassed'] };
    }
    case 'state': {
      const status = Status.safeParse(event.state).data;
      const detail = status ? status.reason : fieldsOf(event.state);
      return { subject: event.id, verb: status?.state ?? 'state', detail, icon: ['pulse'] };
    }
    case 'offline': {
      const { id: subject, reason, shutdown } = event;
      if (shutdown) return { subject, verb: 'shut down', icon: ['arrow-circle-down'] };
      const died = reason === 'lost' || reason === 'hung';
      return { subject, verb: reason, icon: died ? ['error', 'problemsErrorIcon.foreground'] : ['arrow-circle-down'] };
    }
    case 'leaving':
      return { subject: event.id, verb: 'leaving', icon: ['sign-out'] };
    case 'gone':
      return { subject: event.id, verb: 'gone', icon: ['circle-slash'] };
    case 'rejected':
      return {
        subject: event.claimant.id,
        verb: 'rejected',
        detail: dotted(REASONS[event.reason], event.capability !== event.holder?.id && event.capability),
        icon: ['warning', 'problemsWarningIcon.foreground'],
      };
  }
}

const isAfter = (a: BusEvent, b: BusEvent): boolean => (a.epoch - b.epoch || a.seq - b.seq) > 0;

export class BroadcastLog {
  /** Oldest first. */
  readonly groups: EventGroup[] = [];
  /** The matching events that came after `until`. */
  missed = 0;
  private readonly words: string[];

  /** With `until`, the list is paused at that event. */
  constructor(
    filter: string,
    private readonly nameOf: (id: string) => string,
    public until?: BusEvent,
  ) {
    this.words = filter.toLowerCase().split(/\s+/).filter(Boolean);
  }

  add(event: BusEvent): void {
    if (!this.matches(event)) return;
    const last = this.groups.at(-1);
    if (this.until && isAfter(event, this.until)) this.missed++;
    // A filter asks for these very events, so they are not folded away.
    else if (event.type === 'state' && last?.first.type === 'state' && this.words.length === 0) {
      last.count++;
      if (last.events.push(event) > SHOWN_OF_RUN) last.events.shift();
    } else if (this.groups.push({ first: event, events: [event], count: 1 }) > SHOWN) this.groups.shift();
  }

  private matches(event: BusEvent): boolean {
    if (this.words.length === 0) return true;
    const { subject, verb, detail = '' } = summarize(event);
    const text = `${event.type} ${verb} ${subject} ${this.nameOf(subject)} ${detail}`.toLowerCase();
    return this.words.every((word) => word === numberOf(event) || text.includes(word));
  }
}
