/** Choosing a model in the real editor, and running a session on one of the editor's own. */
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { putImage } from '../../router/journal/blobs';
import { readConfig } from '../../tools/lib/config/config';
import { askModel } from '../../tools/lib/contracts/model';
import { createSession } from '../../tools/lib/sessions/folder';
import { anthropic, lenient, MockServer, refusal } from '../support/mock-providers';
import { eventually } from '../support/sandbox';
import { useEditor } from './support/editor';

const KEY = 'sk-0123456789abcdef';
const hasKey = (headers) => [headers['x-api-key'], headers.authorization].some((sent) => sent?.endsWith(KEY));
const server = await new MockServer(({ headers }) =>
  hasKey(headers)
    ? ('anthropic-version' in headers ? anthropic : lenient).stream({ text: 'Hello.' }, 0)
    : refusal(401, 'No.'),
).start();
server.list = ({ url, headers }) => {
  if (url.startsWith('/guarded') && headers['x-team'] !== KEY) return refusal(403, 'Name your team in x-team.');
  if (url.startsWith('/guarded')) return { status: 200, body: { data: [{ id: 'guarded-model' }] } };
  if (!hasKey(headers)) return refusal(401, 'No.');
  if (!('anthropic-version' in headers))
    return { status: 200, body: { data: [{ id: 'team/coder' }, { id: 'text-embedding' }] } };
  if (url.startsWith('/linked') && !headers['anthropic-workspace-id']) {
    return refusal(400, 'anthropic-workspace-id is required when authenticating with an identity-linked API key');
  }
  const data = [{ id: 'claude-haiku-4-5', display_name: 'Claude Haiku 4.5', max_input_tokens: 200_000 }];
  return { status: 200, body: { data } };
};
const [editorsProxy, otherProxy] = await Promise.all(
  [1, 2].map(() => new MockServer(() => []).play(lenient, []).start()),
);
afterAll(() => [server, editorsProxy, otherProxy].map((mock) => mock.close()));

const editor = await useEditor({
  files: { 'a.txt': 'alpha' },
  settings: { 'http.proxy': editorsProxy.url },
  env: { http_proxy: otherProxy.url, HTTP_PROXY: otherProxy.url },
  extensions: ['test/fixtures/model-provider'],
  prepare({ home }) {
    const endpoints = {
      anthropic: { baseUrl: `${server.url}/anthropic` },
      linked: { api: 'anthropic', baseUrl: `${server.url}/linked`, apiKeyEnv: 'LINKED_KEY' },
      mistyped: { api: 'openai-compatible', baseUrl: `${server.url.replace('http', 'https')}/guarded` },
      far: { api: 'openai-compatible', baseUrl: 'http://models.invalid/v1' },
    };
    const config = `{\n  // Mine.\n  "endpoints": ${JSON.stringify(endpoints)}\n}\n`;
    writeFileSync(join(home, 'config.json'), config);
  },
});
const { box } = editor;

await editor.openSidebar();

const chosen = (model: string) => expect.poll(() => readConfig(box.home).model).toBe(model);
async function chooseProvider(name: string) {
  await editor.command('Logos: Choose Model');
  await editor.page.getByPlaceholder('Who serves the model?').fill(name);
  await editor.pick(name);
}
const onEditorsModel = { settings: { model: 'vscode/acme/sage' } };
const lastWords = (id: string) => box.entries(id, 'reply').at(-1).parts[0].text;

