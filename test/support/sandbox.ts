/** A scratch workspace with a home and a scripted model of its own, in which the built programs run for real. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { hasCode } from '../../router/base/errors';
import { Peer, type PeerOptions } from '../../router/peer/peer';
import { statePaths } from '../../router/protocol/state-dir';
import { endProcess, pidOf, runningIds } from '../../router/supervisor/processes';
import { Bus, stopBus } from '../../tools/lib/client/bus';
import { withoutKeys } from '../../tools/lib/config/environment';
import type { Command } from '../../tools/lib/contracts/session';
import { createSession, sessionPaths } from '../../tools/lib/sessions/folder';
import { describeSession } from '../../tools/lib/sessions/list';
import { steer } from '../../tools/lib/sessions/steer';
import type { Entry, EntryOf } from '../../tools/lib/transcript/entries';
import { workspaceAt } from '../../tools/lib/workspace/workspace';
import { eventually } from './eventually';
import { type Script, ScriptedModel } from './scripted-model';

export { eventually };

/** Every suite is run by an npm script, and so from the project's root. */
export const DIST = resolve('dist');

export interface SandboxOptions {
  files?: Record<string, string | Buffer>;
  script?: Script;
  config?: object;
  env?: Record<string, string>;
  /** The folder of the build to run. */
  runtime?: string;
}

const jsonLines = (path: string) =>
  readFileSync(path, 'utf8')
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line));

export class Sandbox {
  readonly folder = realpathSync.native(mkdtempSync(join(tmpdir(), 'logos-')));
  readonly root = join(this.folder, 'project');
  readonly home = join(this.folder, 'home');
  readonly model = new ScriptedModel();
  readonly env: NodeJS.ProcessEnv;
  readonly runtime: string;
  readonly workspace;
  private joined: Promise<Bus> | undefined;
  private readonly cleanups: (() => unknown)[] = [];

  private constructor({ env, runtime = DIST }: SandboxOptions) {
    mkdirSync(this.root);
    mkdirSync(this.home, { mode: 0o700 });
    this.env = { ...withoutKeys(process.env, this.home), LOGOS_HOME: this.home, ...env };
    this.runtime = runtime;
    this.workspace = workspaceAt(this.root, this.home);
  }

  static async create(options: SandboxOptions = {}) {
    const box = new Sandbox(options);
    await box.model.start();
    box.model.script = options.script ?? [];
    box.configure(options.config);
    for (const [path, content] of Object.entries(options.files ?? {})) box.write(path, content);
    return box;
  }

  get stateDir(): string {
    return this.workspace.stateDir;
  }

  configure(config = {}) {
    const endpoints = { test: { api: 'openai-compatible', baseUrl: this.model.url } };
    writeFileSync(join(this.home, 'config.json'), JSON.stringify({ model: 'test/scripted', endpoints, ...config }));
  }

  write(path: string, content: string | Buffer) {
    mkdirSync(dirname(resolve(this.root, path)), { recursive: true });
    writeFileSync(resolve(this.root, path), content);
  }

  read(path: string) {
    return readFileSync(resolve(this.root, path), 'utf8');
  }

  /** Runs when the sandbox is disposed of, before its bus is ended. */
  onDispose(cleanup: () => unknown) {
    this.cleanups.push(cleanup);
  }

  /** Starts a process in the workspace. It is killed with the sandbox. */
  spawn(program: string, args: string[], options = {}) {
    const child = spawn(program, args, { cwd: this.root, env: this.env, ...options });
    const output = { stdout: '', stderr: '' };
    for (const name of ['stdout', 'stderr']) {
      child[name]?.setEncoding('utf8').on('data', (text) => {
        output[name] += text;
      });
    }
    this.onDispose(() => child.kill('SIGKILL'));
    return { child, output, done: once(child, 'close').then(([code]) => ({ code, ...output })) };
  }

  /** Starts the `logos` command without waiting for it. */
  launch(...args: string[]) {
    return this.spawn(process.execPath, [join(this.runtime, 'logos.js'), ...args]);
  }

  logos(...args: string[]) {
    return this.launch(...args).done;
  }

