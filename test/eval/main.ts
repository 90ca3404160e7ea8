/** `npm run eval`: gives each task to each agent on one model, and prints the totals. A run goes on where the last stopped. */
import { existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { Command } from 'commander';
import * as z from 'zod';
import { onPath } from '../editor/support/programs';
import { CAPABLE, modelFile, TRAINED_CONTEXT } from '../live/support/model';
import { Ollama } from '../live/support/ollama';
import { AgentName } from './agents';
import { attempt, type Limits, Score } from './attempt';
import type { Endpoint } from './meter';
import { describeScore, totals } from './report';
import type { Task } from './task';
import { TASKS } from './tasks';

const command = new Command('npm run eval --')
  .argument('[tasks...]', 'the tasks whose names start so; all by default')
  .option(
    '--url <url>',
    'an OpenAI-compatible endpoint, with its key in LOGOS_EVAL_KEY; by default a local Ollama is set up',
  )
  .option('--model <id>', 'the model at that endpoint')
  .option('--agent <name>', 'logos or pi; both by default')
  .option('--context <tokens>', `the context size (default: 128000, or ${TRAINED_CONTEXT} for the local model)`)
  .option('--output <tokens>', 'the longest reply (default: 16000, or 256 for the local model)')
  .option('--rounds <count>', 'the most replies for one task (default: 20, or 5 for the local model)')
  .option('--temperature <number>', "the temperature (default: the provider's, or 0 for the local model)")
  .option('--minutes <count>', 'the time limit for one task', '30')
  .option('--results <folder>', 'where attempts are kept', 'test-results/eval')
  .option('--again', 'repeat attempts that are already kept');

const Count = z.coerce.number().int().positive();
const Options = z
  .object({
    url: z.url({ protocol: /^https?$/ }).optional(),
    model: z.string().optional(),
    agent: AgentName.optional(),
    context: Count.optional(),
    output: Count.optional(),
    rounds: Count.optional(),
    temperature: z.coerce.number().min(0).optional(),
    minutes: Count,
    results: z.string(),
    again: z.boolean().optional(),
  })
  .refine(({ url, model }) => !url === !model, '--url and --model go together.');
type Options = z.infer<typeof Options>;

const Kept = z.object({ settings: z.unknown(), score: Score });

function selectTasks(prefixes: string[]): Task[] {
  const unknown = prefixes.find((prefix) => !TASKS.some(({ name }) => name.startsWith(prefix)));
  if (unknown)
    throw new Error(`No task starts with "${unknown}". There are: ${TASKS.map(({ name }) => name).join(', ')}.`);
  return TASKS.filter(({ name }) => prefixes.length === 0 || prefixes.some((prefix) => name.startsWith(prefix)));
}

async function evaluate(tasks: Task[], endpoint: Endpoint, limits: Limits, options: Options): Promise<void> {
  const folder = join(options.results, encodeURIComponent(endpoint.model));
  mkdirSync(folder, { recursive: true });
  const settings = { ...limits, url: options.url ?? null, temperature: endpoint.temperature ?? null };
  const scores: Score[] = [];
  // One agent at a time, so that a local server keeps its prompt cached.
  for (const agent of options.agent ? [options.agent] : AgentName.options) {
    for (const task of tasks) {
      const path = join(folder, `${agent}-${task.name}.json`);
      const kept = !options.again && existsSync(path) ? Kept.parse(JSON.parse(readFileSync(path, 'utf8'))) : undefined;
      let score = isDeepStrictEqual(kept?.settings, settings) ? kept?.score : undefined;
      if (!score) {
        const result = await attempt(agent, task, endpoint, limits);
        writeFileSync(`${path}.new`, JSON.stringify({ settings, ...result }, null, 2));
        renameSync(`${path}.new`, path);
        score = result.score;
      }
      console.log(describeScore(score));
      scores.push(score);
    }
  }
  console.log(`\n${totals(scores)}\n\nEach attempt is kept in ${folder}.`);
}

async function main(): Promise<void> {
  const parsed = Options.safeParse(command.parse().opts());
  if (!parsed.success) throw new Error(z.prettifyError(parsed.error));
  const options = parsed.data;
  const tasks = selectTasks(command.args);
  if (!onPath('bwrap'))
    throw new Error('The agents run unattended, so they are confined. That takes Linux and bubblewrap.');
  const { url, model, context, output, rounds, temperature, minutes } = options;
  if (url && model) {
    const endpoint = { baseUrl: url.replace(/\/$/, ''), model, key: process.env.LOGOS_EVAL_KEY, temperature };
    const limits = {
      contextWindow: context ?? 128_000,
      maxOutputTokens: output ?? 16_000,
      rounds: rounds ?? 20,
      minutes,
    };
    return evaluate(tasks, endpoint, limits, options);
  }

  const limits = {
    contextWindow: context ?? TRAINED_CONTEXT,
    maxOutputTokens: output ?? 256,
    rounds: rounds ?? 5,
    minutes,
  };
  const name = CAPABLE.toLowerCase();
  const gguf = await modelFile(CAPABLE);
  const home = mkdtempSync(join(tmpdir(), 'logos-ollama-'));
  const ollama = await Ollama.start(home);
  const cleanUp = (): Promise<void> => ollama.kill().finally(() => rmSync(home, { recursive: true, force: true }));
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => cleanUp().finally(() => process.exit(1)));
  try {
    await ollama.addModel(name, gguf, 'tools', { num_ctx: limits.contextWindow, num_predict: limits.maxOutputTokens });
    await evaluate(
      tasks,
      { baseUrl: `${ollama.origin}/v1`, model: name, temperature: temperature ?? 0 },
      limits,
      options,
    );
  } finally {
    await cleanUp();
  }
}

main().catch((error: unknown) => {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
});
