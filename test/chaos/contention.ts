/** Eight sessions and an outside writer work on shared and separate files, while processes are killed at random. */

import { closeSync, fstatSync, openSync, readdirSync, utimesSync, writeSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { rename } from '../../router/base/rename';
import { verifyFile } from '../../tools/lib/sessions/verify';
import { copyOfBuild } from '../support/builds';
import { seeded } from '../support/random';
import type { Sandbox } from '../support/sandbox';
import { type Addition, judge } from './contention-judge';
import { Writer } from './contention-model';
import { inSandbox, type Scenario, type Trial } from './scenario';

const SESSIONS = 8;
/** Each wave has new sessions and new files, so that neither grows without bound. */
const ATTEMPTS_IN_A_WAVE = 400;
const ATTEMPTS_PER_KILL = 25;
const VICTIMS = ['harness', 'harness', 'files', 'files', 'files', 'router', 'model', 'supervisor'];

type Random = ReturnType<typeof seeded>;

/** Adds a line as another program would, with no regard for Logos. */
function append(box: Sandbox, file: string, mark: string): Addition {
  const path = join(box.root, file);
  const fd = openSync(path, 'a');
  writeSync(fd, `${file}#${mark}\n`);
  const raced = readdirSync(dirname(path)).some((name) => name.endsWith('.tmp')) || fstatSync(fd).nlink === 0;
  closeSync(fd);
  return { file, line: `${file}#${mark}`, raced };
}

/** Changes that must refuse nothing: a new time stamp, and new lines around those that were read. */
function rustle(box: Sandbox, touched: string, partly: string) {
  utimesSync(join(box.root, touched), new Date(), new Date());
  box.write(`${partly}.new`, `above\n${box.read(partly)}below\n`);
  rename(join(box.root, `${partly}.new`), join(box.root, partly));
}

/** Does what a person would: Resume if it has stalled, and no to every question. Says whether it is done. */
async function tend(box: Sandbox, id: string) {
  const { state, question, reason } = await box.status(id);
  if (state === 'stalled') await box.steer(id, { type: 'resume' });
  else if (question) await box.steer(id, { type: 'answer', ask: question.seq, yes: false });
  else if (!['idle', 'running', 'waiting'].includes(state)) throw new Error(`${id} is ${state}: ${reason}`);
  return state === 'idle';
}

async function wave(box: Sandbox, random: Random, folder: string, attempts: number) {
  const onDisk = (file: string) => box.read(file).split('\n').slice(0, -1);
  const [notes, partly, ...shared] = ['notes', 'spec', 'a', 'b', 'c'].map((name) => `${folder}/${name}`);
  const writers = Array.from({ length: SESSIONS }, (_, index) => {
    const writes = [`${folder}/own${index}`, shared[index % shared.length]];
    const reads = [[notes], [shared[(index + 1) % shared.length]], [], []][index % 4];
    const seed = random.below(1e6);
    return new Writer(
      { name: `s${index}`, seed, attempts: Math.ceil(attempts / SESSIONS), writes, reads, partly },
      onDisk,
    );
  });
  const files = [notes, ...shared, ...writers.map(({ task }) => task.writes[0])];
  for (const file of files) box.write(file, `${file}#start\n`);
  box.write(partly, 'first\nsecond\nthird\n');
  box.model.script = (request, round) =>
    writers[Number(request.messages.find(({ role }) => role === 'user').content)].reply(request, round);

  const sessions = await Promise.all(writers.map((_, index) => box.start(String(index))));
  const made = () => writers.flatMap((writer) => [...writer.attempts.values()]);
  const additions: Addition[] = [];
  let kills = 0;
  // The disturbances keep pace with the attempts, so a slow machine meets as many as a fast one.
  for (
    let busy = sessions, progress = { count: 0, at: Date.now() };
    busy.length > 0;
    await sleep(5 + random.below(20))
  ) {
    const count = made().length;
    if (count > progress.count) progress = { count, at: Date.now() };
    else if (Date.now() - progress.at > 50_000) throw new Error(`No session gets on: ${busy.join(', ')}`);
    if (additions.length < count / 8) {
      additions.push(append(box, random.pick([notes, ...shared]), `outside.${additions.length}`));
      rustle(box, random.pick(files), partly);
    }
    if (kills < count / ATTEMPTS_PER_KILL) {
      const victim = random.pick(VICTIMS);
      const pid = box.pid(victim === 'harness' ? `session:${random.pick(busy)}` : victim);
      if (pid && killed(pid)) kills++;
    }
    const done = await Promise.all(busy.map((id) => tend(box, id)));
    busy = busy.filter((_, index) => !done[index]);
  }
  for (const id of sessions) await verifyFile(box.paths(id).transcript);
  return { ...judge(made(), additions, new Map(files.map((file) => [file, onDisk(file)]))), kills };
}

function killed(pid: number) {
  try {
    return process.kill(pid, 'SIGKILL');
  } catch {
    return false;
  }
}

function contend(seed: number, attempts: number, runtime?: string) {
  return inSandbox({ runtime }, async (box) => {
    const random = seeded(seed);
    const total: Record<string, number> = {};
    box.model.keepsRequests = false;
    for (let left = attempts, index = 0; left > 0; left -= ATTEMPTS_IN_A_WAVE, index++) {
      const tally = await wave(box, random, `w${index}`, Math.min(left, ATTEMPTS_IN_A_WAVE));
      for (const [name, count] of Object.entries(tally)) total[name] = (total[name] ?? 0) + count;
    }
    return total;
  });
}

export const contention: Scenario = async ({ seed, size }: Trial) => {
  const { attempts, landed, refused, unknown, outside, kills, ...faults } = await contend(seed, size(10_000));
  const { lost, lostInTheInstant, surplus, stale, needless, odd } = faults;
  return [
    {
      what: `Eight sessions and an outside writer: ${attempts} write attempts, ${outside} outside writes, ${kills} kills`,
      paper: 'no lost update; 0 of 638 stale commits',
      ours:
        `${landed} written, ${refused} refused (${needless} needlessly), ${unknown} outcomes unknown, ${odd} errors; ` +
        `${lost} lost, ${surplus} repeated, ${stale} from a stale read; ` +
        `${lostInTheInstant} outside writes lost in the instant between check and write`,
      ok: landed > 0 && lost + surplus + stale + needless + odd === 0,
    },
  ];
};

export const brokenValidation: Scenario = async ({ seed, size }: Trial) => {
  const build = copyOfBuild({
    replace: [
      [/holds\d*\(\s*read\d*\s*\)\s*\|\|/g, 'true||'],
      [/function\s+covers\([^)]*\)\s*\{/g, '$&return true;'],
    ],
  });
  const { attempts, lost, stale } = await contend(seed, Math.max(size(800), 80), build.runtime).finally(build.remove);
  return [
    {
      what: `The same with validation broken on purpose, ${attempts} write attempts`,
      paper: '590 of 639 stale commits',
      ours: `the check finds ${lost} lost, and ${stale} from a stale read`,
      ok: lost > 0 && stale > 0,
    },
  ];
};
