/** What a turn has changed, and is still on disk: its files and lines, with Review and Undo. */
import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { ChangeSummary } from '../../tools/lib/changes/summary';
import { counted, printable } from '../../tools/lib/display/format';
import { Button, Icon, LineCounts } from './controls';
import { act, post, useMessages } from './extension';
import { useFold } from './folding';
import type { Row, SummaryRow } from './rows';

const LISTED_FILES = 50;

/** The summaries that have come, by the seq of their turn's end. */
export function useSummaries(): ReadonlyMap<number, ChangeSummary> {
  const [summaries, setSummaries] = useState(new Map<number, ChangeSummary>());
  useMessages((message) => {
    if (message.type === 'summary') setSummaries((known) => new Map(known).set(message.end, message.summary));
  });
  return summaries;
}

/** Asks for the summaries of the rounds that are drawn, and again whenever files may have changed. */
export function useSummaryRequests(rows: Row[], first: Row | undefined, last: Row | undefined): void {
  const isDrawn = ({ round }: Row): boolean => round >= (first?.round ?? 0) && round <= (last?.round ?? -1);
  const ends = rows.flatMap((row) => (row.kind === 'summary' && isDrawn(row) ? row.seq : []));
  const latestChange = rows.findLast((row) => row.kind === 'summary' || (row.kind === 'event' && row.reversal))?.seq;
  useEffect(() => {
    const request = (): void => void (ends.length > 0 && post({ type: 'summarize', ends }));
    request();
    // The person may have edited the files meanwhile.
    window.addEventListener('focus', request);
    return () => window.removeEventListener('focus', request);
  }, [ends.join(), latestChange]);
}

export function TurnSummary({ row, summary }: { row: SummaryRow; summary: ChangeSummary }): JSX.Element {
  const [fold, setFold] = useFold(row.id, 'closed');
  const open = fold !== 'closed';
  const { files } = summary;
  const review = (path?: string): void => act({ type: 'reviewTurn', end: row.seq, path });
  return (
    <div class="card turn-summary">
      <div class="wrapping">
        <button type="button" class="with-icon" aria-expanded={open} onClick={() => setFold(open ? 'closed' : 'open')}>
          <Icon name={open ? 'chevron-down' : 'chevron-right'} />
          {counted(files.length, 'file')} changed
        </button>
        <span class="standing">
          <LineCounts {...summary} />
        </span>
        <span class="buttons">
          <Button onClick={() => review()}>Review</Button>
          <Button onClick={() => act({ type: 'undoTurn', end: row.seq })}>Undo</Button>
        </span>
      </div>
      {open && (
        <div class="section">
          {files.slice(0, LISTED_FILES).map((file) => (
            <div key={file.key} class="listed">
              <Button look="link" title="Show the change" onClick={() => review(file.key)}>
                {printable(file.from ? `${file.from} → ${file.key}` : file.key)}
              </Button>
              <span class="standing">
                <LineCounts {...file} />
              </span>
            </div>
          ))}
          {files.length > LISTED_FILES && <div class="quiet">and {files.length - LISTED_FILES} more</div>}
        </div>
      )}
    </div>
  );
}
