/** `npm run chaos -- [SCENARIO…] [--seed N] [--scale FRACTION]` prints our results beside the papers'. */
import { parseArgs } from 'node:util';
import { churn, claims, hop, pairing } from './bus';
import { brokenValidation, contention } from './contention';
import { brokenJournal, faults, killPoints, randomKills, sixKills } from './kills';
import { adoption, changeInPlace, removal } from './lifecycle';
import { manyWrites } from './many-writes';
import { missingSyncs, powerCuts } from './power-cuts';
import { type Scenario, trial } from './scenario';
import { shardContention, shardFailover } from './shards';
import { soak } from './soak';
import { brokenPlanner, undoHistories } from './undo';

const scenarios: Record<string, Scenario> = {
  killPoints,
  brokenJournal,
  sixKills,
  pairing,
  claims,
  churn,
  faults,
  adoption,
  removal,
  changeInPlace,
  hop,
  randomKills,
  shardContention,
  shardFailover,
  contention,
  brokenValidation,
  manyWrites,
  undoHistories,
  brokenPlanner,
  powerCuts,
  missingSyncs,
  soak,
};

/** The soak takes half an hour, so it runs only by name. */
const usual = Object.keys(scenarios).filter((name) => name !== 'soak');

async function main() {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: { seed: { type: 'string', default: '1' }, scale: { type: 'string', default: '1' } },
  });
  const unknown = positionals.find((name) => !scenarios[name]);
  if (unknown) throw new Error(`There is no scenario "${unknown}". Choose from: ${Object.keys(scenarios).join(', ')}`);

  console.log(`Seed ${values.seed}, scale ${values.scale}\n\n| | Scenario | Paper | Logos |\n|---|---|---|---|`);
  for (const name of positionals.length > 0 ? positionals : usual) {
    const findings = await scenarios[name](trial(Number(values.seed), Number(values.scale))).catch((error) => {
      console.error(error);
      return [{ what: name, ours: `did not finish: ${error.message}`, ok: false }];
    });
    for (const { what, paper, ours, ok } of findings) {
      console.log(`| ${ok ? 'ok' : 'FAILED'} | ${what} | ${paper ?? ''} | ${ours} |`);
      if (!ok) process.exitCode = 1;
    }
  }
}

main().catch((error) => {
  console.error(error.message);
  process.exitCode = 2;
});
