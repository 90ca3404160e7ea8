/** Thirty minutes of sessions, churn and kills, after which nothing but transcripts and the event stream has grown. */
import { readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { runningIds } from '../../router/supervisor/processes';
import { ledgerOf } from '../support/echo';
import { seeded } from '../support/random';
import type { Sandbox } from '../support/sandbox';
import { named } from './bus';
import { Chores } from './chores';
import { inSandbox, type Scenario } from './scenario';

/** What grows with the number of sessions by design. */
const KEPT = /^(sessions|events\.jsonl|index\.json)/;

async function usage(box: Sandbox) {
  // Journals are compacted, and spare processes dismissed, once the bus has been quiet for a moment.
  await sleep(3000);
  const ids = runningIds(box.stateDir);
  const pids = ids.filter((id) => !id.startsWith('job:')).map((id) => box.pid(id));
  const sum = (values: number[]) => Math.round(values.reduce((total, value) => total + value, 0));
  const files = readdirSync(box.stateDir, { recursive: true }).filter((name) => !KEPT.test(name));
  return {
    MB: sum(
      pids.map(
        (pid) => Number(readFileSync(`/proc/${pid}/smaps_rollup`, 'utf8').match(/^Anonymous:\s+(\d+)/m)[1]) / 1024,
      ),
    ),
    descriptors: sum(pids.map((pid) => readdirSync(`/proc/${pid}/fd`).length)),
    processes: ids.length,
    files: files.length,
    KB: sum(files.map((name) => (statSync(join(box.stateDir, name), { throwIfNoEntry: false })?.size ?? 0) / 1024)),
  };
}

export const soak: Scenario = ({ seed, size }) =>
  inSandbox({}, async (box) => {
    const random = seeded(seed);
    const samples = [];
    const sixth = (size(1800) * 1000) / 6;
    let [kills, sessions, faults] = [0, 0, 0];
    for (let part = 0; part < 6; part++) {
      for (const end = Date.now() + sixth; Date.now() < end; ) {
        // Each pair works on the same two files, so that the workspace itself does not grow.
        const chores = new Chores(box);
        rmSync(ledgerOf(box), { force: true });
        const workers = await Promise.all([chores.start(4), chores.start(4)]);
        const passer = await box.peer({ id: 'passer', provides: [named(`passing_${kills}`)], onConflict: 'standby' });
        await sleep(random.below(300));
        // Only harnesses die after the first part, since a process that is killed cannot show a leak.
        const victim = random.pick(
          part === 0 ? ['router', 'files', 'shell', 'model', 'supervisor'] : [`session:${workers[0].id}`],
        );
        if (box.pid(victim))
          await box.kill(victim).then(
            () => kills++,
            () => undefined,
          );
        for (const worker of workers) await chores.finish(worker);
        sessions += workers.length;
        if (!(await chores.judge()).clean) faults++;
        await passer.leave();
        await sleep(500);
      }
      samples.push(await usage(box));
    }

    const slack = { MB: 30, descriptors: 6, processes: 1, files: 6, KB: 32 };
    return [
      {
        what: `Soak, ${Math.round(size(1800) / 60)} minutes`,
        ours: `${sessions} sessions, ${kills} kills, ${faults} faults`,
        ok: faults === 0,
      },
      ...Object.keys(slack).map((measure) => ({
        what: `${measure} after each sixth`,
        ours: samples.map((sample) => sample[measure]).join(', '),
        ok: samples[5][measure] <= Math.max(samples[1][measure], samples[2][measure]) + slack[measure],
      })),
    ];
  });
