/** What Logos learns from an endpoint and sends to it besides the conversation, and the commands that check one. */
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeEach, describe, expect, test } from 'vitest';
import { ifPresent } from '../../router/base/stored';
import { withoutKeys } from '../../tools/lib/config/environment';
import { askModel, giveKeys } from '../../tools/lib/contracts/model';
import { mockOllama } from '../support/mock-ollama';
import { anthropic, chunk, google, lenient, MockServer, openai, refusal } from '../support/mock-providers';
import { eventually, Sandbox } from '../support/sandbox';

const KEY = 'sk-test-0123456789abcdef';
const SECRET = 'gateway-secret-0123456789';
const variable = (name: string) => `\${${name}}`;

const server = await new MockServer(() => []).start();
const box = await Sandbox.create({
  env: { ANTHROPIC_API_KEY: KEY, OPENROUTER_API_KEY: KEY, GEMINI_API_KEY: KEY, GATEWAY_TOKEN: SECRET },
});
afterAll(() => box.dispose().then(() => server.close()));

let tests = 0;
/** Each test has an address of its own, since the model client keeps the list of each. */
function configure(custom = {}, more = {}) {
  const at = { baseUrl: `${server.url}/${tests}/v1` };
  const headers = { 'X-Gateway': `Bearer ${variable('env:GATEWAY_TOKEN')}` };
  const endpoints = {
    ...Object.fromEntries(['anthropic', 'openrouter', 'google', 'ollama'].map((name) => [name, at])),
    custom: { api: 'openai-compatible', ...at, ...custom },
    gateway: { api: 'openai-compatible', ...at, headers },
  };
  box.configure({ model: 'custom/m', endpoints, ...more });
}
configure();
const { peer } = await box.bus();

const lists = (...data: object[]) => {
  server.list = () => ({ status: 200, body: { data } });
};
beforeEach(() => {
  tests++;
  configure();
  server.requests.length = 0;
  server.list = () => refusal(404, 'Not found');
  server.play(lenient, []);
});

function ask(model: string, request = {}, options = {}) {
  const messages = [{ role: 'user', seq: 1, text: 'Hi' }];
  const whole = { model, effort: 'default', system: 'Be brief.', tools: [], messages, ...request };
  return peer.request(askModel, whole, { session: { id: `s${tests}`, blobs: box.paths('any').blobs }, ...options });
}

