/** A transcript as the panel shows it: one row for each message, call and event. */

import type { Question } from '../../tools/lib/transcript/entries';
import type { Image } from '../../tools/lib/transcript/messages';
import type { CallSummary } from '../../tools/lib/transcript/wording';

interface BaseRow {
  id: string;
  /** The latest entry that the row shows. */
  seq: number;
  /** The entry whose state holds what the model was shown at this row. */
  shownAt: number;
  at: number;
  /** The offset in the file of the row's round. Rows are read and dropped in whole rounds. */
  round: number;
  /** Rows are sorted by this, and otherwise stay in the order they came in. */
  order: number;
  /** The part of a row that may grow while it is live. */
  text: string;
}

export interface AskedQuestion extends Question {
  seq: number;
  /** `dropped` means that the turn went on, or ended, without an answer. */
  state: 'open' | 'yes' | 'no' | 'dropped';
  said?: string;
  allowed?: string;
}

export interface InputRow extends BaseRow {
  kind: 'input';
  attachments: string[];
  images: Image[];
  shortened: boolean;
}

export interface ReplyRow extends BaseRow {
  kind: 'text' | 'reasoning';
  live: boolean;
}

export interface CallRow extends BaseRow {
  kind: 'call';
  name: string;
  category: CallSummary['category'];
  title: string;
  /** The argument that says most: a command, a path or a pattern. */
  subject: string;
  file?: { path: string; line?: number };
  /** All arguments, unless the subject and the diff say it all. */
  args?: string;
  state: 'pending' | 'running' | 'done' | 'failed';
  startedAt?: number;
  endedAt?: number;
  questions: AskedQuestion[];
  diff?: string;
  /** How often it was started. It is more than once only if the person chose to run it again. */
  runs?: number;
  code?: string;
  exitCode?: number;
  recovered?: boolean;
  shortened?: boolean;
  undoable?: boolean;
  images?: Image[];
  /** Files that changed while it ran. */
  observed?: string[];
  /** Those that changed too, and cannot be restored. */
  unrecorded?: string[];
  /** Which files changed is not known. */
  unobserved?: boolean;
  /** It went on in the background under this id. */
  job?: string;
  children?: string[];
}

interface QuestionRow extends BaseRow {
  kind: 'question';
  question: AskedQuestion;
}

export interface EventRow extends BaseRow {
  kind: 'event';
  /** The name of a codicon. */
  icon: string;
  title: string;
  tone?: 'takeover' | 'warning' | 'error';
  /** Shown at once, while `text` is folded away. */
  note?: string;
  files?: string[];
  /** On the result of an undo or a redo: what its link is called, and the results that it took back. */
  reversal?: { link: 'Undo' | 'Redo'; undid: number[] };
}

/** The end of a turn. It is shown only if changes of that turn remain, which the webview asks for when it comes near. */
export interface SummaryRow extends BaseRow {
  kind: 'summary';
}

export type Row = SummaryRow | InputRow | ReplyRow | CallRow | QuestionRow | EventRow;

/** A row whose text goes on from the first `keep` characters that the webview already has. */
export interface RowChange {
  row: Row;
  keep: number;
}
