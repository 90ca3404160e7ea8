import { once } from 'node:events';
import { cpSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { expect, test } from 'vitest';
import { statePaths } from '../../router/protocol/state-dir';
import { isAlive } from '../../router/supervisor/processes';
import { ledgerLines, programPath } from '../support/echo';
import { listenOnLoopback } from '../support/loopback';
import { mount, mounts, receipts, referenceServer, testServer, textOf } from '../support/mcp';
import { eventually } from '../support/sandbox';
import { call } from '../support/scripted-model';
import { useSandbox } from '../support/use-sandbox';

const toolsOf = (peer, id) => peer.table.nodes.find((node) => node.id === id)?.provides.map(({ name }) => name);
const pidsIn = (box, kind) =>
  ledgerLines(box).flatMap((line) => (line.startsWith(`${kind} `) ? Number(line.split(' ')[1]) : []));
const count = (box, line) => ledgerLines(box).filter((written) => written === line).length;

/** Where nothing reaps orphans, a dead one stays listed. */
function lives(pid: number) {
  try {
    return isAlive(pid) && !(process.platform === 'linux' && /\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8')));
  } catch {
    return false;
  }
}

test('the reference servers work through a session while they, their nodes and the harness are killed', async () => {
  const box = await useSandbox();
  const notes = join(box.root, 'notes.txt');
  const servers = { every: referenceServer('everything'), fs: referenceServer('filesystem', box.root) };
  box.configure({ mcpServers: servers });
  const steps = [
    call('fs__write_file', { path: notes, content: 'kept' }),
    call('every__trigger-long-running-operation', { duration: 1, steps: 10 }),
    call('fs__read_text_file', { path: notes }),
    call('every__trigger-long-running-operation', { duration: 600, steps: 6000 }),
    call('every__get-structured-content', { location: 'Chicago' }),
    call('every__get-tiny-image'),
  ];
  box.model.script = steps;
  await box.bus();
  await eventually(async () => (await mounts(box)).every(({ state }) => state === 'running'));
  const session = await box.start('Go', { yes: true });
  const progressOf = (index) =>
    box.entries(session, 'delta').some(({ of }) => of === box.entries(session, 'dispatch')[index]?.seq);

  await eventually(() => progressOf(1));
  await box.kill(`session:${session}`);
  await box.kill('mcp:fs');
  await box.steer(session, { type: 'resume' });
  await eventually(() => progressOf(3));
  await box.kill('mcp:every');
  expect((await eventually(async () => (await box.status(session)).question)).kind).toBe('unknown');
  await box.answer(session, false);
  await box.reaches(session, 'idle');

  const results = box.entries(session, 'result');
  expect(box.entries(session, 'dispatch')).toHaveLength(steps.length);
  expect(results[1]).toMatchObject({ recovered: true, text: expect.stringContaining('completed') });
  expect(results[2].text).toBe('kept');
  expect(JSON.parse(results[4].text)).toHaveProperty('temperature');
  expect(results[5].images).toMatchObject([{ mediaType: 'image/png' }]);
});

test('paged, odd and changing tool lists arrive whole, and a bad tool is left out alone', async () => {
  const box = await useSandbox();
  const peer = await mount(box, 'x', testServer(box, 'odd'));
  const tools = toolsOf(peer, 'mcp:x');
  expect(tools.slice(0, -1)).toEqual(['say', 'pid', 'env', 'fail', 'hang', 'die', 'grow'].map((name) => `x__${name}`));
  expect(await textOf(box, tools.at(-1))).toBe('dotted');
  await expect
    .poll(() => receipts(box).map(({ capability, reason }) => `${capability} ${reason}`))
    .toEqual(['x__list schema', 'x__say schema']);
  await expect(peer.call('x__fail')).rejects.toMatchObject({
    code: 'Failed',
    message: expect.stringMatching(/no such customer/),
  });

  await peer.call('x__grow');
  expect(await textOf(box, 'x__grown')).toBe('new');
  await box.kill('mcp:x');
  await expect.poll(() => toolsOf(peer, 'mcp:x')).toEqual(tools);
});

test('tools that the provider refuses are left out alone, with the reason, however many they are', async () => {
  const bad = ['x__die', 'x__env', 'x__fail', 'x__grow', 'x__hang', 'x__pid', 'search'].sort();
  const box = await useSandbox({
    script({ tools }, round) {
      const name = bad.find((name) => tools.some((tool) => tool.function.name === name));
      return name
        ? { error: { status: 400, message: `Invalid schema for function '${name}': bad keyword` } }
        : ([call('x__say')][round] ?? { text: 'Done.' });
    },
  });
  box.configure({ mcpServers: { x: testServer(box) } });
  const session = await box.run();
  const message = expect.stringMatching(/bad keyword/);
  expect(box.entries(session, 'failure')).toMatchObject(bad.map((tool) => ({ tool, message })));
  expect(box.model.results()).toEqual(['hello']);
});

test('a server that ignores the handshake or a call, or exits in one, harms only itself, and nothing is sent twice', async () => {
  const box = await useSandbox();
  const mute = mount(box, 'mute', { ...testServer(box, 'mute'), env: {}, startTimeoutSeconds: 0.2 });
  await expect(mute).rejects.toThrow('did not answer within 0.2 s');
  await box.logos('unmount', 'mute');
  const peer = await mount(box, 'x', testServer(box));

  const stop = new AbortController();
  const cancelled = peer.call('x__hang', {}, { signal: stop.signal, onProgress: () => stop.abort() });
  await expect(cancelled).rejects.toMatchObject({ code: 'OutcomeUnknown' });
  await expect.poll(() => count(box, 'cancelled')).toBe(1);

  await expect(peer.call('x__die')).rejects.toMatchObject({ code: 'OutcomeUnknown' });
  expect(await textOf(box, 'x__say')).toBe('hello');

  await mount(box, 'x', { ...testServer(box), callTimeoutSeconds: 0.2 }, true);
  await expect(peer.call('x__hang')).rejects.toThrow('gave no sign for 0.2 s');
  expect([count(box, 'hang'), count(box, 'die')]).toEqual([2, 1]);
});

test('a server that crashes at every start is backed off, and its stderr is in its log without its secrets', async () => {
  const box = await useSandbox({ env: { MY_TOKEN: 'hunter2-hunter2' } });
  const entry = testServer(box, 'crash');
  const failed = mount(box, 'x', { ...entry, env: { ...entry.env, TOKEN: `\${env:MY_TOKEN}` } });
  await expect(failed).rejects.toThrow('the database is on fire, token ***');
  const troubled = () =>
    box.events().findLast(({ type, id }) => type === 'state' && id === 'supervisor').state.programs;
  await eventually(() => box.events().some(({ state }) => state?.programs?.[0]?.state === 'restarting'));
  expect(pidsIn(box, 'start').length).toBeGreaterThanOrEqual(3);
  const log = readFileSync(statePaths.log(box.stateDir, 'mcp:x'), 'utf8');
  expect(log).toContain('the database is on fire');
  expect(log + JSON.stringify(box.events())).not.toContain('hunter2');

  await mount(box, 'x', testServer(box), true);
  await expect.poll(troubled).toEqual([]);
});

test('a server that was still starting when the supervisor died is started again when it fails', async () => {
  const box = await useSandbox();
  box.configure({ mcpServers: { x: testServer(box, 'mute') } });
  await box.bus();
  const first = await eventually(() => pidsIn(box, 'start')[0]);
  await box.kill('supervisor');
  await mounts(box);
  process.kill(first, 'SIGKILL');
  await expect.poll(() => pidsIn(box, 'start')).toHaveLength(2);
});

test('five sessions share one server, and neither its exit nor a hard kill of its owner leaves an orphan', async () => {
  const box = await useSandbox({ script: [call('x__pid')] });
  await mount(box, 'x', testServer(box, 'stubborn'));
  const sessions = await Promise.all([1, 2, 3, 4, 5].map(() => box.run()));
  const [server] = pidsIn(box, 'start');
  expect(sessions.map((session) => box.entries(session, 'result')[0].text)).toEqual(Array(5).fill(String(server)));

  // The server's child holds its pipes open.
  await expect(textOf(box, 'x__die')).rejects.toMatchObject({ code: 'OutcomeUnknown' });
  await textOf(box, 'x__say');
  await box.killAll();
  const family = [...pidsIn(box, 'start'), ...pidsIn(box, 'child')];
  expect(family).toHaveLength(4);
  await expect.poll(() => family.filter(lives)).toEqual([]);
});

test('a server gets no provider key and none of the rights of the person, and starts from a path with spaces', async () => {
  const box = await useSandbox({
    env: { OPENAI_API_KEY: 'sk-kept-back' },
    files: { 'my tools/.env': 'A=1\nOPENAI_API_KEY=sk-kept-back' },
  });
  const script = join(box.root, 'my tools', 'the server.cjs');
  cpSync(programPath('mcp-server.cjs'), script);
  await mount(box, 'x', { command: process.execPath, args: [script], envFile: 'my tools/.env' });
  const env = await textOf(box, 'x__env');
  expect(env).not.toMatch(/sk-kept-back|ELECTRON_RUN_AS_NODE|LOGOS_MCP_LAUNCH/);
  expect(JSON.parse(env)).toMatchObject({ A: '1', LOGOS_SESSION: 'mcp:x' });
  const greedy = mount(box, 'y', { ...testServer(box), env: { KEY: `\${env:OPENAI_API_KEY}` } });
  await expect(greedy).rejects.toThrow('key of a model provider');
});

test('a read-only hint skips approval only if the person trusts it', async () => {
  const box = await useSandbox({ script: [call('x__say')] });
  await mount(box, 'x', testServer(box));
  const asking = await box.start();
  expect((await eventually(async () => (await box.status(asking)).question)).kind).toBe('approval');
  await mount(box, 'x', { ...testServer(box), trustReadOnlyHints: true }, true);
  const trusting = await box.start();
  await box.reaches(trusting, 'idle');
  expect(box.entries(trusting, 'result')).toMatchObject([{ text: 'hello' }]);
});

test('an HTTP server gets its headers, may restart between calls, and never gets a cut-off call again', async () => {
  const box = await useSandbox();
  let sessions = new Map();
  let hangs = 0;
  const http = createServer(async (request, response) => {
    const id = request.headers['mcp-session-id'];
    if (request.headers.authorization !== 'Bearer open') return response.writeHead(401).end();
    if (id) return sessions.get(id)?.handleRequest(request, response) ?? response.writeHead(404).end();
    const server = new McpServer({ name: 'web', version: '1' });
    server.registerTool('say', {}, () => ({ content: [{ type: 'text', text: 'over http' }] }));
    server.registerTool('hang', {}, () => new Promise(() => hangs++));
    const transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: () => crypto.randomUUID(),
      onsessioninitialized: (made) => void sessions.set(made, transport),
    });
    await server.connect(transport);
    return transport.handleRequest(request, response);
  });
  const stop = () => http.close().closeAllConnections();
  box.onDispose(stop);
  await once(http.listen(0, '127.0.0.1'), 'listening');
  const { port } = http.address();
  const url = `http://127.0.0.1:${port}/mcp`;

  expect((await box.logos('mount', 'web', '--url', url)).stderr).toContain('wants credentials');
  expect((await box.logos('mount', 'web', '--url', url, '--header', 'Authorization: Bearer open')).code).toBe(0);
  expect(await textOf(box, 'web__say')).toBe('over http');
  sessions = new Map();
  expect(await textOf(box, 'web__say')).toBe('over http');

  const cutOff = textOf(box, 'web__hang');
  await eventually(() => hangs);
  stop();
  await expect(cutOff).rejects.toMatchObject({ code: 'OutcomeUnknown' });
  await expect(textOf(box, 'web__say')).rejects.toMatchObject({ code: 'Failed' });
  await once(http.listen(port, '127.0.0.1'), 'listening');
  expect(await textOf(box, 'web__say')).toBe('over http');
  expect(hangs).toBe(1);
});

