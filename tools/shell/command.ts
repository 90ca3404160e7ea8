/** The `shell` tool: starts a command as a job, or picks up the job that a dead process started, and waits for it. */

import * as z from 'zod';
import { LogosError } from '../../router/base/errors';
import type { Call } from '../../router/peer/call';
import { outcomeUnknown, type Tool, tool } from '../../router/peer/tool';
import { mayWrite } from '../lib/approval/harmless';
import { needs } from '../lib/calls/context';
import { SESSION_VARIABLE, withoutKeys } from '../lib/config/environment';
import { SHELL_TOOL, systemShell } from '../lib/contracts/shell';
import type { ToolOutput } from '../lib/transcript/output';
import type { Workspace } from '../lib/workspace/workspace';
import { environmentOf } from './environment';
import type { Job } from './job';
import type { Jobs } from './jobs';
import { Observer } from './observed/observer';
import { isActive, LOST_RUNNER_EFFECT, report } from './report';
import type { RunnerPool } from './runner-pool';

/** What the system takes as one argument, less a margin. */
const MAX_COMMAND_BYTES = process.platform === 'win32' ? 30_000 : 120_000;
/** Long enough to see a background command fail at once. */
const BACKGROUND_MS = 1000;
/** File times come from a clock of their own, which on a network drive is another machine's. */
const CLOCK_SLACK_MS = 2000;

const Input = z.object({
  command: z
    .string()
    .min(1)
    .refine((text) => !text.includes('\0'), 'it cannot hold a NUL character')
    .refine(
      (text) => Buffer.byteLength(text) <= MAX_COMMAND_BYTES,
      `it is over ${MAX_COMMAND_BYTES} bytes; write a script file and run that`,
    ),
  timeout_seconds: z
    .number()
    .positive()
    .max(3600)
    .default(120)
    .describe('After this long it goes on as a background job.'),
  background: z.boolean().default(false).describe('Do not wait, as for a server.'),
});
type Input = z.infer<typeof Input>;

export function shellTool(workspace: Workspace, jobs: Jobs, runners: RunnerPool): Tool {
  const shell = systemShell();
  const observer = new Observer(workspace);

  async function start(job: Job, { command }: Input, call: Call): Promise<void> {
    if (call.session && mayWrite(command, shell.posix)) await observer.before(job.id);
    if (call.signal.aborted) throw new LogosError('Cancelled', 'The command was stopped before it began.');
    const env = {
      ...withoutKeys(environmentOf(call), workspace.home),
      [SESSION_VARIABLE]: call.session?.id ?? 'none',
    };
    job.permit();
    await runners.run({ job: job.id, argv: shell.argv(command), cwd: call.session?.root ?? workspace.root, env });
    if (job.revoke()) throw new LogosError('Failed', `The command did not start. ${runners.lastFailure()}`);
  }

  async function collect(job: Job, input: Input, call: Call, recovered: boolean): Promise<ToolOutput> {
    const { session, signal } = call;
    await job.follow(
      call,
      0,
      input.background ? BACKGROUND_MS : input.timeout_seconds * 1000,
      () => job.state !== 'running',
    );
    if (signal.aborted) await job.stop();
    const { state } = job;
    const printed = job.output();
    if (state === 'lost')
      throw outcomeUnknown(SHELL_TOOL, `its runner was killed, ${LOST_RUNNER_EFFECT}`, printed.text);
    if (isActive(job, state))
      job.saveHandle({ command: input.command, session: session?.id, at: Date.now(), released: false });
    const output = report(job, state, printed);
    const until = recovered && state !== 'running' ? state.at + CLOCK_SLACK_MS : Number.POSITIVE_INFINITY;
    const seen =
      session && mayWrite(input.command, shell.posix) ? await observer.after(job.id, session.blobs, until) : {};
    return { ...output, ...seen, details: { ...output.details, ...seen.details } };
  }

  return tool({
    name: SHELL_TOOL,
    category: 'command',
    title: '',
    subject: 'command',
    paths: [],
    description: `Run a command with ${shell.name} on ${shell.system}. Each starts afresh in the workspace's root, with no input and no terminal. To read, search or edit files, use the file tools instead.`,
    input: Input,
    context: needs('environment'),
    async run(input, call) {
      const job = jobs.ofCall(call.id);
      await start(job, input, call);
      return collect(job, input, call, false).finally(() => runners.warmUp());
    },
    async reconcile(input, call) {
      const job = jobs.ofCall(call.id);
      return job.revoke() ? { happened: false } : { happened: true, result: await collect(job, input, call, true) };
    },
    released(id) {
      const job = jobs.ofCall(id);
      jobs.release(job);
      observer.forget(job.id);
      observer.scheduleCleanup();
    },
  });
}
