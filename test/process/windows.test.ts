/** What only Windows does differently: PowerShell, process trees without signals, open files and the search for programs. */
import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, readFileSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { replaceFile } from '../../router/base/stored';
import { isAlive, runningIds } from '../../router/supervisor/processes';
import { dryRun } from '../../tools/lib/approval/dry-run';
import { invocationOf } from '../../tools/lib/approval/invocation';
import { PathGuard } from '../../tools/lib/approval/paths';
import { stepsOf } from '../../tools/lib/approval/shell-syntax';
import { stopBus } from '../../tools/lib/client/bus';
import { cmdLauncher } from '../../tools/lib/client/launcher';
import { ledgerLines, ledgerOf, programPath } from '../support/echo';
import { mount, textOf } from '../support/mcp';
import { eventually } from '../support/sandbox';
import { call } from '../support/scripted-model';
import { useFolder } from '../support/use-folder';
import { useSandbox } from '../support/use-sandbox';

const ENDLESS = `console.log('began'); require('fs').writeFileSync('pid', String(process.pid)); setInterval(() => {}, 1000)`;

async function midEndlessCommand() {
  const box = await useSandbox({
    files: { 'endless.cjs': ENDLESS },
    script: [call('shell', { command: 'node endless.cjs' })],
  });
  const id = await box.start('Go', { yes: true });
  const pid = await eventually(() => existsSync(join(box.root, 'pid')) && Number(box.read('pid')), 'the command');
  return { box, id, pid };
}

