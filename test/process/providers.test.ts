/** What the model client sends to each provider, and what it makes of the answers. One bus serves every test. */
import fc from 'fast-check';
import { afterAll, beforeEach, describe, expect, test } from 'vitest';
import { putImage } from '../../router/journal/blobs';
import { askModel, giveKeys } from '../../tools/lib/contracts/model';
import { mockOllama } from '../support/mock-ollama';
import {
  anthropic,
  chunk,
  deepseek,
  google,
  lenient,
  MockServer,
  mistral,
  openai,
  refusal,
  signatureOf,
} from '../support/mock-providers';
import { Sandbox } from '../support/sandbox';

const KEY = 'sk-test-0123456789abcdef';
const box = await Sandbox.create({
  env: {
    ANTHROPIC_API_KEY: KEY,
    OPENAI_API_KEY: KEY,
    GOOGLE_GENERATIVE_AI_API_KEY: KEY,
    OPENROUTER_API_KEY: KEY,
    DEEPSEEK_API_KEY: KEY,
  },
});
const server = await new MockServer(() => []).start();
afterAll(() => box.dispose().then(() => server.close()));
const { peer } = await box.bus();

const at = { baseUrl: `${server.url}/v1` };
const custom = { api: 'openai-compatible', ...at };
const configure = (more = {}) =>
  box.configure({
    endpoints: { anthropic: at, openai: at, google: at, deepseek: at, openrouter: at, ollama: at, custom, ...more },
  });

/** The model client remembers what it learns of an address. */
const ownAddress = () => ({ baseUrl: `${server.url}/${sessions}/v1` });

const blobs = box.paths('any').blobs;
let sessions = 0;
beforeEach(() => {
  configure();
  sessions++;
  server.requests.length = 0;
  server.refused.length = 0;
});

const user = (text: string, images?: object[]) => ({ role: 'user', seq: 1, text, images });
const tool = (name: string, input = {}) => ({ name, description: 'A tool.', input });
const png = { blob: await putImage(blobs, Buffer.from('pixels')), mediaType: 'image/png', name: 'shot.png' };

function ask(model: string, request = {}, options = {}) {
  const whole = {
    model,
    effort: 'default',
    system: 'Be brief.',
    tools: [tool('look')],
    messages: [user('Hi')],
    ...request,
  };
  return peer.request(askModel, whole, { session: { id: `s${sessions}`, blobs }, ...options });
}

/** A reply as the harness records it, followed by the results of its calls. */
function recorded(model: string, parts, seq = 2) {
  const numbered = parts.map((part, n) => (part.type === 'call' ? { ...part, id: `c${seq * 10 + n}` } : part));
  const results = numbered
    .filter(({ id }) => id)
    .map(({ id, name }) => ({ role: 'tool', seq, call: id, name, text: 'Seen.' }));
  return [{ role: 'assistant', seq, model, parts: numbered }, ...results];
}

const PROVIDERS = { anthropic, openai, google, deepseek, custom: mistral };
const MODELS = Object.entries(PROVIDERS).map(([name, provider]) => ({ model: `${name}/${provider.model}`, provider }));
const THINKS = {
  thought: 'A private thought.',
  text: 'Looking.',
  calls: [
    ['look', { at: 1 }],
    ['look', { at: 2 }],
  ],
};