/** An HTTP server whose one tool runs as a task. The argument `end` says how that task ends. */
async function taskServer(box) {
  const begun: string[] = [];
  const verbs: string[] = [];
  const task = (taskId, status) => ({ taskId, status, ttl: null, createdAt: '', lastUpdatedAt: '', pollInterval: 1 });
  const methods = {
    initialize: ({ protocolVersion }) => ({
      protocolVersion,
      capabilities: { tools: {}, tasks: { requests: { tools: { call: {} } } } },
      serverInfo: { name: 'web', version: '1' },
    }),
    'tools/list': () => ({ tools: [{ name: 'work', inputSchema: {}, execution: { taskSupport: 'required' } }] }),
    'tools/call'({ arguments: { end } }) {
      begun.push(end);
      return { task: task(end, 'working') };
    },
    'tasks/get': ({ taskId }) => taskId !== 'forgotten' && { ...task(taskId, taskId), statusMessage: 'No ink.' },
    'tasks/result': ({ taskId }) => taskId === 'completed' && { content: [{ type: 'text', text: 'printed' }] },
  };
  const http = createServer(async (request, response) => {
    verbs.push(request.method);
    if (request.method !== 'POST') return response.writeHead(405).end();
    const { id, method, params } = await json(request);
    const result = methods[method]?.(params);
    if (!result) return response.writeHead(id === undefined ? 202 : 404).end();
    response.writeHead(200, { 'content-type': 'application/json', 'mcp-session-id': 'one' });
    return response.end(JSON.stringify({ jsonrpc: '2.0', id, result }));
  });
  box.onDispose(() => http.close().closeAllConnections());
  return { url: await listenOnLoopback(http), begun, verbs };
}

test('an HTTP server is reached through the proxy, and is told when its session ends', async () => {
  const box = await useSandbox();
  const proxy = await taskServer(box);
  Object.assign(box.env, { http_proxy: proxy.url, no_proxy: 'other.invalid' });
  await mount(box, 'web', { url: 'http://mcp.invalid/' });
  expect(await textOf(box, 'web__work', { end: 'completed' })).toBe('printed');
  expect((await box.logos('unmount', 'web')).code).toBe(0);
  await eventually(() => proxy.verbs.includes('DELETE'));
});

test('a task gives its result or its failure, and one that the server forgets is unknown and not begun again', async () => {
  const box = await useSandbox();
  const { url, begun } = await taskServer(box);
  await mount(box, 'web', { url });

  expect(await textOf(box, 'web__work', { end: 'completed' })).toBe('printed');
  expect(await textOf(box, 'web__work', { end: 'failed' })).toContain('failed. No ink.');
  await expect(textOf(box, 'web__work', { end: 'forgotten' })).rejects.toMatchObject({ code: 'OutcomeUnknown' });
  expect(begun).toEqual(['completed', 'failed', 'forgotten']);
});
