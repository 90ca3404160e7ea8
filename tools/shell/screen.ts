/**
 * Turns what a command printed into what a terminal would be left showing, so that a progress bar appears once. Colours
 * stay. It works on whole lines: text that is written over a line replaces it, and clearing the screen erases nothing.
 */
import { failureRank, withoutColours } from '../lib/text/failures';

// biome-ignore-start lint/suspicious/noControlCharactersInRegex: these are the controls that a terminal obeys.
const REDRAWS = /\r(?!\n)|\x08|\x1b(?!\[[\d;]*m)/;
/** A control sequence with its parameters and its letter; a title or a link; a short escape; or a single control. */
const CONTROL =
  /\x1b\[(?![\d;]*m)([0-?]*)[ -/]*([@-~])|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\x1b(?:[()][0-B]|[78=>c])|[\r\n\x08]/g;
// biome-ignore-end lint/suspicious/noControlCharactersInRegex: see above.

export function finalScreen(output: string): string {
  if (!REDRAWS.test(output)) return output;
  const screen = new Screen();
  let position = 0;
  for (const { 0: control, 1: parameters, 2: letter, index } of output.matchAll(CONTROL)) {
    screen.write(output.slice(position, index));
    screen.control(letter ?? control, Number(parameters) || 0);
    position = index + control.length;
  }
  screen.write(output.slice(position));
  return screen.text();
}

/** A redrawn line differs from its earlier states only in its numbers and its graphics. */
const wordsOf = (line: string): string => withoutColours(line).replace(/\P{L}+/gu, '');

class Screen {
  private readonly lines = [''];
  private row = 0;
  /** The cursor is at the start of its line, so the next text replaces that line. */
  private atStart = false;
  /** Diagnostics that were drawn over, by their words. */
  private readonly erased = new Map<string, string>();

  write(text: string): void {
    if (this.atStart && !withoutColours(text)) return;
    if (this.atStart) this.eraseLine(this.row);
    this.atStart = false;
    this.lines[this.row] += text;
  }

  /** `name` is a control character, or the letter that ends a control sequence. */
  control(name: string, parameter: number): void {
    const count = parameter || 1;
    const line = this.lines[this.row] ?? '';
    switch (name) {
      case '\n':
        if (this.row === this.lines.length - 1) this.lines.push('');
        this.moveTo(this.row + 1);
        break;
      case '\r':
        this.atStart = true;
        break;
      case '\b':
      case 'D':
        if (!this.atStart) this.moveLeft(line, count);
        break;
      case 'G':
        this.atStart ||= count === 1;
        break;
      case 'A':
      case 'F':
        this.moveTo(this.row - count);
        break;
      case 'B':
      case 'E':
        this.moveTo(this.row + count);
        break;
      case 'K':
        if (this.atStart || parameter > 0) this.eraseLine(this.row);
        break;
      case 'J':
        if (parameter === 0) this.eraseBelow();
        break;
    }
  }

  text(): string {
    if (this.erased.size > 0) for (const line of this.lines) this.erased.delete(wordsOf(line));
    const note = [...this.erased.values()].map((line) => `[Drawn over:] ${line}\n`).join('');
    return note + this.lines.join('\n').replace(/\n{2,}$/, '\n');
  }

  private moveTo(row: number): void {
    this.row = Math.max(0, Math.min(row, this.lines.length - 1));
    this.atStart = this.lines[this.row] !== '';
  }

  private moveLeft(line: string, columns: number): void {
    if (columns >= line.length) this.atStart = true;
    else this.lines[this.row] = line.slice(0, -columns);
  }

  private eraseLine(row: number): void {
    const line = this.lines[row] ?? '';
    if (failureRank(line) === 2) this.erased.set(wordsOf(line), line);
    this.lines[row] = '';
  }

  private eraseBelow(): void {
    for (let row = this.atStart ? this.row : this.row + 1; row < this.lines.length; row++) this.eraseLine(row);
    this.lines.length = this.row + 1;
  }
}
