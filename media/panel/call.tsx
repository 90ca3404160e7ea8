/** A call: one line that says what it is and how it stands, over its diff, its output and its questions. */
import type { JSX } from 'preact';
import { counted, duration, printable } from '../../tools/lib/display/format';
import { ChildLinks } from './children';
import { Button, FileLink, Icon, IconButton, Images, LineCounts, useNow } from './controls';
import { act } from './extension';
import { useFold } from './folding';
import { Markdown } from './markdown';
import { Diff, diffStat, Output } from './output';
import { QuestionCard } from './question';
import type { AskedQuestion, CallRow } from './rows';

const ICONS: Record<CallRow['category'], string> = {
  read: 'file',
  list: 'list-tree',
  search: 'search',
  create: 'new-file',
  edit: 'edit',
  move: 'arrow-right',
  delete: 'trash',
  command: 'terminal',
  job: 'terminal',
  fetch: 'globe',
  check: 'warning',
  plan: 'checklist',
  question: 'comment-discussion',
  delegate: 'type-hierarchy-sub',
  other: 'tools',
};

const FAILURES: Record<string, string> = {
  Denied: 'Denied',
  Cancelled: 'Stopped',
  OutcomeUnknown: 'Outcome unknown',
  NotRead: 'Refused: not read first',
  Owned: 'Refused: another session owns it',
  Unsaved: 'Refused: it has unsaved changes',
  VersionMismatch: 'Refused: the file has changed',
  CrossShardStale: 'Refused: a file it read has changed',
};

const SHOWN_LINES = { output: 8, diff: 16 };
const LISTED_FILES = 5;
const WORTH_TIMING_MS = 100;

const isPlainApproval = ({ kind, state, allowed }: AskedQuestion): boolean =>
  kind === 'approval' && state === 'yes' && !allowed;

export function CallCard({ row, halted }: { row: CallRow; halted: boolean }): JSX.Element {
  const { name, category, title, subject, file, diff, text, state, questions } = row;
  const asking = questions.at(-1)?.state === 'open';
  const notable =
    category === 'command' ||
    category === 'delegate' ||
    state === 'failed' ||
    questions.length > 0 ||
    Boolean(diff || row.images?.length || row.observed?.length);
  const [fold, setFold] = useFold(row.id, notable || (state === 'running' && text) ? 'open' : 'closed');
  const open = fold !== 'closed' || asking;
  const limit = (lines: number): { lines?: number; partial?: boolean; onMore(): void } => ({
    partial: row.shortened || state === 'running',
    lines: fold === 'all' ? undefined : lines,
    onMore: () => setFold('all'),
  });
  // The text of an answer, a denial or a plain edit only repeats what the card shows.
  const repeats =
    category === 'question' ||
    questions.at(-1)?.state === 'no' ||
    (row.undoable && diff && !text.trim().includes('\n'));

  return (
    <div class={`call-card ${state}${notable || open ? ' card' : ''}${asking ? ' asking' : ''}`}>
      <div class="line">
        <button
          type="button"
          class="cover"
          aria-expanded={open}
          aria-label={`${name} ${subject.slice(0, 200)}, ${state}`}
          onClick={() => setFold(open ? 'closed' : 'open')}
        />
        {state === 'running' && !halted ? <Icon name="loading" spin /> : <Icon name={ICONS[category]} />}
        {title && <span class="verb">{printable(title)}</span>}
        <span class={`subject${asking || fold === 'all' ? ' whole' : ''}`} title={subject.slice(0, 1000)}>
          {file ? (
            <FileLink path={file.path} line={file.line ?? diffStat(diff).line} />
          ) : (
            category !== 'question' && <code>{printable(subject)}</code>
          )}
        </span>
        <CallStatus row={row} halted={halted} />
      </div>
      {open && (
        <>
          {row.args && (asking || (!notable && fold !== 'closed') || fold === 'all') && category !== 'question' && (
            <Output text={row.args} />
          )}
          {category === 'delegate' && <ChildLinks row={row} />}
          {diff && <Diff text={diff} {...limit(SHOWN_LINES.diff)} />}
          {questions
            .filter((asked) => !isPlainApproval(asked))
            .map((asked) => (
              <QuestionCard key={asked.seq} asked={asked} />
            ))}
          {category === 'delegate' && text && (
            <div class="section report">
              <Markdown text={text} />
            </div>
          )}
          {category !== 'delegate' && text && !repeats && (
            <Output
              text={text}
              tail={category === 'command' || state === 'running'}
              {...limit(notable ? SHOWN_LINES.output : SHOWN_LINES.diff)}
            />
          )}
          <Images images={row.images} />
          <SideEffects row={row} all={fold === 'all'} onMore={() => setFold('all')} />
        </>
      )}
    </div>
  );
}