describe('headers', () => {
  test.each([anthropic, openai, google, lenient, { api: 'ollama' }])(
    'go with every request of $api',
    async (provider) => {
      const headers = { 'anthropic-workspace-id': 'wrkspc_1', Authorization: `Basic ${variable('GATEWAY_TOKEN')}` };
      configure({ api: provider.api, apiKeyEnv: 'ANTHROPIC_API_KEY', headers });
      server.listings.length = 0;
      if (provider.api === 'ollama') server.answer = mockOllama();
      else server.play(provider, []);
      expect(await ask('custom/qwen3')).toMatchObject({ type: 'reply' });
      for (const sent of [...server.requests, ...server.listings]) {
        expect(sent.headers).toMatchObject({ 'anthropic-workspace-id': 'wrkspc_1', authorization: `Basic ${SECRET}` });
      }
    },
  );

  test('a secret in one reaches no command, no transcript and no log, even if the server quotes it', async () => {
    const quoting = ({ headers }) => refusal(403, `Denied: ${headers['x-gateway']}`);
    server.list = quoting;
    server.answer = (request) =>
      server.requests.length > 1 ? quoting(request) : lenient.stream({ calls: [['shell', { command: 'env' }]] }, 0);
    const { code, stdout, stderr } = await box.logos('run', '--yes', '--model', 'gateway/m', 'Go');
    expect([code, stdout + stderr]).toEqual([1, expect.stringContaining('Denied: Bearer [key]')]);
    expect(JSON.stringify(server.last.body)).toContain('PATH=');
    const files = readdirSync(box.home, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
    expect(
      files.filter((file) => ifPresent(() => readFileSync(join(file.parentPath, file.name)))?.includes(SECRET)),
    ).toEqual([]);
  });

  test("a mistake in the config lets no secret through, and an MCP server's variables stay", () => {
    const [ours, theirs] = ['OURS', 'THEIRS'].map((name) => JSON.stringify({ headers: { a: variable(name) } }));
    box.write(join(box.home, 'config.json'), `{"mcpServers": {"s": ${theirs} "endpoints": {"e": ${ours}`);
    expect(withoutKeys({ OURS: '1', THEIRS: '2' }, box.home)).toEqual({ THEIRS: '2' });
  });

  test('a request waits for a missing secret, and names its variable', async () => {
    configure({ headers: { 'x-late': variable('LATE') } });
    const onProgress = ({ text }) => text.includes('set LATE') && peer.request(giveKeys, { LATE: 'here' });
    await ask('custom/m', {}, { onProgress });
    expect(server.last.headers['x-late']).toBe('here');
  });

  test('a key that needs a workspace gets advice', async () => {
    server.answer = () => refusal(400, 'anthropic-workspace-id is required when authenticating with this API key');
    expect(await ask('anthropic/m')).toMatchObject({ kind: 'fatal', message: expect.stringContaining('"headers"') });
  });
});

describe('context size and price', () => {
  test.each([
    ['anthropic/claude-next-9', anthropic, { id: 'claude-next-9-20270101', max_input_tokens: 70_000 }],
    ['openrouter/a/b:nitro', lenient, { id: 'a/b', context_length: 70_000 }],
    ['custom/vllm', lenient, { id: 'vllm', max_model_len: 70_000 }],
    ['custom/any-name', lenient, { id: 'x.gguf', meta: { n_ctx: 70_000, n_ctx_train: 131_072 } }],
  ])('%s has the size that its endpoint lists', async (model, provider, listed) => {
    lists(listed);
    server.play(provider, []);
    expect(await ask(model)).toMatchObject({ contextWindow: 70_000 });
  });

  test('so have a Gemini model, and one that LM Studio has loaded', async () => {
    const gemini = {
      name: 'models/gemini-9',
      inputTokenLimit: 70_000,
      supportedGenerationMethods: ['generateContent'],
    };
    server.list = () => ({ status: 200, body: { models: [gemini] } });
    server.play(google, []);
    expect(await ask('google/gemini-9')).toMatchObject({ contextWindow: 70_000 });

    const own = { id: 'm', max_context_length: 131_072, loaded_context_length: 8192 };
    const plain = { id: 'm', owned_by: 'organization_owner' };
    server.list = ({ url }) => ({ status: 200, body: { data: [url.includes('/api/v0/') ? own : plain] } });
    server.play(lenient, []);
    expect(await ask('custom/m')).toMatchObject({ contextWindow: 8192 });
  });

  test('a hosted list is fetched once, and a local server that restarts with another size is believed', async () => {
    server.listings.length = 0;
    lists({ id: 'm', context_length: 8192 });
    for (const _ of [1, 2]) await ask('openrouter/m');
    expect(server.listings).toHaveLength(1);
    await ask('custom/m');
    lists({ id: 'm', context_length: 32_768 });
    expect(await ask('custom/m')).toMatchObject({ contextWindow: 32_768 });
  });

  test('a listed price gives the cost, and a paid model with none counts at an assumed one', async () => {
    const pricing = { prompt: '0.000002', completion: '0.00001', input_cache_read: '0.000001' };
    lists({ id: 'a/new', pricing }, { id: 'a/auto', pricing: { prompt: '-1', completion: '-1' } });
    expect((await ask('openrouter/a/new')).usage.cost).toBeCloseTo(0.0019, 10);
    expect((await ask('openrouter/a/auto')).usage).toEqual({
      input: 1000,
      cached: 600,
      output: 50,
      assumedCost: 0.00355,
    });
    expect((await ask('custom/free')).usage).toEqual({ input: 1000, cached: 600, output: 50 });
  });

  test('a call that filled the context is cut off, whatever the server calls it', async () => {
    lists({ id: 'm', max_model_len: 1050 });
    server.play(lenient, [{ calls: [['look', { at: 1 }]] }]);
    expect(await ask('custom/m')).toMatchObject({ finish: 'length' });
  });

  test('a context that the instructions alone fill fails at once, with advice', async () => {
    server.answer = () => refusal(400, 'request (3000 tokens) exceeds the available context size (2048 tokens)');
    const { code, stdout, stderr } = await box.logos('run', 'Go');
    expect([code, stdout + stderr]).toEqual([1, expect.stringMatching(/context of 2048 tokens.*--ctx-size/)]);
    expect(server.requests).toHaveLength(1);
  });
});

describe('a session', () => {
  const tooLong = (size: number) => refusal(400, `This model's maximum context length is ${size} tokens.`);

  test('fails at once, with advice, if the context is full and nothing is left to compact', async () => {
    server.answer = () => refusal(400, 'Context size has been exceeded.');
    const { code, stdout, stderr } = await box.logos('run', 'Go');
    expect([code, stdout + stderr]).toEqual([1, expect.stringContaining('Give the model a larger context')]);
    expect(server.requests).toHaveLength(1);
  });

  test('keeps to a size that an error stated for the rest of the turn, and no longer', async () => {
    server.answer = ({ body }) =>
      JSON.stringify(body).length > 35_000 ? tooLong(10_000) : lenient.stream({ text: 'Hi' }, 0);
    const long = 'word '.repeat(10_000);
    const id = await box.run(long);
    expect(box.entries(id, 'prune')).toHaveLength(1);
    server.answer = () => lenient.stream({ text: 'Hi' }, 0);
    await box.steer(id, { type: 'input', text: long });
    await eventually(() => box.entries(id, 'end').length === 2);
    expect(server.last.body.messages.at(-1).content).toContain(long.trim());
  });

  test('on a paid model with no known price pauses at the spending limit, and says that the price is assumed', async () => {
    configure({}, { limits: { dollars: 0.005 } });
    server.answer = () => lenient.stream({ calls: [['list_files', {}]] }, 0);
    const { code, stdout, stderr } = await box.logos('run', '--model', 'openrouter/a/new', 'Go');
    expect([code, stdout + stderr]).toEqual([3, expect.stringContaining("The model's price is not known")]);
    expect(server.requests).toHaveLength(2);
  });
});

describe('the length of a reply', () => {
  test.each([
    ['claude-opus-5-5', { max_tokens: 64_000, thinking: { type: 'adaptive', display: 'summarized' } }],
    ['claude-opus-4-8', { max_tokens: 64_000, thinking: undefined }],
    ['glm-5', { max_tokens: 32_000, thinking: undefined }],
  ])('%s is asked for %j by default', async (id, expected) => {
    server.play(anthropic, []);
    await ask(`anthropic/${id}`);
    const { max_tokens, thinking } = server.last.body;
    expect({ max_tokens, thinking }).toEqual(expected);
  });

  test('a model that takes less is asked for less from then on', async () => {
    server.answer = ({ body }) =>
      body.max_tokens > 8192
        ? refusal(400, 'max_tokens: 32000 > 8192, which is the maximum allowed number of output tokens for m')
        : anthropic.stream({ text: 'Hi' }, 0);
    for (const _ of [1, 2]) await ask('anthropic/m');
    expect(server.requests.map(({ body }) => body.max_tokens)).toEqual([32_000, 8192, 8192]);
  });

  test('OpenRouter is asked for what the credit covers, for as long as it is short', async () => {
    const withCredit = async (tokens: number) => {
      const said = `This request requires more credits, or fewer max_tokens. You requested up to 65536 tokens, but can only afford ${tokens}.`;
      server.answer = ({ body }) =>
        (body.max_tokens ?? 65_536) > tokens ? refusal(402, said) : [chunk({ content: 'Hi' }, 'stop')];
      const answer = await ask('openrouter/a/b');
      return answer.message ?? server.last.body.max_tokens;
    };
    expect(await withCredit(10_000)).toBe(9000);
    expect(await withCredit(100_000)).toBeUndefined();
    expect(await withCredit(200)).toContain('can only afford 200');
  });

  test('thinking that is not shown is called thinking, and is not taken for a silence', async () => {
    configure({ api: 'anthropic', firstTokenSeconds: 0.4, silenceSeconds: 0.01 });
    server.answer = () => [...anthropic.stream({ thought: 'Hmm.' }, 0).slice(0, 2), new Promise(() => {})];
    const waits = [];
    const answer = await ask('custom/m', {}, { onProgress: ({ text }) => waits.push(text) });
    expect(waits).toContainEqual(expect.stringContaining('is thinking'));
    expect(answer.message).toContain('firstTokenSeconds');
  });
});

describe('logos models', () => {
  test('lists the models that can call tools, newest first, with sizes and prices', async () => {
    const pricing = { prompt: '0.0000011', completion: '0.0000044' };
    lists(
      { id: 'a/old', created: 1 },
      { id: 'a/new', name: 'New\u001b[2J', created: 2, context_length: 200_000, pricing },
      { id: 'a/no-tools', supported_parameters: [] },
      { id: 'text-embedding-3' },
    );
    const { stdout } = await box.logos('models', 'openrouter');
    expect(stdout).toMatch(
      /^openrouter\/a\/new +New\S+2J · 200K tokens · \$1.1 in, \$4.4 out per million\nopenrouter\/a\/old\n$/,
    );
    expect(stdout).not.toContain('\u001b');
  });

  test('with no endpoint named, lists those that are set up, and gives the reason of one that refuses', async () => {
    server.list = ({ headers }) =>
      headers['x-api-key']
        ? refusal(403, 'Your region is not served.')
        : { status: 200, body: { data: [{ id: 'm' }] } };
    const { code, stdout, stderr } = await box.logos('models', '--json');
    const names = JSON.parse(stdout).map(({ model }) => model);
    expect(names).toEqual(['google/m', 'openrouter/m', 'ollama/m', 'custom/m', 'gateway/m']);
    expect([code, stderr]).toEqual([1, `anthropic: ${server.url} answered 403: Your region is not served.\n`]);
  });
});

describe('logos doctor', () => {
  async function doctor(...args: string[]) {
    const { code, stdout } = await box.logos('doctor', '--json', ...args);
    return {
      code,
      ...Object.fromEntries(JSON.parse(stdout).map((one) => [one.check, `${one.status}: ${one.message}`])),
    };
  }
  const saying = (pattern: RegExp) => expect.stringMatching(pattern);

  test('passes a set-up that works, and does not claim a sandbox', async () => {
    await ask('custom/m');
    lists({ id: 'm', max_model_len: 32_768 });
    server.play(lenient, [{ calls: [['read_file', { file_path: 'notes.txt' }]] }]);
    const ok = saying(/^ok/);
    expect(await doctor()).toEqual({
      ...{ code: 0, git: ok, ripgrep: ok, config: ok, key: ok, endpoint: ok, 'tool call': ok, context: ok },
      sandbox: saying(/^note: Logos has no sandbox.*This system/),
    });
  });

  test('says what is wrong and how to mend it', async () => {
    expect(await doctor()).toMatchObject({ code: 1, 'tool call': saying(/^failed.*called no tool.*Done\. Choose/) });
    expect(await doctor('--model', 'openai/m')).toMatchObject({ key: saying(/^failed.*set OPENAI_API_KEY/) });
    server.list = () => refusal(401, `No such key: ${KEY}`);
    expect(await doctor('--model', 'anthropic/m')).toMatchObject({
      key: saying(/refused that key: No such key: \[key\]/),
    });
    configure({ baseUrl: server.url.replace('http', 'https') });
    expect(await doctor()).toMatchObject({ endpoint: saying(/^failed.*does not speak HTTPS/) });
    configure({ headers: { 'x-a': 'one\ntwo' } });
    expect(await doctor()).toMatchObject({ config: saying(/^failed.*on one line/), git: saying(/^ok/) });
  });
});
