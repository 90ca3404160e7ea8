/** Output for a terminal. Whatever came from a model, a tool or a file is printed as text, with its control characters escaped. */
import { once } from 'node:events';
import { createInterface } from 'node:readline/promises';
import { setTimeout as sleep, setImmediate as tick } from 'node:timers/promises';
import { stripVTControlCharacters, styleText } from 'node:util';
import { escapeControls } from '../lib/text/escape';

export const Exit = { done: 0, failed: 1, usage: 2, needsPerson: 3, stalled: 4 } as const;
export type Exit = (typeof Exit)[keyof typeof Exit];

export type Style = 'bold' | 'dim' | 'red' | 'green' | 'yellow' | 'cyan';

/** Hides nothing: each such character is spelled out. */
export const literal = (text: string): string => escapeControls(text.replaceAll('\r\n', '\n'));

/** For a command's output, whose colour codes are only noise. */
export const stripColours = (text: string): string => stripVTControlCharacters(text).replace(/\r\n?/g, '\n');

/** Output is buffered until the next microtask, because a system call costs more than a short line. */
let buffered = '';

function flush(): void {
  if (buffered) process.stdout.write(buffered);
  buffered = '';
}

export function write(text: string, style?: Style): void {
  const safe = literal(text);
  if (!buffered) queueMicrotask(flush);
  buffered += style && process.stdout.isTTY && process.stdout.hasColors() ? styleText(style, safe) : safe;
}

/** For a patch, which must reach a pipe or a file unaltered. A terminal still gets it escaped. */
export function writeExact(text: string, style?: Style): void {
  if (process.stdout.isTTY) write(text, style);
  else buffered += text;
  queueMicrotask(flush);
}

export const print = (text: string, style?: Style): void => write(`${text}\n`, style);

/** Backpressure: a promise to wait for while a slow reader, such as a pager, is behind. */
export function drained(): Promise<unknown> | undefined {
  flush();
  return process.stdout.writableNeedDrain ? once(process.stdout, 'drain') : undefined;
}

export function warn(text: string): void {
  flush();
  process.stderr.write(`${literal(text)}\n`);
}

export const printJson = (value: unknown): void => print(JSON.stringify(value) ?? 'null');

export function printTable(rows: string[][]): void {
  const widths: number[] = [];
  for (const row of rows) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, cell.length);
  }
  const line = (row: string[]): string =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join('  ')
      .trimEnd();
  print(rows.map(line).join('\n'));
}

export const isInteractive = (): boolean => Boolean(process.stdin.isTTY && process.stdout.isTTY);

const TYPED_AHEAD_MS = 100;

/** Resolves with undefined if `signal` fires first, or the input ends. */
export async function prompt(question: string, signal?: AbortSignal): Promise<string | undefined> {
  const lines = createInterface({ input: process.stdin, output: process.stdout });
  // On Windows process.kill ends the process even if it has a listener, so call the listeners directly first.
  lines.on('SIGINT', () => process.emit('SIGINT', 'SIGINT') || process.kill(process.pid, 'SIGINT'));
  const closed = new Promise<undefined>((resolve) => lines.on('close', () => resolve(undefined)));
  const ask = async (): Promise<string> => {
    // Discard what was typed before the question appeared, so that it cannot approve something unseen.
    await sleep(TYPED_AHEAD_MS).then(tick);
    return lines.question(literal(question), { signal });
  };
  const answer = await Promise.race([ask().catch(() => undefined), closed]);
  lines.close();
  return answer?.trim();
}

export const isYes = (answer = ''): boolean => /^y(es)?$/i.test(answer);

export const confirm = async (question: string): Promise<boolean> => isYes(await prompt(`${question} [y/N] `));
