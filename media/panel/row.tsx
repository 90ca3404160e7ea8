/** One row of the transcript, of whatever kind. */

import type { JSX } from 'preact';
import { memo } from 'preact/compat';
import type { ChangeSummary } from '../../tools/lib/changes/summary';
import { printable } from '../../tools/lib/display/format';
import { CallCard } from './call';
import { Button, CopyButton, FileLink, Icon, IconButton, Images } from './controls';
import { act, post } from './extension';
import { useFold } from './folding';
import { Markdown } from './markdown';
import { Output } from './output';
import { QuestionCard } from './question';
import type { EventRow, InputRow, ReplyRow, Row } from './rows';
import { TurnSummary } from './summary';

const LISTED_FILES = 6;

interface RowProps {
  row: Row;
  /** The model has not been shown it yet. */
  queued?: boolean;
  /** A later undo has taken back what it did, so it offers no undo of its own. */
  undone?: boolean;
  summary?: ChangeSummary;
  /** No process works on the session, so nothing is to look busy. */
  halted: boolean;
}

export const RowView = memo(
  (props: RowProps): JSX.Element => (
    <>
      <Content {...props} />
      <div class="row-actions">
        {(props.row.kind === 'text' || props.row.kind === 'input') && <CopyButton text={props.row.text} />}
        <IconButton icon="ellipsis" label="More Actions" onClick={openMenu} />
      </div>
    </>
  ),
);

const NAMES = {
  input: 'Your message',
  text: 'Reply',
  reasoning: 'Reasoning',
  question: 'Question',
  summary: 'Changes of the turn',
};

/** What a screen reader calls a row. */
export function nameOf(row: Row): string {
  if (row.kind === 'call') return `Call to ${row.name}`;
  return row.kind === 'event' ? row.title : NAMES[row.kind];
}

/** The editor draws a webview's context menu itself, from the row's `data-vscode-context`. */
function openMenu({ currentTarget }: MouseEvent): void {
  if (!(currentTarget instanceof HTMLElement)) return;
  const { left, bottom } = currentTarget.getBoundingClientRect();
  currentTarget.dispatchEvent(new MouseEvent('contextmenu', { bubbles: true, clientX: left, clientY: bottom }));
}

function Content({ row, queued, undone, summary, halted }: RowProps): JSX.Element | undefined {
  switch (row.kind) {
    case 'input':
      return <Message row={row} queued={queued} />;
    case 'text':
      return <Markdown text={row.text} />;
    case 'reasoning':
      return <Reasoning row={row} />;
    case 'call':
      return <CallCard row={row} halted={halted} />;
    case 'question':
      return (
        <div class="card">
          <QuestionCard asked={row.question} />
        </div>
      );
    case 'summary':
      return summary && <TurnSummary row={row} summary={summary} />;
    case 'event':
      return <Event row={row} undone={undone} />;
  }
}

function Message({ row, queued }: { row: InputRow; queued?: boolean }): JSX.Element {
  const withdraw = (edit: boolean): void => post({ type: 'withdraw', seq: row.seq, edit });
  const openText = (): void => act({ type: 'openText', seq: row.seq });
  return (
    <div class={queued ? 'message queued' : 'message'} title={new Date(row.at).toLocaleString()}>
      <h2 class="unseen">You said</h2>
      {row.text && <div class="bubble">{printable(row.text)}</div>}
      <Images images={row.images} />
      <div class="chips">
        {row.attachments.map((label) => (
          <button key={label} type="button" class="chip" title="Open what was attached" onClick={openText}>
            <Icon name="file" />
            <span>{printable(label)}</span>
          </button>
        ))}
        {row.shortened && (
          <Button look="link" onClick={openText}>
            Open the whole message
          </Button>
        )}
        {queued && (
          <span class="quiet with-icon">
            <Icon name="history" />
            Queued
            <IconButton icon="edit" label="Edit Queued Message" onClick={() => withdraw(true)} />
            <IconButton icon="close" label="Remove Queued Message" onClick={() => withdraw(false)} />
          </span>
        )}
      </div>
    </div>
  );
}

function Reasoning({ row }: { row: ReplyRow }): JSX.Element {
  const [fold, setFold] = useFold(row.id, 'closed');
  const open = fold !== 'closed';
  const glimpse = row.live ? row.text.trimEnd().slice(-400).split('\n').at(-1) : row.text.trim().slice(0, 200);
  return (
    <>
      <button type="button" class="line quiet" aria-expanded={open} onClick={() => setFold(open ? 'closed' : 'open')}>
        <Icon name={open ? 'chevron-down' : 'chevron-right'} />
        <span>Reasoning</span>
        {!open && <span class="glimpse">{printable(glimpse ?? '')}</span>}
      </button>
      {open && (
        <div class="aside">
          <Markdown text={row.text} />
        </div>
      )}
    </>
  );
}

function Event({ row, undone }: { row: EventRow; undone?: boolean }): JSX.Element {
  const [fold, setFold] = useFold(row.id, 'closed');
  const open = fold !== 'closed';
  const { files = [], tone = 'plain' } = row;
  return (
    <div class={`happening ${tone}`} title={new Date(row.at).toLocaleString()}>
      <Icon name={row.icon} />
      <div>
        <div class="wrapping">
          <span class="title">{printable(row.title)}</span>
          {files.slice(0, LISTED_FILES).map((path) => (
            <FileLink key={path} path={path} />
          ))}
          {files.length > LISTED_FILES && <span>and {files.length - LISTED_FILES} more</span>}
          {row.text && (
            <button
              type="button"
              class="toggle"
              aria-expanded={open}
              aria-label="Details"
              onClick={() => setFold(open ? 'closed' : 'open')}
            >
              <Icon name={open ? 'chevron-down' : 'chevron-right'} />
            </button>
          )}
          {row.reversal && !undone && (
            <Button look="link" onClick={() => act({ type: 'undo', only: row.seq })}>
              {row.reversal.link}
            </Button>
          )}
        </div>
        {row.note && <div class="note">{printable(row.note)}</div>}
        {open && row.text && (
          <div class="card">
            <Output text={row.text} />
          </div>
        )}
      </div>
    </div>
  );
}