describe.runIf(process.platform === 'win32')('on Windows', () => {
  test('a command keeps its exit status, its quotes and its letters, and may be a script', async () => {
    const box = await useSandbox({ files: { 'greet.ps1': 'Write-Output "hello $args"' } });
    const { peer } = await box.bus();
    const run = (command) => peer.call('shell', { command });
    expect((await run('node -e "process.exit(3)"')).details.exitCode).toBe(3);
    expect((await run('node -e "console.error(1)" 2>&1')).details.exitCode).toBe(0);
    expect((await run('Get-Item missing # a comment')).details.exitCode).toBe(1);
    expect((await run('node -e "process.exit(3)"; Write-Output on')).details.exitCode).toBe(0);
    expect((await run(`.\\greet.ps1 'a "é€" \\'`)).text).toBe('hello a "é€" \\\r\n');
  });

  test('Stop ends what a command started, and its outcome is known', async () => {
    const { box, id, pid } = await midEndlessCommand();
    await box.steer(id, { type: 'stop' });
    await box.reaches(id, 'stopped');
    expect(box.entries(id, 'result')[0].text).toContain('Stopped before it finished');
    await expect.poll(() => isAlive(pid)).toBe(false);
  });

  test('so does the death of its runner', async () => {
    const { box, pid } = await midEndlessCommand();
    await box.kill(runningIds(box.stateDir).find((id) => id.startsWith('job:')));
    await expect.poll(() => isAlive(pid)).toBe(false);
  });

  test('a daemon outlives a command that ends by itself', async () => {
    const start = `require('child_process').spawn(process.execPath, ['endless.cjs'], { detached: true, stdio: 'ignore' }).unref()`;
    const box = await useSandbox({ files: { 'endless.cjs': ENDLESS, 'start.cjs': start } });
    await (await box.bus()).peer.call('shell', { command: 'node start.cjs' });
    const pid = await eventually(() => existsSync(join(box.root, 'pid')) && Number(box.read('pid')), 'the daemon');
    box.onDispose(() => isAlive(pid) && process.kill(pid));
    await eventually(() => !runningIds(box.stateDir).some((id) => id.startsWith('job:')), 'the runner to end');
    expect(isAlive(pid)).toBe(true);
  });

  test('taking the bus down ends a command too', async () => {
    const { box, id, pid } = await midEndlessCommand();
    await stopBus(box.stateDir);
    await expect.poll(() => isAlive(pid)).toBe(false);
    await box.steer(id, { type: 'resume' });
    await box.reaches(id, 'idle');
    expect(box.entries(id, 'result')[0].text).toContain('Stopped before it finished');
  });

  test("a workspace's own powershell.exe or git.exe is not run in place of the system's", async () => {
    const box = await useSandbox({ files: { '.git/HEAD': '' }, script: [call('shell', { command: 'New-Item made' })] });
    // A copy of Node fails on the options of either, so success shows that the real one ran.
    for (const name of ['powershell.exe', 'git.exe']) cpSync(process.execPath, join(box.root, name));
    spawnSync('git', ['init', box.root]);
    const diff = invocationOf(stepsOf('git diff', false)[0]);
    expect(await dryRun(new PathGuard(box.workspace), diff, box.root)).toBeDefined();
    await box.run();
    expect(existsSync(join(box.root, 'made'))).toBe(true);
  });

  test('an MCP server starts through a .cmd shim on its own Path, and ends with the bus', async () => {
    const box = await useSandbox();
    box.write('my bin/serve.cmd', `@"${process.execPath}" "${programPath('mcp-server.cjs')}" %*\r\n`);
    const env = { Path: `${join(box.root, 'my bin')};${process.env.PATH}`, LEDGER: ledgerOf(box) };
    await mount(box, 'x', { command: 'serve', args: ['stubborn', 'two words'], env });
    expect(await textOf(box, 'x__say')).toBe('two words');
    const family = ledgerLines(box).flatMap((line) => /^(?:start|child) (\d+)/.exec(line)?.[1] ?? []);
    expect(family).toHaveLength(2);
    await stopBus(box.stateDir);
    await expect.poll(() => family.map(Number).filter(isAlive)).toEqual([]);
  });

  test('the file tools take backslashes and either case, and refuse a name that Windows forbids', async () => {
    const box = await useSandbox({ files: { 'src/A.txt': 'a' } });
    const write = (path) => textOf(box, 'write_file', { path, content: 'b' });
    expect(await textOf(box, 'list_files', { glob: 'src\\*.txt' })).toContain('A.txt');
    expect(await write(join(box.root, 'SRC\\..\\SRC\\a.TXT'))).toBe('Replaced src/A.txt.');
    for (const path of ['nul', 'src/aux.c', 'A.txt:stream', 'dot./b', 'what?'])
      await expect(write(path)).rejects.toThrow('Windows allows no name');
  });

  test('a path on a network share is asked about without being looked at', async () => {
    const { workspace } = await useSandbox();
    const look = vi.spyOn(realpathSync, 'native').mockImplementation(String);
    onTestFinished(() => look.mockRestore());
    expect(new PathGuard(workspace).classify('//server.invalid/share/notes.txt').outside).toBe(true);
    expect(look.mock.calls.join()).not.toContain('server.invalid');
  });

  test('a batch file finds a script under a home whose name has other letters', async () => {
    const box = await useSandbox({ files: { 'José 李/100%.cjs': 'console.log(process.argv[2]); process.exit(3)' } });
    const home = join(box.root, 'José 李');
    vi.stubEnv('USERPROFILE', home);
    onTestFinished(() => void vi.unstubAllEnvs());
    box.write('go.cmd', cmdLauncher(join(home, '100%.cjs')));
    const { done } = box.spawn('cmd.exe', ['/c', 'go.cmd', 'two words'], { env: { ...box.env, USERPROFILE: home } });
    expect(await done).toMatchObject({ code: 3, stdout: 'two words\n' });
  });

  test('a stored file is replaced although someone is reading it', async () => {
    const path = join(useFolder(), 'router.json');
    replaceFile(path, 'old');
    const reader = `const fs = require('fs'), { parentPort, workerData } = require('worker_threads');
      const fd = fs.openSync(workerData);
      parentPort.postMessage('open');
      setInterval(() => fs.readdirSync(workerData + '/..').length > 1 && (fs.closeSync(fd), process.exit()), 50)`;
    await once(new Worker(reader, { eval: true, workerData: path }), 'message');
    replaceFile(path, 'new');
    expect(readFileSync(path, 'utf8')).toBe('new');
  });
});
