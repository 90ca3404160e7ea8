import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { statePaths } from '../../router/protocol/state-dir';
import { isAlive } from '../../router/supervisor/processes';
import { sessionIds } from '../../tools/lib/sessions/folder';
import { locateWorkspace, rememberWorkspace, workspaceAt } from '../../tools/lib/workspace/workspace';
import { copyOfBuild } from '../support/builds';
import { ledgerLines } from '../support/echo';
import { gate, heldCommand } from '../support/gates';
import { eventually } from '../support/sandbox';
import { call, ScriptedModel } from '../support/scripted-model';
import { midCommand, useSandbox } from '../support/use-sandbox';

const json = ({ stdout }) => JSON.parse(stdout);
const jsonLines = ({ stdout }) =>
  stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

test('up, status, call, events and down', async () => {
  const box = await useSandbox({ files: { 'a.txt': 'hello' } });
  expect(json(await box.logos('status', '--json'))).toEqual({ stateDir: box.stateDir, router: null, nodes: [] });
  expect((await box.logos('up')).code).toBe(0);
  const { router, nodes } = json(await box.logos('status', '--json'));
  expect(router).toEqual({ pid: box.pid('router'), url: expect.stringMatching(/^ws:\/\/127\.0\.0\.1:/) });
  expect(nodes).toContainEqual({
    id: 'files',
    role: 'tool',
    pid: box.pid('files'),
    provides: expect.arrayContaining(['read_file']),
  });
  expect(await box.logos('call', 'read_file', '{"path":"a.txt"}')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('hello'),
  });

  const following = box.launch('events', '--follow', '--json');
  await box.kill('files');
  await eventually(() => following.output.stdout.includes('"offline"'));
  expect((await box.logos('down')).code).toBe(0);
  await expect.poll(() => [router, ...nodes].filter(({ pid }) => isAlive(pid))).toEqual([]);
  expect(jsonLines(await box.logos('events', '--json'))).toEqual(box.events());
  expect((await box.logos('verify', statePaths.events(box.stateDir))).code).toBe(0);
});

test('a command waits for approval, which survives a kill; denial and its reason reach the model', async () => {
  const box = await useSandbox();
  const [first, second] = [heldCommand(box, 'first'), heldCommand(box, 'second')];
  first.release();
  box.model.script = [{ calls: [first.call, second.call] }, { text: 'All done.' }];
  const ran = await box.logos('run', 'Do  it\nnow', '--json');
  const [{ id }] = jsonLines(ran);
  expect(ran.code).toBe(3);
  expect(json(await box.logos('sessions', '--json'))).toMatchObject([
    { id, state: 'waiting', title: 'Do it now', transcript: box.paths(id).transcript },
  ]);
  await box.kill(`session:${id}`);
  expect(ledgerLines(box)).toEqual([]);

  expect((await box.logos('approve', id, '--follow')).code).toBe(3);
  expect((await box.logos('deny', id, 'not that one')).code).toBe(0);
  await box.reaches(id, 'idle');
  expect(ledgerLines(box)).toEqual(['first']);
  expect(box.model.results()[1]).toMatch(/denied.*\n.*not that one/);
  expect((await box.logos('show', id)).stdout).toMatch(/first ended[\s\S]*All done\./);
  expect((await box.logos('resume', id)).code).toBe(0);
  expect(box.model.requests).toHaveLength(2);
});

test('run reports a stall; resume collects the real output, and the command ran once', async () => {
  const box = await useSandbox();
  const command = heldCommand(box, 'build');
  box.model.script = [{ calls: [command.call] }];
  const running = box.launch('run', 'Build', '--yes');
  await eventually(() => running.output.stdout.includes('build began'));
  const [id] = running.output.stderr.match(/(?<=Session )\w+/);
  await box.kill(`session:${id}`);
  expect((await running.done).code).toBe(4);
  command.release();
  expect(await box.logos('resume', id)).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/build ended[\s\S]*not run again/),
  });
  expect(ledgerLines(box)).toEqual(['build']);
});

test.runIf(process.platform !== 'win32')('Ctrl-C stops the turn', async () => {
  const { box, id } = await midCommand();
  const following = box.launch('run', 'More', '--session', id);
  await eventually(() => following.output.stdout.includes('More'));
  following.child.kill('SIGINT');
  expect(await following.done).toMatchObject({ code: 1, stderr: expect.stringContaining('stopped') });
});