test('a newcomer gets from a server address to a first answer, and the key stays out of the config', async () => {
  await editor.command('Logos: Choose Model');
  await editor.page.getByPlaceholder('Who serves the model?').waitFor();
  await editor.screenshot('models-providers');
  await editor.pick('Another server');
  await editor.answer('The address of the server', `${server.url}/v1/chat/completions`);
  await editor.answer('asks for a key', 'sk-wrong');
  await editor.answer('refused that key', ` ${KEY} `);
  await editor.page.getByPlaceholder('Which model?').waitFor();
  expect(await editor.page.locator('.quick-input-list').innerText()).not.toContain('embedding');
  await editor.pick('team/coder');
  await editor.page.getByPlaceholder('How hard should the model think?').waitFor();
  await editor.screenshot('choose effort');
  await editor.pick('High effort');
  await chosen('local/team/coder');

  expect(lastWords(await box.run())).toBe('Hello.');
  expect(server.last.body).toMatchObject({ model: 'team/coder', reasoning_effort: 'high' });
  const config = readFileSync(join(box.home, 'config.json'), 'utf8');
  expect(config).toContain('// Mine.');
  expect(config).not.toContain(KEY);
});

test('a session that waits for a key wakes when it is entered, and waits again once it is forgotten', async () => {
  const settings = { model: 'anthropic/claude-haiku-4-5' };
  const id = await box.start('Hi', { settings });
  await box.reaches(id, 'waiting');
  await chooseProvider('Anthropic');
  await editor.answer('Paste your key for Anthropic', KEY);
  await editor.page.getByPlaceholder('Which model?').waitFor();
  await editor.screenshot('models-list');
  await editor.pick('Claude Haiku 4.5');
  await editor.pick('default');
  await chosen(settings.model);
  await box.reaches(id, 'idle');

  await chooseProvider('Anthropic');
  await editor.pick('Forget the stored key');
  const { peer } = await box.bus();
  const request = { ...settings, effort: 'default', system: '', tools: [], messages: [] };
  await eventually(async () => {
    const stop = new AbortController();
    const onProgress = ({ text }) => text.includes('no key') && stop.abort();
    await peer.request(askModel, request, { signal: stop.signal, onProgress });
    return stop.signal.aborted;
  });
});

test("a server's reason is shown, and a key that was entered outlives Escape", async () => {
  await chooseProvider('linked');
  await editor.pick('Enter a key');
  await editor.answer('Paste your key', 'sk-wrong');
  await editor.answer('refused that key', KEY);
  await editor.page.getByPlaceholder(/answered 400: anthropic-workspace-id is required/).waitFor();
  await editor.screenshot('models-reason');
  await editor.input.press('Escape');

  await chooseProvider('linked');
  await editor.pick('Enter a workspace ID');
  await editor.answer('The ID of your workspace', 'wrkspc_1');
  await editor.page.getByPlaceholder('Which model?').waitFor();
  await editor.input.press('Escape');
  expect(lastWords(await box.run('Hi', { settings: { model: 'linked/claude-haiku-4-5' } }))).toBe('Hello.');
  expect(server.last.headers).toMatchObject({ 'x-api-key': KEY, 'anthropic-workspace-id': 'wrkspc_1' });
});

test('a wrong address is explained and can be changed, a header is kept secret, and the server can be removed', async () => {
  await chooseProvider('mistyped');
  await editor.page.getByPlaceholder(/does not speak HTTPS/).waitFor();
  await editor.screenshot('models-wrong-address');
  await editor.pick('Change the address');
  await editor.answer('The address of the server', `${server.url}/guarded`);
  await editor.page.getByPlaceholder(/answered 403: Name your team/).waitFor();
  await editor.pick('Set a header');
  await editor.answer('The name of a header', 'x-team');
  await editor.answer('Enter the value of x-team', KEY);
  await editor.pick('guarded-model');
  await editor.pick('default');
  await chosen('mistyped/guarded-model');
  await box.reaches(await box.start(), 'failed');
  expect(server.last).toMatchObject({ url: '/guarded/chat/completions', headers: { 'x-team': KEY } });
  expect(readFileSync(join(box.home, 'config.json'), 'utf8')).not.toContain(KEY);

  await chooseProvider('mistyped');
  await editor.pick('Remove this server');
  await editor.page.locator('.monaco-dialog-box').getByRole('button', { name: 'Remove' }).click();
  await chosen(undefined);
  expect(readConfig(box.home).endpoints).not.toHaveProperty('mistyped');
});

