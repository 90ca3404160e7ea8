/** Servers and clients of other revisions of MCP than the usual one, each built on an official SDK. */
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { createServer, type RequestListener } from 'node:http';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { SSEServerTransport } from '@modelcontextprotocol/sdk/server/sse.js';
import { createMcpHandler } from '@modelcontextprotocol/server';
import { afterAll, expect, test } from 'vitest';
import { giveKeys } from '../../tools/lib/contracts/model';
import { CLIENT_NAME } from '../../tools/mcp/identity';
import { programPath } from '../support/echo';
import { mount, testServer, textOf } from '../support/mcp';
import { makeServer } from '../support/programs/mcp-stateless.mjs';
import { Sandbox } from '../support/sandbox';

const box = await Sandbox.create();
afterAll(() => box.dispose());

async function listen(listener: RequestListener) {
  const http = createServer(listener);
  box.onDispose(() => http.close().closeAllConnections());
  await once(http.listen(0, '127.0.0.1'), 'listening');
  return `http://127.0.0.1:${http.address().port}`;
}

/** It also answers as a proxy, for any host. */
function statelessOverHttp() {
  const handler = createMcpHandler(() => makeServer(() => handler.notify.toolsChanged()), { legacy: 'reject' });
  box.onDispose(() => handler.close());
  return listen(async (request, response) => {
    const { method, headers } = request;
    const body = method === 'POST' ? await buffer(request) : undefined;
    const answer = await handler.fetch(new Request('http://127.0.0.1/', { method, headers, body }));
    response.writeHead(answer.status, Object.fromEntries(answer.headers));
    for await (const chunk of answer.body ?? []) response.write(chunk);
    response.end();
  });
}

test.each([
  ['stdio', () => ({ command: process.execPath, args: [programPath('mcp-stateless.mjs'), 'stdio'] })],
  ['http', async () => ({ url: await statelessOverHttp() })],
])('a server that speaks only the revision of 2026 works over %s, and its new tools arrive', async (name, entry) => {
  await mount(box, name, await entry());
  expect(await textOf(box, `${name}__where`, { region: 'Zürich' })).toBe('["Zürich",1]');
  await textOf(box, `${name}__grow`);
  expect(await textOf(box, `${name}__grown`)).toBe('new');
});

test("an HTTP server is reached through the editor's proxy, also if that is set after it has failed", async () => {
  const { peer } = await box.bus();
  await peer.request(giveKeys, { 'http.proxy': await listen((_, response) => response.writeHead(502).end()) });
  box.configure({ mcpServers: { far: { url: 'http://mcp.invalid/' } } });
  await expect.poll(async () => (await box.logos('mount')).stdout).toMatch(/far.*502/s);
  await peer.request(giveKeys, { 'http.proxy': await statelessOverHttp() });
  expect(await textOf(box, 'far__where', { region: 'here' })).toBe('["here",1]');
});

test('a server with the SSE transport of 2024 works', async () => {
  let transport: SSEServerTransport;
  const url = await listen((request, response) => {
    if (request.headers.authorization !== 'open') return response.writeHead(401).end();
    if (request.method === 'POST') return transport.handlePostMessage(request, response);
    const server = new McpServer({ name: 'old', version: '1' });
    server.registerTool('say', {}, () => ({ content: [{ type: 'text', text: 'over sse' }] }));
    transport = new SSEServerTransport('/messages', response);
    return server.connect(transport);
  });
  await expect(mount(box, 'old', { type: 'sse', url })).rejects.toThrow('wants credentials');
  await mount(box, 'old', { type: 'sse', url, headers: { authorization: 'open' } }, true);
  expect(await textOf(box, 'old__say')).toBe('over sse');
});

/** The official client of `logos mcp`. With `answer`, it can put a question to the person. */
async function connect(mode, { answer = undefined, name = 'test' } = {}) {
  const capabilities = answer ? { elicitation: {} } : {};
  const client = new Client({ name, version: '1' }, { versionNegotiation: { mode }, capabilities });
  if (answer) client.setRequestHandler('elicitation/create', async ({ params }) => ({ action: await answer(params) }));
  const args = [join(box.runtime, 'logos.js'), 'mcp'];
  await client.connect(new StdioClientTransport({ command: process.execPath, args, cwd: box.root, env: box.env }));
  box.onDispose(() => client.close());
  const call = async (name: string, args = {}) => (await client.callTool({ name, arguments: args })).content[0].text;
  return { client, call };
}

const ONLY_2026 = { pin: '2026-07-28' };

test('a client of the revision of 2026 is served in it, and hears of new tools', async () => {
  const [{ client, call }, itself] = await Promise.all([connect('auto'), connect(ONLY_2026, { name: CLIENT_NAME })]);
  expect(client.getProtocolEra()).toBe('modern');
  expect((await client.listTools()).tools.map(({ name }) => name)).toContain('read_file');
  expect(await call('shell', { command: 'mkdir unasked' })).toContain('cannot ask');
  expect((await itself.client.listTools()).tools).toEqual([]);

  const changed = new Promise((heard) => client.setNotificationHandler('notifications/tools/list_changed', heard));
  await client.listen({ toolsListChanged: true });
  await mount(box, 'late', testServer(box));
  await changed;
  expect((await client.listTools()).tools.map(({ name }) => name)).toContain('late__say');
});

test('in the revision of 2026, an approval counts once, and only for the call that was asked about', async () => {
  const answer = ({ message }) => (message.includes('wanted') ? 'accept' : 'decline');
  const { client, call } = await connect(ONLY_2026, { answer });
  expect(await call('shell', { command: 'mkdir declined' })).toContain('did not allow');
  expect(await call('shell', { command: 'mkdir wanted' })).toContain('Exit code 0');

  const send = (command: string, { requestState } = {}) => {
    const inputResponses = { approval: { action: 'accept' } };
    const params = { name: 'shell', arguments: { command }, requestState, inputResponses };
    return client.callTool(params, { allowInputRequired: true });
  };
  const asksAgain = { resultType: 'input_required' };
  expect(await send('mkdir other', await send('mkdir asked'))).toMatchObject(asksAgain);
  const question = await send('mkdir once');
  expect((await send('mkdir once', question)).content[0].text).toContain('Exit code 0');
  expect(await send('mkdir once', question)).toMatchObject(asksAgain);
  expect(readdirSync(box.root).sort()).toEqual(['once', 'wanted']);
});

test('in the revision of 2026, what is read while a write waits for approval does not count for that write', async () => {
  const path = '.vscode/notes.txt';
  async function answer() {
    box.write(path, 'by the person\n');
    await call('read_file', { path });
    expect(await call('write_file', { path: 'meanwhile.txt', content: '' })).toContain('Created');
    return 'accept';
  }
  const { call } = await connect(ONLY_2026, { answer });
  box.write(path, 'first\n');
  await call('read_file', { path });
  expect(await call('write_file', { path, content: 'second\n' })).toContain('VersionMismatch');
  expect(box.read(path)).toBe('by the person\n');
});
