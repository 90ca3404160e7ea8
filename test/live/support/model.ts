/** The live models: downloaded from Hugging Face, converted by Ollama and quantised by llama.cpp, once. */
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { CACHE } from '../../editor/support/programs';
import { Ollama } from './ollama';
import { installed } from './programs';

/** The smallest of its family that was trained to call tools. */
export const CAPABLE = 'SmolLM2-1.7B-Instruct';
/** A tenth of the work, for tests that need a real server and no skill. */
export const TINY = 'SmolLM2-135M-Instruct';
export type Model = typeof CAPABLE | typeof TINY;

const FILES = [
  'config.json',
  'model.safetensors',
  'tokenizer.json',
  'tokenizer_config.json',
  'special_tokens_map.json',
];

export const TRAINED_CONTEXT = 8192;

const Manifest = z.object({ layers: z.array(z.object({ mediaType: z.string(), digest: z.string() })) });

/** The path of the model's GGUF file, which is made first if it is missing. */
export async function modelFile(model: Model): Promise<string> {
  const folder = join(CACHE, 'models');
  const path = join(folder, `${model.toLowerCase()}-q8_0.gguf`);
  if (existsSync(path)) return path;
  mkdirSync(folder, { recursive: true });
  const scratch = mkdtempSync(join(folder, 'converting-'));
  try {
    console.log(`Downloading and converting ${model}`);
    const source = join(scratch, 'source');
    execFileSync(installed('hf'), ['download', `HuggingFaceTB/${model}`, ...FILES, '--local-dir', source], {
      stdio: 'inherit',
    });
    const quantised = join(scratch, 'quantised.gguf');
    // Ollama's converter does not know this tokenizer, and names one that splits numbers and punctuation differently.
    const tokenizer = ['--override-kv', 'tokenizer.ggml.pre=str:smollm'];
    const args = [...tokenizer, await convert(source, join(scratch, 'ollama')), quantised, 'Q8_0'];
    execFileSync('nice', ['-n', '19', installed('llama-quantize'), ...args], { stdio: 'pipe' });
    renameSync(quantised, path);
    return path;
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

/** Imports safetensors into an Ollama, and returns the GGUF file that it stores. */
async function convert(source: string, home: string): Promise<string> {
  const ollama = await Ollama.start(home);
  await ollama.create('converted', [`FROM ${source}`]).finally(() => ollama.kill());
  const manifest = join(home, 'models/manifests/registry.ollama.ai/library/converted/latest');
  const { layers } = Manifest.parse(JSON.parse(readFileSync(manifest, 'utf8')));
  const weights = layers.find(({ mediaType }) => mediaType.endsWith('.model'));
  if (!weights) throw new Error(`Ollama stored no weights for ${source}. See ${ollama.log}.`);
  return join(home, 'models/blobs', weights.digest.replace(':', '-'));
}
