/** The form of a benchmark. Logos and what it is compared with take turns, so that both meet the same noise. */
import { createRequire } from 'node:module';
import { resolve } from 'node:path';
import { livingNode } from '../../router/protocol/table';
import type { Settings } from '../../tools/lib/transcript/entries';
import type { Sandbox } from '../support/sandbox';

export interface Sample {
  median: number;
  low: number;
  high: number;
}

export interface Row {
  work: string;
  unit: string;
  ours: Sample;
  against?: { name: string; sample: Sample };
  /** A bound on ours divided by theirs, or on ours alone if there is nothing to compare with. */
  target?: { atMost: number } | { atLeast: number };
}

export type Benchmark = () => Promise<Row[]>;

export function summarise(values: number[]): Sample {
  const sorted = values.toSorted((a, b) => a - b);
  return { median: sorted[Math.floor(sorted.length / 2)], low: sorted[0], high: sorted.at(-1) };
}

/** Runs each contender once to warm up, then `rounds` times in turn. Each run returns one figure. */
export async function alternate<Name extends string>(rounds: number, contenders: Record<Name, () => Promise<number>>) {
  const names = Object.keys(contenders) as Name[];
  const figures = new Map(names.map((name) => [name, [] as number[]]));
  for (let round = 0; round <= rounds; round++) {
    for (const name of round % 2 ? names : names.toReversed()) {
      const figure = await contenders[name]();
      if (round > 0) figures.get(name).push(figure);
    }
  }
  return Object.fromEntries(names.map((name) => [name, summarise(figures.get(name))])) as Record<Name, Sample>;
}

export async function timed(work: () => unknown) {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

/** Peers are installed here, apart from the product's own dependencies. */
export const PEERS = resolve('test/bench/peers');
export const requirePeer = createRequire(resolve(PEERS, 'package.json'));

/** Runs a session to its end. It waits on the bus, because polling would disturb what is being timed. */
export async function finished(box: Sandbox, text: string, settings?: Settings) {
  const { peer } = await box.bus();
  const id = await box.start(text, { settings });
  await peer.changed.until(() => !livingNode(peer.table, `session:${id}`));
  await box.reaches(id, 'idle');
  return id;
}
