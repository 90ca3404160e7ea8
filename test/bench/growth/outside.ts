/** The tour, the live event stream, and servers that are reached over the network. */
import assert from 'node:assert/strict';
import { createServer } from 'node:http';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { eventually } from '../../support/eventually';
import { listenOnLoopback } from '../../support/loopback';
import { Conversation } from './conversation';
import { shortTranscript } from './history';
import { logos, occurrences, type Subject, times } from './subject';

const demo: Subject = {
  of: 'sessions beside it',
  usual: 100,
  passes: 1,
  async prepare(box, size) {
    for (const index of times(size)) shortTranscript(`s${index}`).save(box.workspace);
    return async (time) => assert.match(await time('`logos demo`', () => logos(box, 'demo')), /all four tests pass/);
  },
};

const following: Subject = {
  of: 'events, stored and then new',
  usual: 5000,
  passes: 1,
  async prepare(box, size) {
    await box.bus();
    const peer = await box.peer({ id: 'busy' });
    const publish = (count: number, last: string) => {
      for (const index of times(count)) peer.publish(index < count - 1 ? { index } : { index, last });
    };
    publish(size, 'stored');
    await eventually(() => box.events().some(({ state }) => state?.last));
    return async (time) => {
      const { child, output } = box.launch('events', '--follow');
      const printed = (last: string) => eventually(() => output.stdout.includes(`"last":"${last}"`));
      await time('`logos events --follow`, until it has caught up', () => printed('stored'));
      assert.equal(occurrences(output.stdout, '{"index":'), size);
      for (const [what, count] of Object.entries({ 'one more': 1, 'as many again': size })) {
        output.stdout = '';
        await time(`The same, ${what}`, () => {
          publish(count, what);
          return printed(what);
        });
        assert.equal(occurrences(output.stdout, '{"index":'), count);
      }
      child.kill();
    };
  },
};

const mcpOverHttp: Subject = {
  of: 'MCP tools over HTTP, and 5 KB of result for each',
  usual: 100,
  passes: 1,
  async prepare(box, size) {
    const text = 'filler, '.repeat(size * 625);
    let transport: StreamableHTTPServerTransport;
    const http = createServer((request, response) => transport.handleRequest(request, response));
    box.onDispose(() => http.close().closeAllConnections());
    const url = await listenOnLoopback(http);
    const { peer } = await box.bus();
    return async (time) => {
      const server = new McpServer({ name: 'web', version: '1' });
      for (const index of times(size))
        server.registerTool(`say${index}`, {}, () => ({ content: [{ type: 'text', text: index ? 'Said.' : text }] }));
      transport = new StreamableHTTPServerTransport({ sessionIdGenerator: () => crypto.randomUUID() });
      await server.connect(transport);

      const mounted = await time('`logos mount`', () => logos(box, 'mount', 'web', '--url', url));
      assert.equal(occurrences(mounted, 'web__say'), size);
      await time('A call of each, in turn', async () => {
        for (const index of times(size).slice(1)) assert.equal((await peer.call(`web__say${index}`, {})).text, 'Said.');
      });
      assert.ok((await time('`logos call`, the large result', () => logos(box, 'call', 'web__say0'))) === `${text}\n`);
      const session = await Conversation.begin(box);
      await time('The same in a session', () => session.call('web__say0', {}, new RegExp(`of ${text.length} char`)));
      await session.end();
      await time('`logos unmount`', () => logos(box, 'unmount', 'web'));
      await server.close();
    };
  },
};

export const outside = [demo, following, mcpOverHttp];
