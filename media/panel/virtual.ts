/** Binds TanStack Virtual to Preact, for a list that holds its place when rows come and go at either end. */
import { elementScroll, observeElementOffset, observeElementRect, Virtualizer } from '@tanstack/virtual-core';
import type { RefObject } from 'preact';
import { useCallback, useLayoutEffect, useState } from 'preact/hooks';
import type { Row } from './rows';

export type RowList = Virtualizer<HTMLElement, HTMLElement>;

const ESTIMATES: Record<Row['kind'], number> = {
  input: 64,
  text: 72,
  reasoning: 28,
  call: 56,
  question: 100,
  event: 28,
  summary: 46,
};

export function useRowList(scroller: RefObject<HTMLElement | null>, rows: Row[], live: boolean): RowList {
  const [, redraw] = useState({});
  const options = {
    count: rows.length,
    getItemKey: useCallback((index: number) => rows[index]?.id ?? index, [rows]),
    estimateSize: (index: number) => ESTIMATES[rows[index]?.kind ?? 'event'],
    getScrollElement: () => scroller.current,
    observeElementRect,
    observeElementOffset,
    scrollToFn: elementScroll,
    onChange: () => redraw({}),
    anchorTo: 'end' as const,
    followOnAppend: live,
    scrollEndThreshold: 24,
    overscan: 6,
    paddingStart: 12,
    paddingEnd: 8,
  };
  const [list] = useState<RowList>(() => new Virtualizer(options));
  list.setOptions(options);
  useLayoutEffect(() => list._didMount(), [list]);
  useLayoutEffect(() => list._willUpdate());
  return list;
}