test("the editor's proxy setting reaches the model client", async () => {
  editorsProxy.requests.length = 0;
  await box.run('Go', { settings: { model: 'far/m' } });
  expect(editorsProxy.requests.map(({ url }) => url)).toEqual(['http://models.invalid/v1/chat/completions']);
});

test("one of the editor's models becomes the model of the open session, and calls tools", async () => {
  const id = await box.run('Switch me', { settings: { model: 'far/m' } });
  await editor.row('Sessions', 'Switch me').click();
  await editor.page.locator('.tab.active', { hasText: 'Switch me' }).waitFor();
  await chooseProvider("The editor's models");
  await editor.pick('Acme Sage');
  await eventually(() => box.entries(id, 'settings').at(-1).model === 'vscode/acme/sage');

  await box.steer(id, { type: 'input', text: 'Read it' });
  await box.reaches(id, 'idle');
  expect(lastWords(id)).toMatch(/^acme-1 a\.txt: .*alpha/s);
  expect(box.entries(id, 'reply').at(-1)).toMatchObject({ contextWindow: 64_000 });
  expect(box.entries(id, 'reply').at(-1).usage.input).toBeGreaterThan(100);
  await editor.command('View: Close All Editors');
});

test("an editor's model sees an image, and one that the editor cannot read is left out", async () => {
  const show = async (content: string | Buffer) => {
    const id = createSession(box.workspace);
    const images = [{ blob: await putImage(box.paths(id).blobs, Buffer.from(content)), mediaType: 'image/png' }];
    await box.steer(id, { type: 'input', text: 'See', images, ...onEditorsModel });
    await box.reaches(id, 'idle');
    return lastWords(id);
  };
  const picture = await editor.page.screenshot({ clip: { x: 0, y: 0, width: 8, height: 8 } });
  expect(await show(picture)).toBe(`image/png of ${picture.length} bytes`);
  expect(await show('not a picture')).toBe('No image.');
});

test("an editor's model that refuses fails the turn in its own words, and one that hangs can be stopped", async () => {
  const refused = await box.start('Refuse', onEditorsModel);
  await box.reaches(refused, 'failed');
  expect(box.entries(refused, 'failure')).toMatchObject([{ message: expect.stringContaining('quota is used up') }]);

  const overQuota = await box.start('Exceed the quota', onEditorsModel);
  await box.reaches(overQuota, 'failed');
  expect(box.entries(overQuota, 'failure')).toMatchObject([
    { kind: 'fatal', message: expect.stringContaining('monthly') },
  ]);

  const long = await box.start('Ramble', onEditorsModel);
  const cutOff = await eventually(() => box.entries(long, 'reply')[0]);
  expect(cutOff).toMatchObject({ finish: 'length', parts: [{ text: 'On and on' }] });
  await box.steer(long, { type: 'stop' });

  const hung = await box.start('Hang', onEditorsModel);
  await eventually(() => box.entries(hung, 'delta').length);
  await box.steer(hung, { type: 'stop' });
  await box.reaches(hung, 'stopped');
});

test('with the window closed a session on such a model waits and says so, and it wakes when one opens', async () => {
  const { peer } = await box.bus();
  const window = peer.table.nodes.find(({ id }) => id.startsWith('editor:'));
  const address = editor.page.url();
  await editor.page.goto('about:blank');
  await eventually(() => !peer.table.nodes.some(({ id }) => id === window.id));
  const id = await box.start('Read it', onEditorsModel);
  expect(await box.reaches(id, 'waiting')).toMatchObject({ reason: expect.stringContaining('Open this folder') });
  await editor.page.goto(address);
  await editor.ready();
  await editor.openSidebar();
  await box.reaches(id, 'idle');
  expect(lastWords(id)).toContain('alpha');
});
