/** The paper's scenarios that kill a process, and seeded random kills of every kind of process. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { livingNode } from '../../router/protocol/table';
import { runningIds } from '../../router/supervisor/processes';
import { copyOfBuild } from '../support/builds';
import { ledgerLines, programPath } from '../support/echo';
import { seeded } from '../support/random';
import { eventually, type Sandbox } from '../support/sandbox';
import { Chores, type Worker } from './chores';
import { inSandbox, type Scenario, type Trial } from './scenario';

const times = (count: number) => Array.from({ length: count }, (_, index) => index);
const median = (values: number[]) => Math.round(values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)]);
const harnessOf = ({ id }: Worker) => `session:${id}`;
const effects = ({ repeated, lost, wrong }) => `${repeated} repeated, ${lost} lost, ${wrong} wrong results`;

/** Kills a process, and resolves with the time until its successor serves. */
export async function killAndTime(box: Sandbox, id: string) {
  const { peer } = await box.bus();
  const pid = () => (id === 'router' ? peer.router?.pid : livingNode(peer.table, id)?.pid);
  const victim = pid();
  const began = performance.now();
  process.kill(victim, 'SIGKILL');
  await peer.changed.until(() => pid() && pid() !== victim);
  return performance.now() - began;
}

async function killAtPoints({ size }: Trial, runtime?: string) {
  return inSandbox({ runtime }, async (box) => {
    const chores = new Chores(box, 0.2);
    await box.bus();
    let killed = 0;
    for (const point of ['call', 'returned', 'stored', 'announced']) {
      for (const index of times(size(20))) {
        const marker = join(box.folder, `${point}-${index}`);
        box.env.NODE_OPTIONS = `--require ${JSON.stringify(programPath('kill-point.cjs'))}`;
        // The command and the edit take turns at being the call that is hit.
        box.env.KILL_POINT = JSON.stringify({ point, marker, call: (index + point.length) % 2 ? 'c2' : 'c3' });
        const worker = await chores.start(1);
        if (point === 'call') {
          await eventually(() => ledgerLines(box).includes(`${worker.name}-0`));
          await box.kill(harnessOf(worker));
        }
        await chores.finish(worker);
        if (point === 'call' || existsSync(marker)) killed++;
      }
    }
    return { killed, sessions: chores.workers.length, tally: await chores.judge() };
  });
}

export const killPoints: Scenario = async (trial) => {
  const { killed, sessions, tally } = await killAtPoints(trial);
  return [
    {
      what: 'Kill at four points',
      paper: '80 of 80 finish; unrecorded work is done again at two points',
      ours: `${killed} of ${sessions} killed and finished; ${effects(tally)}; ${tally.requestedAgain} model requests made again`,
      ok: killed === sessions && tally.clean && tally.unknown + tally.requestedAgain === 0,
    },
  ];
};

export const brokenJournal: Scenario = async (trial) => {
  const build = copyOfBuild({ replace: [[/return\s+this\.index\.calls\.get\(\s*\w+\s*\)/g, 'return']] });
  const { tally } = await killAtPoints(
    { ...trial, size: (full) => Math.max(2, trial.size(full / 5)) },
    build.runtime,
  ).finally(build.remove);
  return [
    {
      what: 'The same with the call journal broken on purpose',
      ours: `the check finds ${effects(tally)}`,
      ok: !tally.clean,
    },
  ];
};

export const sixKills: Scenario = ({ seed, size }) =>
  inSandbox({}, async (box) => {
    const random = seeded(seed);
    const chores = new Chores(box, 0.1);
    const restarts = [];
    for (const _ of times(size(12))) {
      const worker = await chores.start(8);
      for (const kill of times(6)) {
        await eventually(() => ledgerLines(box).includes(`${worker.name}-${kill}`));
        await sleep(random.below(120));
        await box.kill(harnessOf(worker));
        const began = performance.now();
        await box.steer(worker.id, { type: 'resume' });
        restarts.push(performance.now() - began);
      }
      await chores.finish(worker);
    }
    const tally = await chores.judge();
    const ours = `${chores.workers.length} of ${size(12)} finish; a restart takes ${median(restarts)} ms; ${effects(tally)}`;
    return [
      {
        what: 'Sessions under six kills',
        paper: '12 of 12 finish; a restart takes 1.36 s',
        ours,
        ok: tally.clean && tally.unknown === 0,
      },
    ];
  });

