/** Sessions against providers that sign, refuse and fall silent, with keys, proxies and kills. */
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { ifPresent } from '../../router/base/stored';
import { putImage } from '../../router/journal/blobs';
import { EDITOR_PROXY, giveKeys } from '../../tools/lib/contracts/model';
import { createSession, sessionIds } from '../../tools/lib/sessions/folder';
import { anthropic, lenient, MockServer, refusal, signatureOf } from '../support/mock-providers';
import { eventually } from '../support/sandbox';
import { useSandbox } from '../support/use-sandbox';

const KEY = 'sk-ant-0123456789abcdef';
const forever = new Promise(() => {});

async function useServer() {
  const server = await new MockServer(() => []).start();
  onTestFinished(() => server.close());
  return server;
}

async function useAnthropic(env = {}, more = {}) {
  const server = (await useServer()).play(anthropic, []);
  const box = await useSandbox({ env, files: { 'a.txt': 'alpha' } });
  const test = { api: 'openai-compatible', baseUrl: box.model.url };
  box.configure({
    model: 'anthropic/claude-sonnet-4-5',
    endpoints: { anthropic: { baseUrl: server.url, ...more }, test },
  });
  return { box, server };
}

test('a session with no key says so, can be stopped or given another model, and wakes when a key arrives', async () => {
  const { box, server } = await useAnthropic();
  const [stopped, changed, woken] = await Promise.all([box.start(), box.start(), box.start()]);
  for (const id of [stopped, changed, woken]) {
    expect(await box.reaches(id, 'waiting')).toMatchObject({ reason: expect.stringContaining('ANTHROPIC_API_KEY') });
  }
  await box.steer(stopped, { type: 'stop' });
  await box.reaches(stopped, 'stopped');
  await box.steer(changed, { type: 'settings', model: 'test/scripted' });
  await box.reaches(changed, 'idle');

  box.env.ANTHROPIC_API_KEY = `${KEY}\n`;
  await box.logos('up');
  await box.reaches(woken, 'idle');
  expect(server.requests.map(({ headers }) => headers['x-api-key'])).toEqual([KEY]);
});

