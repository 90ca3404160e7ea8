/** `npm run bench -- [BENCHMARK…]` prints medians, spread and ratios. */
import { execSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { cpus } from 'node:os';
import { join } from 'node:path';
import { calls } from './calls';
import { editor } from './editor';
import { GROWTH_HEAD } from './growth/subject';
import { growths } from './growth/subjects';
import { type Benchmark, PEERS, type Row, type Sample } from './measure';
import { readSetCheck } from './read-set';
import { durableRound, httpRound, lateRound } from './rounds';
import { search } from './search';
import { shards } from './shards';
import { commands, footprint, restart, resume } from './starts';

const benchmarks: Record<string, Benchmark> = {
  calls,
  durableRound,
  httpRound,
  lateRound,
  resume,
  restart,
  commands,
  footprint,
  search,
  editor,
  readSetCheck,
  shards,
};

const figure = (value: number) => Number(value.toPrecision(3)).toLocaleString('en', { maximumFractionDigits: 4 });
const spread = ({ median, low, high }: Sample, unit: string) =>
  `${figure(median)} ${unit}${low === high ? '' : ` (${figure(low)}-${figure(high)})`}`;

function line({ work, unit, ours, against, target }: Row) {
  const value = against ? ours.median / against.sample.median : ours.median;
  const met = target && ('atMost' in target ? value <= target.atMost : value >= target.atLeast);
  const bound = target ? ('atMost' in target ? `≤ ${target.atMost}` : `≥ ${target.atLeast}`) : '';
  const theirs = against ? `${against.name}: ${spread(against.sample, unit)}` : '';
  return `| ${work} | ${spread(ours, unit)} | ${theirs} | ${against ? figure(value) : ''} | ${bound}${target && !met ? ', missed' : ''} |`;
}

async function main() {
  const known = [...Object.keys(benchmarks), ...Object.keys(growths)];
  const names = process.argv.length > 2 ? process.argv.slice(2) : known.filter((name) => !name.includes('.'));
  const unknown = names.find((name) => !known.includes(name));
  if (unknown) throw new Error(`There is no benchmark "${unknown}". Choose from: ${known.join(', ')}`);
  const speeds = names.flatMap((name) => benchmarks[name] ?? []);
  const growing = names.flatMap((name) => growths[name] ?? []);
  if (speeds.length > 0 && !existsSync(join(PEERS, 'node_modules')))
    execSync('npm ci', { cwd: PEERS, stdio: 'inherit' });

  console.log(`${cpus().length} × ${cpus()[0].model}, ${process.platform}, Node ${process.version}`);
  if (speeds.length > 0)
    console.log('\n| Work | Logos, median (range) | Against | Ratio | Target |\n|---|---|---|---|---|');
  for (const benchmark of speeds) for (const row of await benchmark()) console.log(line(row));
  if (growing.length > 0) console.log(`\n${GROWTH_HEAD}`);
  for (const growth of growing) await growth(console.log);
}

main().catch((error) => {
  console.error(error);
  process.exit(1);
});
