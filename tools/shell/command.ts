/** The `shell` tool: starts a command as a job, or picks up the job that a dead process started, and waits for it. */

import type { ChildProcess } from 'node:child_process';
import { statSync } from 'node:fs';
import * as z from 'zod';
import { LogosError } from '../../router/base/errors';
import type { Call } from '../../router/peer/call';
import { markStarted, wasStarted } from '../../router/peer/started';
import { outcomeUnknown, type Tool, tool } from '../../router/peer/tool';
import { statePaths } from '../../router/protocol/state-dir';
import { launch, logTail } from '../../router/supervisor/processes';
import type { ProgramStart } from '../../router/supervisor/program';
import { mayWrite } from '../lib/approval/harmless';
import { needs } from '../lib/calls/context';
import { scriptOf } from '../lib/client/runtime';
import { SESSION_VARIABLE, withoutKeys } from '../lib/config/environment';
import { SHELL_TOOL, systemShell } from '../lib/contracts/shell';
import type { Job } from '../lib/jobs/job';
import { type RunRequest, runnerId } from '../lib/jobs/job-files';
import type { Jobs } from '../lib/jobs/jobs';
import type { ToolOutput } from '../lib/transcript/output';
import { attempt, pathFrom, realPath } from '../lib/workspace/paths';
import { CLOCK_SLACK_MS } from '../lib/workspace/stamp';
import type { Workspace } from '../lib/workspace/workspace';
import { environmentOf, nonInteractive } from './environment';
import { Observer } from './observed/observer';
import { LOST_RUNNER_EFFECT, report } from './report';
import { finalScreen } from './screen';

/** What the system takes as one argument, less a margin. */
const MAX_COMMAND_BYTES = process.platform === 'win32' ? 30_000 : 120_000;
/** A background command is waited for until it has printed something and then fallen quiet, but no longer than this. */
const BACKGROUND = { quietMs: 1000, longestMs: 5000 };
/** `git log` is shortened like a log of work, since only its latest commits are usually wanted. With patches it is not. */
const LISTS_COMMITS = /\bgit (--no-pager )?log\b(?!.* -n*p)/;

const Input = z.object({
  command: z
    .string()
    .min(1)
    .refine((text) => !text.includes('\0'), 'it cannot hold a NUL character')
    .refine(
      (text) => Buffer.byteLength(text) <= MAX_COMMAND_BYTES,
      `it is over ${MAX_COMMAND_BYTES} bytes; write a script file and run that`,
    ),
  cwd: z.string().optional(),
  timeout_seconds: z.number().positive().max(3600).default(120).describe('Then it goes on as a background job.'),
  background: z.boolean().optional().describe('Wait only for its first output, as for a server.'),
});
type Input = z.infer<typeof Input>;

