import { once } from 'node:events';
import { mkdirSync, readdirSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { statePaths } from '../../router/protocol/state-dir';
import { livingNode } from '../../router/protocol/table';
import { launch, runningIds } from '../../router/supervisor/processes';
import { Bus, stopBus } from '../../tools/lib/client/bus';
import { currentBuild, scriptOf } from '../../tools/lib/client/runtime';
import { giveKeys } from '../../tools/lib/contracts/model';
import { recallSecrets } from '../../tools/lib/contracts/supervisor';
import { rememberWorkspace, workspaceAt } from '../../tools/lib/workspace/workspace';
import { copyOfBuild } from '../support/builds';
import { ledgerLines } from '../support/echo';
import { gate, heldCommand } from '../support/gates';
import { DIST, eventually, Sandbox, type SandboxOptions } from '../support/sandbox';
import { call } from '../support/scripted-model';
import { midCommand, useSandbox } from '../support/use-sandbox';

const files = { 'a.txt': 'hello' };
const hello = { text: expect.stringContaining('hello') };
const readsAgain = async (box: Sandbox) =>
  expect(await (await box.bus()).peer.call('read_file', { path: 'a.txt' })).toMatchObject(hello);
const replaced = (box: Sandbox, id: string, pid: number) =>
  eventually(() => ![undefined, pid].includes(box.pid(id)), `a new ${id}`, 50_000);

test('a new supervisor adopts the running processes, and restarts them in turn', async () => {
  const box = await useSandbox({ files });
  const { peer } = await box.bus();
  const before = Object.fromEntries(runningIds(box.stateDir).map((id) => [id, box.pid(id)]));
  await box.kill('supervisor');
  await eventually(() => ![undefined, before.supervisor].includes(livingNode(peer.table, 'supervisor')?.pid));
  for (const id of ['router', 'files']) {
    expect(box.pid(id)).toBe(before[id]);
    await box.kill(id);
    await replaced(box, id, before[id]);
  }
  await readsAgain(box);
});

test('an unused bus ends all of its processes', async () => {
  const box = await useSandbox();
  const bus = await box.bus();
  await box.run();
  box.configure({ idleMinutes: 0.005 });
  bus.close();
  await expect.poll(() => runningIds(box.stateDir)).toEqual([]);
});

test.runIf(process.platform !== 'win32')(
  'a client that comes while an unused bus is ending gets a new one',
  async () => {
    const box = await useSandbox({ files, config: { idleMinutes: 0.005 } });
    const bus = await box.bus();
    // Frozen processes hold the ending at its last step.
    process.kill(box.pid('shell'), 'SIGSTOP');
    bus.close();
    await eventually(() => !currentBuild(box.stateDir));
    const router = box.pid('router');
    process.kill(router, 'SIGSTOP');
    await box.kill('shell');
    const joining = Bus.start({ name: 'late', workspace: box.workspace, runtime: box.runtime, env: box.env });
    process.kill(router, 'SIGKILL');
    const late = await joining;
    box.onDispose(() => late.close());
    expect(await late.peer.call('read_file', { path: 'a.txt' })).toMatchObject(hello);
  },
);

test('a process that was launched just before its bus ended does not stay', async () => {
  const { stateDir, runtime, env } = await useSandbox();
  mkdirSync(stateDir, { recursive: true });
  const child = launch({ stateDir, id: 'router', script: scriptOf(runtime, 'router'), env });
  await stopBus(stateDir);
  await once(child, 'exit');
  expect(runningIds(stateDir)).toEqual([]);
});

test('late news of a hung supervisor spares its successor', async () => {
  const box = await useSandbox();
  const { peer } = await box.bus();
  const successor = box.pid('supervisor');
  peer.membership.events.emit({ type: 'offline', id: 'supervisor', reason: 'hung' });
  await peer.request(recallSecrets, {});
  expect(box.pid('supervisor')).toBe(successor);
});

test.runIf(process.platform !== 'win32')('a job keeps an unused bus running until it ends', async () => {
  const box = await useSandbox();
  const bus = await box.bus();
  const command = 'until [ -e left ]; do sleep 0.05; done; sleep 1; touch finished';
  await bus.peer.call('shell', { command, timeout_seconds: 0.01 });
  box.configure({ idleMinutes: 0.001 });
  bus.close();
  box.write('left', '');
  await expect.poll(() => runningIds(box.stateDir)).toEqual([]);
  expect(box.read('finished')).toBe('');
});

test('an update during a long command and a long reply holds up no call, and runs nothing twice', async () => {
  const newer = copyOfBuild({ version: '9.0.0' });
  const reply = gate();
  const { box, command, id: building } = await midCommand({ files });
  box.onDispose(newer.remove);
  box.model.script = [{ text: ['Wait', reply.opened], ...call('read_file', { path: 'a.txt' }) }];
  const thinking = await box.start();
  await eventually(() => box.entries(thinking, 'delta').length);
  const { peer } = await box.bus();
  const versions = () => Object.fromEntries(peer.table.nodes.map(({ id, version }) => [id, version]));

  // The newer build outlives its folder, and never gives way to the older one that the test goes on using.
  (await Bus.start({ name: 'newer', workspace: box.workspace, runtime: newer.runtime, env: box.env })).close();
  newer.remove();
  await eventually(() => versions().files === '9.0.0');
  box.model.script = [call('shell', { command: 'echo meanwhile' })];
  const meanwhile = await box.run();
  expect(box.entries(meanwhile, 'result')).toMatchObject([{ text: expect.stringContaining('meanwhile') }]);

  reply.open();
  command.release();
  await box.reaches(thinking, 'idle');
  await box.reaches(building, 'idle');
  expect(box.entries(thinking, 'result')).toMatchObject([hello]);
  expect(box.entries(building, 'result')).toMatchObject([{ text: expect.stringContaining('build ended') }]);
  expect(ledgerLines(box)).toEqual(['build']);
  expect(box.model.requests).toHaveLength(6);

  await expect.poll(() => [peer.router?.version, ...Object.values(versions())]).toEqual(Array(5).fill('9.0.0'));
  await box.kill('files');
  await readsAgain(box);
  expect(versions().files).toBe('9.0.0');
});

test('a background job holds up no update, not even of tools that cannot say when they have no call open', async () => {
  const older = copyOfBuild({ version: '0.0.1', replace: [[/node\.quiesce/g, 'unheard.of']] });
  const box = await useSandbox({ runtime: older.runtime });
  box.onDispose(older.remove);
  const { peer } = await box.bus();
  const server = heldCommand(box, 'server');
  await peer.call('shell', { ...(server.call[1] as object), timeout_seconds: 0.01 });
  await server.began();

  (await Bus.start({ name: 'newer', workspace: box.workspace, runtime: DIST, env: box.env })).close();
  await peer.changed.until(() => peer.table.nodes.every(({ version }) => version !== '0.0.1'));
  expect(runningIds(box.stateDir)).toContainEqual(expect.stringMatching(/^job:/));
});

test('a tool that was made ready for an update serves on if it is never dismissed', async () => {
  const box = await useSandbox({ files });
  const { peer } = await box.bus();
  const updater = await box.peer({ id: 'updater' });
  expect(await updater.quiesce(livingNode(peer.table, 'files'))).toBe(true);
  const reading = peer.call('read_file', { path: 'a.txt' });
  updater.close();
  expect(await reading).toMatchObject(hello);
});

test('copies of builds that nothing can still run on are removed', async () => {
  const box = await useSandbox();
  const builds = join(box.home, 'runtime');
  for (const [name, days] of Object.entries({ '0.0.1': 30, '0.0.2': 20, '0.0.3': 0 })) {
    const then = Date.now() / 1000 - days * 86_400;
    mkdirSync(join(builds, name), { recursive: true });
    utimesSync(join(builds, name), then, then);
  }
  // A power cut has emptied this file of a workspace that is never opened again.
  const abandoned = workspaceAt(box.folder, box.home);
  rememberWorkspace(abandoned);
  writeFileSync(statePaths.bus(abandoned.stateDir), '');
  await box.bus();
  await expect.poll(() => readdirSync(builds)).toEqual(['0.0.2', '0.0.3', currentBuild(box.stateDir).version]);
});

test('a copy of the build that a power cut tore is made anew', async () => {
  const box = await useSandbox({ files });
  await box.bus();
  const { runtime } = currentBuild(box.stateDir);
  await box.killAll();
  writeFileSync(join(runtime, 'files.js'), '');
  utimesSync(join(runtime, 'build.json'), 1, 1);
  await readsAgain(box);
});

describe.concurrent('what takes the real time limits to show', () => {
  const sandbox = async ({ onTestFinished }, options: SandboxOptions) => {
    const box = await Sandbox.create(options);
    onTestFinished(() => box.dispose());
    await box.bus();
    return box;
  };

  test.runIf(process.platform !== 'win32').for(['files', 'router', 'supervisor', 'files and supervisor'])(
    'a frozen %s is noticed and replaced',
    async (frozen, context) => {
      const box = await sandbox(context, { files });
      const { peer } = await box.bus();
      const pids = new Map(frozen.split(' and ').map((id) => [id, box.pid(id)]));
      for (const pid of pids.values()) process.kill(pid, 'SIGSTOP');
      const answer = peer.call('read_file', { path: 'a.txt' });
      for (const [id, pid] of pids) await replaced(box, id, pid);
      context.expect(await answer).toMatchObject(hello);
    },
  );

  test.runIf(process.platform !== 'win32').for([
    ['frozen', 'SIGSTOP'],
    ['dead', 'SIGKILL'],
  ])('logos up recovers a bus whose supervisor is frozen and whose router is %s', async ([, signal], context) => {
    const box = await sandbox(context, { files });
    const tool = box.pid('files');
    process.kill(box.pid('supervisor'), 'SIGSTOP');
    process.kill(box.pid('router'), signal);
    context.expect(await box.logos('up')).toMatchObject({ code: 0 });
    await readsAgain(box);
    context.expect(box.pid('files')).toBe(tool);
  });

  test.runIf(process.platform !== 'win32')(
    'a key comes back from a supervisor that is slow to answer',
    async (context) => {
      const box = await sandbox(context, {});
      box.configure({
        endpoints: { test: { api: 'openai-compatible', baseUrl: box.model.url, apiKeyEnv: 'TEST_KEY' } },
      });
      await (await box.bus()).peer.request(giveKeys, { TEST_KEY: 'secret' });
      const [supervisor, model] = [box.pid('supervisor'), box.pid('model')];
      process.kill(supervisor, 'SIGSTOP');
      await box.kill('model');
      launch({ stateDir: box.stateDir, env: box.env, id: 'model', script: scriptOf(box.runtime, 'model') });
      await replaced(box, 'model', model);
      const id = await box.start();
      await box.reaches(id, 'waiting');
      process.kill(supervisor, 'SIGCONT');
      await box.reaches(id, 'idle');
    },
  );

  test('a program that crashes at every start is given up with its last words, and its callers get an error', async (context) => {
    const box = await sandbox(context, { files });
    const { peer } = await box.bus();
    writeFileSync(
      join(currentBuild(box.stateDir).runtime, 'files.js'),
      'console.error("out of luck"); process.exit(1)',
    );
    await box.kill('files');
    await context.expect(peer.call('read_file', { path: 'a.txt' })).rejects.toMatchObject({ code: 'NoProvider' });
    const troubled = await eventually(() =>
      livingNode(peer.table, 'supervisor').state?.programs.find(({ state }) => state === 'failed'),
    );
    context.expect(troubled).toEqual({ id: 'files', state: 'failed', error: 'out of luck' });
    // It never looked well between its tries.
    const told = box
      .events()
      .flatMap(({ type, id, state }) => (type === 'state' && id === 'supervisor' ? [state] : []));
    context.expect(told.map(({ programs }) => programs[0]?.state)).toEqual(['restarting', 'failed']);
  });
});
