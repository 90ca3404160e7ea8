import { once } from 'node:events';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { WebSocket } from 'ws';
import * as z from 'zod';
import { readToken } from '../../router/peer/access';
import { tool } from '../../router/peer/tool';
import { routerAddress, statePaths } from '../../router/protocol/state-dir';
import { livingNode } from '../../router/protocol/table';
import { churn, claims, named, pairing } from '../chaos/bus';
import { trial } from '../chaos/scenario';
import { ledgerLines, startEcho } from '../support/echo';
import { eventually, type Sandbox } from '../support/sandbox';
import { useSandbox } from '../support/use-sandbox';

const posix = process.platform !== 'win32';

test.each([
  ['E1: 3,500 calls from 200 callers each get their own answer', pairing],
  ['E2: of 100 claims one wins, and 99 get receipts', claims],
  ['E3: two observers see one order through 30 rounds of churn by 50 providers', churn],
])('%s', async (_, scenario) => {
  expect(await scenario(trial(1, 1))).toMatchObject([{ ok: true }]);
});

/** The router's listener, and that of the files tool. */
async function listeners(box: Sandbox) {
  const { pid, port } = livingNode((await box.bus()).peer.table, 'files');
  return [routerAddress(box.stateDir), { url: `ws://127.0.0.1:${port}`, token: readToken(box.stateDir, pid, port) }];
}

async function rawLink(box: Sandbox, { url, token }) {
  const socket = new WebSocket(url, { headers: { authorization: `Bearer ${token}` } });
  const frames = [];
  socket.on('message', (data) => frames.push(JSON.parse(String(data)))).on('error', () => undefined);
  box.onDispose(() => socket.terminate());
  await once(socket, 'open');
  return { socket, frames };
}

describe('bad input', () => {
  test('every listener refuses a missing or wrong token, a browser Origin and a foreign Host', async () => {
    const box = await useSandbox();
    const [router, files] = await listeners(box);
    for (const [{ url, token }, other] of [
      [router, files],
      [files, router],
    ]) {
      const authorization = `Bearer ${token}`;
      const tries = [
        {},
        { authorization: `Bearer ${other.token}` },
        { authorization, origin: 'https://page.example' },
        { authorization, host: 'page.example' },
      ];
      const answers = await Promise.all(tries.map((headers) => once(new WebSocket(url, { headers }), 'error')));
      expect(answers.map(([error]) => error.message.slice(-3))).toEqual(['401', '401', '403', '403']);
    }
  });

  test('tokens lie only in owner-only files', async () => {
    const box = await useSandbox();
    const tokens = (await listeners(box)).map(({ token }) => token);
    const shown = (await box.logos('status', '--json')).stdout + readFileSync(statePaths.events(box.stateDir), 'utf8');
    for (const token of tokens) expect(shown).not.toContain(token);
    const paths = readdirSync(box.stateDir, { recursive: true }).map((name) => join(box.stateDir, name));
    if (posix)
      expect(
        [box.stateDir, ...paths].filter((path) => statSync(path, { throwIfNoEntry: false })?.mode & 0o077),
      ).toEqual([]);
  });

  test('a malformed frame gets an error, an oversized one ends its link, and nothing else is harmed', async () => {
    const box = await useSandbox({ files: { 'a.txt': 'still here' } });
    const addresses = await listeners(box);
    const pids = ['router', 'files'].map((id) => box.pid(id));
    const types =
      'call result error progress cancel release register publish alarm refuse dismiss leave drained table stats'.split(
        ' ',
      );
    const any = fc.jsonValue();
    const fields = {
      n: fc.oneof(fc.nat(), any),
      name: fc.constantFrom('read_file', '', 'x'),
      args: any,
      state: any,
      node: any,
      message: any,
    };
    const frame = fc.record({ type: fc.constantFrom(...types), ...fields }, { requiredKeys: ['type'] });
    const deep = `{"type":"call","n":1,"name":"read_file","args":${'['.repeat(100_000)}${']'.repeat(100_000)}}`;

    for (const address of addresses) {
      const { socket, frames } = await rawLink(box, address);
      socket.send('not json');
      await expect
        .poll(() => frames.at(-1))
        .toMatchObject({ type: 'error', code: 'BadFrame', message: expect.stringContaining('not JSON') });
      socket.send(
        JSON.stringify({
          type: 'register',
          protocol: 1,
          node: { id: 'fuzzer', role: 'tool', pid: process.pid, instance: 'x' },
        }),
      );
      for (const fuzzed of fc.sample(fc.oneof(frame, any), { seed: 1, numRuns: 1000 }))
        socket.send(JSON.stringify(fuzzed));
      socket.send(deep);
      socket.send(JSON.stringify({ type: 'call', n: -1, name: 'read_file', args: { path: 'a.txt' } }));
      await expect.poll(() => frames.find(({ n }) => n === -1)).toMatchObject({ type: 'result' });
      socket.send(Buffer.alloc(64 * 1024 * 1024 + 1));
      expect((await once(socket, 'close'))[0]).toBe(1009);
    }
    const { peer } = await box.bus();
    await expect(peer.call('read_file', { path: 'x'.repeat(65 * 1024 * 1024) })).rejects.toMatchObject({
      code: 'FrameTooLarge',
    });
    await expect(peer.call('read_file', { path: 1 })).rejects.toMatchObject({ code: 'InvalidArguments' });
    await expect(peer.call('nothing')).rejects.toMatchObject({
      code: 'NoProvider',
      message: expect.stringContaining('nothing'),
    });
    expect(['router', 'files'].map((id) => box.pid(id))).toEqual(pids);
  });

  test('a tool can neither steer a session nor make an outward call of its own', async () => {
    const box = await useSandbox({ script: [{ calls: [['shell', { command: 'touch made' }]] }] });
    const id = await box.start();
    const { question } = await box.reaches(id, 'waiting');
    const rogue = await box.peer({ id: 'rogue' });
    const approval = { id: 'x', command: { type: 'answer', ask: question.seq, yes: true } };
    await expect(rogue.call(`session:${id}`, approval)).rejects.toMatchObject({ code: 'Forbidden' });
    await expect(rogue.call('shell', { command: 'touch made' })).rejects.toMatchObject({ code: 'Forbidden' });
  });
});

