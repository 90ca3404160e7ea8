/** One agent's attempt at one task, from a fresh project to the hidden test's verdict. */
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { buildSync } from 'esbuild';
import * as z from 'zod';
import { AGENTS, AgentName } from './agents';
import { INSIDE, runJailed } from './jail';
import { type Endpoint, Meter } from './meter';
import { PASSED, projectOf, type Task, testArguments, writeFiles } from './task';

export const Score = z.object({
  agent: AgentName,
  task: z.string(),
  solved: z.boolean(),
  /** The agent ended its turn, or a limit ended it. */
  ending: z.enum(['ended', 'round limit', 'time limit']),
  rounds: z.number(),
  inputTokens: z.number(),
  outputTokens: z.number(),
  calls: z.number(),
  failedCalls: z.number(),
});
export type Score = z.infer<typeof Score>;

export interface Limits {
  contextWindow: number;
  maxOutputTokens: number;
  rounds: number;
  minutes: number;
}

export interface Attempt {
  score: Score;
  /** What explains the score: the agent's output, the model's replies and the test's complaint. */
  evidence: object;
}

/** In the jail's own network, where every port is free. */
const PORT = 18_080;
const TEST_TIMEOUT_MS = 60_000;

/** Throws if the endpoint was down, out of credit or never answered, which says nothing about the agent. */
export async function attempt(agent: AgentName, task: Task, endpoint: Endpoint, limits: Limits): Promise<Attempt> {
  const { rounds: maxRounds, minutes, ...sizes } = limits;
  const folder = mkdtempSync(join(tmpdir(), 'logos-eval-'));
  const meter = new Meter(endpoint, maxRounds);
  try {
    writeFiles(join(folder, 'project'), projectOf(task));
    execFileSync('git', ['init', '-q', '-b', 'main'], { cwd: join(folder, 'project') });
    mkdirSync(join(folder, 'home'));
    buildSync({ entryPoints: [resolve('test/eval/bridge.ts')], outfile: join(folder, 'bridge.cjs'), format: 'cjs' });
    await meter.listen(join(folder, 'model.sock'));

    const settings = { baseUrl: `http://127.0.0.1:${PORT}/v1`, model: endpoint.model, ...sizes };
    const job = AGENTS[agent].prepare(join(folder, 'home'), settings, task.prompt);
    const args = [`${INSIDE}/bridge.cjs`, `${INSIDE}/model.sock`, String(PORT), realpathSync(job.node), ...job.args];
    const deadline = AbortSignal.timeout(minutes * 60_000);
    const output = await runJailed(folder, { ...job, args }, AbortSignal.any([deadline, meter.exhausted]));
    // A request that is refused as bad, such as one that overflows the context, is the agent's own doing.
    if (meter.rounds === 0 || (meter.failure && meter.failure.status !== 400))
      throw new Error(`${agent} got no reply from the model. ${meter.failure?.text ?? output.stderr}`);
    const ending = meter.exhausted.aborted ? 'round limit' : deadline.aborted ? 'time limit' : 'ended';

    const test = { node: process.execPath, args: testArguments(task) };
    const verdict = await runJailed(folder, test, AbortSignal.timeout(TEST_TIMEOUT_MS));
    const events = output.stdout
      .split('\n')
      .slice(0, -1)
      .map((line): unknown => JSON.parse(line));
    const failures = events.flatMap((event) => AGENTS[agent].callFailed.safeParse(event).data ?? []);
    const { rounds, inputTokens, outputTokens, exchanges } = meter;
    return {
      score: {
        agent,
        task: task.name,
        solved: verdict.stdout.includes(PASSED),
        ending,
        rounds,
        inputTokens,
        outputTokens,
        calls: failures.length,
        failedCalls: failures.filter(Boolean).length,
      },
      evidence: { test: verdict.stderr, stderr: output.stderr, events, exchanges },
    };
  } finally {
    meter.close();
    rmSync(folder, { recursive: true, force: true });
  }
}
