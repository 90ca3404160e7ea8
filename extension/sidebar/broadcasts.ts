/** The Broadcasts view: the latest events of the bus, newest first. A filter searches the whole stream. */

import * as vscode from 'vscode';
import type { Dispose } from '../../router/base/signal';
import type { BusEvent } from '../../router/protocol/events';
import { sessionOfNode } from '../../tools/lib/contracts/session';
import { counted } from '../../tools/lib/display/format';
import type { Host } from '../host';
import { nodeName, withTitles } from '../names';
import { fullTime, hoverCard, setContext, themeIcon } from '../ui';
import { dotted, oneLine } from '../wording';
import { BroadcastLog, type EventGroup, numberOf, summarize } from './broadcast-log';
import type { DetailDocuments } from './details';
import { followEvents } from './event-feed';
import { Tree, type TreeRow } from './tree';

const TAIL_BYTES = 1024 * 1024;
/** A longer name would push what happened out of a sidebar of the default width. */
const NAME_CHARACTERS = 22;

class Broadcasts {
  readonly tree: Tree;
  filter = '';
  stop: Dispose | undefined;
  private log: BroadcastLog | undefined;
  private latest: BusEvent | undefined;
  private pausedAt: BusEvent | undefined;

  constructor(private readonly host: Host) {
    this.tree = new Tree(host, 'logos.broadcasts', () => this.draw());
  }

  follow(filter: string): void {
    this.stop?.();
    this.filter = filter.trim();
    setContext('broadcastsFiltered', this.filter !== '');
    this.stop = followEvents(this.host, {
      // A pause may lie before the tail.
      lastBytes: this.filter || this.pausedAt ? undefined : TAIL_BYTES,
      reset: () => {
        this.log = new BroadcastLog(filter, this.nameOf, this.pausedAt);
      },
      event: (event) => {
        this.latest = event;
        this.log?.add(event);
      },
      caughtUp: this.tree.redraw,
    });
  }

  pause(paused: boolean): void {
    this.pausedAt = paused ? this.latest : undefined;
    setContext('broadcastsPaused', this.pausedAt !== undefined);
    if (!paused) this.follow(this.filter);
    else if (this.log) this.log.until = this.pausedAt;
    this.tree.redraw();
  }

  private readonly nameOf = (id: string): string => nodeName(id, this.host.sessions.titleOf);

  private draw(): TreeRow[] {
    const { log, filter, pausedAt } = this;
    this.tree.view.description = dotted(
      filter && `"${filter}"`,
      pausedAt && `paused, ${counted(log?.missed ?? 0, 'new event')}`,
    );
    return (log?.groups ?? [])
      .map((group) => (group.first.type === 'state' && !filter ? this.foldedRow(group) : this.eventRow(group.first)))
      .reverse();
  }

  private foldedRow({ first, events, count }: EventGroup): TreeRow {
    const numbers = new Set([first, events.at(-1) ?? first].map(numberOf));
    return {
      id: `from ${numberOf(first)}`,
      label: counted(count, 'state change'),
      description: [...numbers].join('–'),
      iconPath: themeIcon('pulse', 'disabledForeground'),
      collapsibleState: vscode.TreeItemCollapsibleState.Collapsed,
      children: events.map((event) => this.eventRow(event)).reverse(),
    };
  }

  private eventRow(event: BusEvent): TreeRow {
    const { subject, verb, detail = '', icon } = summarize(event);
    const name = this.nameOf(subject);
    const short = oneLine(name, NAME_CHARACTERS);
    const said = withTitles(oneLine(detail, 1000), this.host.sessions.titleOf);
    return {
      id: numberOf(event),
      label: `${sessionOfNode(subject) ? `“${short}”` : short} ${verb}`,
      description: dotted(numberOf(event), oneLine(said)),
      iconPath: themeIcon(...icon),
      command: { command: 'logos.showEvent', title: 'Show Event', arguments: [event] },
      hover: () => hoverCard(`${name} ${verb}`, said, { Time: fullTime(event.at), ID: subject }),
    };
  }
}

export function broadcastsView(host: Host, details: DetailDocuments): Tree {
  const broadcasts = new Broadcasts(host);
  host.addDisposables(
    broadcasts.tree.whenShown(() => host.hasWorkspace && !broadcasts.stop && broadcasts.follow('')),
    host.sessions.changed.on(broadcasts.tree.redraw),
    () => broadcasts.stop?.(),
  );
  host.command('logos.pauseBroadcasts', () => broadcasts.pause(true));
  host.command('logos.continueBroadcasts', () => broadcasts.pause(false));
  host.command('logos.clearBroadcastFilter', () => broadcasts.follow(''));
  host.command('logos.filterBroadcasts', async () => {
    const text = await vscode.window.showInputBox({
      prompt: 'Show only the broadcasts that have all of these words, or this number',
      placeHolder: 'shell offline',
      value: broadcasts.filter,
    });
    if (text !== undefined) broadcasts.follow(text);
  });
  host.command('logos.showEvent', (event: BusEvent) =>
    details.show(`Event ${numberOf(event)}`, { ...event, at: new Date(event.at) }),
  );
  return broadcasts.tree;
}
