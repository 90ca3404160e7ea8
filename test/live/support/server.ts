/** The process of a model server on loopback. It can be killed, and started again at the same address. */
import { type ChildProcess, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdirSync, openSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { eventually } from '../../support/eventually';

/** Bounds a hang. A busy CPU can take many minutes to read one prompt. */
export const TIMEOUT_MS = 60 * 60_000;

/** The number of threads for inference. Unset, each server chooses. */
export const THREADS = process.env.LOGOS_LIVE_THREADS;

/**
 * The model's own chat template has no place for tools or reasoning. `tools` adds calls in the form that it was trained
 * on. `thinking` opens each reply with a <think> tag, on which it was not.
 */
export type Template = 'tools' | 'thinking';

export const templatePath = (template: Template, language: 'jinja' | 'gotmpl'): string =>
  resolve('test/live/support/templates', `${template}.${language}`);

interface Launch {
  command: string[];
  env?: NodeJS.ProcessEnv;
  port: number;
  /** Answers 200 once the server is ready. */
  readyPath: string;
  /** Names the log in test-results. */
  name: string;
}

export class ServerProcess {
  readonly origin: string;
  readonly log: string;
  private child: ChildProcess | undefined;

  constructor(private readonly launch: Launch) {
    this.origin = `http://127.0.0.1:${launch.port}`;
    this.log = resolve('test-results', `${launch.name}-${launch.port}.log`);
  }

  async start(): Promise<void> {
    const { command, env, readyPath, name } = this.launch;
    mkdirSync(dirname(this.log), { recursive: true });
    const log = openSync(this.log, 'a');
    // Inference takes every core that it is given, which would starve the programs under test.
    const child = spawn('nice', ['-n', '19', ...command], {
      env: { PATH: process.env.PATH, ...env },
      stdio: ['ignore', log, log],
    });
    closeSync(log);
    this.child = child;
    const ready = async (): Promise<boolean> => {
      if (hasEnded(child)) throw new Error(`${name} ended as it started. See ${this.log}.`);
      return fetch(this.origin + readyPath).then(
        ({ ok }) => ok,
        () => false,
      );
    };
    await eventually(ready, `${name} to start`, TIMEOUT_MS);
  }

  /** Sends SIGKILL to the server and to its children, in which Ollama runs its models. */
  async kill(): Promise<void> {
    const { child } = this;
    if (!child || hasEnded(child)) return;
    const children = spawnSync('pgrep', ['-P', String(child.pid)], { encoding: 'utf8' }).stdout.match(/\d+/g) ?? [];
    child.kill('SIGKILL');
    for (const pid of children) process.kill(Number(pid), 'SIGKILL');
    await once(child, 'exit');
  }
}

const hasEnded = (child: ChildProcess): boolean => child.exitCode !== null || child.signalCode !== null;
