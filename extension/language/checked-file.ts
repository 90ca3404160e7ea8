/** The lines of an open journal, each checked once. When the file grows, only the new lines are looked at. Pure. */
import type {
  Diagnostic,
  DocumentSymbol,
  Position,
  Range,
  TextDocumentContentChangeEvent,
} from 'vscode-languageserver';
import { messageOf } from '../../router/base/errors';
import { DamagedLine, parseJson } from '../../router/journal/lines';

/** What is known of one kind of journal. Lines count from 0. */
export interface JournalIndex {
  /** Checks the next record and takes it in. If it throws, the index is unchanged. */
  add(text: string, line: number): void;
  /** Markdown. */
  summary(text: string): string | undefined;
  /** The record that pairs with this one. `column` is where the person points. */
  counterpart(text: string, at: Position): number | undefined;
  outline(): DocumentSymbol[];
}

const ERROR = 1;
const LINE_END = /\r?\n/;

/** LSP clamps a column past the end of a line to the line's end. */
export const linesRange = (first: number, last = first): Range => ({
  start: { line: first, character: 0 },
  end: { line: last, character: 2 ** 30 },
});

export class CheckedFile<Kind extends JournalIndex = JournalIndex> {
  index: Kind;
  /** The first line that breaks a rule. Nothing below it can be judged. */
  damage: Diagnostic | undefined;
  private readonly lines: string[];
  private checked = 0;

  constructor(
    text: string,
    private readonly newIndex: () => Kind,
  ) {
    this.lines = text.split(LINE_END);
    this.index = newIndex();
    this.check();
  }

  line(number: number): string {
    return this.lines[number] ?? '';
  }

  edit(changes: TextDocumentContentChangeEvent[]): void {
    for (const change of changes) {
      const { start, end } = 'range' in change ? change.range : linesRange(0, this.lines.length - 1);
      const text =
        this.line(start.line).slice(0, start.character) + change.text + this.line(end.line).slice(end.character);
      const tail = [...text.split(LINE_END), ...this.lines.slice(end.line + 1)];
      const judged = this.lines.slice(start.line, this.checked);
      if (judged.some((line, index) => line !== tail[index])) {
        this.index = this.newIndex();
        this.checked = 0;
      }
      this.lines.length = start.line;
      for (const line of tail) this.lines.push(line);
    }
    this.check();
  }

  private check(): void {
    this.damage = undefined;
    for (; this.checked < this.lines.length; this.checked++) {
      const text = this.line(this.checked).trim();
      // The last line is still being written, or was torn by a crash. Neither is damage.
      if (this.checked === this.lines.length - 1 && parseJson(text) === undefined) return;
      try {
        if (text) this.index.add(text, this.checked);
      } catch (error) {
        this.damage = diagnosticOf(error, this.checked);
        return;
      }
    }
  }
}

function diagnosticOf(error: unknown, line: number): Diagnostic {
  const message = error instanceof DamagedLine ? error.problem : messageOf(error);
  return { range: linesRange(line), severity: ERROR, source: 'logos', message };
}