describe.each(MODELS)('$model', ({ model, provider }) => {
  test('a reply streams, and comes back whole with its usage', async () => {
    server.play(provider, [THINKS]);
    const streamed = [];
    const answer = await ask(model, {}, { onProgress: ({ channel, text }) => streamed.push([channel, text]) });
    expect(streamed).toEqual([
      ['reasoning', THINKS.thought],
      ['text', THINKS.text],
    ]);
    expect(answer).toMatchObject({
      finish: 'stop',
      usage: { input: 1000, cached: 600, output: 50 },
      parts: [{ text: THINKS.thought }, { text: THINKS.text }, { name: 'look', args: { at: 1 } }, { args: { at: 2 } }],
    });
  });

  test('every other provider takes over in mid-turn, and is shown nothing of the reasoning', async () => {
    server.play(provider, [THINKS]);
    const messages = [user('Hi'), ...recorded(model, (await ask(model)).parts)];
    for (const other of MODELS.filter((other) => other.model !== model)) {
      server.play(other.provider, []);
      server.requests.length = 0;
      expect(await ask(other.model, { messages, effort: 'high' })).toMatchObject({ parts: [{ text: 'Done.' }] });
      expect(JSON.stringify(server.requests)).not.toMatch(/private thought|signed:/);
    }
  });

  test('a stream that is cut off anywhere is a transient failure, never half a reply', async () => {
    const events = provider.stream(THINKS, 0).filter((event) => typeof event !== 'string');
    for (let length = 0; length < events.length; length++) {
      server.answer = () => events.slice(0, length);
      expect(await ask(model)).toMatchObject({ type: 'failure', kind: 'transient' });
    }
  });

  test('no history that a session can have is refused', async () => {
    const text = fc.constantFrom('', ' \n', 'words', 'half an emoji \ud83d', '\udc00');
    const image = fc.constantFrom(png, { ...png, mediaType: 'image/svg+xml' }, { ...png, blob: '0'.repeat(64) });
    const images = fc.option(fc.array(image, { maxLength: 2 }), { nil: undefined });
    const part = fc.oneof(
      fc.record({ type: fc.constantFrom('text', 'reasoning'), text }),
      fc.record({
        type: fc.constant('call'),
        name: fc.constantFrom('look', 'a.b c', '', '9'.repeat(80)),
        args: fc.constant({}),
        malformed: fc.constantFrom(undefined, undefined, 'words'),
        providerId: fc.constantFrom(undefined, 'abcdEFGH0', 'c00000020', 'no such id!'),
      }),
    );
    const step = fc.record({
      text,
      images,
      by: fc.constantFrom('user', model, 'other/model'),
      parts: fc.array(part, { maxLength: 3 }),
    });
    server.play(provider, []);
    await fc.assert(
      fc.asyncProperty(fc.array(step, { maxLength: 5 }), async (steps) => {
        const messages = steps.flatMap(({ by, text, images, parts }, n) =>
          by === 'user'
            ? [user(text, images)]
            : recorded(by, parts, n + 2).map((message) => (message.call ? { ...message, text, images } : message)),
        );
        expect(await ask(model, { messages })).toMatchObject({ type: 'reply' });
      }),
      { seed: 7, numRuns: 40 },
    );
  });
});

describe('reasoning', () => {
  test.each(MODELS.slice(0, 3))('$model gets its signature back unchanged', async ({ model, provider }) => {
    server.play(provider, [THINKS]);
    await ask(model, { messages: [user('Hi'), ...recorded(model, (await ask(model)).parts)] });
    expect(JSON.stringify(server.last.body)).toContain(signatureOf(THINKS.thought));
    expect(server.refused).toEqual([]);
  });

  test('a signature that is no longer accepted is left out from then on, and later ones are kept', async () => {
    const model = 'anthropic/claude-opus-5-5';
    server.play(anthropic, [THINKS, THINKS]);
    const { parts } = await ask(model);
    const stale = [
      user('Hi'),
      ...recorded(model, [{ ...parts[0], opaque: { anthropic: { signature: 'old' } } }, parts[2]]),
    ];
    const second = await ask(model, { messages: stale });
    await ask(model, { messages: [...stale, ...recorded(model, second.parts, 3)] });
    expect(server.refused).toHaveLength(1);
    const replies = server.last.body.messages.filter(({ role }) => role === 'assistant');
    expect(replies.map(({ content }) => content[0].type)).toEqual(['tool_use', 'thinking']);
  });

  test("OpenRouter's reasoning goes back in the fields that it came in, joined into whole blocks", async () => {
    const model = 'openrouter/anthropic/claude-opus-5';
    const detail = (fields) => ({
      reasoning_details: [{ type: 'reasoning.text', index: 0, format: 'claude', ...fields }],
    });
    server.answer = () => [
      chunk({ reasoning: 'One, ', ...detail({ text: 'One, ', signature: '' }) }),
      chunk({ reasoning: 'two.', ...detail({ text: 'two.' }) }),
      chunk(detail({ signature: 'sealed' })),
      chunk({ content: 'Three.' }, 'stop', { prompt_tokens: 9, completion_tokens: 3, cost: 0.25 }),
    ];
    const { parts, usage } = await ask(model);
    await ask(model, { effort: 'low', messages: [user('Hi'), ...recorded(model, parts), user('More')] });
    expect(usage.cost).toBe(0.25);
    expect(server.last.body).toMatchObject({ reasoning: { effort: 'low' }, cache_control: { type: 'ephemeral' } });
    expect(server.last.body.messages[2]).toEqual({
      role: 'assistant',
      content: 'Three.',
      reasoning: 'One, two.',
      ...detail({ text: 'One, two.', signature: 'sealed' }),
    });
  });

  test.each([
    ['anthropic/claude-sonnet-4-5-20250929', anthropic, { thinking: { type: 'enabled', budget_tokens: 8192 } }],
    ['anthropic/claude-opus-4-20250514', anthropic, { thinking: { type: 'enabled' } }],
    ['anthropic/claude-opus-4-6', anthropic, { thinking: { type: 'adaptive' }, output_config: { effort: 'medium' } }],
    [
      'openai/gpt-5.1',
      openai,
      { reasoning: { effort: 'medium' }, store: false, include: ['reasoning.encrypted_content'] },
    ],
    ['google/gemini-2.5-pro', google, { generationConfig: { thinkingConfig: { thinkingBudget: 8192 } } }],
    ['google/gemini-3-flash', google, { generationConfig: { thinkingConfig: { thinkingLevel: 'medium' } } }],
    ['custom/any', lenient, { reasoning_effort: 'medium' }],
  ])('%s is told the effort in its own terms', async (model, provider, fields) => {
    server.play(provider, []);
    await ask(model, { effort: 'medium' });
    expect(server.last.body).toMatchObject(fields);
  });

  test('what a server has refused once is not sent to it again', async () => {
    server.play(mistral, []);
    await ask('custom/m', { effort: 'high' });
    await ask('custom/m', { effort: 'high' });
    expect(server.refused).toHaveLength(2);
    expect(server.requests).toHaveLength(4);
  });
});

