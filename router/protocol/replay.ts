/** Checks the lines of an event stream, and rebuilds the table from them alone. */

import { refuseNewer } from '../base/stored';
import { DamagedLine, parseLine } from '../journal/lines';
import { BusEvent, EVENTS_FORMAT } from './events';
import { applyEvent, livingNode, supplies, type Table } from './table';

/** The event on a line and the table after it. It throws `Damage` if the event cannot come next. */
export function replayEvent(table: Table, text: string, line: number): { event: BusEvent; table: Table } {
  const event = parseLine(BusEvent, text, line);
  if (event.type === 'epoch') refuseNewer('The event stream', event, EVENTS_FORMAT);
  const problem = misnumbered(table, event) ?? impossible(table, event);
  if (problem) throw new DamagedLine(line, problem);
  return { event, table: applyEvent(table, event) };
}

function misnumbered(last: Table, { type, epoch, seq }: BusEvent): string | undefined {
  if (last.epoch === 0 && type !== 'epoch') return 'I1: an event stream begins with an "epoch" event';
  const next = type === 'epoch' ? epoch === last.epoch + 1 && seq === 1 : epoch === last.epoch && seq === last.seq + 1;
  return next ? undefined : `I2: event ${epoch}.${seq} does not follow ${last.epoch}.${last.seq}`;
}

function impossible(table: Table, event: BusEvent): string | undefined {
  if (event.type === 'epoch' || event.type === 'rejected') return undefined;
  if (event.type !== 'online') {
    const known = event.type === 'gone' ? table.nodes.some(({ id }) => id === event.id) : livingNode(table, event.id);
    return known ? undefined : `I1: "${event.type}" is about ${event.id}, which is not on the bus`;
  }
  for (const { name } of event.node.provides) {
    const holder = supplies(table).get(name)?.node;
    if (holder && holder.presence !== 'lost' && holder.instance !== event.node.instance) {
      return `E2: ${event.id} is given ${name} while ${holder.id} holds it`;
    }
  }
  return undefined;
}
