/** The limits on MCP servers, at and past their bounds, under a cap on memory. */
import { once } from 'node:events';
import { createServer } from 'node:http';
import { Readable } from 'node:stream';
import { json } from 'node:stream/consumers';
import { afterAll, expect, test } from 'vitest';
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

test("a local server's result of over 64 MiB is refused by name, and the server comes back", async () => {
  await mount(box, 'wordy', { ...testServer(box, 'wordy'), env: { NODE_OPTIONS: null } });
  const pid = box.pid('mcp:wordy');
  await expect(textOf(box, 'wordy__say', { length: 64 << 20 })).rejects.toThrow(/unknown.*over 64 MiB/);
  await expect.poll(() => box.pid('mcp:wordy')).not.toBe(pid);
  expect(await textOf(box, 'wordy__say')).toBe('x');
});

test('an answer over HTTP that never ends is given up at 64 MiB', async () => {
  function* endless() {
    for (const spaces = Buffer.alloc(1 << 20, ' '); ; ) yield spaces;
  }
  const results = {
    initialize: {
      protocolVersion: '2025-11-25',
      capabilities: { tools: {} },
      serverInfo: { name: 'web', version: '1' },
    },
    'tools/list': { tools: [{ name: 'pour' }] },
  };
  const http = createServer(async (request, response) => {
    const { id, method } = request.method === 'POST' ? await json(request) : {};
    if (id === undefined) return response.writeHead(request.method === 'POST' ? 202 : 405).end();
    response.writeHead(200, { 'content-type': 'application/json' });
    if (method === 'tools/call') return Readable.from(endless()).pipe(response);
    return response.end(JSON.stringify({ jsonrpc: '2.0', id, result: results[method] ?? {} }));
  });
  box.onDispose(() => http.close().closeAllConnections());
  await once(http.listen(0, '127.0.0.1'), 'listening');
  await mount(box, 'web', { url: `http://127.0.0.1:${http.address().port}` });
  await expect(textOf(box, 'web__pour')).rejects.toThrow(/unknown.*over 64 MiB/);
});