  /** The bus as the editor or the CLI holds it. It is started if it does not run. */
  async bus() {
    const { workspace, runtime, env, joined } = this;
    if (joined) await (await joined).up();
    else this.joined = Bus.start({ name: 'test', workspace, runtime, env });
    return this.joined;
  }

  /** A further peer, in this process. */
  async peer(options: Partial<PeerOptions> & { id: string }) {
    const peer = await Peer.connect({ stateDir: this.stateDir, role: 'tool', ...options });
    this.onDispose(() => peer.close());
    return peer;
  }

  async steer(session: string, command: Command, id?: string) {
    return steer(await this.bus(), session, command, id);
  }

  /** Starts a session, and returns its id once the message is stored. */
  async start(text = 'Go', more: Partial<Extract<Command, { type: 'input' }>> = {}) {
    const id = createSession(this.workspace);
    await this.steer(id, { type: 'input', text, ...more });
    return id;
  }

  /** Runs a session, with its commands approved, until it rests. */
  async run(text = 'Go', more: Partial<Extract<Command, { type: 'input' }>> = {}) {
    const id = await this.start(text, { yes: true, ...more });
    await this.reaches(id, 'idle');
    return id;
  }

  async status(session: string) {
    return describeSession(this.workspace, session, (await this.joined)?.peer);
  }

  /** Waits for a state, and returns the session's summary. */
  async reaches(session: string, state: string) {
    let last: unknown;
    return eventually(async () => {
      const summary = await this.status(session);
      last = summary;
      return summary.state === state && summary;
    }).catch((cause) => {
      throw new Error(`The session never became ${state}: ${JSON.stringify(last)}`, { cause });
    });
  }

  /** Waits for the session's open question, and answers it. */
  async answer(session: string, yes: boolean, more: { text?: string; rule?: string } = {}) {
    const { seq } = await eventually(async () => (await this.status(session)).question, 'a question');
    await this.steer(session, { type: 'answer', ask: seq, yes, ...more });
  }

  paths(session: string) {
    return sessionPaths(this.workspace, session);
  }

  entries(session: string): Entry[];
  entries<Type extends Entry['type']>(session: string, type: Type): EntryOf<Type>[];
  entries(session: string, type?: string) {
    return jsonLines(this.paths(session).transcript).filter((entry) => !type || entry.type === type);
  }

  events() {
    return jsonLines(statePaths.events(this.stateDir));
  }

  /** The pid of a process of the bus, such as "router" or "session:ID". */
  pid(id: string) {
    return pidOf(this.stateDir, id);
  }

  /** Sends SIGKILL to a process of the bus, and waits until that process is dead. */
  async kill(id: string) {
    const pid = await eventually(() => this.pid(id), `${id} to run`);
    process.kill(pid, 'SIGKILL');
    await eventually(() => this.pid(id) !== pid, `${id} to die`);
  }

  /** Kills every process of the bus at once, as a reboot does. `spare` picks those to leave alive. */
  async killAll(spare = (_id: string) => false) {
    (await this.joined)?.close();
    this.joined = undefined;
    const doomed = () => runningIds(this.stateDir).filter((id) => !spare(id));
    rmSync(join(this.stateDir, 'bus.json'), { force: true });
    // On Windows, a supervisor that is killed as it restarts another would leave that process suspended for ever.
    if (!spare('supervisor')) await endProcess(this.stateDir, 'supervisor', 0);
    while (doomed().length > 0) await Promise.all(doomed().map((id) => endProcess(this.stateDir, id, 0)));
  }

  async dispose() {
    for (const cleanup of this.cleanups.reverse()) await cleanup();
    (await this.joined?.catch(() => undefined))?.close();
    this.model.close();
    // A process that was launched an instant ago holds no lock yet, and may still write into the folder.
    await eventually(async () => {
      await stopBus(this.stateDir);
      try {
        rmSync(this.folder, { recursive: true, force: true });
        return true;
      } catch (error) {
        if (!hasCode(error, 'ENOTEMPTY', 'EBUSY', 'EPERM')) throw error;
        return false;
      }
    }, 'the sandbox to be removed');
  }
}
