/** The cost of one durable round, against LangGraph and the pi coding agent. A round is timed from request to request. */
import { mkdirSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { tool } from '../../router/peer/tool';
import { scriptedModel } from '../../tools/lib/contracts/scripted';
import { inSandbox } from '../chaos/scenario';
import { codeServerIn } from '../editor/support/programs';
import type { Sandbox } from '../support/sandbox';
import { call } from '../support/scripted-model';
import { alternate, type Benchmark, finished, PEERS, summarise } from './measure';

const ROUNDS = 200;
const kilobyte = (n: number) => String(n).padEnd(1024, '.');
const perRound = (times: number[]) => (times.at(-1) - times[0]) / (times.length - 1);
const megabytes = (folder: string) =>
  readdirSync(folder, { recursive: true }).reduce((sum, name) => sum + statSync(join(folder, name)).size, 0) / 1e6;

const bulk = tool({
  name: 'bulk',
  description: 'One kilobyte.',
  effect: 'read',
  input: z.object({ n: z.number() }),
  run: ({ n }) => kilobyte(n),
});

async function output(box: Sandbox, program: string, args: string[], options = {}) {
  const { code, stdout, stderr } = await box.spawn(program, args, { stdio: ['ignore', 'pipe', 'pipe'], ...options })
    .done;
  if (code !== 0) throw new Error(`${args[0]} failed: ${stderr}`);
  return stdout;
}

export const durableRound: Benchmark = () =>
  inSandbox({}, async (box) => {
    let times = [];
    const model = scriptedModel('scripted/instant', () => {
      const n = times.push(performance.now());
      return n > ROUNDS ? [{ type: 'text', text: 'Done.' }] : [{ type: 'call', name: 'bulk', args: { n } }];
    });
    await box.bus();
    await box.peer({ id: 'instant', provides: [model, bulk] });
    const disk = { logos: [], langgraph: [] };
    const { logos, langgraph } = await alternate(5, {
      async logos() {
        times = [];
        const id = await finished(box, 'Go', { model: 'scripted/instant' });
        disk.logos.push(megabytes(box.paths(id).folder));
        return perRound(times);
      },
      async langgraph() {
        const folder = join(box.folder, `langgraph-${disk.langgraph.length}`);
        mkdirSync(folder);
        const took = await output(box, process.execPath, [
          join(PEERS, 'langgraph-rounds.mjs'),
          join(folder, 'db'),
          String(ROUNDS),
        ]);
        disk.langgraph.push(megabytes(folder));
        return Number(took);
      },
    });
    const name = 'LangGraph, SQLite, sync';
    return [
      {
        work: 'A durable round, model on the bus',
        unit: 'ms',
        ours: logos,
        against: { name, sample: langgraph },
        target: { atMost: 0.5 },
      },
      {
        work: 'Disk for those 200 rounds',
        unit: 'MB',
        ours: summarise(disk.logos),
        against: { name, sample: summarise(disk.langgraph) },
        target: { atMost: 0.02 },
      },
    ];
  });

export const httpRound: Benchmark = () =>
  inSandbox(
    { files: Object.fromEntries(Array.from({ length: ROUNDS }, (_, n) => [`${n}.txt`, kilobyte(n)])) },
    async (box) => {
      let times = [];
      box.model.keepsRequests = false;
      box.model.script = ({ tools, messages }, round) => {
        times.push(performance.now());
        if (round > 0 && !messages.at(-1).content.includes(kilobyte(round - 1))) throw new Error('A read failed.');
        const read = tools.some((offered) => offered.function.name === 'read_file') ? 'read_file' : 'read';
        return round < ROUNDS ? call(read, { path: `${round}.txt` }) : { text: 'Done.' };
      };
      const timing = (run: () => Promise<unknown>) => async () => {
        times = [];
        await run();
        if (times.length !== ROUNDS + 1) throw new Error(`There were ${times.length} requests.`);
        return perRound(times);
      };

      const home = join(box.folder, 'pi');
      const providers = {
        test: { baseUrl: box.model.url, api: 'openai-completions', apiKey: 'none', models: [{ id: 'scripted' }] },
      };
      mkdirSync(home);
      writeFileSync(join(home, 'models.json'), JSON.stringify({ providers }));
      // pi needs Node 22, which code-server brings along.
      const node =
        Number.parseInt(process.versions.node, 10) >= 22 ? process.execPath : codeServerIn(box.folder).program;
      const args = [
        join(PEERS, 'node_modules/@earendil-works/pi-coding-agent/dist/bundle/cli.js'),
        '--offline',
        '--model',
        'test/scripted',
        '-p',
        'Go',
      ];

      const { logos, pi } = await alternate(5, {
        logos: timing(() => finished(box, 'Go')),
        pi: timing(() => output(box, node, args, { env: { ...box.env, PI_CODING_AGENT_DIR: home } })),
      });
      return [
        {
          work: 'A durable round that reads a file, model over HTTP',
          unit: 'ms',
          ours: logos,
          against: { name: 'pi', sample: pi },
          target: { atMost: 1 },
        },
      ];
    },
  );

/** A small window keeps the context in the same range throughout, by compacting it again and again. */
export const lateRound: Benchmark = () =>
  inSandbox({}, async (box) => {
    const endpoints = { test: { api: 'openai-compatible', baseUrl: box.model.url, contextWindow: 20_000 } };
    box.configure({ endpoints, limits: { rounds: 10_000, tokens: 1e12 } });
    await box.bus();
    await box.peer({ id: 'bulk', provides: [bulk] });
    const times = [];
    box.model.keepsRequests = false;
    box.model.script = ({ tools }) => {
      if (!tools) return { text: 'A summary.' };
      const n = times.push(performance.now());
      return n > 5200 ? { text: 'Done.' } : { text: kilobyte(n), ...call('bulk', { n }) };
    };
    await finished(box, 'Go');
    const from = (first: number) =>
      summarise([0, 1, 2, 3, 4].map((part) => perRound(times.slice(first + 40 * part, first + 40 * part + 41))));
    return [
      {
        work: 'Round 5,000, at equal context',
        unit: 'ms',
        ours: from(5000),
        against: { name: 'round 50', sample: from(50) },
        target: { atMost: 1.2 },
      },
    ];
  });
