/** The scrolling list of rows. Only those in view are drawn, and pages are asked for as an end comes near. */

import type { JSX } from 'preact';
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { Icon } from './controls';
import { post, savedState, saveState, useMessages } from './extension';
import { unfold } from './folding';
import { revealMatch } from './matches';
import type { Overview, Page, PageRequest } from './messages';
import { nameOf, RowView } from './row';
import type { Row } from './rows';
import { useStickToEnd } from './stick-to-end';
import { useSummaries, useSummaryRequests } from './summary';
import { type RowList, useRowList } from './virtual';
import { type RowWindow, trimmed, withChanges, withPage } from './window';

const NO_ROWS: Row[] = [];
const NEAR_ROWS = 20;

export const showPage = (request: PageRequest): void => post({ type: 'page', request });

export function Transcript({ overview }: { overview: Overview | undefined }): JSX.Element {
  const scroller = useRef<HTMLDivElement>(null);
  const [held, setHeld] = useState<RowWindow>();
  /** The latest page that replaced all rows. */
  const [jump, setJump] = useState<Page & { past?: number }>();
  const [current, setCurrent] = useState<string>();
  const summaries = useSummaries();
  const rows = useMemo(
    () => (held?.rows ?? NO_ROWS).filter(({ kind, seq }) => kind !== 'summary' || summaries.get(seq)?.files.length),
    [held?.rows, summaries],
  );
  const live = held?.end === undefined;
  // When paging reaches the live end, auto-scroll starts one render later, or it would jump over the new page.
  const wasLive = useRef(true);
  const list = useRowList(scroller, rows, live && wasLive.current);
  wasLive.current = live;
  const following = useStickToEnd(scroller, live);
  const atEnd = live && (following.on || list.isAtEnd());
  const top = rows[list.range?.startIndex ?? 0];

  useMessages((message) => {
    const change = (next: (held: RowWindow | undefined) => RowWindow | undefined): void =>
      setHeld((before) => {
        const after = next(before);
        return after && trimmed(after, top?.id);
      });
    if (message.type === 'changes') change((before) => withChanges(before, message.changes));
    if (message.type === 'sent' && !atEnd) showPage({ type: 'latest' });
    if (message.type !== 'page') return;
    const { page } = message;
    if (page.request.type === 'earlier' || page.request.type === 'later') {
      change((before) => withPage(before, page));
      return;
    }
    const { place } = savedState;
    const past = !held && place && place.row === page.target ? place.past : undefined;
    if (page.target && past === undefined) unfold(page.target);
    following.on = page.target === undefined;
    setHeld(page);
    setJump({ ...page, past });
    setCurrent(past === undefined ? page.target : undefined);
  });

  useLayoutEffect(() => {
    if (!jump) return;
    const index = rows.findIndex(({ id }) => id === jump.target);
    const { past } = jump;
    if (index === -1) list.scrollToEnd();
    else if (past === undefined) list.scrollToIndex(index, { align: 'center', onSettled: revealMatch });
    else list.scrollToIndex(index, { align: 'start', onSettled: () => list.scrollBy(past) });
  }, [jump, list]);

  usePaging(list, held);
  useLayoutEffect(() => {
    if (!top || list.isScrolling) return;
    const past = (list.scrollOffset ?? 0) - (list.measurementsCache[list.range?.startIndex ?? 0]?.start ?? 0);
    const place = atEnd ? undefined : { seq: top.seq, row: top.id, past };
    if (JSON.stringify(place) !== JSON.stringify(savedState.place)) saveState({ place });
  });

  const onKeyDown = (event: KeyboardEvent): void => {
    if (!(event.target instanceof HTMLElement) || event.target.matches('input, textarea')) return;
    if (event.key === 'Home') showPage({ type: 'around', spot: { seq: 1 } });
    else if (event.key === 'End') showPage({ type: 'latest' });
    else if (event.key === 'ArrowUp' || event.key === 'ArrowDown') {
      const from = event.target.closest<HTMLElement>('.row');
      const next = from ? (event.key === 'ArrowUp' ? from.previousElementSibling : from.nextElementSibling) : undefined;
      if (next instanceof HTMLElement) next.focus();
    } else return;
    if (event.key === 'Home' || event.key === 'End') scroller.current?.focus();
    event.preventDefault();
  };

  const items = list.getVirtualItems();
  useSummaryRequests(held?.rows ?? NO_ROWS, rows[items[0]?.index ?? -1], rows[items.at(-1)?.index ?? -1]);
  const tabStop = items.some(({ key }) => key === current) ? current : rows[list.range?.endIndex ?? 0]?.id;
  const undone = new Set(rows.flatMap((row) => (row.kind === 'event' && row.reversal?.undid) || []));
  const state = overview?.status.state;
  return (
    <>
      <div
        ref={scroller}
        class="transcript"
        role="feed"
        aria-label="Transcript"
        aria-busy={!held || list.isScrolling}
        tabIndex={-1}
        onKeyDown={onKeyDown}
      >
        <div class="column rows" style={{ height: `${list.getTotalSize()}px` }}>
          {items.flatMap(({ index, start }) => {
            const row = rows[index];
            return row ? (
              <article
                key={row.id}
                ref={list.measureElement}
                data-index={index}
                aria-label={nameOf(row)}
                class={`row ${row.kind}${row.id === jump?.target && jump.past === undefined ? ' target' : ''}`}
                style={{ transform: `translateY(${start}px)` }}
                tabIndex={row.id === tabStop ? 0 : -1}
                onFocus={() => setCurrent(row.id)}
                data-vscode-context={contextOf(row)}
              >
                <RowView
                  row={row}
                  queued={overview?.queued.includes(row.seq)}
                  undone={undone.has(row.seq)}
                  summary={row.kind === 'summary' ? summaries.get(row.seq) : undefined}
                  halted={state === 'stalled' || state === 'damaged'}
                />
              </article>
            ) : (
              []
            );
          })}
        </div>
      </div>
      {held && !atEnd && rows.length > 0 && (
        <button
          type="button"
          class="to-end"
          title="Go to the end"
          aria-label="Go to the end"
          onClick={() => showPage({ type: 'latest' })}
        >
          <Icon name="arrow-down" />
        </button>
      )}
    </>
  );
}

/** What the editor passes to the commands of a row's context menu. */
function contextOf({ kind, seq, shownAt }: Row): string {
  return JSON.stringify({ logosRow: kind, session: savedState.session, seq, shownAt });
}

function usePaging(list: RowList, held: RowWindow | undefined): void {
  const { startIndex = 0, endIndex = 0 } = list.range ?? {};
  const before = held && held.start > 0 && startIndex < NEAR_ROWS ? held.start : undefined;
  const after = held && endIndex >= list.options.count - NEAR_ROWS ? held.end : undefined;
  useEffect(() => {
    if (before !== undefined) showPage({ type: 'earlier', before });
  }, [before]);
  useEffect(() => {
    if (after !== undefined) showPage({ type: 'later', after });
  }, [after]);
}
