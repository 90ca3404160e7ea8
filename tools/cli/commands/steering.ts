/** Commands that steer a session: run, resume, stop, approve and deny. */

import { realpathSync } from 'node:fs';

import { type Command, InvalidArgumentError, Option } from 'commander';
import { LogosError } from '../../../router/base/errors';
import type { Bus } from '../../lib/client/bus';
import { ModelName, NO_MODEL, readConfig } from '../../lib/config/config';
import { requirePerson } from '../../lib/config/environment';
import { INPUT_TOO_LONG, MAX_INPUT_CHARACTERS } from '../../lib/contracts/session';
import { familyQuestion } from '../../lib/sessions/family';
import { createSession } from '../../lib/sessions/folder';
import { listSessions } from '../../lib/sessions/list';
import { loadSession } from '../../lib/sessions/load';
import { steer } from '../../lib/sessions/steer';
import { watchUntil } from '../../lib/sessions/watch';
import { Mode } from '../../lib/transcript/entries';
import { Effort } from '../../lib/transcript/messages';
import { canStop, statusOf } from '../../lib/transcript/status';
import { keyOf } from '../../lib/workspace/paths';
import { currentWorkspace, withBus, withBusIfUp } from '../context';
import { steerAndFollow } from '../follow';
import { isInteractive, print, printJson, warn } from '../terminal';
import { warnAboutServers } from './mount';

interface FollowFlags {
  yes?: boolean;
  json?: boolean;
}

interface RunOptions extends FollowFlags {
  session?: string;
  model?: string;
  mode?: Mode;
  effort?: Effort;
  own?: string[];
}

interface AnswerOptions {
  always?: string | true;
  follow?: boolean;
}

export function steeringCommands(program: Command): void {
  program
    .command('run')
    .description('start a session, or its next turn, and follow it')
    .argument('<prompt>', 'what to do; "-" reads it from standard input')
    .option('--session <id>', 'continue this session')
    .option('--model <model>', 'as ENDPOINT/MODEL', parseModel)
    .addOption(new Option('--mode <mode>', 'what it may do without asking').choices(Mode.options))
    .addOption(new Option('--effort <effort>', 'how hard the model thinks').choices(Effort.options))
    .option('--own <glob>', 'paths that other sessions may not write while it works; can be repeated', collect)
    .option('--yes', 'approve the commands of this turn')
    .option('--json', 'print entries as JSON lines')
    .action(run);
  program
    .command('resume <id>')
    .description('continue a stalled, stopped or failed turn, and follow it')
    .option('--yes', 'approve the commands of this turn')
    .option('--json', 'print entries as JSON lines')
    .action(resume);
  program
    .command('stop [id]')
    .description('stop the turn of a session')
    .option('--all', 'of every session')
    .action(stop);
  program
    .command('approve <id> [answer]')
    .description('say yes to what a session asks: allow, run again, write anyway, continue')
    .option('--always [rule]', 'also store the suggested rule, or this one')
    .option('--follow', 'follow the session afterwards')
    .action((id: string, text: string | undefined, options: AnswerOptions) => answer(id, true, text, options));
  program
    .command('deny <id> [reason]')
    .description('say no to what a session asks: deny, go on, leave it, stop')
    .option('--follow', 'follow the session afterwards')
    .action((id: string, text: string | undefined, options: AnswerOptions) => answer(id, false, text, options));
}

const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

function parseModel(text: string): string {
  const parsed = ModelName.safeParse(text);
  if (!parsed.success) throw new InvalidArgumentError('Write it as ENDPOINT/MODEL, such as "ollama/qwen3".');
  return parsed.data;
}

async function readPrompt(): Promise<string> {
  let text = '';
  for await (const piece of process.stdin.setEncoding('utf8')) {
    text += piece;
    if (text.length > MAX_INPUT_CHARACTERS) throw new LogosError('TooLarge', INPUT_TOO_LONG);
  }
  return text.replace(/^\uFEFF/, '');
}