test('bad input gets a clear error, and a failed turn can be resumed once the cause is gone', async () => {
  const box = await useSandbox({
    script: [
      {
        calls: [
          ['read_file', { nowhere: 1 }],
          ['read_file', '{"path":'],
          ['no_such_tool', {}],
        ],
      },
    ],
  });
  const fails = async (code: number, message: RegExp, ...args: string[]) =>
    expect(await box.logos(...args)).toMatchObject({ code, stderr: expect.stringMatching(message) });
  await Promise.all([
    fails(2, /unknown command/, 'fly'),
    fails(2, /empty/, 'run', ' '),
    fails(2, /ENDPOINT\/MODEL/, 'run', 'Go', '--model', 'nameless'),
    fails(2, /not JSON/, 'call', 'read_file', '{path}'),
    fails(1, /no session "\.\.\/x"/, 'resume', '../x'),
  ]);
  writeFileSync(join(box.home, 'config.json'), '\ufeff{\r\n  // fine\r\n  "model" "a/b"\r\n}');
  await fails(1, /config\.json, line 3: colon expected/, 'run', 'Go');
  box.configure({ modle: 'a/b' });
  await fails(1, /config\.json.*modle/, 'up');
  box.configure({ model: undefined });
  await fails(1, /No model is chosen/, 'run', 'Go');
  expect(json(await box.logos('sessions', '--json'))).toEqual([]);

  const closed = await new ScriptedModel().start();
  closed.close();
  box.configure({ endpoints: { test: { api: 'openai-compatible', baseUrl: closed.url } } });
  await fails(1, /127\.0\.0\.1/, 'run', 'Go');
  box.configure();
  const [{ id, state }] = json(await box.logos('sessions', '--json'));
  expect(state).toBe('failed');
  expect((await box.logos('resume', id)).code).toBe(0);
  expect(box.model.results()).toEqual(
    [
      /no argument "nowhere"; "path" is missing/,
      /read_file was not run. The text ends/,
      /no tool named no_such_tool/,
    ].map((text) => expect.stringMatching(text)),
  );
});

test('terminal escapes from a model or a file are printed as text', async () => {
  const hostile = '\u001b]0;title\u0007\u001b[2J\u009b1m\u202e';
  const box = await useSandbox({
    files: { 'a.txt': hostile },
    script: [{ text: hostile, ...call('read_file', { path: 'a.txt' }) }],
  });
  const ran = await box.logos('run', hostile);
  const [{ id }] = json(await box.logos('sessions', '--json'));
  const printed = [ran, await box.logos('show', id), await box.logos('sessions')].map(({ stdout }) => stdout).join('');
  expect(printed).toContain('\\u001b');
  for (const character of ['\u001b', '\u0007', '\u009b', '\u202e']) expect(printed).not.toContain(character);
});

test('a command that a session runs cannot approve anything through logos', async () => {
  const box = await useSandbox({ script: [call('shell', { command: 'touch made' })] });
  const id = await box.start();
  await box.reaches(id, 'waiting');
  box.env.LOGOS_SESSION = 'another';
  const tries = [
    ['approve', id],
    ['resume', id, '--yes'],
    ['run', 'Go', '--yes'],
    ['run', 'Go', '--mode', 'auto'],
    ['call', 'shell', '{"command":"touch made"}'],
  ];
  for (const { code, stderr } of await Promise.all(tries.map((args) => box.logos(...args)))) {
    expect([code, stderr]).toEqual([1, expect.stringContaining('cannot')]);
  }
  expect(existsSync(join(box.root, 'made'))).toBe(false);
});

test('the workspace is the nearest known folder up to the git root, else that root, else the current folder', async () => {
  const { root, home } = await useSandbox();
  const [known, deep] = [join(root, 'known'), join(root, 'known', 'deep')];
  mkdirSync(deep, { recursive: true });
  expect(locateWorkspace(deep, home).root).toBe(deep);
  execFileSync('git', ['init', '--quiet', root]);
  expect(locateWorkspace(deep, home).root).toBe(root);
  rememberWorkspace(workspaceAt(known, home));
  expect(locateWorkspace(deep, home).root).toBe(known);
});

test('the demo fixes its test through a kill, a resume and a name conflict, and says that its model is scripted', async () => {
  const { code, stdout } = await (await useSandbox()).logos('demo');
  expect(stdout).toMatch(
    /scripted[\s\S]*SIGKILL[\s\S]*read_file is held by files[\s\S]*FAIL[\s\S]*all four tests pass[\s\S]*2 test runs, and runs.log counts 2/,
  );
  expect(code).toBe(0);
});

test('a reply that comes faster than it can be streamed is still printed whole', async () => {
  const lines = Array.from({ length: 1000 }, (_, line) => `${String(line).padStart(2000, '.')}\n`);
  const [begun, ended] = [gate(), gate()];
  const box = await useSandbox({
    script: [{ text: ['Start\n', begun.opened, ...lines, ended.opened], promptTokens: 1 }],
  });
  const { output, done } = box.launch('run', 'Go');
  await eventually(() => output.stdout.includes('Start'));
  begun.open();
  const [id] = sessionIds(box.workspace);
  await eventually(() => box.entries(id, 'delta').length > 1);
  ended.open();
  expect((await done).stdout.includes(lines.join(''))).toBe(true);
});

test('up from a newer build prints the address of the router that takes over', async () => {
  const newer = copyOfBuild({ version: '9.0.0' });
  const box = await useSandbox();
  box.onDispose(newer.remove);
  const { peer } = await box.bus();
  const { stdout } = await box.spawn(process.execPath, [join(newer.runtime, 'logos.js'), 'up']).done;
  const url = await eventually(() => peer.router?.version === '9.0.0' && peer.router.url);
  expect(stdout).toContain(`is up at ${url}.`);
});

test("a write that was refused is shown as refused, not as the other writer's diff alone", async () => {
  const box = await useSandbox({ files: { 'schema.ts': 'name\n' } });
  box.model.script = (_, round) => {
    if (round === 1) box.write('schema.ts', 'title\n');
    const calls = [call('read_file', { path: 'schema.ts' }), call('write_file', { path: 'api.ts', content: 'x' })];
    return calls[round] ?? { text: 'Done.' };
  };
  expect((await box.logos('run', 'Go')).stdout).toMatch(/write_file api.ts\nNothing was written.*\+title/s);
});
