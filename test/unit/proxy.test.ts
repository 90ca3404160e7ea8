import dns from 'node:dns';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test, vi } from 'vitest';
import { dispatcherFor } from '../../tools/lib/config/proxy';

async function serverSaying(word: string) {
  const server = createServer((_, response) => response.setHeader('connection', 'close').end(word));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return server.address().port;
}

test.each([
  [{}, {}, 'proxy'],
  [{}, { NO_PROXY: 'models.corp.test' }, 'direct'],
  [{}, { no_proxy: 'other.test, .corp.test' }, 'direct'],
  [{}, { no_proxy: '', NO_PROXY: '*' }, 'direct'],
  [{}, { NO_PROXY: 'orp.test' }, 'proxy'],
  [{ bypass: '*.corp.test' }, { NO_PROXY: 'other.test' }, 'direct'],
  [{ bypass: 'other.test' }, { NO_PROXY: '*' }, 'proxy'],
])("with the editor's %j and the environment's %j, the way is: %s", async (editor, env, way) => {
  const [direct, proxy] = [await serverSaying('direct'), await serverSaying('proxy')];
  const lookup = vi
    .spyOn(dns, 'lookup')
    .mockImplementation((_name, _options, found) => found(null, [{ address: '127.0.0.1', family: 4 }]));
  onTestFinished(() => lookup.mockRestore());
  const origin = `http://models.corp.test:${direct}`;
  const dispatcher = await dispatcherFor(origin, editor, {
    HTTP_PROXY: `127.0.0.1:${proxy}`,
    ...env,
  });
  const { body } = await dispatcher.request({ origin, path: '/', method: 'GET' });
  expect(await body.text()).toBe(way);
});
