/** A real Ollama, with its own folder of models and its own port. */
import { execFile } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { freePort } from '../../support/free-port';
import { installed } from './programs';
import { ServerProcess, type Template, THREADS, templatePath } from './server';

export class Ollama extends ServerProcess {
  private constructor(
    private readonly env: { HOME: string } & NodeJS.ProcessEnv,
    port: number,
  ) {
    super({ name: 'ollama', command: [installed('ollama'), 'serve'], env, port, readyPath: '/api/version' });
  }

  /** All of its state is in `home`. */
  static async start(home: string, settings: NodeJS.ProcessEnv = {}): Promise<Ollama> {
    mkdirSync(home, { recursive: true });
    const port = await freePort();
    const env = {
      HOME: home,
      OLLAMA_HOST: `127.0.0.1:${port}`,
      OLLAMA_MODELS: join(home, 'models'),
      OLLAMA_NO_CLOUD: '1',
      OLLAMA_KEEP_ALIVE: '-1',
      OLLAMA_LOAD_TIMEOUT: '1h',
      ...settings,
    };
    const ollama = new Ollama(env, port);
    await ollama.start();
    return ollama;
  }

  /** Makes a model from the lines of a Modelfile. */
  async create(name: string, lines: string[]): Promise<void> {
    const modelfile = join(this.env.HOME, 'Modelfile');
    writeFileSync(modelfile, lines.join('\n'));
    await promisify(execFile)('nice', ['-n', '19', installed('ollama'), 'create', name, '-f', modelfile], {
      env: { PATH: process.env.PATH, ...this.env },
      maxBuffer: Number.POSITIVE_INFINITY,
    });
  }

  /** Adds a GGUF file as a chat model that samples greedily. */
  async addModel(name: string, gguf: string, template: Template, parameters: Record<string, number>): Promise<void> {
    const all = { temperature: 0, ...(THREADS && { num_thread: THREADS }), ...parameters };
    await this.create(name, [
      `FROM ${gguf}`,
      `TEMPLATE """${readFileSync(templatePath(template, 'gotmpl'), 'utf8')}"""`,
      ...Object.entries(all).map(([key, value]) => `PARAMETER ${key} ${value}`),
    ]);
  }
}
