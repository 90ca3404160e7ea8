/** The stretch of a transcript that the webview holds. It grows by pages and changes, and sheds its far end. */

import { inOrder } from '../../tools/lib/display/panel';
import type { Page } from './messages';
import type { RowChange } from './rows';

export type RowWindow = Pick<Page, 'start' | 'end' | 'rows'>;

const MOST_ROWS = 600;
const KEPT_ROWS = 400;

export function withPage(held: RowWindow | undefined, { request, start, end, rows }: Page): RowWindow | undefined {
  switch (request.type) {
    case 'earlier':
      return held?.start === request.before ? { start, end: held.end, rows: [...rows, ...held.rows] } : held;
    case 'later':
      return held?.end === request.after ? { start: held.start, end, rows: [...held.rows, ...rows] } : held;
    default:
      return { start, end, rows };
  }
}

export function withChanges(held: RowWindow | undefined, changes: RowChange[]): RowWindow | undefined {
  if (!held || held.end !== undefined) return held;
  const rows = new Map(held.rows.map((row) => [row.id, row]));
  for (const { row, keep } of changes) {
    rows.set(row.id, { ...row, text: (rows.get(row.id)?.text.slice(0, keep) ?? '') + row.text });
  }
  return { ...held, rows: inOrder(rows.values()) };
}

/** Drops whole rounds from the end that is further from the row in view. */
export function trimmed(held: RowWindow, inView: string | undefined): RowWindow {
  const { rows } = held;
  if (rows.length <= MOST_ROWS) return held;
  const index = rows.findIndex(({ id }) => id === inView);
  const viewed = rows[index]?.round ?? Number.POSITIVE_INFINITY;
  if (index === -1 || index > rows.length / 2) {
    const start = Math.min(viewed, rows.at(-KEPT_ROWS)?.round ?? held.start);
    return { ...held, start, rows: rows.filter(({ round }) => round >= start) };
  }
  const end = rows.find(({ round }) => round > (rows[KEPT_ROWS - 1]?.round ?? 0))?.round;
  return end === undefined ? held : { ...held, end, rows: rows.filter(({ round }) => round < end) };
}
