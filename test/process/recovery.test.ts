import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import * as z from 'zod';
import { tool } from '../../router/peer/tool';
import { statePaths } from '../../router/protocol/state-dir';
import { runningIds } from '../../router/supervisor/processes';
import { brokenJournal, killPoints, randomKills } from '../chaos/kills';
import { trial } from '../chaos/scenario';
import { ledgerLines } from '../support/echo';
import { gate, heldCommand } from '../support/gates';
import { eventually } from '../support/sandbox';
import { midCommand, useSandbox } from '../support/use-sandbox';

const posix = process.platform !== 'win32';

describe.runIf(posix)('short seeded chaos', () => {
  test.for([
    ['nothing is done again after a kill at any of the four points', killPoints, 0.1],
    ['the check fails when the call journal is broken', brokenJournal, 0.1],
    ['nothing is lost or repeated under random kills', randomKills, 0.05],
  ])('%s', { timeout: 180_000 }, async ([_, scenario, scale]) => {
    expect(await scenario(trial(7, scale))).toMatchObject([{ ok: true }]);
  });
});

test('three calls, a kill after the first result: one is kept, one collected, one run', async () => {
  const box = await useSandbox();
  const commands = ['one', 'two', 'three'].map((name) => heldCommand(box, name));
  box.model.script = [{ calls: commands.map((command) => command.call) }];
  commands[0].release();
  const id = await box.start('Go', { yes: true });
  await commands[1].began();
  await box.kill(`session:${id}`);
  await box.reaches(id, 'stalled');
  for (const command of commands) command.release();
  await box.steer(id, { type: 'resume' });
  await box.reaches(id, 'idle');

  expect(ledgerLines(box)).toEqual(['one', 'two', 'three']);
  expect(box.model.results().map((text) => text.trim())).toEqual(
    ['one', 'two', 'three'].map((name) => `${name} began\n${name} ended`),
  );
  expect(box.entries(id, 'result').map(({ recovered }) => recovered)).toEqual([undefined, true, undefined]);
});

test('a command outlives every node of the bus, and its records go once its result is stored', async () => {
  const { box, command, id } = await midCommand();
  await box.killAll((node) => node.startsWith('job:'));
  expect((await box.status(id)).state).toBe('stalled');
  command.release();
  expect(await box.logos('resume', id)).toMatchObject({ code: 0, stdout: expect.stringContaining('build ended') });
  expect(ledgerLines(box)).toEqual(['build']);
  const leftovers = () =>
    readdirSync(box.stateDir, { recursive: true })
      .filter((name) => !name.startsWith('sessions') && statSync(join(box.stateDir, name)).isFile())
      .filter((name) => /build began|"outcome"/.test(readFileSync(join(box.stateDir, name), 'utf8')));
  await expect.poll(leftovers).toEqual([]);
});

test.each([
  ['approve', ['build', 'build'], 'build ended'],
  ['deny', ['build'], 'outcome of shell is unknown'],
])(
  'after a reboot mid-command the outcome is unknown, even with --yes; then "logos %s"',
  async (choice, ledger, told) => {
    const { box, command, id } = await midCommand();
    await eventually(() => box.entries(id, 'delta').length);
    await box.killAll();
    const resumed = await box.logos('resume', id, '--yes');
    expect(resumed).toMatchObject({
      code: 3,
      stdout: expect.stringContaining('build began'),
      stderr: expect.stringMatching(/Run again.*\nGo on/),
    });
    expect(ledgerLines(box)).toEqual(['build']);
    command.release();
    expect((await box.logos(choice, id, '--follow')).code).toBe(0);
    expect(ledgerLines(box)).toEqual(ledger);
    expect(box.model.results()[0]).toContain(told);
  },
);

test('a resumed call says that it waits for a provider of which the bus has never heard, and can be stopped', async () => {
  const box = await useSandbox({ script: [{ calls: [['deploy', {}]] }] });
  await box.bus();
  const began = gate();
  const run = () => new Promise(() => began.open());
  const provider = await box.peer({
    id: 'deployer',
    provides: [tool({ name: 'deploy', description: 'Deploys.', input: z.object({}), run })],
  });
  const id = await box.start('Go', { yes: true });
  await began.opened;
  await box.killAll();
  provider.close();
  rmSync(statePaths.events(box.stateDir));
  await box.steer(id, { type: 'resume' });
  await expect.poll(async () => (await box.status(id)).reason).toBe('No process on the bus provides deploy');
  await box.steer(id, { type: 'stop' });
  await box.reaches(id, 'stopped');
  expect(box.entries(id, 'result')).toMatchObject([{ code: 'OutcomeUnknown' }]);
});

test('a call whose journal has been replaced is unknown, and is not run again', async () => {
  const { box, id } = await midCommand();
  await box.killAll();
  rmSync(statePaths.calls(box.stateDir, 'shell'));
  await box.steer(id, { type: 'resume' });
  await expect.poll(async () => (await box.status(id)).question?.kind).toBe('unknown');
  expect(ledgerLines(box)).toEqual(['build']);
});

