/** Tools that others bring: through the SDK as it is built, and through MCP in both directions. */
import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import { join, resolve } from 'node:path';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { supplies } from '../../../router/protocol/table';
import { DIST, type Sandbox } from '../../support/sandbox';
import { Conversation } from './conversation';
import { logos, occurrences, type Subject, times } from './subject';

const sdk = (): typeof import('../../../tools/sdk/main') => createRequire(__filename)(join(DIST, 'sdk.js'));
const placeOf = (box: Sandbox) => ({ cwd: box.root, env: box.env });

const manyTools = (count: number) => ({
  command: process.execPath,
  args: [resolve('test/bench/growth/many-tools.cjs'), String(count)],
  trustReadOnlyHints: true,
});

function echo(name: string, effect: 'read' | 'outward' = 'read') {
  const { tool, z } = sdk();
  return tool({ name, effect, description: 'Echoes.', input: z.object({ text: z.string() }), run: ({ text }) => text });
}

async function mcpClient(box: Sandbox) {
  const client = new Client({ name: 'bench', version: '1' });
  const program = { command: process.execPath, args: [join(box.runtime, 'logos.js'), 'mcp'] };
  await client.connect(new StdioClientTransport({ ...program, ...placeOf(box) }));
  return client;
}

const sdkTools: Subject = {
  of: 'tools',
  usual: 100,
  async prepare(box, size) {
    await box.bus();
    const { serve, connect } = sdk();
    return async (time) => {
      const tools = await time('SDK `tool`, for each', () => times(size).map((index) => echo(`echo${index}`)));
      const server = await time('SDK `serve`', () => serve({ name: 'many', tools, ...placeOf(box) }));
      await time('SDK `provide`, one more', () => server.provide([...tools, echo('more')]));
      const caller = await time('SDK `connect`', () => connect(placeOf(box)));
      const said = await time('SDK `call`, each in turn', async () => {
        let text = '';
        for (const index of times(size)) text += await caller.call(`echo${index}`, { text: 'x' });
        return text;
      });
      assert.equal(said.length, size);
      caller.close();
      assert.equal(occurrences(await time('`logos status`', () => logos(box, 'status')), ' echo'), size);
      assert.equal(await time('`logos call`', () => logos(box, 'call', 'more', '{"text": "x"}')), 'x\n');
      const session = await time('A session, until its first request', () => Conversation.begin(box));
      await time('20 rounds of it', async () => {
        for (const index of times(20)) await session.call(`echo${index}`, { text: 'said' }, /^said$/);
      });
      await session.end();
      const client = await time('`logos mcp`, until it answers', () => mcpClient(box));
      assert.ok((await time('`logos mcp`, listing tools', () => client.listTools())).tools.length > size);
      await client.close();
      await time('SDK `leave`', () => server.leave());
    };
  },
};

const sdkCalls: Subject = {
  of: 'calls, keys or events',
  usual: 1000,
  async prepare(box, size) {
    await box.bus();
    const { serve, connect, reversible, z } = sdk();
    const counts = new Map<string, number>();
    const store = {
      name: 'counts',
      state: z.int(),
      read: (key: string) => counts.get(key) ?? 0,
      write: (key: string, count: number) => void counts.set(key, count),
    };
    const changes = times(size).map((index) => ({ key: `key${index}`, before: 0, after: 1 }));
    const anchor = () => ({ changes, result: 'Counted.' });
    const count = reversible({ name: 'count', description: 'Counts.', input: z.object({}), store, anchor });
    const server = await serve({
      name: 'busy',
      tools: [echo('look'), echo('send', 'outward'), count],
      ...placeOf(box),
    });
    const caller = await connect(placeOf(box));
    const publisher = await box.peer({ id: 'publisher' });
    box.onDispose(() => [server, caller].map((peer) => peer.close()));
    const total = () => [...counts.values()].reduce((sum, value) => sum + value, 0);
    return async (time, pass) => {
      for (const [name, effect] of Object.entries({ look: 'read', send: 'outward' })) {
        const texts = times(size).map(String);
        const all = () => Promise.all(texts.map((text) => caller.call(name, { text })));
        assert.deepEqual(await time(`SDK \`call\`, all at once, \`${effect}\``, all), texts);
      }
      await time(
        'SDK `onEvent`, until the last is heard',
        () =>
          new Promise<void>((heard) => {
            let left = size;
            const stop = caller.onEvent((event) => {
              if (event.type !== 'state' || event.id !== 'publisher' || --left > 0) return;
              stop();
              heard();
            });
            for (const index of times(size)) publisher.publish({ pass, index });
          }),
      );
      const session = await Conversation.begin(box);
      await time('SDK `reversible`, one call that changes them all', () => session.call('count', {}, /Counted/));
      const id = await session.end();
      assert.equal(total(), size);
      await time('`logos undo` of it', () => logos(box, 'undo', id, '--yes'));
      assert.equal(total(), 0);
    };
  },
};

const results: Subject = {
  of: 'KB in a result',
  usual: 500,
  async prepare(box, size) {
    const bytes = size * 1000;
    const text = 'filler, '.repeat(bytes / 8);
    box.configure({ mcpServers: { many: manyTools(1) } });
    const { peer } = await box.bus();
    await peer.find('many__fill0', { findTimeoutMs: 30_000 });
    const server = await sdk().serve({ name: 'echo', tools: [echo('look'), echo('send', 'outward')], ...placeOf(box) });
    const client = await mcpClient(box);
    box.onDispose(() => Promise.all([server.close(), client.close()]));
    return async (time) => {
      assert.ok((await time('SDK `call`, `read`, there and back', () => peer.call('look', { text }))) === text);
      assert.ok((await time('SDK `call`, `outward`, there and back', () => peer.call('send', { text }))) === text);
      const printed = await time('`logos call` of an MCP tool', () =>
        logos(box, 'call', 'many__fill0', `{"bytes": ${bytes}}`),
      );
      assert.ok(printed === `${text}\n`);
      const served = await time('The same through `logos mcp`', () =>
        client.callTool({ name: 'many__fill0', arguments: { bytes } }),
      );
      assert.match(served.content[0].text, /^filler/);
      const session = await Conversation.begin(box);
      await time('The same in a session', () =>
        session.call('many__fill0', { bytes }, new RegExp(`of ${bytes} characters`)),
      );
      await session.end();
    };
  },
};

const mcpTools: Subject = {
  of: 'tools of an MCP server',
  usual: 100,
  async prepare(box, size) {
    const { command, args } = manyTools(size);
    const { peer } = await box.bus();
    return async (time, pass) => {
      const mounted = await time('`logos mount`', () => logos(box, 'mount', 'many', '--', command, ...args));
      assert.equal(occurrences(mounted, 'many__fill'), size);
      assert.match(await time('`logos mount`, to list', () => logos(box, 'mount')), /many/);
      assert.match(await time('`logos call`', () => logos(box, 'call', 'many__fill7', '{"bytes": 8}')), /filler/);
      await time('`logos unmount`', () => logos(box, 'unmount', 'many'));
      assert.ok(!supplies(peer.table).has('many__fill7'));
      box.write('.mcp.json', JSON.stringify({ mcpServers: { [`own${pass}`]: { command, args } } }));
      assert.equal(
        occurrences(await time('`logos consent`', () => logos(box, 'consent', `own${pass}`)), '__fill'),
        size,
      );
    };
  },
};

export const tools = [sdkTools, sdkCalls, results, mcpTools];
