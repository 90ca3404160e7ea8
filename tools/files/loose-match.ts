/**
 * Finds text that differs from a file's only in white space or look-alike characters, and rewrites its replacement in the
 * file's style. Both work on tokens: words and signs, each with the white space before it. Line breaks must agree.
 */
import { hunksBetween } from '../lib/text/lines';
import { foldLookalikes } from '../lib/workspace/spelling';
import type { Span } from './text';

/** A larger file would take seconds to split into tokens, so it must be matched exactly. */
const MAX_CHARACTERS = 4 * 1024 * 1024;
const MAX_MATCHES = 1000;
const TAB_WIDTH = 4;

interface Token {
  space: string;
  /** Empty in the last token, which only holds the final white space. */
  text: string;
  at: number;
}

function tokensOf(text: string): Token[] {
  const tokens: Token[] = [];
  let end = 0;
  for (const { 0: token, index } of text.matchAll(/[\p{L}\p{M}\p{N}_]+|\.\.\.|[^\s\u00ad\u200b\u200e\u200f\u2060]/gu)) {
    tokens.push({ space: text.slice(end, index), text: token, at: index });
    end = index + token.length;
  }
  return [...tokens, { space: text.slice(end), text: '', at: text.length }];
}

const breaksLine = ({ space }: Token): boolean => space.includes('\n');
const indentOf = ({ space }: Token): string => space.slice(space.lastIndexOf('\n') + 1);
const lineEndOf = ({ space }: Token): string => space.split('\n', 1)[0] ?? '';
const keyOf = (token: Token): string => `${breaksLine(token) ? '\0\n' : '\0'}\0${foldLookalikes(token.text)}`;

/** A file, split into tokens once for any number of searches. */
export class LooseMatcher {
  private readonly tokens: Token[];
  private readonly keys: string;
  /** The index of the token whose text begins at an offset in `keys`. */
  private readonly indexAt = new Map<number, number>();

  constructor(private readonly text: string) {
    this.tokens = tokensOf(text.length > MAX_CHARACTERS ? '' : text);
    let length = 0;
    const keys = this.tokens.map((token, index) => {
      const key = keyOf(token);
      this.indexAt.set(length + key.lastIndexOf('\0'), index);
      length += key.length;
      return key;
    });
    this.keys = keys.join('');
  }

  /** Every place of `old`. With `wholeLines`, only those that begin and end a line. */
  find(old: string, wholeLines = false): Span[] {
    const wanted = tokensOf(old);
    const [head, tail] = [wanted[0], wanted.pop()];
    if (!head || !tail || head === tail) return [];
    const needle = `\0${foldLookalikes(head.text)}${wanted.slice(1).map(keyOf).join('')}\0`;
    const spans: Span[] = [];
    for (let at = this.keys.indexOf(needle); at !== -1; at = this.keys.indexOf(needle, at + 1)) {
      const index = this.indexAt.get(at) ?? -1;
      const [first, next] = [this.tokens[index], this.tokens[index + wanted.length]];
      if (!first || !next) continue;
      // White space at either end of `old` stands for the same kind in the file: a line's end or start, or a gap.
      const [startsLine, endsLine] = [index === 0 || breaksLine(first), next.text === '' || breaksLine(next)];
      if (!startsLine && (wholeLines || (head.space && (head.space !== ' ' || !first.space)))) continue;
      if (!endsLine && (wholeLines || breaksLine(tail) || (tail.space && !next.space))) continue;
      const before = first.space.split('\n').slice(-head.space.split('\n').length).join('\n');
      const after = next.space.split('\n').slice(0, tail.space.split('\n').length);
      if (tail.space.endsWith('\n') && after.length === tail.space.split('\n').length) after[after.length - 1] = '';
      const end = next.at - next.space.length + (tail.space ? after.join('\n').length : 0);
      if (spans.push({ start: first.at - (startsLine || head.space ? before.length : 0), end }) > MAX_MATCHES) break;
    }
    return spans;
  }

  /**
   * What to put in the place of `span`, where `old` was found. What `fresh` keeps of `old` keeps the file's characters, and
   * its new lines get the file's indentation. Undefined if that indentation could be read in two ways.
   */
  restyle({ start, end }: Span, old: string, fresh: string): string | undefined {
    const real = this.text.slice(start, end);
    const atLineStart = start === 0 || this.text[start - 1] === '\n';
    // A line break before all three makes the first line's indentation count like that of the others.
    const split = (prefix: string): Token[][] => [old, real, fresh].map((text) => tokensOf(prefix + text));
    const [asked = [], found = []] = split('\n');
    if (atLineStart && isFirstLineIndented(asked, found)) return this.merge(split('\n'))?.replace(/^[^\n]*\n/, '');
    const skipped = /^\s/.test(old) ? '' : (/^[ \t]*/.exec(real)?.[0] ?? '');
    const merged = this.merge([old, real.slice(skipped.length), fresh].map(tokensOf));
    return merged && skipped + merged;
  }

