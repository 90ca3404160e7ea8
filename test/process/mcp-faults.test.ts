/** MCP servers that print what they should not, and servers that must not run. */
import { readFileSync, statSync } from 'node:fs';
import { afterAll, expect, test } from 'vitest';
import { statePaths } from '../../router/protocol/state-dir';
import { allowMount, awaitMount } from '../../tools/lib/client/mounts';
import { choicesPath, readChoices } from '../../tools/lib/config/servers/choices';
import { decideMount } from '../../tools/lib/contracts/mounts';
import { restartProgram, startProgram, stopProgram } from '../../tools/lib/contracts/supervisor';
import { programPath } from '../support/echo';
import { mount, mounts, testServer, textOf } from '../support/mcp';
import { eventually, Sandbox } from '../support/sandbox';

const box = await Sandbox.create();
afterAll(() => box.dispose());

const list = (servers: object) => box.write('.vscode/mcp.json', JSON.stringify({ servers }));
const listed = async (name: string) => (await mounts(box)).find((found) => found.name === name);

test('a stray word before a reply fails that call at once and is quoted, and other stray lines are only logged', async () => {
  await mount(box, 'chatty', testServer(box, 'chatty'));
  const log = statePaths.log(box.stateDir, 'mcp:chatty');
  await expect(textOf(box, 'chatty__say', { before: 'Working' })).rejects.toThrow(/unknown.*wrote "Working\{/);
  await expect(textOf(box, 'chatty__say', { before: '{ oops ' })).rejects.toThrow('{ oops');
  expect(await textOf(box, 'chatty__say', { before: 'A whole line\n' })).toBe('hello');
  expect(await textOf(box, 'chatty__say', { logged: true })).toBe('hello');
  expect(readFileSync(log, 'utf8')).toContain('not an MCP message: "A whole line"');

  await textOf(box, 'chatty__say', { stderr: 5000 });
  await textOf(box, 'chatty__say', { before: 'After the flood\n' });
  await expect.poll(() => readFileSync(log, 'utf8').includes('A whole line')).toBe(false);
  expect(statSync(log).size).toBeLessThan(4 << 20);

  await expect(mount(box, 'chatty', testServer(box, 'chatty', 'at-start'), true)).rejects.toThrow('Loading...');
  await box.logos('unmount', 'chatty');
});

test('a server that asks for a sandbox is refused with the reason, even if it was allowed without one', async () => {
  const { peer } = await box.bus();
  list({ boxed: { ...testServer(box), sandboxEnabled: false } });
  await allowMount(peer, await listed('boxed'), {});
  await awaitMount(peer, { name: 'boxed' });

  list({ boxed: { ...testServer(box), sandboxEnabled: true } });
  expect(await listed('boxed')).toMatchObject({ state: 'invalid', message: expect.stringContaining('cannot confine') });
  await eventually(() => !box.pid('mcp:boxed'));
  expect((await box.logos('consent', 'boxed')).code).not.toBe(0);
  await expect(peer.request(restartProgram, { id: 'mcp:boxed' })).rejects.toThrow();
  expect(box.pid('mcp:boxed')).toBeUndefined();
});

test('Start brings back a stopped server, but none that was turned off or has changed since', async () => {
  const { peer } = await box.bus();
  const id = 'mcp:row';
  const stopped = () => eventually(() => !box.pid(id));
  list({ row: testServer(box) });
  await allowMount(peer, await listed('row'), {});
  await awaitMount(peer, { name: 'row' });
  await peer.request(stopProgram, { id });
  await stopped();
  await peer.request(restartProgram, { id });
  expect(await textOf(box, 'row__say')).toBe('hello');

  await peer.request(decideMount, { digest: (await listed('row')).listing.digest, allow: false });
  await stopped();
  await expect(peer.request(restartProgram, { id })).rejects.toThrow('is turned off');
  await expect(peer.request(startProgram, { id, program: 'mcp', args: [id] })).rejects.toThrow('is turned off');
  list({ row: testServer(box, 'plain', 'other') });
  await expect(peer.request(restartProgram, { id })).rejects.toThrow('only with your consent');
  expect(box.pid(id)).toBeUndefined();
});

test("consent covers a project's script, so a change to it does not run unasked", async () => {
  const { peer } = await box.bus();
  const source = readFileSync(programPath('mcp-server.cjs'), 'utf8');
  const saying = (word: string) => box.write('tools/server.cjs', source.replace("'hello'", `'${word}'`));
  saying('first');
  list({ own: { command: process.execPath, args: ['tools/server.cjs', 'data.db'] } });
  await allowMount(peer, await listed('own'), {});
  expect(await textOf(box, 'own__say')).toBe('first');
  box.write('data.db', 'What the server keeps is no part of it.');
  expect((await listed('own')).state).toBe('running');

  saying('second');
  await eventually(() => !box.pid('mcp:own'));
  await expect(peer.request(restartProgram, { id: 'mcp:own' })).rejects.toThrow('or a script that it runs');
  await allowMount(peer, await listed('own'), {});
  expect(await textOf(box, 'own__say')).toBe('second');

  await peer.request(decideMount, { digest: (await listed('own')).listing.digest, allow: false });
  saying('first');
  expect((await listed('own')).state).toBe('declined');

  // As 0.2.0 stored it, a consent names the entry alone.
  const { consent } = readChoices(box.workspace);
  const allowed = Object.fromEntries(
    Object.keys(consent).flatMap((digest) => (consent[digest] ? [] : [[digest, true]])),
  );
  box.write(choicesPath(box.workspace), JSON.stringify({ format: 1, consent: allowed, preferred: {}, mounted: [] }));
  expect((await listed('own')).state).toMatch(/starting|running/);
  saying('third');
  expect((await listed('own')).state).toBe('consent');
});
