/** How long things take to start and to come back, and what they hold in memory. */
import { readFileSync, rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { runningIds } from '../../router/supervisor/processes';
import { stopBus } from '../../tools/lib/client/bus';
import { scriptedModel } from '../../tools/lib/contracts/scripted';
import { steer } from '../../tools/lib/sessions/steer';
import { killAndTime } from '../chaos/kills';
import { inSandbox } from '../chaos/scenario';
import { eventually } from '../support/eventually';
import { gate } from '../support/gates';
import type { Sandbox } from '../support/sandbox';
import { TranscriptBuilder } from '../support/transcripts';
import { alternate, type Benchmark, finished, type Row, summarise, timed } from './measure';

const node = (box: Sandbox, ...args: string[]) => timed(() => box.spawn(process.execPath, args).done);

export async function logos(box: Sandbox, ...args: string[]) {
  const { code, stderr } = await box.logos(...args);
  if (code !== 0) throw new Error(stderr);
}

const inMs = (work: string, ours): Row => ({ work, unit: 'ms', ours });

const megabytes = (pid: number, file: string, field: string) =>
  Number(readFileSync(`/proc/${pid}/${file}`, 'utf8').match(new RegExp(`^${field}:\\s+(\\d+)`, 'm'))[1]) / 1024;

/** A session that stalled after `entries` entries of a kilobyte each, on average, compacted as a real one would be. */
export function longTranscript(id: string, entries: number, model: string) {
  const builder = new TranscriptBuilder(id, model);
  builder.input('Go');
  while (builder.state.seq < entries) {
    if (builder.state.context.length > 120) builder.compact();
    builder.round(`${builder.state.seq} `.padEnd(3400, 'const value = compute(input);\n'));
  }
  return builder;
}

export const resume: Benchmark = () =>
  inSandbox({ config: { limits: { rounds: 1e9 } } }, async (box) => {
    const bus = await box.bus();
    let asked: () => void;
    const model = scriptedModel('scripted/instant', () => {
      asked();
      return [{ type: 'text', text: 'Done.' }];
    });
    await box.peer({ id: 'instant', provides: [model] });
    const [short, long] = [1000, 100_000].map((entries) => longTranscript(`e${entries}`, entries, 'scripted/instant'));
    const peaks = { snapshot: [], replay: [] };

    /** From the command to the model's receipt of the first request. Each run leaves the next a stalled session. */
    const resumed = async ({ id }, peak = [], start = () => steer(bus, id, { type: 'resume' })) => {
      const began = performance.now();
      const took = new Promise<number>((resolve) => {
        asked = () => {
          resolve(performance.now() - began);
          if (process.platform === 'linux') peak.push(megabytes(box.pid(`session:${id}`), 'status', 'VmHWM'));
        };
      });
      await Promise.all([start(), took]);
      await eventually(() => !box.pid(`session:${id}`));
      return took;
    };
    const afresh = (builder: TranscriptBuilder) => {
      rmSync(box.paths(builder.id).snapshot, { force: true });
      builder.save(box.workspace);
      return builder;
    };

    const small = await alternate(9, {
      direct: () => resumed(afresh(short)),
      cli: () => resumed(afresh(short), [], () => logos(box, 'resume', short.id)),
    });
    const parse = `for (const line of require('fs').readFileSync(process.argv[1], 'utf8').split('\\n')) line && JSON.parse(line)`;
    const large = await alternate(5, {
      parse: () => node(box, '-e', parse, box.paths(afresh(long).id).transcript),
      replay: () => resumed(afresh(long), peaks.replay),
    });
    await resumed(afresh(long));
    const cached = await alternate(5, {
      snapshot: () => resumed(long, peaks.snapshot, () => steer(bus, long.id, { type: 'input', text: 'More' })),
    });
    return [
      inMs('Resume to the first model request, 1,000 entries', small.direct),
      inMs('The same through `logos resume`', small.cli),
      inMs('The same at 100,000 entries and 100 MB, from a snapshot', cached.snapshot),
      {
        work: 'The same with no snapshot',
        unit: 'ms',
        ours: large.replay,
        against: { name: 'just parsing it', sample: large.parse },
        target: { atMost: 2 },
      },
      ...Object.entries(peaks)
        .filter(([, values]) => values.length > 0)
        .map(([how, values]) => ({
          work: `Peak memory to resume 100 MB, by ${how}`,
          unit: 'MB',
          ours: summarise(values),
          target: { atMost: 150 },
        })),
    ];
  });

export const restart: Benchmark = () =>
  inSandbox({ files: { 'a.txt': 'a' } }, async (box) => {
    const { peer } = await box.bus();
    const back = (id: string) => async () => {
      await sleep(300);
      const took = killAndTime(box, id);
      await peer.call('read_file', { path: 'a.txt' });
      return took;
    };
    const times = await alternate(
      9,
      Object.fromEntries(['router', 'files', 'shell', 'model'].map((id) => [id, back(id)])),
    );
    return Object.entries(times).map(([id, ours]) => inMs(`\`${id}\` killed, until it is back`, ours));
  });

export const commands: Benchmark = () =>
  inSandbox({}, async (box) => {
    for (let index = 0; index < 1000; index++) longTranscript(`s${index}`, 40, 'test/scripted').save(box.workspace);
    // The bus has run before, as on any day but the first, so its build is installed.
    await logos(box, 'up');
    await stopBus(box.stateDir);
    const { up, sessions } = await alternate(9, {
      up: () => timed(() => logos(box, 'up')).finally(() => stopBus(box.stateDir)),
      sessions: () => timed(() => logos(box, 'sessions')),
    });
    return [inMs('Cold `logos up`', up), inMs('`logos sessions`, 1,000 sessions', sessions)];
  });

export const footprint: Benchmark = () =>
  inSandbox({}, async (box) => {
    if (process.platform !== 'linux') return [];
    await finished(box, 'Go');
    const sum = (measure: (pid: number) => number) =>
      runningIds(box.stateDir).reduce((total, id) => total + measure(box.pid(id)), 0);
    const pss = () => sum((pid) => megabytes(pid, 'smaps_rollup', 'Pss'));
    const cpuMs = () => sum((pid) => Number(readFileSync(`/proc/${pid}/schedstat`, 'utf8').split(' ')[0]) / 1e6);
    // V8 tidies its heap once or twice after the work ends.
    await sleep(25_000);
    const before = cpuMs();
    await sleep(10_000);
    const [cpu, idle] = [(cpuMs() - before) / 100, pss()];

    const reply = gate();
    box.model.script = [{ text: [reply.opened, 'Done.'] }];
    const began = performance.now();
    const fifty = Promise.all(Array.from({ length: 50 }, () => finished(box, 'Go')));
    await eventually(() => box.model.requests.length > 50, 'fifty requests', 120_000);
    const each = (pss() - idle) / 50;
    reply.open();
    await fifty;
    const row = (work: string, unit: string, value: number, atMost?: number) => ({
      work,
      unit,
      ours: summarise([value]),
      target: atMost && { atMost },
    });
    return [
      row('An idle bus, CPU', '% of a core', cpu, 0.2),
      row('An idle bus, memory (PSS)', 'MB', idle, 200),
      row('Each running session adds (PSS)', 'MB', each, 50),
      row('Fifty sessions started at once, until all have finished', 'ms', performance.now() - began),
    ];
  });
