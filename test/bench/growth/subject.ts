/** The form of a growth benchmark: the same work at a usual size and at ten times that, each in a sandbox of its own. */
import assert from 'node:assert/strict';
import { inSandbox } from '../../chaos/scenario';
import type { Sandbox, SandboxOptions } from '../../support/sandbox';
import { summarise } from '../measure';

/** Times one piece of work under its name in the table, and passes its result on to be checked. */
export type Time = <T>(work: string, run: () => T | Promise<T>) => Promise<T>;

export interface Subject<Place = Sandbox> {
  /** What grows, in the plural. */
  of: string;
  usual: number;
  /** How often the work is done at each size. By default, three times. */
  passes?: number;
  /** Sets the place up, and returns one pass of the work. */
  prepare(place: Place, size: number): Promise<(time: Time, pass: number) => Promise<unknown>>;
}

/** Prints the lines of a table as they are measured. */
export type Growth = (print: (lines: string) => void) => Promise<void>;

export const times = (count: number) => Array.from({ length: count }, (_, index) => index);

export const occurrences = (text: string, part: string) => text.split(part).length - 1;

/** Runs the command, which must succeed, and returns what it printed. */
export async function logos(box: Sandbox, ...args: string[]): Promise<string> {
  const { code, stdout, stderr } = await box.logos(...args);
  assert.equal(code, 0, `logos ${args[0]}: ${stderr}`);
  return stdout;
}

export const GROWTH_HEAD = '| Usual size | Work | Usual, ms | Ten times, ms | Ratio |\n|---|---|---|---|---|';

/** The lines of the table. The two sizes take turns, so that both meet the same noise. */
export async function compare<Place>({ of, usual, passes = 3, prepare }: Subject<Place>, [one, other]: Place[]) {
  const figures = new Map<string, [small: number[], large: number[]]>();
  const clock =
    (side: number): Time =>
    async (work, run) => {
      const began = performance.now();
      const result = await run();
      if (!figures.has(work)) figures.set(work, [[], []]);
      figures.get(work)[side].push(performance.now() - began);
      return result;
    };
  const sides = [await prepare(one, usual), await prepare(other, 10 * usual)];
  for (const pass of times(passes)) for (const [side, work] of sides.entries()) await work(clock(side), pass);
  const figure = (value: number) => Number(value.toPrecision(3)).toLocaleString('en', { maximumFractionDigits: 1 });
  const lines = [...figures].map(([work, sides], index) => {
    const [small, large] = sides.map((values) => summarise(values).median);
    const size = index === 0 ? `${usual.toLocaleString('en')} ${of}` : '';
    const ratio = `${(large / small).toFixed(1)}${large > 10 * small ? ', above 10' : ''}`;
    return `| ${size} | ${work} | ${figure(small)} | ${figure(large)} | ${ratio} |`;
  });
  return lines.join('\n');
}

export const inTwoSandboxes = <T>(options: SandboxOptions, use: (boxes: Sandbox[]) => Promise<T>) =>
  inSandbox(options, (one) => inSandbox(options, (other) => use([one, other])));

export const inSandboxes =
  (subjects: Subject[]): Growth =>
  async (print) => {
    for (const subject of subjects) print(await inTwoSandboxes({}, (boxes) => compare(subject, boxes)));
  };
