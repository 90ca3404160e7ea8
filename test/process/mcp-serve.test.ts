import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { ElicitRequestSchema, ToolListChangedNotificationSchema } from '@modelcontextprotocol/sdk/types.js';
import { expect, test } from 'vitest';
import { listSessions } from '../../tools/lib/sessions/list';
import { verifyFile } from '../../tools/lib/sessions/verify';
import { copyOfBuild } from '../support/builds';
import { mount, testServer } from '../support/mcp';
import type { Sandbox } from '../support/sandbox';
import { shardService } from '../support/shards';
import { useSandbox } from '../support/use-sandbox';

const logosMcp = (box: Sandbox) => ({ command: process.execPath, args: [join(box.runtime, 'logos.js'), 'mcp'] });
const touch = (name: string) => ({ command: `node -e "require('fs').writeFileSync('${name}', '')"` });

/** The official client. With `answer`, it can put a question to the person. */
async function connect(box: Sandbox, { answer = undefined, env = {} } = {}) {
  const client = new Client({ name: 'test', version: '1' }, { capabilities: answer ? { elicitation: {} } : {} });
  if (answer) client.setRequestHandler(ElicitRequestSchema, ({ params }) => ({ action: answer(params.message) }));
  await client.connect(new StdioClientTransport({ ...logosMcp(box), cwd: box.root, env: { ...box.env, ...env } }));
  box.onDispose(() => client.close());
  const call = async (name: string, args = {}) => {
    const { content, isError = false } = await client.callTool({ name, arguments: args });
    return { isError, text: content[0].text };
  };
  return { client, call };
}

test('the official client lists and calls the tools of the bus, hears of new ones, and reaches no service', async () => {
  const box = await useSandbox({ files: { 'a.txt': 'alpha\n' } });
  const { client, call } = await connect(box);
  const names = async () => (await client.listTools()).tools.map(({ name }) => name);
  expect(await names()).toEqual(expect.arrayContaining(['read_file', 'edit_file', 'search', 'shell']));
  expect((await call('read_file', { path: 'a.txt' })).text).toContain('alpha');
  expect(await call('mounts.list')).toEqual({ isError: true, text: 'There is no tool named mounts.list.' });

  const changed = new Promise((heard) => client.setNotificationHandler(ToolListChangedNotificationSchema, heard));
  await mount(box, 'x', testServer(box));
  await changed;
  expect(await names()).toContain('x__say');

  await box.logos('down');
  expect((await call('read_file', { path: 'a.txt' })).text).toContain('alpha');
});

test("a client's write from a stale read is refused, and one retry is enough", async () => {
  const box = await useSandbox({ files: { 'a.txt': 'one\n' } });
  const { call } = await connect(box);
  await call('read_file', { path: 'a.txt' });
  box.write('a.txt', 'one\nby the person\n');
  const refused = await call('write_file', { path: 'a.txt', content: 'two\n' });
  expect(refused).toMatchObject({ isError: true, text: expect.stringMatching(/by the person/) });
  expect(box.read('a.txt')).toBe('one\nby the person\n');
  expect((await call('write_file', { path: 'a.txt', content: 'two\nby the person\n' })).isError).toBe(false);
});

test("a client's writes that are sent together do not refuse each other, and learn nothing from each other's refusals", async () => {
  const box = await useSandbox({ files: { 'a.txt': 'one\ntwo\n', 'b.txt': 'b\n' } });
  const { call } = await connect(box);
  const editAll = async (...edits) => {
    const sent = edits.map(([old_text, new_text]) => call('edit_file', { path: 'a.txt', old_text, new_text }));
    return (await Promise.all(sent)).map(({ isError }) => isError);
  };
  for (const path of ['a.txt', 'b.txt']) await call('read_file', { path });
  expect(await editAll(['one', '1'], ['two', '2'])).toEqual([false, false]);
  box.write('b.txt', 'changed\n');
  expect(await editAll(['1', 'I'], ['2', 'II'])).toEqual([true, true]);
  expect(await editAll(['1', 'I'], ['2', 'II'])).toEqual([false, false]);
  expect(box.read('a.txt')).toBe('I\nII\n');
});