test.each([
  ['harness', 1],
  ['model', 2],
])('when the %s dies during a reply, the model is asked %i time(s)', async (victim, requests) => {
  const reply = gate();
  const box = await useSandbox({ script: [{ text: ['Half ', reply.opened, 'and half.'] }] });
  const id = await box.start();
  await eventually(() => box.entries(id, 'delta').length);
  await box.kill(victim === 'model' ? victim : `session:${id}`);
  reply.open();
  await box.steer(id, { type: 'resume' });
  await box.reaches(id, 'idle');
  expect(box.model.requests).toHaveLength(requests);
  expect(box.entries(id, 'reply')).toMatchObject([{ parts: [{ text: 'Half and half.' }] }]);
});

test('messages typed during a call, by two clients and across a kill, arrive once and in order', async () => {
  const { box, command, id, harness } = await midCommand();
  await box.steer(id, { type: 'input', text: 'first' }, 'same id');
  const second = box.launch('run', 'second', '--session', id);
  await eventually(() => second.output.stdout.includes('second'));
  await box.kill(harness);
  expect((await second.done).code).toBe(4);
  await box.steer(id, { type: 'input', text: 'first' }, 'same id');
  command.release();
  await box.reaches(id, 'idle');
  const said = box.model.requests
    .at(-1)
    .messages.filter(({ role }) => role === 'user')
    .map(({ content }) => JSON.stringify(content));
  expect(said.join().match(/Build it|first|second/g)).toEqual(['Build it', 'first', 'second']);
});

test('Stop ends a command even from a stalled session, and Resume continues the stopped turn', async () => {
  const { box, id, harness } = await midCommand();
  await box.kill(harness);
  expect((await box.logos('stop', id)).code).toBe(0);
  expect((await box.status(id)).state).toBe('stopped');
  await expect.poll(() => runningIds(box.stateDir).filter((node) => /^(job|session):/.test(node))).toEqual([]);
  expect((await box.logos('resume', id)).code).toBe(0);
  expect(box.model.results()[0]).toContain('build began');
  expect(ledgerLines(box)).toEqual(['build']);
});

test.runIf(posix).each(['stop', 'resume'])('%s ends a hung harness first', async (type) => {
  const { box, command, id, harness } = await midCommand();
  process.kill(box.pid(harness), 'SIGSTOP');
  await box.steer(id, { type });
  command.release();
  await box.reaches(id, type === 'stop' ? 'stopped' : 'idle');
  expect(ledgerLines(box)).toEqual(['build']);
});

test.runIf(posix)('Stop works while a provider is frozen', async () => {
  const { box, id } = await midCommand();
  const shell = box.pid('shell');
  process.kill(shell, 'SIGSTOP');
  await box.steer(id, { type: 'stop' });
  await box.reaches(id, 'stopped');
  process.kill(shell, 'SIGCONT');
  expect(box.entries(id, 'result')).toMatchObject([{ code: 'OutcomeUnknown' }]);
});

test('automatic resume continues a killed session, and gives up on one that gets no further', async () => {
  const { box, id, harness } = await midCommand({ config: { autoResume: true } });
  for (let kills = 1; kills <= 3; kills++) {
    await box.kill(harness);
    // Output comes again only once the new process has answered its command and attached to the call.
    await eventually(() => box.entries(id, 'takeover').length === kills && box.entries(id).at(-1).type === 'delta');
  }
  await box.kill(harness);
  await eventually(() =>
    readFileSync(statePaths.log(box.stateDir, 'supervisor'), 'utf8').includes(`${id} keeps stalling`),
  );
  expect((await box.status(id)).state).toBe('stalled');
  expect(box.entries(id, 'takeover')).toHaveLength(3);
});

test.runIf(process.platform === 'linux')(
  'a full disk pauses the turn visibly, with no unrecorded effect, until there is room',
  async () => {
    const box = await useSandbox();
    const reply = gate();
    const command = heldCommand(box, 'build');
    command.release();
    box.model.script = [{ text: [reply.opened], calls: [command.call] }];
    const id = await box.start('Go', { yes: true });
    await eventually(() => box.model.requests.length);
    // A limit on the size of files fails a write partway, just as a full disk does, and needs no root.
    const limit = (bytes) =>
      execFileSync('prlimit', ['--pid', String(box.pid(`session:${id}`)), `--fsize=${bytes}:unlimited`]);
    limit(statSync(box.paths(id).transcript).size + 20);
    reply.open();
    expect((await box.reaches(id, 'waiting')).reason).toContain('disk is full');
    expect(ledgerLines(box)).toEqual([]);
    limit('unlimited');
    await box.reaches(id, 'idle');
    expect(ledgerLines(box)).toEqual(['build']);
    expect((await box.logos('verify', id)).code).toBe(0);
  },
);
