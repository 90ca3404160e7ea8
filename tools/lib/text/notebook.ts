/**
 * A Jupyter notebook as text: each cell after a marker line, with a short form of its outputs. A change to that text is
 * written back into the notebook's JSON, where only the cells that changed are touched.
 */
import { randomBytes } from 'node:crypto';
import { stripVTControlCharacters } from 'node:util';
import { findNodeAtLocation, type Node, parseTree } from 'jsonc-parser';
import * as z from 'zod';
import { LogosError } from '../../../router/base/errors';
import { attempt } from '../workspace/paths';
import { cutLine, hunksBetween } from './lines';

/** Of a longer output, this many lines are shown from each end. */
const OUTPUT_LINES = 10;
const OUTPUT_WIDTH = 200;
const MARKER = /^# %% \[(code|markdown|raw|output)\]\n/m;

export const NOTEBOOK_NOTE =
  'This notebook is shown as cells. Edit this text: a line "# %% [code]" or "# %% [markdown]" begins a cell. An output can only be removed whole.';

export const EMPTY_NOTEBOOK = '{\n "cells": [],\n "metadata": {},\n "nbformat": 4,\n "nbformat_minor": 5\n}\n';

const Text = z.union([z.string(), z.array(z.string()).transform((lines) => lines.join(''))]);
const Output = z.object({
  text: Text.optional(),
  data: z.record(z.string(), z.unknown()).optional(),
  traceback: z.array(z.string()).optional(),
  ename: z.string().optional(),
  evalue: z.string().optional(),
});
const Notebook = z.object({
  nbformat_minor: z.number().default(0),
  cells: z.array(
    z.object({ cell_type: z.enum(['code', 'markdown', 'raw']), source: Text, outputs: z.array(Output).default([]) }),
  ),
});

interface Cell {
  type: string;
  /** Both end with a line break, unless there is no output. */
  source: string;
  output: string;
}

export const isNotebook = (path: string): boolean => /\.ipynb$/i.test(path);
export const beginsWithCell = (text: string): boolean => MARKER.exec(text.trimStart())?.index === 0;

function outputText({ text, data = {}, traceback, ename, evalue }: z.infer<typeof Output>): string {
  const plain =
    text ?? Text.safeParse(data['text/plain']).data ?? (traceback?.join('\n') || (ename && `${ename}: ${evalue}`));
  const omitted = Object.keys(data).filter((type) => !plain || type.startsWith('image/'));
  // A progress bar redraws its line, of which only the last state counts.
  const lines = stripVTControlCharacters(plain ?? '')
    .trimEnd()
    .split(/\r?\n/)
    .map((line) => line.slice(line.lastIndexOf('\r') + 1));
  const cut = lines.length - 2 * OUTPUT_LINES;
  if (cut > 1) lines.splice(OUTPUT_LINES, cut, `[${cut} more lines]`);
  return [...(plain ? lines : []), ...omitted.map((type) => `[${type} is not shown]`)]
    .map((line) => (line.length > OUTPUT_WIDTH ? `${cutLine(line, OUTPUT_WIDTH)}…\n` : `${line}\n`))
    .join('');
}

const cellText = ({ type, source, output }: Cell): string =>
  `# %% [${type}]\n${source}${output && `# %% [output]\n${output}`}`;

function read(json: string): { cells: Cell[]; hasIds: boolean } | undefined {
  const notebook = Notebook.safeParse(attempt(() => JSON.parse(json))).data;
  const cells = notebook?.cells.map(({ cell_type, source, outputs }) => ({
    type: cell_type,
    source: `${source.replaceAll('\r\n', '\n')}\n`,
    output: outputs.map(outputText).join(''),
  }));
  const isClear = cells?.every(({ source, output }) => !MARKER.test(source + output));
  return notebook && cells && isClear ? { cells, hasIds: notebook.nbformat_minor >= 5 } : undefined;
}

/** Undefined if the JSON is no notebook, or holds a line that would be taken for a marker. It is then plain text. */
export const cellsText = (json: string): string | undefined => read(json)?.cells.map(cellText).join('');