describe('streamed calls', () => {
  const piece = (name, args, more = {}) => chunk({ tool_calls: [{ function: { name, arguments: args }, ...more }] });
  const halves = (more = (_n: number) => ({}), repeated = undefined) =>
    [1, 2].flatMap((n) => [
      piece('look', '', more(n)),
      piece(repeated, '{"at":', more(n)),
      piece(repeated, `${n}}`, more(n)),
    ]);

  test.each(
    Object.entries({
      'whole, with no index and no id': [piece('look', '{"at":1}'), piece('look', '{"at":2}')],
      'in pieces, with no index and no id': halves(),
      'in pieces, all at index 0': halves(() => ({ index: 0 })),
      'in pieces, with ids alone': halves((n) => ({ id: `id${n}` })),
      'in pieces, with one id for all': halves((n) => ({ id: 'same', index: n })),
      'with an empty id and name on later pieces': halves((index) => ({ id: '', index }), ''),
      'with the name on every piece': halves((n) => ({ id: `id${n}`, index: n }), 'look'),
      'with a closing piece that repeats id and name': [1, 2].flatMap((n) =>
        [`{"at":${n}}`, ''].map((args) => piece('look', args, { id: `id${n}` })),
      ),
      interleaved: [0, 3, 1, 4, 2, 5].map((n) => halves((index) => ({ index }))[n]),
    }),
  )('are told apart when they come %s', async (_, pieces) => {
    server.answer = () => [...pieces, chunk({}, 'tool_calls')];
    expect((await ask('custom/m')).parts).toMatchObject([
      { name: 'look', args: { at: 1 } },
      { name: 'look', args: { at: 2 } },
    ]);
  });

  test('arguments that are no JSON object are passed on as they were written', async () => {
    server.answer = () => [
      piece('look', '', { index: 0 }),
      piece('look', '{"at": "cut', { index: 1 }),
      chunk({}, 'length'),
    ];
    const { parts, finish } = await ask('custom/m');
    expect([finish, ...parts.map(({ malformed }) => malformed)]).toEqual(['length', undefined, '{"at": "cut']);
  });

  test('reasoning and a call inside the text come back as parts, and are not streamed as text', async () => {
    const pieces = ['<think>Hmm.</thi', 'nk>Looking.<tool_', 'call>{"name": "look", "arguments": {"at": 1,}}'];
    server.answer = () => [...pieces.map((content) => chunk({ content })), chunk({}, 'stop')];
    const streamed = [];
    const { parts } = await ask('custom/m', {}, { onProgress: ({ channel, text }) => streamed.push([channel, text]) });
    expect(parts).toMatchObject([{ text: 'Hmm.' }, { text: 'Looking.' }, { name: 'look', args: { at: 1 } }]);
    expect(streamed).toEqual([
      ['reasoning', 'Hmm.'],
      ['text', 'Looking.'],
    ]);
  });

  test('a tool whose name no provider takes is offered under another, and called under its own', async () => {
    server.answer = ({ body }) => lenient.stream({ calls: [[body.tools[0].function.name, {}]] }, 0);
    const { parts } = await ask('custom/m', { tools: [tool('weather.today')] });
    expect(server.last.body.tools[0].function).toMatchObject({
      name: expect.stringMatching(/^\w+$/),
      parameters: { type: 'object' },
    });
    expect(parts[0].name).toBe('weather.today');
  });
});