  private merge([old = [], real = [], fresh = []]: Token[][]): string | undefined {
    const spelt = ({ space, text }: Token): string => `${space}\0${text}`;
    const hunks = hunksBetween(old.map(spelt), fresh.map(spelt));
    // For each new token, the old one that it keeps, or else the one whose place it takes at the start of a hunk.
    const origins: { kept?: Token; replaced?: number }[] = [];
    let at = 0;
    for (const { start, end, lines } of [...hunks, { start: old.length, end: old.length, lines: [] }]) {
      for (; at < start; at++) origins.push({ kept: real[at], replaced: at });
      for (const index of lines.keys()) origins.push({ replaced: index === 0 && end > start ? start : undefined });
      at = end;
    }
    // A quote that the edit adds must not pair up with a curly one that it keeps.
    let line = 0;
    const labels = fresh.map((token) => `${breaksLine(token) ? ++line : line} ${token.text}`);
    const added = new Set(labels.filter((_, index) => !origins[index]?.kept));

    const reindent = indentMap(old, real, fresh, this.tokens);
    let result = '';
    for (const [index, token] of fresh.entries()) {
      const { kept, replaced = -1 } = origins[index] ?? {};
      const previous = origins[index - 1];
      const before = index === 0 ? -1 : previous?.kept ? previous.replaced : undefined;
      let { space } = token;
      if (kept && before === replaced - 1) space = kept.space;
      else if (breaksLine(token)) {
        // The end of one line and the start of the next each stay as the file has them, if the edit leaves them alone.
        const [oldEnd, realEnd] = before === undefined ? [] : [old[before + 1], real[before + 1]];
        const keepsEnd = oldEnd && realEnd && breaksLine(oldEnd) && lineEndOf(oldEnd) === lineEndOf(token);
        const counterpart = old[replaced]?.space === space ? real[replaced] : undefined;
        const { space: breaks } = counterpart ?? token;
        const indent =
          counterpart || (!token.text && !indentOf(token)) ? indentOf(counterpart ?? token) : reindent(indentOf(token));
        if (indent === undefined) return undefined;
        space =
          lineEndOf(keepsEnd ? realEnd : token) +
          breaks.slice(breaks.indexOf('\n'), breaks.lastIndexOf('\n') + 1) +
          indent;
      } else if (kept && !/[\p{L}\p{M}\p{N}_]/u.test(token.text) && !breaksLine(kept)) space = kept.space;
      result += space + (kept && !added.has(labels[index] ?? '') ? kept.text : token.text);
    }
    return result;
  }
}

const widthOf = (indent: string): number => indent.replaceAll('\t', ' '.repeat(TAB_WIDTH)).length;

/** The indentation of each line, as the model gave it and as the file has it. */
function indentPairs(old: Token[], real: Token[]): [string, string][] {
  return old.flatMap((token, index): [string, string][] => {
    const found = real[index];
    return found && token.text && breaksLine(token) ? [[indentOf(token), indentOf(found)]] : [];
  });
}

/** Text that begins with no indentation either begins at its first word, or has had all of its lines moved to the left. */
function isFirstLineIndented(old: Token[], real: Token[]): boolean {
  const [[given, actual] = ['', ''], ...others] = indentPairs(old, real);
  if (given || !actual) return true;
  const isShifted = ([from, to]: [string, string]): boolean => widthOf(to) - widthOf(from) === widthOf(actual);
  return others.length > 0 && (others.every(isShifted) || others.some(([from, to]) => !from && to));
}

/** Translates the model's indentation into the file's. */
function indentMap(old: Token[], real: Token[], fresh: Token[], file: Token[]): (indent: string) => string | undefined {
  const pairs = indentPairs(old, real);
  const [[given, actual] = ['', '']] = pairs;
  const firstNew = fresh.find((token) => token.text && breaksLine(token));
  const isRightAlready = given !== actual && firstNew && indentOf(firstNew) === actual;
  const knowsIt = isRightAlready && !pairs.some(([from]) => from === actual) && fresh[0] === firstNew;
  if (knowsIt || pairs.every(([from, to]) => from === to)) return (indent) => indent;

  const known = new Map(pairs.map(([from, to]) => [widthOf(from), to]));
  const levels = [...known].map(([from, to]) => ({ from, to: widthOf(to) })).sort((a, b) => a.from - b.from);
  const [low, high] = [levels[0], levels.at(-1)];
  const isOrdered = levels.every(({ to }, index) => index === 0 || to > (levels[index - 1]?.to ?? 0));
  if (!low || !high || !isOrdered || pairs.some(([from, to]) => known.get(widthOf(from)) !== to))
    return () => undefined;

  const [theirs, ours] = [indentStep(fresh), indentStep(file)];
  const scale =
    high.from - low.from > 1 ? (high.to - low.to) / (high.from - low.from) : theirs && ours ? ours / theirs : 1;
  const sample = pairs.find(([, to]) => to)?.[1] ?? file.filter(breaksLine).map(indentOf).find(Boolean);
  return (indent) => {
    const width = widthOf(indent);
    const base = levels.findLast(({ from }) => from <= width) ?? low;
    // One space more is alignment, as in a block comment, and not a level.
    const target = base.to + (width - base.from === 1 ? 1 : Math.round((width - base.from) * scale));
    if (target < 0) return width === 0 ? '' : undefined;
    const tabs = sample?.includes('\t') ? Math.floor(target / TAB_WIDTH) : 0;
    return known.get(width) ?? '\t'.repeat(tabs) + ' '.repeat(target - tabs * TAB_WIDTH);
  };
}

/** The width by which lines are most often indented further than the one before. */
function indentStep(tokens: Token[]): number | undefined {
  const widths = tokens.filter((token) => token.text && breaksLine(token)).map((token) => widthOf(indentOf(token)));
  const steps = widths.slice(1).map((width, index) => width - (widths[index] ?? 0));
  const count = (step: number): number => steps.filter((one) => one === step).length;
  return [2, 3, 4, 8].filter(count).sort((a, b) => count(b) - count(a))[0];
}
