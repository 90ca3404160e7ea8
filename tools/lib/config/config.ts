/** `$LOGOS_HOME/config.json`. It is read when it is needed, so an edit takes effect without a restart. */
import { statSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { Mode } from '../transcript/entries';
import { Effort } from '../transcript/messages';
import { stampOf } from '../workspace/stamp';
import { Endpoint } from './endpoints';
import { readJsonc } from './jsonc';
import { ServerEntry } from './servers/entry';
import { ShardSettings } from './shards';

export const ModelName = z.string().regex(/^[^/\s]+\/.+$/, 'write it as ENDPOINT/MODEL, such as "ollama/qwen3"');

export const NO_MODEL = 'No model is chosen. Run "Logos: Choose Model", pass --model, or set "model" in config.json.';

const Limits = z.strictObject({
  rounds: z.int().positive().default(500).describe('Model replies.'),
  dollars: z
    .number()
    .positive()
    .default(10)
    .describe('US dollars. A paid model with no known price counts at an assumed one.'),
  tokens: z.int().positive().default(25_000_000).describe('Tokens that were not read from a cache.'),
  repeats: z.int().min(2).default(5).describe('Rounds in a row with the same calls and the same results.'),
});

export const CONFIG_FORMAT = 1;

export const Config = z.strictObject({
  $schema: z.string().optional(),
  format: z.literal(CONFIG_FORMAT).optional().describe('The version of this file. Logos refuses one that is too new.'),
  model: ModelName.optional().describe('The model of new sessions, as ENDPOINT/MODEL.'),
  effort: Effort.default('default').describe('How hard a reasoning model thinks.'),
  mode: Mode.default('default').describe('What a new session may do without asking.'),
  endpoints: z.record(z.string(), Endpoint).default({}).describe('Model endpoints by name.'),
  limits: Limits.prefault({}).describe('A session pauses and asks when it has used this much since you last spoke.'),
  mcpServers: z.record(z.string(), ServerEntry).default({}).describe('MCP servers for every workspace, by name.'),
  shards: ShardSettings.prefault({}).describe('The shard service.'),
  autoResume: z.boolean().default(false).describe('Resume a stalled session without being asked.'),
  idleMinutes: z.number().positive().max(30_000).default(10).describe('How long an unused bus keeps running.'),
});

/** Servers are checked one by one as they are mounted, so a mistake in one holds up nothing else. */
const Settings = Config.extend({ mcpServers: z.unknown().optional() });
export type Config = z.infer<typeof Settings>;

export const configPath = (home: string): string => join(home, 'config.json');

let cached: { stamp: string; config: Config } | undefined;

export function readConfig(home: string): Config {
  const path = configPath(home);
  const stat = statSync(path, { throwIfNoEntry: false });
  const stamp = `${path} ${stat && stampOf(stat)}`;
  if (cached?.stamp !== stamp) cached = { stamp, config: readJsonc(path, Settings, CONFIG_FORMAT) };
  return cached.config;
}

/** For work that a mistake in the config must not hold up, such as Stop. The mistake is reported where a model is needed. */
export function readConfigOrDefaults(home: string): Config {
  try {
    return readConfig(home);
  } catch {
    return Settings.parse({});
  }
}
