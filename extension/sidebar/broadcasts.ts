/** The Broadcasts view: the latest events of the bus, newest first. A filter searches the whole stream. */
import * as vscode from 'vscode';
import type { Dispose } from '../../router/base/signal';
import type { BusEvent } from '../../router/protocol/events';
import { counted } from '../../tools/lib/display/format';
import { Status } from '../../tools/lib/transcript/status';
import type { Host } from '../host';
import { fullTime, hoverCard, setContext, themeIcon } from '../ui';
import { dotted, oneLine } from '../wording';
import type { DetailDocuments } from './details';
import { followEvents } from './event-feed';
import { Tree, type TreeRow } from './tree';

const SHOWN = 200;
const TAIL_BYTES = 1024 * 1024;

interface EventSummary {
  subject: string;
  detail?: string;
  icon: [id: string, colour?: string];
}

const fieldsOf = (state: object): string =>
  dotted(...Object.entries(state).map(([name, value]) => `${name}: ${JSON.stringify(value)}`));

function summarise(event: BusEvent): EventSummary {
  switch (event.type) {
    case 'epoch':
      return { subject: 'router', icon: ['radio-tower'] };
    case 'online': {
      const tools = event.node.provides.filter(({ kind }) => kind === 'tool').map(({ name }) => name);
      return { subject: event.id, detail: tools.join(', '), icon: ['arrow-circle-up', 'testing.iconPassed'] };
    }
    case 'state': {
      const status = Status.safeParse(event.state).data;
      return {
        subject: event.id,
        detail: status ? dotted(status.state, status.reason) : fieldsOf(event.state),
        icon: ['pulse'],
      };
    }
    case 'offline': {
      const died = event.reason === 'lost' || event.reason === 'hung';
      return {
        subject: event.id,
        detail: event.reason,
        icon: died ? ['error', 'problemsErrorIcon.foreground'] : ['arrow-circle-down'],
      };
    }
    case 'leaving':
      return { subject: event.id, icon: ['sign-out'] };
    case 'gone':
      return { subject: event.id, icon: ['circle-slash'] };
    case 'rejected':
      return {
        subject: event.claimant.id,
        detail: dotted(event.capability, event.reason),
        icon: ['warning', 'problemsWarningIcon.foreground'],
      };
  }
}

const numberOf = ({ epoch, seq }: BusEvent): string => `${epoch}.${seq}`;

class Broadcasts {
  readonly tree: Tree;
  private latest: BusEvent[] = [];
  /** While paused: what is shown, and how many events have come since. */
  private paused: { shown: BusEvent[]; missed: number } | undefined;
  filter = '';
  stop: Dispose | undefined;

  constructor(private readonly host: Host) {
    this.tree = new Tree(host, 'logos.broadcasts', () => this.draw());
  }

  follow(filter: string): void {
    const words = filter.toLowerCase().split(/\s+/).filter(Boolean);
    const matches = (text: string): boolean => words.every((word) => text.toLowerCase().includes(word));
    this.stop?.();
    this.filter = words.join(' ');
    setContext('broadcastsFiltered', words.length > 0);
    this.stop = followEvents(this.host, {
      lastBytes: words.length > 0 ? undefined : TAIL_BYTES,
      wants: (line) => matches(line) || line.includes('"type":"epoch"'),
      reset: () => {
        this.latest = [];
      },
      event: (event) => {
        if (words.length > 0) {
          const { subject, detail = '' } = summarise(event);
          if (!matches(`${event.type} ${subject} ${detail}`)) return;
        }
        if (this.latest.push(event) > 2 * SHOWN) this.latest = this.latest.slice(-SHOWN);
        if (this.paused) this.paused.missed++;
      },
      caughtUp: this.tree.redraw,
    });
  }

  pause(paused: boolean): void {
    this.paused = paused ? { shown: [...this.latest], missed: 0 } : undefined;
    setContext('broadcastsPaused', paused);
    this.tree.redraw();
  }

  private draw(): TreeRow[] {
    const { paused, filter } = this;
    this.tree.view.description = dotted(
      filter && `"${filter}"`,
      paused && `paused, ${counted(paused.missed, 'new event')}`,
    );
    return (paused?.shown ?? this.latest)
      .slice(-SHOWN)
      .reverse()
      .map((event) => {
        const { subject, detail, icon } = summarise(event);
        const label = `${subject} ${event.type}`;
        return {
          id: numberOf(event),
          label: `${numberOf(event)}\u2002${label}`,
          description: detail && oneLine(detail),
          iconPath: themeIcon(...icon),
          command: { command: 'logos.showEvent', title: 'Show Event', arguments: [event] },
          hover: () => hoverCard(label, detail, { Time: fullTime(event.at) }),
        };
      });
  }
}

export function broadcastsView(host: Host, details: DetailDocuments): Tree {
  const broadcasts = new Broadcasts(host);
  const filterBy = (text: string): void => {
    broadcasts.pause(false);
    broadcasts.follow(text);
  };
  host.addDisposables(
    broadcasts.tree.whenShown(() => host.hasWorkspace && !broadcasts.stop && broadcasts.follow('')),
    () => broadcasts.stop?.(),
  );
  host.command('logos.pauseBroadcasts', () => broadcasts.pause(true));
  host.command('logos.continueBroadcasts', () => broadcasts.pause(false));
  host.command('logos.clearBroadcastFilter', () => filterBy(''));
  host.command('logos.filterBroadcasts', async () => {
    const text = await vscode.window.showInputBox({
      prompt: 'Show only the broadcasts that have all of these words',
      placeHolder: 'shell offline',
      value: broadcasts.filter,
    });
    if (text !== undefined) filterBy(text);
  });
  host.command('logos.showEvent', (event: BusEvent) =>
    details.show(`Event ${numberOf(event)}`, { ...event, at: new Date(event.at) }),
  );
  return broadcasts.tree;
}