function CallStatus({ row, halted }: { row: CallRow; halted: boolean }): JSX.Element {
  const { state, startedAt, endedAt, exitCode, job, runs = 1, code = '' } = row;
  const running = state === 'running' && !halted;
  const now = useNow(running);
  const took = startedAt === undefined ? 0 : (endedAt ?? now) - startedAt;
  const { added, removed } = diffStat(state === 'done' ? row.diff : undefined);
  // The person allowed it, but the mode or a hook then refused it.
  const overruled = code === 'Denied' && row.questions.at(-1)?.state !== 'no';
  const failure = exitCode
    ? `Exit ${exitCode}`
    : state === 'failed' && (overruled ? 'Not run' : (FAILURES[code] ?? 'Failed'));
  return (
    <span class="standing">
      <LineCounts added={added} removed={removed} />
      {row.questions.some(isPlainApproval) && !overruled && <span class="minor">Allowed</span>}
      {runs > 1 && <span class="badge">Started {runs} times</span>}
      {row.recovered && (
        <span class="badge recovered" title="Its result was collected after a crash. It was not run again.">
          Recovered
        </span>
      )}
      {job && <span class="badge">Left running</span>}
      {job && <IconButton icon="debug-stop" label="Stop this job" onClick={() => act({ type: 'stopJob', job })} />}
      {state === 'running' && halted && <span class="badge">Not collected yet</span>}
      {state === 'pending' && row.questions.at(-1)?.state !== 'open' && <span>Waiting its turn</span>}
      {failure && <span class="failure">{failure}</span>}
      {took >= (running ? 1000 : WORTH_TIMING_MS) && (running || endedAt) && (
        <span class="minor">{duration(took)}</span>
      )}
      {state === 'done' && !failure && !row.diff && !job && <Icon name="check" />}
      {row.undoable && (
        <IconButton icon="discard" label="Undo this change" onClick={() => act({ type: 'undo', only: row.seq })} />
      )}
    </span>
  );
}

function SideEffects({ row, all, onMore }: { row: CallRow; all: boolean; onMore(): void }): JSX.Element {
  const { seq, observed = [], unrecorded = [] } = row;
  const listed = all ? observed.slice(0, 200) : observed.slice(0, LISTED_FILES);
  return (
    <>
      {row.shortened && (
        <div class="section">
          <Button look="link" onClick={() => act({ type: 'openText', seq })}>
            Open the full text
          </Button>
        </div>
      )}
      {observed.length > 0 && (
        <div class="section">
          <div class="quiet">{counted(observed.length, 'file')} changed while this ran</div>
          {listed.map((path) => (
            <div key={path} class="listed">
              <Button look="link" title="Show the change" onClick={() => act({ type: 'review', path, only: seq })}>
                {printable(path)}
              </Button>
              <IconButton
                icon="discard"
                label={`Restore ${path}`}
                onClick={() => act({ type: 'undo', only: seq, observed: path })}
              />
            </div>
          ))}
          {listed.length < observed.length && (
            <Button look="link" onClick={all ? () => act({ type: 'review', only: seq }) : onMore}>
              {observed.length - listed.length} more
            </Button>
          )}
        </div>
      )}
      {row.unobserved && (
        <div class="section quiet">Which files this changed is not known, so they cannot be restored.</div>
      )}
      {unrecorded.length > 0 && (
        <div class="section quiet">
          Changed while this ran, with no copy to restore: {printable(unrecorded.slice(0, LISTED_FILES).join(', '))}
          {unrecorded.length > LISTED_FILES && ' and more'}
        </div>
      )}
    </>
  );
}