export function shellTool(workspace: Workspace, jobs: Jobs, program: ProgramStart): Tool {
  const runners = new RunnerPool(program);
  const shell = systemShell();
  const observer = new Observer(workspace);

  async function start(job: Job, { command, cwd }: Input, call: Call): Promise<void> {
    const folder = workingFolder(call.session?.root ?? workspace.root, cwd);
    if (call.session && mayWrite(command, shell.posix)) await observer.before(job.id);
    if (call.signal.aborted) throw new LogosError('Cancelled', 'The command was stopped before it began.');
    const env = {
      ...nonInteractive(withoutKeys(environmentOf(call), workspace.home)),
      [SESSION_VARIABLE]: call.session?.id ?? 'none',
    };
    job.permit();
    await runners.run({ job: job.id, argv: shell.argv(command), cwd: folder, env });
    if (job.revoke()) throw new LogosError('Failed', `The command did not start. ${runners.lastFailure()}`);
    markStarted(workspace.stateDir, call.session, runnerId(job.id));
  }

  async function collect(job: Job, input: Input, call: Call, recovered: boolean): Promise<ToolOutput> {
    const { session, signal } = call;
    const timeoutMs = Math.min(
      input.timeout_seconds * 1000,
      input.background ? BACKGROUND.longestMs : Number.POSITIVE_INFINITY,
    );
    let quietAt = Number.POSITIVE_INFINITY;
    await job.follow(call, 0, timeoutMs, (text) => {
      if (text && input.background) quietAt = performance.now() + BACKGROUND.quietMs;
      return job.state !== 'running' || performance.now() > quietAt;
    });
    if (signal.aborted) await job.stop();
    const { state } = job;
    const { text: printed, end } = job.output();
    const writes = mayWrite(input.command, shell.posix);
    // What a command only reads is shown as it is, carriage returns and all.
    const text = writes ? finalScreen(printed) : printed;
    if (state === 'lost') throw outcomeUnknown(SHELL_TOOL, `its runner was killed, ${LOST_RUNNER_EFFECT}`, text);
    const output = report(job, state, text, { isContent: !writes && !LISTS_COMMITS.test(input.command) });
    if (output.details?.job) {
      const read = { call: call.id, from: 0, end };
      job.saveHandle({ command: input.command, session: session?.id, at: Date.now(), released: false, read });
    }
    const until = recovered && state !== 'running' ? state.at + CLOCK_SLACK_MS : Number.POSITIVE_INFINITY;
    const seen = session && writes ? await observer.after(job.id, session.blobs, until) : {};
    return { ...output, ...seen, details: { ...output.details, ...seen.details } };
  }

  return tool({
    name: SHELL_TOOL,
    aliases: [
      'bash',
      'run_command',
      'run_commands',
      'execute_command',
      'exec_command',
      'shell_command',
      'run_shell_command',
    ],
    category: 'command',
    title: '',
    subject: 'command',
    paths: ['cwd'],
    description: `Run a command with ${shell.name} on ${shell.system}. Each starts afresh in cwd or the workspace's root, with no input or terminal. To read, search or edit files, use the file tools.`,
    input: Input,
    context: needs('environment'),
    async run(input, call) {
      const job = jobs.ofCall(call.id);
      await start(job, input, call);
      return collect(job, input, call, false).finally(() => runners.warmUp());
    },
    async reconcile(input, call) {
      const job = jobs.ofCall(call.id);
      if (!job.revoke()) return { happened: true, result: await collect(job, input, call, true) };
      // A job with no folder never started, unless the folder was deleted or comes from an older backup.
      return wasStarted(workspace.stateDir, call.session, runnerId(job.id)) ? undefined : { happened: false };
    },
    released(id) {
      const job = jobs.ofCall(id);
      jobs.release(job);
      observer.forget(job.id);
      observer.scheduleCleanup();
    },
  });
}

function workingFolder(root: string, cwd: string | undefined): string {
  if (!cwd) return root;
  const folder = attempt(() => realPath(pathFrom(root, cwd)));
  if (folder && attempt(() => statSync(folder).isDirectory())) return folder;
  throw new LogosError('NotFound', `The command was not run: there is no folder ${cwd}. "cwd" starts from ${root}.`);
}

const SPARE_MS = 5 * 60_000;
const LOG = 'runner';

/** Starts runners. One is kept ready while commands keep coming, so that a command need not wait for Node to start. */
class RunnerPool {
  private spare: ChildProcess | undefined;
  private expiry: NodeJS.Timeout | undefined;

  constructor(private readonly start: ProgramStart) {}

  /** Resolves when the runner has started the command, or has gone. */
  async run(request: RunRequest): Promise<void> {
    const runner = this.spare?.connected ? this.spare : this.launch();
    this.spare = undefined;
    await new Promise((resolve) => {
      runner.once('message', resolve).once('exit', resolve).once('error', resolve);
      if (runner.connected) runner.send(request);
    });
  }

  warmUp(): void {
    if (!this.spare?.connected) this.spare = this.launch();
    clearTimeout(this.expiry);
    this.expiry = setTimeout(() => this.spare?.connected && this.spare.disconnect(), SPARE_MS);
  }

  lastFailure(): string {
    return logTail(statePaths.log(this.start.stateDir, LOG));
  }

  private launch(): ChildProcess {
    const { stateDir, runtime } = this.start;
    const script = scriptOf(runtime, 'runner');
    return launch({ stateDir, id: LOG, script, env: process.env, channel: true }).on('error', console.error);
  }
}