describe('caching and cost', () => {
  test('Anthropic is asked to cache the system prompt, the previous request and this one', async () => {
    const model = 'anthropic/claude-sonnet-4-5';
    server.play(anthropic, [THINKS]);
    await ask(model, { messages: [user('Hi'), ...recorded(model, (await ask(model)).parts)] });
    const { system, messages } = server.last.body;
    const marks = [system, ...messages.map(({ content }) => content)].map(
      (blocks) => blocks.at(-1).cache_control?.type,
    );
    expect(marks).toEqual(['ephemeral', 'ephemeral', undefined, 'ephemeral']);
  });

  test('a listed model has its price and its context window', async () => {
    server.play(anthropic, []);
    const { usage, contextWindow } = await ask('anthropic/claude-haiku-4-5');
    expect(usage.cost).toBeCloseTo((300 * 1 + 100 * 1.25 + 600 * 0.1 + 50 * 5) / 1e6, 10);
    expect(contextWindow).toBe(200_000);
  });

  test("another has none, unless the person's config gives them", async () => {
    server.play(lenient, []);
    expect(await ask('custom/gpt-4o')).toEqual(
      expect.objectContaining({ usage: { input: 1000, cached: 600, output: 50 } }),
    );
    configure({ custom: { ...custom, contextWindow: 9000, prices: { m: { input: 2, cacheRead: 1, output: 10 } } } });
    expect(await ask('custom/m')).toMatchObject({ contextWindow: 9000, usage: { cost: 0.0019 } });
  });

  test('reasoning that is counted only in the total is output, and a server that counts nothing is estimated', async () => {
    server.answer = () => [
      chunk({ content: 'Hi' }, 'stop', { prompt_tokens: 30, completion_tokens: 5, total_tokens: 75 }),
    ];
    expect((await ask('custom/m')).usage.output).toBe(45);
    server.answer = () => [chunk({ content: 'Hi' }, 'stop')];
    expect((await ask('custom/m', { system: 'word '.repeat(800) })).usage.input).toBeGreaterThan(1000);
  });
});