describe('faults', () => {
  test('a claim is refused whole, and its receipt outlives the bus', async () => {
    const box = await useSandbox();
    const { peer } = await box.bus();
    const receipt = {
      capability: 'read_file',
      claimant: { id: 'rival' },
      holder: { id: 'files' },
      reason: 'conflict',
      at: expect.any(Number),
    };
    await expect(box.peer({ id: 'rival', provides: [named('free'), named('read_file')] })).rejects.toMatchObject({
      data: receipt,
    });
    await expect(peer.call('free')).rejects.toMatchObject({ code: 'NoProvider' });
    await box.killAll();
    await box.bus();
    expect(box.events().filter(({ type }) => type === 'rejected')).toMatchObject([receipt]);
  });

  test.runIf(posix)('calls go on while the router is down', async () => {
    const box = await useSandbox();
    await startEcho(box);
    const caller = await box.peer({ id: 'caller', role: 'observer' });
    process.kill(box.pid('supervisor'), 'SIGSTOP');
    await box.kill('router');
    expect(await caller.call('stamp', { text: 'alone' })).toBe('alone');
    expect(box.pid('router')).toBeUndefined();
    process.kill(box.pid('supervisor'), 'SIGCONT');
  });

  test.runIf(posix)("a new router keeps a frozen holder's name from a rival, and frees a dead one's", async () => {
    const box = await useSandbox();
    const echo = await startEcho(box);
    echo.kill('SIGSTOP');
    await box.kill('router');
    await expect(box.peer({ id: 'rival', provides: [named('echo')] })).rejects.toMatchObject({
      data: { holder: { id: 'tool:echo' } },
    });
    const heir = await box.peer({ id: 'heir', provides: [named('echo')], onConflict: 'standby' });
    echo.kill('SIGKILL');
    await eventually(() => heir.holding);
  });

  test('cut links lose and double no call, and an observer misses no event', async () => {
    const box = await useSandbox();
    await startEcho(box);
    const caller = await box.peer({ id: 'caller', role: 'observer', provides: [named('mine')] });
    const first = caller.table.seq;
    const seen = [];
    caller.onEvent(({ seq }) => seen.push(seq));
    // More calls than a link admits at once, so full queues are part of it too.
    const texts = Array.from({ length: 3000 }, (_, index) => `call ${index}`);
    const answers = Promise.all(texts.map((text) => caller.call('stamp', { text, ms: 30 })));
    for (let cuts = 0; cuts < 5; cuts++) {
      await eventually(() => ledgerLines(box).length > cuts * 400);
      caller.membership.exchange?.link.cut();
      for (const route of caller.routes.direct.values()) route.link?.cut();
      (await box.peer({ id: `passer:${cuts}`, provides: [named(`passing_${cuts}`)] })).close();
    }
    expect(await answers).toEqual(texts);
    expect(ledgerLines(box).sort()).toEqual(texts.toSorted());
    await expect
      .poll(
        () =>
          caller.holding &&
          String(seen) ===
            String(
              box
                .events()
                .slice(first)
                .map(({ seq }) => seq),
            ),
      )
      .toBe(true);
  });

  test('a slow reader loses older progress, can tell how much, and gets the latest', async () => {
    const box = await useSandbox();
    await box.bus();
    const chunk = 'x'.repeat(64 * 1024);
    const got = [];
    const run = async (_, call) => {
      for (let count = 0; count < 1000; count++) call.progress(chunk);
      call.progress('last');
      await eventually(() => got.at(-1)?.text.endsWith('last'));
      return 'done';
    };
    await box.peer({
      id: 'loud',
      provides: [tool({ name: 'shout', description: '', effect: 'read', input: z.object({}), run })],
    });
    expect(
      await (await box.bus()).peer.call(
        'shout',
        {},
        { findTimeoutMs: 5000, onProgress: (progress) => got.push(progress) },
      ),
    ).toBe('done');
    expect(got.reduce((sum, { text }) => sum + text.length, 0)).toBeLessThan(500 * chunk.length);
    expect(got.at(-1).offset + got.at(-1).text.length).toBe(1000 * chunk.length + 4);
  });

  test('an outward call whose provider dies is not run again', async () => {
    const box = await useSandbox();
    const echo = await startEcho(box);
    const called = (await box.bus()).peer.call('stamp', { text: 'once', ms: 60_000 }).catch((error) => error);
    await eventually(() => ledgerLines(box).length);
    echo.kill('SIGKILL');
    await eventually(() => box.events().some(({ type, id }) => type === 'offline' && id === 'tool:echo'));
    await startEcho(box);
    expect(await called).toMatchObject({ code: 'OutcomeUnknown' });
    expect(ledgerLines(box)).toEqual(['once']);
  });
});