test("a client's commit is checked against the shards that it has read", async () => {
  const box = await useSandbox();
  const shards = await shardService(box);
  const { call } = await connect(box, { answer: () => 'accept' });
  for (const key of ['spec', 'code']) {
    await shards.create(key, 'old');
    await call('read_shard', { key });
  }
  await shards.commit('olga', 'spec', 0, 'new');
  const commit = async (key) => (await call('commit_shard', { key, content: 'mine' })).text;
  expect(await commit('notes')).toContain('CrossShardStale');
  expect(await commit('code')).toBe('Committed "code" as version 1.');
});

test('a command runs only once the person has said yes', async () => {
  const box = await useSandbox();
  const asked = [];
  const answer = (message) => (asked.push(message) === 1 ? 'decline' : 'accept');
  const [mute, asking, inSession] = await Promise.all([
    connect(box),
    connect(box, { answer }),
    connect(box, { answer: () => 'accept', env: { LOGOS_SESSION: 's' } }),
  ]);
  expect(await mute.call('shell', touch('mute'))).toMatchObject({
    isError: true,
    text: expect.stringMatching(/cannot ask/),
  });
  expect(await asking.call('shell', touch('declined'))).toMatchObject({
    isError: true,
    text: expect.stringMatching(/did not allow/),
  });
  expect(await inSession.call('shell', touch('self-approved'))).toMatchObject({
    isError: true,
    text: expect.stringMatching(/approval/),
  });
  expect((await asking.call('shell', touch('accepted'))).isError).toBe(false);
  const made = ['mute', 'declined', 'self-approved', 'accepted'].filter((name) => existsSync(join(box.root, name)));
  expect(made).toEqual(['accepted']);
  expect(asked[1]).toContain("writeFileSync('accepted'");
});

test('Logos listed as its own server adds no tool, and does not keep its bus alive', async () => {
  const box = await useSandbox();
  const peer = await mount(box, 'logos', logosMcp(box));
  expect(peer.table.nodes.find(({ id }) => id === 'mcp:logos').provides).toEqual([]);
  expect(peer.vitals.observers).toBe(1);
});

// Windows cannot remove the lock addon while a process has it loaded.
test.runIf(process.platform !== 'win32')(
  'a git diff of a secret still asks after an update has removed the folder of the command',
  async () => {
    const { runtime, remove } = copyOfBuild({});
    const box = await useSandbox({ runtime, files: { '.env': 'old' } });
    box.onDispose(remove);
    execFileSync('sh', ['-c', 'git init -q && git add -f .env && echo hush > .env'], { cwd: box.root });
    const { call } = await connect(box);
    const refused = { isError: true, text: expect.stringContaining('would show .env') };
    expect(await call('shell', { command: 'git diff' })).toEqual(refused);
    remove();
    expect(await call('shell', { command: 'git diff' })).toEqual(refused);
  },
);

test('what a client changes can be undone, also while it is connected, and one that only reads leaves no session', async () => {
  const box = await useSandbox({ files: { 'a.txt': 'alpha\n', 'b.txt': 'beta\n' } });
  const { call } = await connect(box);
  const sessions = () => listSessions(box.workspace);
  await call('read_file', { path: 'a.txt' });
  await call('read_file', { path: 'b.txt' });
  expect(await sessions()).toEqual([]);

  await call('edit_file', { path: 'a.txt', old_text: 'alpha', new_text: 'ALPHA' });
  await call('delete_file', { path: 'b.txt' });
  const [{ id, title, state, transcript }] = await sessions();
  expect([title, state]).toEqual(['Changes by test, over MCP', 'idle']);
  expect((await box.logos('undo', id, '--yes')).code).toBe(0);
  expect([box.read('a.txt'), box.read('b.txt')]).toEqual(['alpha\n', 'beta\n']);

  await expect.poll(() => box.pid(`session:${id}`)).toBeUndefined();
  await call('read_file', { path: 'a.txt' });
  await call('read_file', { path: 'b.txt' });
  expect(await call('write_file', { path: 'c.txt', content: 'new' })).toEqual({
    isError: false,
    text: 'Created c.txt.',
  });
  await verifyFile(transcript);
  expect(box.entries(id, 'external')).toHaveLength(3);

  expect((await box.logos('delete', id, '--yes')).code).toBe(0);
  await call('write_file', { path: 'd.txt', content: 'new' });
  expect(await sessions()).toMatchObject([{ title, id: expect.not.stringMatching(id) }]);
});
