/** What tools print, and diffs. Colour codes become the theme's terminal colours; every other escape is shown as text. */
import Anser from 'anser';
import type { ComponentChildren, JSX } from 'preact';
import { counted, lastRedraw, printable } from '../../tools/lib/display/format';

interface Limited {
  text: string;
  /** Show only this many lines, and offer the rest. */
  lines?: number;
  /** The text is only a part of the whole, so a count of its lines would mislead. */
  partial?: boolean;
  onMore?(): void;
}

const ESCAPE = '\u001b';
/** The names of a file, which have no hunk below them if it was only moved. */
const HEADER = /^--- .*\n\+\+\+ (?:.*\n@@ |b\/|\/dev\/null)/;
const HUNK = /^@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@/;

function More({ hidden, partial, onMore }: { hidden: number } & Omit<Limited, 'text'>): JSX.Element | null {
  return hidden > 0 ? (
    <button type="button" class="more" onClick={onMore}>
      Show {partial ? 'more' : counted(hidden, 'more line')}
    </button>
  ) : null;
}

/** Hiding a line or two would take as much room as showing them. */
const hiddenOf = (all: unknown[], lines = all.length): number => (all.length > lines + 2 ? all.length - lines : 0);

function coloured(text: string): ComponentChildren {
  const onlyColours = printable(text).replace(/<U\+001B>(?=\[[\d;]*m)/g, ESCAPE);
  if (!onlyColours.includes(ESCAPE)) return onlyColours;
  return Anser.ansiToJson(onlyColours, { use_classes: true, remove_empty: true }).map(({ content, fg }, index) => (
    <span key={index} class={fg ?? undefined}>
      {content}
    </span>
  ));
}

export function Output({ text, lines, tail, ...more }: Limited & { tail?: boolean }): JSX.Element {
  const all = text
    .replace(/^(\r?\n)+/, '')
    .trimEnd()
    .split(/\r?\n/)
    .map((line) => (tail ? lastRedraw(line) : line));
  if (!tail && all.some((line) => HUNK.test(line))) return <Diff text={text} lines={lines && 2 * lines} {...more} />;
  const hidden = hiddenOf(all, lines);
  return (
    <div class="output">
      {tail && <More hidden={hidden} {...more} />}
      <pre>{coloured((tail ? all.slice(hidden) : all.slice(0, all.length - hidden)).join('\n'))}</pre>
      {!tail && <More hidden={hidden} {...more} />}
    </div>
  );
}

interface DiffLine {
  kind: 'added' | 'removed' | 'same' | 'gap' | 'prose';
  text: string;
  number?: number;
}

/** Reads a unified diff, which may stand among other text, or have no hunk headers at all. */
function diffLines(text: string): DiffLine[] {
  const all = text.replace(/\n$/, '').split(/\r?\n/);
  const lines: DiffLine[] = [];
  let inHunk = !all.some((line) => HUNK.test(line));
  let next: number | undefined;
  for (const [index, line] of all.entries()) {
    const hunk = HUNK.exec(line);
    const isHeader = (at: number): boolean => HEADER.test(all.slice(at, at + 3).join('\n'));
    if (isHeader(index) || isHeader(index - 1) || /^(Index: |={20,}$|\\ No newline)/.test(line)) continue;
    if (hunk) {
      if (inHunk) lines.push({ kind: 'gap', text: '⋯' });
      inHunk = true;
      next = Number(hunk[2]);
    } else if (inHunk && /^[-+ ]/.test(line)) {
      const kind = line[0] === '+' ? 'added' : line[0] === '-' ? 'removed' : 'same';
      lines.push({ kind, text: line.slice(1), number: kind === 'removed' || next === undefined ? undefined : next++ });
    } else {
      inHunk &&= next === undefined;
      lines.push({ kind: 'prose', text: line });
    }
  }
  return lines;
}

export function diffStat(text = ''): { added: number; removed: number; line?: number } {
  const lines = text ? diffLines(text) : [];
  const count = (kind: DiffLine['kind']): number => lines.filter((line) => line.kind === kind).length;
  const line = (lines.find(({ kind }) => kind === 'added') ?? lines.find(({ number }) => number))?.number;
  return { added: count('added'), removed: count('removed'), line };
}

export function Diff({ text, lines, ...more }: Limited): JSX.Element {
  const all = diffLines(text);
  const hidden = hiddenOf(all, lines);
  return (
    <div class="output diff">
      {all.slice(0, all.length - hidden).map(({ kind, text: line, number }, index) => {
        const Tag = kind === 'added' ? 'ins' : kind === 'removed' ? 'del' : 'span';
        return (
          <div key={index} class={kind} data-line={number}>
            <Tag>{printable(line)}</Tag>
          </div>
        );
      })}
      <More hidden={hidden} {...more} />
    </div>
  );
}
