/** The limits on MCP servers, at and past their bounds, under a cap on memory. */
import { createServer } from 'node:http';
import { Readable } from 'node:stream';
import { json } from 'node:stream/consumers';
import { afterAll, expect, test } from 'vitest';
import { listenOnLoopback } from '../support/loopback';
import { mount, receipt, testServer, textOf } from '../support/mcp';
import { Sandbox } from '../support/sandbox';

const box = await Sandbox.create({ env: { NODE_OPTIONS: '--max-old-space-size=128' } });
afterAll(() => box.dispose());

/** A server with tools of the size COUNTxCHARACTERS, in pages of three. */
const many = (size: string) => mount(box, 'many', testServer(box, 'many', size), true);

test('too many tools, or too much of them, are refused by name, and a single large one is left out', async () => {
  await expect(many('2001x0')).rejects.toThrow('more than 2000 tools');
  await expect(many('2000x250000')).rejects.toThrow('over 4 MiB');
  await many('1x262144');
  expect((await receipt(box, 'schema')).message).toContain('over 256 KiB');
  const peer = await many('2000x100');
  expect(peer.table.nodes.find(({ id }) => id === 'mcp:many').provides).toHaveLength(2000);
});

test('a result with nulls, an unknown part or deep data is shown as far as it can be', async () => {
  await mount(box, 'loose', testServer(box, 'loose'));
  expect(await textOf(box, 'loose__say', { result: 'nulls' })).toBe('kept');
  expect(await textOf(box, 'loose__say', { result: 'alien' })).toMatch(/cannot be shown]\nkept/);
  expect(await textOf(box, 'loose__say', { result: 'deep' })).toContain('nested too deeply');
});

test('arguments may nest 64 levels deep, and no deeper', async () => {
  const nested = (levels: number) => (levels === 1 ? {} : { inner: nested(levels - 1) });
  await mount(box, 'deep', testServer(box));
  expect(await textOf(box, 'deep__say', nested(64))).toBe('hello');
  await expect(textOf(box, 'deep__say', nested(65))).rejects.toThrow('more than 64 levels');
});

const LIMIT = 16 << 20;
const FITS = LIMIT - 200;

test("a local server's result of up to 16 MiB arrives, a larger one is refused by name, and the server comes back", async () => {
  await mount(box, 'wordy', { ...testServer(box, 'wordy'), env: { NODE_OPTIONS: null } });
  const pid = box.pid('mcp:wordy');
  expect((await textOf(box, 'wordy__say', { length: FITS })).length).toBe(FITS);
  await expect(textOf(box, 'wordy__say', { length: LIMIT })).rejects.toThrow(/unknown.*over 16 MiB/);
  await expect.poll(() => box.pid('mcp:wordy')).not.toBe(pid);
  expect(await textOf(box, 'wordy__say')).toBe('x');
});

test.each([
  ['application/json', '', ''],
  ['text/event-stream', 'id: 1\ndata: ', '\n\n'],
])('an answer in %s of up to 16 MiB arrives, and one that never ends is given up', async (type, before, after) => {
  function* endless() {
    yield before;
    for (const spaces = Buffer.alloc(1 << 20, ' '); ; ) yield spaces;
  }
  const results = {
    initialize: {
      protocolVersion: '2025-11-25',
      capabilities: { tools: {} },
      serverInfo: { name: 'web', version: '1' },
    },
    'tools/list': { tools: [{ name: 'pour' }, { name: 'fill' }] },
    'tools/call': { content: [{ type: 'text', text: 'x'.repeat(FITS) }] },
  };
  const http = createServer(async (request, response) => {
    const { id, method, params } = request.method === 'POST' ? await json(request) : {};
    if (id === undefined) return response.writeHead(request.method === 'POST' ? 202 : 405).end();
    response.writeHead(200, { 'content-type': type });
    if (params?.name === 'pour') return Readable.from(endless()).pipe(response);
    return response.end(before + JSON.stringify({ jsonrpc: '2.0', id, result: results[method] ?? {} }) + after);
  });
  box.onDispose(() => http.close().closeAllConnections());
  await mount(box, 'web', { url: await listenOnLoopback(http) }, true);
  await expect(textOf(box, 'web__pour')).rejects.toThrow(/unknown.*over 16 MiB/);
  expect((await textOf(box, 'web__fill')).length).toBe(FITS);
});

test('`logos mcp` ends, and says why, when its client sends a message of over 16 MiB', async () => {
  const { child, done } = box.launch('mcp');
  child.stdin.on('error', () => undefined).write('x'.repeat(LIMIT + 1));
  expect(await done).toMatchObject({ code: 1, stderr: expect.stringContaining('over 16 MiB') });
});