describe('Ollama', () => {
  const model = 'ollama/Qwen3';
  const lastChat = () => server.requests.findLast(({ url }) => url.endsWith('/api/chat'))?.body;

  beforeEach(() => configure({ ollama: ownAddress() }));

  test.each([
    [64_000, [64_000], [64_000]],
    [4096, [4096, 32_768], [32_768]],
  ])(
    'with a default context of %i the model is loaded with %j, and after a pause with %j',
    async (context, ...sizes) => {
      for (const expected of sizes) {
        const loads = [];
        server.answer = mockOllama({ context, loads });
        await ask(model);
        await ask(model);
        expect(loads).toEqual(expected);
      }
    },
  );

  test('a reply comes back whole, and goes out again with its reasoning and the result of its call', async () => {
    server.answer = mockOllama();
    const answer = await ask(model, { effort: 'high' });
    expect(answer).toMatchObject({ finish: 'stop', usage: { input: 11, output: 5 } });
    await ask(model, { messages: [user('Hi'), ...recorded(model, answer.parts)] });
    const tool_calls = [{ id: 'call_a', function: { name: 'look', arguments: { at: 1 } } }];
    expect(lastChat()).toMatchObject({ shift: false, tools: [{ function: { name: 'look' } }] });
    expect(lastChat().messages.slice(2)).toMatchObject([
      { role: 'assistant', thinking: 'Hmm.', content: 'Looking.', tool_calls },
      { role: 'tool', tool_name: 'look', tool_call_id: 'call_a' },
    ]);
  });

  test.each([
    [{}, undefined, 32_768],
    [{}, 10_000, 10_000],
    [{ trainedFor: 8192 }, undefined, 8192],
    [{ context: 64_000 }, undefined, 64_000],
    [{ context: 64_000 }, 100_000, 100_000],
  ])('with %o and a configured context of %s, the model gets %i tokens', async (ollama, contextWindow, given) => {
    configure({ ollama: { ...ownAddress(), contextWindow } });
    server.answer = mockOllama(ollama);
    for (const _ of [1, 2]) expect(await ask(model)).toMatchObject({ type: 'reply', contextWindow: given });
  });

  test('no reply is made from a part of the session', async () => {
    const full = { kind: 'context', contextWindow: 8192 };
    const [dense, long] = ['x'.repeat(9000), 'word '.repeat(8000)];
    server.answer = mockOllama({ context: 8192 });
    expect(await ask(model, { messages: [user(dense)] })).toMatchObject(full);
    expect(await ask(model, { system: long })).toMatchObject({
      kind: 'fatal',
      message: expect.stringContaining('OLLAMA_CONTEXT_LENGTH'),
    });
    server.answer = mockOllama({ context: 8192, isOld: true });
    expect(await ask(model, { messages: [user(long)] })).toMatchObject(full);
  });

  test('an image is sent only to a model that can see it', async () => {
    const messages = [user('Look', [png])];
    server.answer = mockOllama();
    expect(await ask(model, { messages })).toMatchObject({ kind: 'image', message: `${model} cannot see images.` });
    expect(lastChat()).toBeUndefined();
    server.answer = mockOllama({ capabilities: ['vision'] });
    await ask(model, { messages });
    expect(lastChat().messages[1].images).toEqual([btoa('pixels')]);
  });

  test.each([
    [['{"error":"the runner has crashed"}\n'], 'the runner has crashed'],
    [[], 'cut off'],
  ])('a reply that ends in %j is asked for again', async (ending, words) => {
    const ollama = mockOllama();
    server.answer = (request) => {
      const answer = ollama(request);
      return Array.isArray(answer) ? [answer[0], ...ending] : answer;
    };
    expect(await ask(model)).toMatchObject({ kind: 'transient', message: expect.stringContaining(words) });
  });

  test('behind a server that passes on only chat completions, it is asked that way', async () => {
    server.answer = ({ url }) =>
      url.endsWith('/api/ps') ? refusal(404, 'Not found') : lenient.stream({ text: 'Hi' }, 0);
    expect(await ask(model)).toMatchObject({ parts: [{ text: 'Hi' }] });
  });
});