function parseCells(key: string, text: string): Cell[] {
  const [before = '', ...parts] = (text.endsWith('\n') ? text : `${text}\n`).split(MARKER);
  if (before.trim()) throw refusal(key, 'its text must begin with a line such as "# %% [code]"');
  const cells: Cell[] = [];
  for (let index = 0; index < parts.length; index += 2) {
    const [type = '', body = ''] = parts.slice(index, index + 2);
    const last = cells.at(-1);
    if (type !== 'output') cells.push({ type, source: body || '\n', output: '' });
    else if (last?.type === 'code' && !last.output) last.output = body;
    else throw refusal(key, 'an output can only follow its own code cell');
  }
  return cells;
}

const refusal = (key: string, why: string): LogosError =>
  new LogosError('InvalidArguments', `Nothing was written: ${key} is a notebook, and ${why}.`);

/** For each new cell, the index of the old one whose id, metadata and outputs it keeps. */
function originsOf(old: Cell[], fresh: Cell[]): (number | undefined)[] {
  const origins: (number | undefined)[] = [];
  let at = 0;
  const hunks = hunksBetween(old.map(cellText), fresh.map(cellText));
  for (const { start, end, lines } of [...hunks, { start: old.length, end: old.length, lines: [] }]) {
    while (at < start) origins.push(at++);
    origins.push(...lines.map(() => undefined));
    at = end;
  }
  // Of the cells that differ, some have only moved, some are known by their output or source, and the rest by their order.
  const free = new Set([...old.keys()].filter((index) => !origins.includes(index)));
  const tests: ((a: Cell, b: Cell, inPlace: boolean) => boolean)[] = [
    (a, b) => cellText(a) === cellText(b),
    (a, b) => a.output !== '' && a.output.trimEnd() === b.output.trimEnd(),
    (a, b) => a.type === b.type && a.source === b.source,
    (a, b, inPlace) => a.type === b.type && inPlace,
  ];
  for (const fits of tests) {
    let previous = -1;
    for (const [index, cell] of fresh.entries()) {
      const origin = origins[index] ?? [...free].find((one) => old[one] && fits(old[one], cell, one === previous + 1));
      origins[index] = origin;
      free.delete(origin ?? -1);
      previous = origin ?? previous;
    }
  }
  return origins;
}

/** The notebook's JSON with the cells that `text` spells. */
export function withCells(key: string, json: string, text: string): string {
  const { cells: old = [], hasIds } = read(json) ?? {};
  const root = parseTree(json);
  const list = root && findNodeAtLocation(root, ['cells']);
  if (!list) throw refusal(key, 'it has no cells');
  const fresh = parseCells(key, text);
  const origins = originsOf(old, fresh);
  const indent = /^\{\s*\n([ \t]+)/.exec(json)?.[1] ?? ' ';
  const print = (value: unknown, depth: number): string =>
    JSON.stringify(value, null, indent).replaceAll('\n', `\n${indent.repeat(depth)}`);

  const cells = fresh.map(({ type, source, output }, index) => {
    const [was, node] = [old[origins[index] ?? -1], list.children?.[origins[index] ?? -1]];
    if (output && output.trimEnd() !== was?.output.trimEnd())
      throw refusal(
        key,
        'an output cannot be changed, only removed whole. A new cell needs its own "# %% [code]" line',
      );
    const lines = source.slice(0, -1).match(/[^\n]*\n|[^\n]+/g) ?? [];
    if (!was || !node) {
      const [id, ran] = [hasIds ? randomBytes(4).toString('hex') : undefined, type === 'code'];
      const [execution_count, outputs] = ran ? [null, []] : [];
      return print({ cell_type: type, execution_count, id, metadata: {}, outputs, source: lines }, 2);
    }
    const values: Record<string, string> = {};
    if (source !== was.source) values.source = print(lines, 3);
    if (was.output && !output) Object.assign(values, { outputs: '[]', execution_count: 'null' });
    return withValues(json, node, values);
  });
  const body = cells.map((cell) => `\n${indent.repeat(2)}${cell}`).join(',');
  return `${json.slice(0, list.offset)}[${body && `${body}\n${indent}`}]${json.slice(list.offset + list.length)}`;
}

/** An object's own text, with the values of some of its keys replaced. */
function withValues(json: string, object: Node, values: Record<string, string>): string {
  let [result, at] = ['', object.offset];
  for (const { children: [name, value] = [] } of object.children ?? []) {
    if (!name || !value || !Object.hasOwn(values, name.value)) continue;
    result += json.slice(at, value.offset) + values[name.value];
    at = value.offset + value.length;
  }
  return result + json.slice(at, object.offset + object.length);
}