test('a key outlives the model client and the supervisor in turn, and reaches no file and no command', async () => {
  const { box, server } = await useAnthropic();
  const { peer } = await box.bus();
  await peer.request(giveKeys, { ANTHROPIC_API_KEY: KEY });
  await box.kill('model');
  await box.run();
  await box.kill('supervisor');
  server.play(anthropic, [{ calls: [['shell', { command: 'node -p "JSON.stringify(process.env)"' }]] }]);
  const id = await box.run();
  expect(box.entries(id, 'result')[0].text).toContain('LOGOS_HOME');
  await box.kill('model');
  await box.run();

  expect(new Set(server.requests.map(({ headers }) => headers['x-api-key']))).toEqual(new Set([KEY]));
  const files = readdirSync(box.home, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const holders = files.filter(
    ({ parentPath, name }) =>
      !/\.(lock|tmp)$/.test(name) && ifPresent(() => readFileSync(join(parentPath, name)))?.includes(KEY),
  );
  expect(holders).toEqual([]);
});

test('signed thinking goes back unchanged after every process was killed, and a half-streamed one never does', async () => {
  const { box, server } = await useAnthropic({ ANTHROPIC_API_KEY: KEY });
  const { answer } = server.play(anthropic, [{ thought: 'Read it.', calls: [['read_file', { path: 'a.txt' }]] }]);
  server.answer = (request) =>
    server.requests.length === 2
      ? [...anthropic.stream({ thought: 'Half a th' }, 1).slice(0, 3), forever]
      : answer(request);
  const id = await box.start();
  await eventually(() => box.entries(id, 'delta').some(({ text }) => text.includes('Half')));
  await box.killAll();
  await box.steer(id, { type: 'resume' });
  await box.reaches(id, 'idle');

  expect(server.refused).toEqual([]);
  expect(server.last.body).toEqual(server.requests[1].body);
  expect(server.last.body.messages[1].content[0]).toEqual({
    type: 'thinking',
    thinking: 'Read it.',
    signature: signatureOf('Read it.'),
  });
});

test('a model client that is killed in mid-turn is sent the whole conversation again', async () => {
  const { box, server } = await useAnthropic({ ANTHROPIC_API_KEY: KEY });
  const read = { calls: [['read_file', { path: 'a.txt' }]] };
  const { answer } = server.play(anthropic, [read, read, read]);
  server.answer = (request) => (server.requests.length === 3 ? [forever] : answer(request));
  const id = await box.start();
  await eventually(() => server.requests.length === 3);
  await box.kill('model');
  await box.reaches(id, 'idle');
  expect(server.requests.map(({ body }) => body.messages.length)).toEqual([1, 3, 5, 5, 7]);
  expect(server.requests[3].body).toEqual(server.requests[2].body);
  expect(box.entries(id, 'failure')).toEqual([]);
});

test('the countdown of a 429 survives a kill, and is followed by one retry', async () => {
  const { box, server } = await useAnthropic({ ANTHROPIC_API_KEY: KEY });
  const { answer } = server;
  server.answer = (request) =>
    server.requests.length === 1 ? refusal(429, 'Slow down.', { 'retry-after': '2' }) : answer(request);
  const id = await box.start();
  const { retryAt } = await eventually(() => box.entries(id, 'failure')[0]);
  await box.kill(`session:${id}`);
  await box.steer(id, { type: 'resume' });
  await box.reaches(id, 'idle');
  expect(server.requests).toHaveLength(2);
  expect(box.entries(id, 'request')[1].at).toBeGreaterThanOrEqual(retryAt - 1);
});

test('a silent stream is tried again, a refused image is named and left out, and so is a refused tool', async () => {
  const { box, server } = await useAnthropic({ ANTHROPIC_API_KEY: KEY }, { silenceSeconds: 0.3 });
  const { answer } = server;
  server.answer = (request) => {
    const { messages, tools } = request.body;
    const index = tools.findIndex(({ name }) => name === 'search');
    if (server.requests.length === 1) return [...anthropic.stream({ text: 'So' }, 0).slice(0, 3), forever];
    if (messages[0].content.some(({ type }) => type === 'image')) return refusal(400, 'Could not process image');
    return index < 0 ? answer(request) : refusal(400, `tools.${index}.custom.input_schema: JSON schema is invalid.`);
  };
  const id = createSession(box.workspace);
  const images = [
    {
      blob: await putImage(box.paths(id).blobs, Buffer.from('not a picture')),
      mediaType: 'image/png',
      name: 'shot.png',
    },
  ];
  await box.steer(id, { type: 'input', text: 'See', images });
  await box.reaches(id, 'idle');
  expect(box.entries(id, 'failure').map(({ kind }) => kind)).toEqual(['transient', 'image', 'tool']);
  expect(JSON.stringify(server.last.body.messages)).toContain('shot.png');
});

test("no layer gives up on a slow model before the person's limit", async () => {
  // The HTTP library tells time by counting the ticks of a timer of 499 ms. A file makes 800 of them pass at once.
  const box = await useSandbox();
  const [clock, flag] = ['clock.cjs', 'skip'].map((name) => join(box.folder, name));
  box.write(
    clock,
    `const { existsSync, rmSync } = require('node:fs');
    const real = setTimeout;
    let tick;
    globalThis.setTimeout = (run, ms, ...args) => real(ms === 499 ? (tick = run) : run, ms, ...args);
    if (process.argv[1].endsWith('model.js')) setInterval(() => {
      if (!tick || !existsSync(${JSON.stringify(flag)})) return;
      for (let n = 0; n < 800; n++) tick();
      rmSync(${JSON.stringify(flag)});
    }, 10);`,
  );
  box.env.NODE_OPTIONS = `--import=${pathToFileURL(clock)}`;
  const sixMinutes = () => {
    box.write(flag, '');
    return eventually(() => !existsSync(flag));
  };
  const hasBegun = () => sessionIds(box.workspace).some((id) => box.entries(id, 'delta').length > 0);
  box.model.script = () => sixMinutes().then(() => ({ text: ['At ', eventually(hasBegun).then(sixMinutes), 'last.'] }));
  const id = await box.run();
  expect(box.entries(id, 'failure')).toEqual([]);
  expect(box.entries(id, 'reply')[0].parts).toEqual([{ type: 'text', text: 'At last.' }]);
});

test("requests go through the editor's proxy, else the environment's, and never for loopback", async () => {
  const [environments, editors] = [(await useServer()).play(lenient, []), (await useServer()).play(lenient, [])];
  const proxy = environments.url.replace('http://', '');
  const box = await useSandbox({ env: { http_proxy: proxy, HTTP_PROXY: proxy, no_proxy: '', NO_PROXY: '' } });
  const endpoint = (baseUrl: string) => ({ api: 'openai-compatible', baseUrl });
  box.configure({
    endpoints: {
      far: endpoint('http://models.invalid/v1'),
      secure: endpoint('https://models.invalid/v1'),
      test: endpoint(box.model.url),
    },
  });

  await box.run('Go', { settings: { model: 'far/m' } });
  await (await box.bus()).peer.request(giveKeys, { [EDITOR_PROXY.url]: editors.url.replace('//', '//me:hidden@') });
  await box.run('Go', { settings: { model: 'far/m' } });
  await box.run();

  for (const { requests } of [environments, editors]) {
    expect(requests.map(({ url }) => url)).toEqual(['http://models.invalid/v1/chat/completions']);
  }
  expect(editors.last.headers['proxy-authorization']).toBe(`Basic ${btoa('me:hidden')}`);
  expect(box.model.requests).toHaveLength(1);

  editors.answer = () => refusal(407, 'Who are you?');
  for (const model of ['far/m', 'secure/m']) {
    const { reason } = await box.reaches(await box.start('Go', { settings: { model } }), 'failed');
    expect(reason).toMatch(/^Your proxy answered 407/);
  }
  expect(new Set(editors.tunnels)).toEqual(new Set(['models.invalid:443']));
});
