/** The two servers behind one interface, each serving a live model. */
import { readFileSync } from 'node:fs';
import type { Usage } from '../../../tools/lib/transcript/messages';
import { freePort } from '../../support/free-port';
import { type Model, modelFile } from './model';
import { Ollama } from './ollama';
import { installed } from './programs';
import { ServerProcess, type Template, THREADS, TIMEOUT_MS, templatePath } from './server';

/** Enough for Logos's prompt twice over, and small enough to fill in minutes. */
export const CONTEXT = 6144;
const MAX_OUTPUT_TOKENS = 512;

export interface Served {
  server: ServerProcess;
  /** The config that makes this the default model. It does not say how large the context is. */
  config: { model: string; endpoints: object };
  /** The tokens of a request that the server says it took from its cache. `index` counts its requests from 0. */
  reusedTokens(usage: Usage, index: number): number;
}

export interface Backend {
  name: string;
  /** `home` is a scratch folder. */
  serve(model: Model, template: Template, home: string): Promise<Served>;
}

function configFor(api: string, model: Model, { origin }: ServerProcess): Served['config'] {
  const seconds = TIMEOUT_MS / 1000;
  const limits = { firstTokenSeconds: seconds, silenceSeconds: seconds, maxOutputTokens: MAX_OUTPUT_TOKENS };
  return { model: `live/${model}`, endpoints: { live: { api, baseUrl: `${origin}/v1`, ...limits } } };
}

export const llamaCpp: Backend = {
  name: 'llama.cpp',
  async serve(model, template, home) {
    const port = await freePort();
    const command = [
      installed('llama-server'),
      ...['--model', await modelFile(model), '--alias', model, '--chat-template-file', templatePath(template, 'jinja')],
      ...['--host', '127.0.0.1', '--port', String(port), '--offline', '--no-warmup'],
      ...['--ctx-size', String(CONTEXT), '--parallel', '1', '--temp', '0'],
      // As Ollama does by default. Without it these small models repeat themselves.
      ...['--repeat-penalty', '1.1'],
      ...(THREADS ? ['--threads', THREADS] : []),
    ];
    const env = { HOME: home, MKL_NUM_THREADS: THREADS };
    const server = new ServerProcess({ name: 'llama.cpp', command, env, port, readyPath: '/health' });
    await server.start();
    return { server, config: configFor('openai-compatible', model, server), reusedTokens: ({ cached }) => cached };
  },
};

export const ollama: Backend = {
  name: 'Ollama',
  async serve(model, template, home) {
    const gguf = await modelFile(model);
    // Its replies do not count cached tokens, but its debug log does.
    const server = await Ollama.start(home, { OLLAMA_DEBUG: '1', OLLAMA_CONTEXT_LENGTH: String(CONTEXT) });
    await server.addModel(model, gguf, template, {}).catch(async (error: unknown) => {
      await server.kill();
      throw error;
    });
    const reusedTokens = (_: Usage, index: number): number =>
      Number([...readFileSync(server.log, 'utf8').matchAll(/loading cache slot.* used=(\d+)/g)][index]?.[1]);
    return { server, config: configFor('ollama', model, server), reusedTokens };
  },
};

export const BACKENDS = [llamaCpp, ollama];