/** Three sessions work while `disturb` runs. None may need a resume, unless `disturb` killed it. */
function underLoad(
  what: string,
  paper: string,
  count: number,
  disturb: (box: Sandbox, workers: Worker[]) => Promise<string>,
  sessions = 3,
) {
  return inSandbox({}, async (box) => {
    const chores = new Chores(box, 0.1);
    const workers = await Promise.all(times(sessions).map(() => chores.start(count)));
    await eventually(() => workers.every(({ name }) => ledgerLines(box).includes(`${name}-0`)));
    const said = await disturb(box, workers);
    await Promise.all(workers.map((worker) => chores.finish(worker)));
    const tally = await chores.judge();
    const interrupted = workers.filter(({ id }) => box.entries(id, 'takeover').length > 0).length;
    const ours = `${said}all ${sessions} sessions finish, ${interrupted} interrupted; ${effects(tally)}`;
    return [{ what, paper, ours, ok: tally.clean && tally.unknown === 0 && interrupted === (sessions === 3 ? 0 : 1) }];
  });
}

const repeatedly = (count: number, victim: (index: number) => string) => async (box: Sandbox) => {
  const took = [];
  for (const index of times(count)) took.push(await killAndTime(box, victim(index)));
  return `back in ${median(took)} ms under load; `;
};

export const faults: Scenario = async ({ size }) => [
  ...(await underLoad(
    `Router killed, ${size(20)} trials`,
    'all sessions live; back in 858 ms',
    size(20) * 2,
    repeatedly(size(20), () => 'router'),
  )),
  ...(await underLoad(
    `Tool killed, ${size(10)} trials`,
    'callers get errors; back in 100.5 ms',
    size(10) * 2,
    repeatedly(size(10), (index) => (index % 2 ? 'files' : 'shell')),
  )),
  ...(await underLoad(
    'Three sessions share a tool; it and the router are killed',
    'all finish; six results computed again',
    4,
    async (box) => {
      await Promise.all([box.kill('shell'), box.kill('router')]);
      return '';
    },
  )),
  ...(await underLoad(
    'One of five sessions faults',
    'the other four are not interrupted',
    4,
    (box, [first]) => box.kill(harnessOf(first)).then(() => ''),
    5,
  )),
];

const VICTIMS = [
  'harness',
  'harness',
  'harness',
  'router',
  'files',
  'files',
  'shell',
  'shell',
  'model',
  'supervisor',
  'client',
  'runner',
  'all',
];

export const randomKills: Scenario = ({ seed, size }) =>
  inSandbox({}, async (box) => {
    const random = seeded(seed);
    const chores = new Chores(box);
    const active = await Promise.all(times(3).map(() => chores.start(6)));
    const kills = Object.fromEntries(VICTIMS.map((kind) => [kind, 0]));
    let runnersKilled = 0;
    const kill = (id: string | undefined) => {
      const pid = id && box.pid(id);
      try {
        return pid && process.kill(pid, 'SIGKILL');
      } catch {
        return false;
      }
    };
    const runners = () => runningIds(box.stateDir).filter((id) => id.startsWith('job:'));
    const strike = async (kind: string, worker: Worker) => {
      if (kind === 'harness') return kill(harnessOf(worker));
      if (kind === 'runner') return kill(runners()[0]) && ++runnersKilled;
      if (kind === 'all') return box.killAll((id) => id.startsWith('job:')).then(() => true);
      if (kind !== 'client') return kill(kind);
      const { child, done } = box.launch('resume', worker.id);
      await sleep(random.below(300));
      return child.kill('SIGKILL') && done;
    };

    for (let count = 0; count < size(1000); ) {
      await sleep(random.below(100));
      const kind = random.pick(VICTIMS);
      const worker = random.pick(active);
      if (await strike(kind, worker)) {
        kills[kind]++;
        count++;
      }
      // One time in three, the next kill lands before anything has been mended.
      if (random.below(3) === 0) continue;
      await Promise.all(
        active.map(async (tended, index) => {
          if (await chores.tend(tended)) active[index] = await chores.start(6);
        }),
      );
      if (random.below(10) === 0) {
        worker.typed.push(`note ${count}.${worker.typed.length}`);
        await box.steer(worker.id, { type: 'input', text: worker.typed.at(-1) });
      }
    }
    await box.bus();
    for (const worker of chores.workers) await chores.finish(worker);

    const tally = await chores.judge();
    const total = Object.values(kills).reduce((sum, count) => sum + count);
    const mayRequestAgain = active.length * (kills.model + kills.all);
    return [
      {
        what: `${total} random kills (${Object.entries(kills)
          .map(([kind, count]) => `${count} ${kind}`)
          .join(', ')})`,
        ours:
          `${tally.effects} effects in ${chores.workers.length} sessions: ${effects(tally)}; I1-I4 hold; ` +
          `${tally.unknown} outcomes unknown; ${tally.requestedAgain} model requests made again`,
        ok: tally.clean && tally.unknown <= runnersKilled && tally.requestedAgain <= mayRequestAgain,
      },
    ];
  });
