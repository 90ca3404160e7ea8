/** What happens when the workspace or the state folder is moved, deleted or restored under a session. */
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, type TestContext, test } from 'vitest';
import * as z from 'zod';
import { tool } from '../../router/peer/tool';
import { statePaths } from '../../router/protocol/state-dir';
import { isAlive, runningIds } from '../../router/supervisor/processes';
import { ledgerLines } from '../support/echo';
import { gate, heldCommand } from '../support/gates';
import { mount, testServer } from '../support/mcp';
import { eventually, Sandbox } from '../support/sandbox';
import { call } from '../support/scripted-model';
import { useSandbox } from '../support/use-sandbox';

const remove = (path: string) => rmSync(path, { recursive: true, force: true, maxRetries: 5 });
const pidsOf = (box: Sandbox) => runningIds(box.stateDir).map((id) => box.pid(id));

/** In a container, no one may reap an orphan that has exited. */
function runs(pid: number) {
  try {
    return isAlive(pid) && !(process.platform === 'linux' && /\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8')));
  } catch {
    return false;
  }
}

function descendants(roots: number[]) {
  const table = execFileSync('ps', ['-A', '-o', 'pid=,ppid='], { encoding: 'utf8' }).trim().split('\n');
  const rows = table.map((row) => row.trim().split(/\s+/).map(Number));
  const found = new Set(roots);
  for (const parent of found) for (const [pid, ppid] of rows) if (ppid === parent) found.add(pid);
  return [...found].filter((pid) => !roots.includes(pid));
}

/** A concurrent test has to name its own context. */
async function sandboxFor({ onTestFinished }: TestContext) {
  const box = await Sandbox.create();
  onTestFinished(() => box.dispose());
  return box;
}

const nothing = tool({ name: 'nothing', description: '', input: z.object({}), run: () => 'nothing' });

// Windows lets no one move or delete a folder that a process is using.
describe.skipIf(process.platform === 'win32')('a folder goes in mid-turn', () => {
  test('without its workspace a session pauses and says why, creates nothing, and goes on once it is back', async () => {
    const box = await useSandbox({ files: { 'docs/a.txt': '' } });
    const reply = gate();
    const write = call('write_file', { path: 'src/new.txt', content: 'new\n' });
    box.model.script = [
      { ...write, text: [reply.opened, 'Writing.'] },
      call('shell', { command: 'echo ran > ran.txt' }),
    ];
    execFileSync('git', ['init', '--quiet', box.root]);
    const run = box.spawn(process.execPath, [join(box.runtime, 'logos.js'), 'run', '--yes', 'Go'], {
      cwd: join(box.root, 'docs'),
    });
    await eventually(() => box.model.requests.length > 0);
    renameSync(box.root, `${box.root}-moved`);
    reply.open();

    const { code, stderr } = await run.done;
    expect(stderr).toContain(`The workspace is ${box.root}`);
    expect(stderr).toContain(`${box.root} has been moved or deleted`);
    expect(code).toBe(3);
    const [, id] = /^Session (\w+)/m.exec(stderr);
    await box.answer(id, true);
    await expect.poll(() => box.entries(id, 'ask').length).toBe(2);
    expect([existsSync(box.root), box.model.requests.length]).toEqual([false, 1]);

    renameSync(`${box.root}-moved`, box.root);
    await box.answer(id, true);
    await box.reaches(id, 'idle');
    expect([box.read('src/new.txt'), box.read('ran.txt')]).toEqual(['new\n', 'ran\n']);
  });

  test.concurrent('a bus whose workspace is gone ends with its jobs, since no command can find it', async (context) => {
    const box = await sandboxFor(context);
    box.model.script = [call('shell', { command: 'sleep 600', background: true })];
    await box.logos('run', '--yes', 'Go');
    expect(runningIds(box.stateDir).filter((id) => id.startsWith('job'))).toHaveLength(1);
    remove(box.root);
    await eventually(() => runningIds(box.stateDir).length === 0, 'the bus to end', 40_000);
  });

  test.concurrent.for(['deleted', 'replaced'])('every process ends when the state is %s', async (how, context) => {
    const box = await sandboxFor(context);
    await mount(box, 'server', testServer(box));
    await box.peer({ id: 'tool:mine', provides: [nothing] });
    const endless = (name: string) => `echo $$ > ${name}.pid; exec sleep 600`;
    box.model.script = [
      call('shell', { command: endless('job'), background: true }),
      call('shell', { command: endless('command') }),
    ];
    const run = box.launch('run', '--yes', 'Go');
    await eventually(() => existsSync(join(box.root, 'command.pid')) && box.read('command.pid'));
    const pids = pidsOf(box);
    // A sandbox may number its processes by itself, so the commands are found as the runners' descendants.
    const all = [...pids, ...descendants(pids)];
    expect(all.length).toBeGreaterThan(pids.length + 2);
    (await box.bus()).close();

    if (how === 'deleted') remove(box.home);
    else {
      renameSync(box.stateDir, `${box.stateDir}-old`);
      cpSync(join(`${box.stateDir}-old`, 'run'), join(box.stateDir, 'run'), { recursive: true });
    }
    await eventually(() => !all.some(runs), 'every process to end');
    expect(await run.done).toMatchObject({ code: 1, stderr: expect.stringContaining('has been deleted or moved') });
    expect(box.model.requests).toHaveLength(2);
    if (how === 'deleted') expect(existsSync(box.home)).toBe(false);

    // A program that Logos did not start, such as an editor window, serves on the next bus.
    await box.logos('up');
    await eventually(() => box.events().some(({ id }) => id === 'tool:mine'));
    const called = await box.logos('call', 'nothing');
    expect(called, called.stderr).toMatchObject({ code: 0, stdout: 'nothing\n' });
    expect(readFileSync(statePaths.calls(box.stateDir, 'tool:mine'), 'utf8')).toContain('"intent"');
  });
});

test('a command is not run again after a restore of calls/ or jobs/ that is older than sessions/', async () => {
  const box = await useSandbox();
  await box.bus();
  const at = (name: string) => join(box.stateDir, name);
  const backup = join(box.folder, 'calls');
  cpSync(at('calls'), backup, { recursive: true });

  // In the first case the journal knows of the call. In the second it is exactly as it was just before the call.
  for (const older of [['jobs'], ['jobs', 'calls']]) {
    const name = older.join('-');
    const command = heldCommand(box, name);
    box.model.script = [{ calls: [command.call] }];
    const id = await box.start('Go', { yes: true });
    await command.began();
    await eventually(() => box.entries(id, 'delta').length > 0);
    await box.killAll();
    command.release();
    for (const folder of older) remove(at(folder));
    if (older.includes('calls')) cpSync(backup, at('calls'), { recursive: true });

    await box.steer(id, { type: 'resume' });
    expect((await box.reaches(id, 'waiting')).question.kind).toBe('unknown');
    expect(ledgerLines(box).filter((line) => line === name)).toHaveLength(1);
    await box.answer(id, true);
    await box.reaches(id, 'idle');
    expect(ledgerLines(box).filter((line) => line === name)).toHaveLength(2);
  }
});