async function run(prompt: string, options: RunOptions): Promise<void> {
  const { session, model, mode, effort, own: owns, yes, json = false } = options;
  if (yes || mode) requirePerson(process.env, 'approve commands or change a mode');
  const workspace = currentWorkspace();
  const config = readConfig(workspace.home);
  const text = prompt === '-' ? await readPrompt() : prompt;
  if (!text.trim()) throw new LogosError('Usage', 'The prompt is empty. Say what the session should do.');
  const earlier = session === undefined ? undefined : await loadSession(workspace, session);
  const chosen = model ?? earlier?.state.settings.model ?? config.model;
  if (!chosen) throw new LogosError('NoModel', `${NO_MODEL} To try Logos without one, run "logos demo".`);

  process.exitCode = await withBus((bus) => {
    const id = session ?? createSession(workspace);
    if (json) printJson({ session: id, type: 'started', id });
    else warn(`Session ${id}`);
    if (workspace.root !== realpathSync.native('.')) warn(`The workspace is ${workspace.root}`);
    // Only a warning: a slow or missing supervisor must not hold up the turn.
    warnAboutServers(bus.peer).catch(() => undefined);
    const cwd = keyOf(workspace.root, process.cwd());
    const sender = { cwd: cwd === '.' ? undefined : cwd, unattended: !isInteractive() || json || undefined };
    return steerAndFollow(bus, id, { type: 'input', text, sender, yes, settings: { model, mode, effort, owns } }, json);
  }, workspace);
}

async function resume(id: string, { yes, json = false }: FollowFlags): Promise<void> {
  if (yes) requirePerson(process.env, 'approve commands');
  const workspace = currentWorkspace();
  const loaded = await loadSession(workspace, id);
  const status = statusOf(loaded.state);
  if (status.state !== 'idle')
    process.exitCode = await withBus(
      (bus) => steerAndFollow(bus, id, { type: 'resume', yes }, json, loaded),
      workspace,
    );
  else if (json) printJson({ session: id, type: 'status', id, ...status });
  else print(`Session ${id} is idle, so there is nothing to resume.`);
}

async function stop(id: string | undefined, { all }: { all?: boolean }): Promise<void> {
  if (!id === !all) throw new LogosError('Usage', 'Name one session, or pass --all.');
  const workspace = currentWorkspace();
  const candidates = id
    ? [{ id, ...statusOf((await loadSession(workspace, id)).state) }]
    : await listSessions(workspace);
  const open = candidates.filter(canStop);
  const stopAll = (bus: Bus): Promise<unknown> => Promise.all(open.map((session) => stopAndWait(bus, session.id)));
  if (open.length === 0) print('There is no turn to stop.');
  // Stop needs no tool, so on a running bus it does not wait for them to be ready.
  else await withBusIfUp((bus) => (bus ? stopAll(bus) : withBus(stopAll, workspace)));
}

async function stopAndWait(bus: Bus, id: string): Promise<void> {
  const seq = await steer(bus, id, { type: 'stop' });
  const from = await loadSession(bus.workspace, id);
  await watchUntil(bus, id, ({ finish, fail }) => ({
    from,
    caughtUp: (state) => state.seq >= seq && !state.turn?.stopping && finish(),
    status: ({ state }) => state === 'stalled' && void steer(bus, id, { type: 'stop' }).catch(fail),
  }));
  print(`Stopped ${id}.`);
}

async function answer(
  id: string,
  yes: boolean,
  text: string | undefined,
  { always, follow }: AnswerOptions,
): Promise<void> {
  if (yes) requirePerson(process.env, 'approve anything');
  const workspace = currentWorkspace();
  const { session = id, question } = (await familyQuestion(workspace, id)) ?? {};
  if (!question)
    throw new LogosError('NotAsked', `Session ${id} is not asking anything. "logos sessions" shows those that are.`);
  const rule = always === true ? question.rule : always;
  if (always && (!rule || question.kind !== 'approval'))
    throw new LogosError('Usage', 'No rule can allow this always. Approve it once.');
  const command = { type: 'answer', ask: question.seq, yes, text, rule } as const;
  await withBus(async (bus) => {
    if (follow && session === id) {
      process.exitCode = await steerAndFollow(bus, id, command, false);
      return;
    }
    await steer(bus, session, command);
    print(`${yes ? 'Yes' : 'No'} to: ${question.reason}`);
    if (follow) process.exitCode = await steerAndFollow(bus, id, { type: 'resume' }, false);
    else print(`The session goes on. To follow it: logos resume ${id}`);
  }, workspace);
}
