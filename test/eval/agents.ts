/** How each agent is set up and run, and how its calls are read from its output. Both keep their own prompts and tools. */
import { execSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import * as z from 'zod';
import { installed } from '../live/support/programs';
import { INSIDE, type Job } from './jail';
import { writeFiles } from './task';

/** The model as an agent sees it. */
export interface ModelSettings {
  baseUrl: string;
  model: string;
  contextWindow: number;
  maxOutputTokens: number;
}

export interface Agent {
  /** Writes the agent's settings into `home`, and says how to run it. */
  prepare(home: string, settings: ModelSettings, prompt: string): Job;
  /** Matches the line of JSON output that ends a call, and yields whether the call failed. */
  callFailed: z.ZodType<boolean>;
}

const logos: Agent = {
  prepare(home, { baseUrl, model, ...sizes }, prompt) {
    const endpoints = {
      eval: { api: 'openai-compatible', baseUrl, firstTokenSeconds: 3600, silenceSeconds: 3600, ...sizes },
    };
    writeFiles(home, { '.logos/config.json': JSON.stringify({ model: `eval/${model}`, mode: 'auto', endpoints }) });
    const dist = resolve(process.env.LOGOS_EVAL_BUILD ?? 'dist');
    return {
      node: process.execPath,
      args: [join(dist, 'logos.js'), 'run', '--yes', '--json', prompt],
      readable: [dist],
    };
  },
  callFailed: z
    .object({ type: z.literal('result'), isError: z.boolean().optional() })
    .transform(({ isError }) => isError ?? false),
};

const PEERS = resolve('test/bench/peers');

const pi: Agent = {
  prepare(home, { baseUrl, model, contextWindow, maxOutputTokens }, prompt) {
    const cli = join(PEERS, 'node_modules/@earendil-works/pi-coding-agent/dist/bundle/cli.js');
    if (!existsSync(cli)) execSync('npm ci', { cwd: PEERS, stdio: 'inherit' });
    const models = [{ id: model, contextWindow, maxTokens: maxOutputTokens }];
    // pi's default reserve is more than a small model's whole context, and would have it compact on every round.
    const compaction = {
      reserveTokens: Math.min(16_384, Math.floor(contextWindow / 4)),
      keepRecentTokens: Math.min(20_000, Math.floor(contextWindow / 4)),
    };
    writeFiles(home, {
      'pi/models.json': JSON.stringify({
        providers: { eval: { baseUrl, api: 'openai-completions', apiKey: 'none', models } },
      }),
      'pi/settings.json': JSON.stringify({ compaction, httpIdleTimeoutMs: 3_600_000 }),
    });
    return {
      // pi needs Node 22.
      node: Number.parseInt(process.versions.node, 10) >= 22 ? process.execPath : installed('node'),
      args: [cli, '--offline', '--mode', 'json', '--model', `eval/${model}`, prompt],
      env: { PI_CODING_AGENT_DIR: `${INSIDE}/home/pi` },
      readable: [join(PEERS, 'node_modules')],
    };
  },
  callFailed: z
    .object({ type: z.literal('tool_execution_end'), isError: z.boolean() })
    .transform(({ isError }) => isError),
};

export const AGENTS = { logos, pi };
export const AgentName = z.enum(['logos', 'pi']);
export type AgentName = z.infer<typeof AgentName>;
