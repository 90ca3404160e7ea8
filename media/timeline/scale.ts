/** The axis of the timeline. Pure. */
import type { Chart } from './chart';

export interface Range {
  from: number;
  to: number;
}

const SECOND = 1000;
const MINUTE = 60 * SECOND;
const HOUR = 60 * MINUTE;
const STEPS = [
  1,
  5,
  20,
  100,
  250,
  500,
  ...[SECOND, MINUTE].flatMap((unit) => [1, 2, 5, 10, 15, 30].map((n) => n * unit)),
  HOUR,
  3 * HOUR,
  6 * HOUR,
];
const MAX_TICKS = 7;
/** A gap this long separates the latest activity from what came before. */
const IDLE_GAP_MS = 5 * MINUTE;

/** The latest run of activity, with a margin. */
export function activity({ lanes, now }: Chart): Range {
  const spans = lanes
    .flatMap(({ lives, marks, calls }) => [
      ...lives.map(({ from }) => ({ from, to: from })),
      ...marks.map(({ at }) => ({ from: at, to: at })),
      ...calls.map(({ from, to = now }) => ({ from, to })),
    ])
    .sort((a, b) => b.to - a.to);
  const to = spans[0]?.to ?? now;
  let from = to;
  for (const span of spans) if (span.to > from - IDLE_GAP_MS) from = Math.min(from, span.from);
  const margin = Math.max((to - from) / 25, 50);
  return { from: from - margin, to: to + margin };
}

export const percent = ({ from, to }: Range, at: number): string =>
  `${Math.min(100, Math.max(0, (100 * (at - from)) / (to - from)))}%`;

export function ticks({ from, to }: Range): { at: number; step: number }[] {
  const wanted = (to - from) / MAX_TICKS;
  const step = STEPS.find((candidate) => candidate >= wanted) ?? Math.ceil(wanted / HOUR) * HOUR;
  const first = Math.ceil(from / step) * step;
  // A label needs room to its right.
  const last = to - wanted;
  return Array.from({ length: Math.ceil((last - first) / step) }, (_, index) => ({ at: first + index * step, step }));
}

const format = (options: Intl.DateTimeFormatOptions): Intl.DateTimeFormat =>
  new Intl.DateTimeFormat(undefined, { hour: '2-digit', minute: '2-digit', hourCycle: 'h23', ...options });
const [minutes, seconds, milliseconds] = [
  format({}),
  format({ second: '2-digit' }),
  format({ second: '2-digit', fractionalSecondDigits: 3 }),
];

/** The time of day, exact enough to tell apart two times that are `step` apart. */
export const clock = (at: number, step: number): string =>
  (step < SECOND ? milliseconds : step < MINUTE ? seconds : minutes).format(at);

export const duration = (ms: number): string =>
  ms < SECOND ? `${ms} ms` : ms < 2 * MINUTE ? `${(ms / SECOND).toFixed(1)} s` : `${Math.round(ms / MINUTE)} min`;

/** Gives each span the first row in which it overlaps no other, so that calls made at once can all be seen. */
export function stacked<Span extends { from: number; to?: number }>(spans: Span[]): (Span & { row: number })[] {
  const ends: number[] = [];
  return spans
    .toSorted((a, b) => a.from - b.from)
    .map((span) => {
      const free = ends.findIndex((end) => end <= span.from);
      const row = free === -1 ? ends.length : free;
      ends[row] = span.to ?? Number.POSITIVE_INFINITY;
      return { ...span, row };
    });
}