describe('failures', () => {
  const tools = [tool('look'), tool('draw_image')];
  const google400 = (message: string) => ({
    status: 400,
    body: { error: { code: 400, message, status: 'INVALID_ARGUMENT' } },
  });

  test.each([
    [
      'custom',
      refusal(429, 'Too many tokens, please wait.', { 'retry-after': '7' }),
      { kind: 'transient', retryAfterMs: 7000 },
    ],
    [
      'openai',
      refusal(429, 'Slow down.', { 'retry-after-ms': '250', 'retry-after': '1' }),
      { kind: 'transient', retryAfterMs: 250 },
    ],
    [
      'custom',
      refusal(503, 'Later.', { 'retry-after': 'Thu, 01 Jan 2015 00:00:00 GMT' }),
      { kind: 'transient', retryAfterMs: 0 },
    ],
    [
      'google',
      { status: 429, body: { error: { message: 'Quota.', details: [{ retryDelay: '34s' }] } } },
      { retryAfterMs: 34_000 },
    ],
    ['openai', { status: 429, body: { error: { message: 'Pay up.', code: 'insufficient_quota' } } }, { kind: 'fatal' }],
    [
      'anthropic',
      [{ type: 'error', error: { type: 'overloaded_error', message: 'Overloaded' } }],
      { kind: 'transient' },
    ],
    [
      'custom',
      { status: 502, body: '<html><title>Bad Gateway</title><p>…</p></html>' },
      { kind: 'transient', message: 'custom/m answered 502: Bad Gateway.' },
    ],
    ['custom', [chunk({ content: 'So' }), { error: { code: 502, message: 'Upstream died' } }], { kind: 'transient' }],
    ['custom', { status: 307, body: '', headers: { location: '/elsewhere' } }, { kind: 'fatal' }],
    [
      'custom',
      { status: 200, body: '<html>Sign in</html>', headers: { 'content-type': 'text/html' } },
      { kind: 'fatal' },
    ],
    ['custom', refusal(404, 'No such model.'), { kind: 'fatal', message: expect.stringContaining(server.url) }],
    [
      'anthropic',
      refusal(400, 'prompt is too long: 210412 tokens > 200000 maximum'),
      { kind: 'context', contextWindow: 200_000 },
    ],
    ['openai', refusal(400, 'Your input exceeds the context window of this model.'), { kind: 'context' }],
    [
      'google',
      google400('The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).'),
      { kind: 'context', contextWindow: 1_048_576 },
    ],
    [
      'deepseek',
      refusal(400, "This model's maximum context length is 32768 tokens. However, you requested 40000."),
      { kind: 'context', contextWindow: 32_768 },
    ],
    ['custom', refusal(500, 'The runner of qwen-thinking has crashed.'), { kind: 'transient' }],
    ['custom', refusal(500, 'Context size has been exceeded.'), { kind: 'context' }],
    [
      'anthropic',
      refusal(400, 'tools.1.custom.input_schema: JSON schema is invalid.'),
      { kind: 'tool', tool: 'draw_image' },
    ],
    [
      'openai',
      refusal(400, "Invalid schema for function 'draw_image': array schema missing items."),
      { kind: 'tool', tool: 'draw_image' },
    ],
    [
      'google',
      google400(
        '* GenerateContentRequest.tools[0].function_declarations[1].parameters.properties[a].items: missing field.',
      ),
      { kind: 'tool', tool: 'draw_image' },
    ],
    [
      'custom',
      refusal(400, "tool call validation failed: parameters for tool 'look' did not match schema"),
      { kind: 'transient' },
    ],
    [
      'anthropic',
      refusal(400, 'messages.0.content.1.image.source.base64: image exceeds 5 MB maximum'),
      { kind: 'image' },
    ],
    [
      'deepseek',
      refusal(400, 'Failed to deserialize: messages[1]: unknown variant `image_url`, expected `text`'),
      { kind: 'image' },
    ],
    ['openrouter', refusal(404, 'No endpoints found that support image input'), { kind: 'image' }],
    ['custom', refusal(413, 'Payload Too Large'), { kind: 'image' }],
    [
      'openai',
      [{ type: 'response.created', response: { id: 'r', status: 'in_progress' } }],
      { kind: 'fatal', message: expect.stringContaining('"openai-compatible"') },
    ],
    ['custom', [{ error: 'The runner has stopped.' }], { kind: 'transient' }],
    ['custom', { status: 524, body: '<title>Timeout</title><link type="image/png">' }, { kind: 'transient' }],
    ['custom', refusal(500, 'No capacity is provisioned for this revision.'), { kind: 'transient' }],
    ['anthropic', refusal(429, 'enforced_spend_limit_reached'), { kind: 'fatal' }],
    ['google', refusal(429, 'Quota exceeded for metric: free_tier_requests, limit: 0, model: m'), { kind: 'fatal' }],
    ['google', refusal(429, 'Quota exceeded for metric: free_tier_requests, limit: 20'), { kind: 'transient' }],
    ['custom', refusal(400, 'Incorrect API key provided.'), { message: expect.stringContaining('Enter a key') }],
    ...[
      "Invalid 'tools': array too long. Expected an array with maximum length 128.",
      '* tools[0].function_declarations: [FIELD_INVALID] At most 512 function declarations can be specified.',
      "'tools' : maximum number of items is 128",
      'Cannot have more than 128 tools per request.',
    ].map((said) => ['custom', refusal(400, said), { kind: 'fatal', message: expect.stringContaining('unmount') }]),
    ...[
      'request (18131 tokens) exceeds the available context size (8192 tokens), try increasing it',
      'The decoder prompt (length 9000) is longer than the maximum model length of 8192.',
      "Input length (9000) exceeds model's maximum context length (8192).",
      'Input length 9000 exceeds the maximum allowed input length of 8,192 tokens.',
      'Prompt contains 9000 tokens, too large for model with 8192 maximum context length',
      "This model's maximum prompt length is 8192 but the request contains 9000 tokens.",
      'Your request exceeded model token limit: 8192 (requested: 9000)',
      'Range of input length should be [1, 8192]',
      'input length and `max_tokens` exceed context limit: 7000 + 2000 > 8192',
    ].map((said) => ['custom', refusal(400, said), { kind: 'context', contextWindow: 8192 }]),
  ])('%s: %j', async (endpoint, answer, expected) => {
    server.answer = () => answer;
    expect(await ask(`${endpoint}/m`, { tools, messages: [user('See', [png])] })).toMatchObject({
      type: 'failure',
      ...expected,
    });
    expect(server.requests).toHaveLength(1);
  });

  test("a schema that cannot be put in Google's terms is blamed on its tool", async () => {
    const odd = tool('odd', { properties: { a: { $ref: '#/properties/b' } } });
    expect(await ask('google/gemini-3-flash', { tools: [tool('look'), odd] })).toMatchObject({
      kind: 'tool',
      tool: 'odd',
    });
    expect(server.requests).toEqual([]);
  });

  test.each([
    "JSON schema conversion failed: Pattern must start with '^' and end with '$'",
    'json: cannot unmarshal bool into Go struct field ToolFunctionParameters.tools.function.parameters.properties',
  ])('a tool that is refused without being named is found, and nothing of the search is shown: %s', async (said) => {
    const tools = [...'abcdefg'].map((name) => tool(name));
    server.answer = ({ body }) =>
      body.tools?.some((offered) => offered.function.name === 'e') ? refusal(400, said) : lenient.stream(THINKS, 0);
    const shown = [];
    const answer = await ask('custom/m', { tools }, { onProgress: ({ text }) => shown.push(text) });
    expect(answer).toMatchObject({ kind: 'tool', tool: 'e', message: expect.stringContaining('The tool is e.') });
    expect(shown).toEqual([]);

    server.answer = () => refusal(400, said);
    expect(await ask('custom/m', { tools })).toMatchObject({ kind: 'fatal' });
  });

  test.each([
    ['anthropic', anthropic, 'eager_input_streaming', 'invalid_request_error: tools.0.custom.eager_input_streaming'],
    ['custom', lenient, '"max_tokens"', "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."],
  ])('a field that a server of the kind %s refuses costs no tool and no limit', async (name, provider, field, said) => {
    configure({ anthropic: { ...at, maxOutputTokens: 777 }, custom: { ...custom, maxOutputTokens: 777 } });
    server.answer = ({ body }) =>
      JSON.stringify(body).includes(field) ? refusal(400, said) : provider.stream({ text: 'Hi' }, 0);
    expect(await ask(`${name}/m`)).toMatchObject({ type: 'reply' });
    expect(server.last.body.tools).toHaveLength(1);
    expect(JSON.stringify(server.last.body)).toContain('tokens":777');
  });

  test.each([
    ['custom', 'model_length', { finish: 'length' }],
    ['custom', 'sensitive', { finish: 'filtered' }],
    ['custom', 'max_tokens', { finish: 'length' }],
    ['custom', 'eos', { finish: 'stop' }],
    ['google', 'UNEXPECTED_TOOL_CALL', { kind: 'transient' }],
    ['google', 'OTHER', { kind: 'transient' }],
  ])('%s: a reply that ends with %s is %j', async (name, finishReason, expected) => {
    const candidates = [{ content: { role: 'model', parts: [{ text: 'So' }] }, finishReason }];
    server.answer = () => [name === 'google' ? { candidates } : chunk({ content: 'So' }, finishReason)];
    expect(await ask(`${name}/m`)).toMatchObject(expected);
  });

  test("OpenRouter's word for a cut-off call does not hide its provider's", async () => {
    const tool_calls = [{ index: 0, function: { name: 'look', arguments: '{"at": 1,}' } }];
    server.answer = () => [
      { choices: [{ delta: { tool_calls }, finish_reason: 'tool_calls', native_finish_reason: 'max_output_tokens' }] },
    ];
    expect(await ask('openrouter/m')).toMatchObject({ finish: 'length', parts: [{ malformed: '{"at": 1,}' }] });
  });

  test('an empty reply that cost tokens was a call that the server dropped, and goes back as no call', async () => {
    server.answer = () => [chunk({}, 'stop', { prompt_tokens: 900, completion_tokens: 2 })];
    expect(await ask('custom/m')).toMatchObject({ type: 'reply', parts: [] });
    server.answer = () => [chunk({}, 'stop', { prompt_tokens: 900, completion_tokens: 76 })];
    const { parts } = await ask('custom/m');
    expect(parts).toMatchObject([{ malformed: '', problem: expect.stringContaining('could not read') }]);
    await ask('custom/m', { messages: [user('Hi'), ...recorded('custom/m', parts)] });
    expect(server.last.body.messages.slice(1)).toEqual([{ role: 'user', content: 'Hi\n\nSeen.' }]);
  });

  test('a key that a server quotes, or that cannot be sent, is not in the message', async () => {
    server.answer = ({ headers }) => refusal(401, `Incorrect key: ${headers.authorization}`);
    expect((await ask('openai/m')).message).toMatch(/^openai\/m answered 401: Incorrect key: Bearer \[key\]\. Enter/);
    configure({ custom: { ...custom, apiKeyEnv: 'ODD' } });
    for (const ODD of ['secret\nline', 'secret…']) {
      await peer.request(giveKeys, { ODD });
      expect(await ask('custom/m')).toMatchObject({ kind: 'fatal', message: expect.not.stringContaining('secret') });
    }
  });

  test('an endpoint that shares only its name with a preset does not get its key', async () => {
    configure({ openai: custom });
    server.play(lenient, []);
    expect(await ask('openai/m')).toMatchObject({ type: 'reply' });
    expect(JSON.stringify(server.last.headers)).not.toContain(KEY);
  });

  test('a server that is not there fails at once, unless it has answered this session before', async () => {
    const gone = await new MockServer(() => []).start();
    gone.close();
    configure({ custom: { ...custom, baseUrl: gone.url } });
    expect(await ask('custom/m')).toMatchObject({
      kind: 'fatal',
      message: expect.stringContaining(`Cannot reach ${gone.url}`),
    });
    const messages = [user('Hi'), ...recorded('custom/m', [{ type: 'text', text: 'Hello' }]), user('More')];
    expect(await ask('custom/m', { messages })).toMatchObject({ kind: 'transient' });
  });

  test('an endpoint that is unknown or incomplete is named', async () => {
    configure({ half: at });
    expect((await ask('constructor/m')).message).toMatch(/no endpoint "constructor".*anthropic/);
    expect((await ask('half/m')).message).toMatch(/"half".*"api" and "baseUrl"/);
  });
});

describe('silence', () => {
  const forever = new Promise(() => {});

  test.each([
    ['firstTokenSeconds', anthropic.stream({}, 0).slice(0, 1), 'has not begun'],
    ['silenceSeconds', anthropic.stream({ text: 'So' }, 0).slice(0, 3), 'has gone silent'],
  ])('a stream of nothing but pings shows a wait, and ends after %s', async (limit, events, words) => {
    configure({ anthropic: { ...at, [limit]: 0.2 } });
    const pause = (n) => new Promise((resolve) => setTimeout(resolve, n * 20).unref());
    const pings = Array.from({ length: 1500 }, (_, n) => [{ type: 'ping' }, ': alive\n\n', pause(n)]).flat();
    server.answer = () => [...events, ...pings, forever];
    const waits = [];
    const answer = await ask(
      'anthropic/m',
      {},
      { onProgress: ({ channel, text }) => channel === 'waiting' && waits.push(text) },
    );
    expect(waits).toEqual([expect.stringContaining(words), '']);
    expect(answer).toMatchObject({ kind: 'transient', message: expect.stringContaining(limit) });
    await Promise.all(server.requests.map(({ closed }) => closed));
  });

  test.each(MODELS)('Stop hangs up on $model', async ({ model, provider }) => {
    const stop = new AbortController();
    server.answer = () => [...provider.stream(THINKS, 0).slice(0, -2), forever];
    expect(await ask(model, {}, { signal: stop.signal, onProgress: () => stop.abort() })).toMatchObject({
      type: 'failure',
    });
    await server.last.closed;
  });
});
