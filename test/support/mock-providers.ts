/** Servers on loopback that speak each provider's API, and refuse what that provider refuses. */
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import { listenOnLoopback } from './loopback';

interface Received {
  url: string;
  headers: IncomingMessage['headers'];
  // biome-ignore lint/suspicious/noExplicitAny: the wire format of whichever provider
  body: any;
  /** Resolves when the client hangs up, or the answer ends. */
  closed: Promise<unknown>;
}

/** A list is streamed as server-sent events. A promise in it holds the stream, and a string is written as it is. */
type Answer = unknown[] | { status: number; body: unknown; headers?: Record<string, string> };

interface Turn {
  /** The thought is signed, in the provider's own way. */
  thought?: string;
  text?: string;
  calls?: [name: string, args: object][];
}

export const signatureOf = (thought: string) => `signed:${Buffer.from(thought).toString('base64')}`;

export const refusal = (status: number, message: string, headers?: Record<string, string>): Answer => ({
  status,
  body: { error: { message } },
  headers,
});

export class MockServer {
  readonly requests: Received[] = [];
  /** What the rules of the provider have refused. */
  readonly refused: string[] = [];
  /** The hosts that it was asked, as a proxy, to open a tunnel to. It opens none. */
  readonly tunnels: string[] = [];
  /** Requests for a list of models, which the model client sends beside its other requests. */
  readonly listings: Received[] = [];
  list: (request: Received) => Answer = () => refusal(404, 'Not found');
  url = '';
  private readonly server = createServer((request, response) => {
    this.serve(request, response).catch((error) => response.destroy(error));
  });

  constructor(public answer: (request: Received) => Answer | Promise<Answer>) {}

  async start() {
    this.server.on('connect', ({ url }, socket) => {
      this.tunnels.push(url);
      socket.on('error', () => socket.destroy()).end('HTTP/1.1 407 Proxy Authentication Required\r\n\r\n');
    });
    this.url = await listenOnLoopback(this.server);
    return this;
  }

  close() {
    this.server.close();
    this.server.closeAllConnections();
  }

  get last() {
    return this.requests.at(-1);
  }

  /** Answers as `provider` would, with the turn that the conversation has got to. */
  play(provider: Provider, turns: Turn[]) {
    this.answer = ({ body }) => {
      const [problem] = /\\ud[89a-f]/.test(JSON.stringify(body)) ? ['no low surrogate'] : provider.problems(body);
      if (problem) this.refused.push(problem);
      const round = problem ? 0 : provider.round(body);
      return problem ? refusal(400, problem) : provider.stream(turns[round] ?? { text: 'Done.' }, round);
    };
    return this;
  }

  private async serve(request: IncomingMessage, response: ServerResponse) {
    const { url, headers } = request;
    const received = {
      url,
      headers,
      body: JSON.parse((await text(request)) || 'null'),
      closed: once(response, 'close'),
    };
    const isListing = /\/models(\?|$)/.test(url);
    (isListing ? this.listings : this.requests).push(received);
    const answer = await (isListing ? this.list(received) : this.answer(received));
    if (!Array.isArray(answer)) {
      response.writeHead(answer.status, answer.headers);
      response.end(typeof answer.body === 'string' ? answer.body : JSON.stringify(answer.body));
      return;
    }
    response.writeHead(200, { 'content-type': 'text/event-stream' }).flushHeaders();
    for (const event of answer) {
      if (event instanceof Promise) await event;
      else response.write(typeof event === 'string' ? event : `data: ${JSON.stringify(event)}\n\n`);
    }
    response.end();
  }
}

interface Provider {
  api: string;
  model: string;
  problems(body): Iterable<string>;
  round(body): number;
  /** Every reply uses 1000 tokens of input, 600 of them cached, and 50 of output. */
  stream(turn: Turn, round: number): unknown[];
}

function* sharedProblems(ids: string[], answered: string[], names: string[]) {
  if (new Set(ids).size < ids.length) yield 'call ids must be unique';
  if (ids.join() !== answered.join()) yield 'each call needs its result';
  if (names.some((name) => !/^[a-zA-Z_][\w-]{0,63}$/.test(name))) yield 'a name does not match the pattern';
}

const count = (list, role: string) => list.filter((item) => item.role === role).length;

export const anthropic: Provider = {
  api: 'anthropic',
  model: 'claude-sonnet-4-5',
  round: ({ messages }) => count(messages, 'assistant'),
  *problems({ messages, system = [], tools = [], max_tokens, thinking }) {
    const blocks = messages.flatMap(({ content }) => content);
    const of = (type: string) => blocks.filter((block) => block.type === type);
    const ids = of('tool_use').map(({ id }) => id);
    const results = of('tool_result').map((block) => block.tool_use_id);
    yield* sharedProblems(
      ids,
      results,
      [...tools, ...of('tool_use')].map(({ name }) => name),
    );
    if (ids.some((id) => !/^[\w-]+$/.test(id))) yield 'tool_use.id should match the pattern';
    if (messages[0].role !== 'user' || messages.at(-1).role !== 'user') yield 'the user must speak first and last';
    if (messages.some(({ content }) => content.length === 0)) yield 'all messages must have non-empty content';
    if (messages.some(({ content }) => content.at(-1)?.type === 'thinking')) yield 'the final block is wrong';
    if ([...system, ...of('text')].some(({ text }) => !text.trim())) yield 'text blocks must be non-empty';
    if (of('thinking').some((block) => block.signature !== signatureOf(block.thinking))) {
      yield 'messages.1.content.0: Invalid `signature` in `thinking` block';
    }
    if ([...system, ...blocks].filter((block) => block.cache_control).length > 4) yield 'too many cache_control';
    if (of('image').some(({ source }) => !/png|jpeg|gif|webp/.test(source.media_type))) yield 'bad media_type';
    if (!(max_tokens > (thinking?.budget_tokens ?? 0))) yield 'max_tokens must be greater than the budget';
  },
  stream({ thought, text, calls = [] }, round) {
    const blocks = [
      thought && [
        { type: 'thinking', thinking: '', signature: '' },
        { type: 'thinking_delta', thinking: thought },
        { type: 'signature_delta', signature: signatureOf(thought) },
      ],
      text && [
        { type: 'text', text: '' },
        { type: 'text_delta', text },
      ],
      ...calls.map(([name, args], n) => [
        { type: 'tool_use', id: `toolu_${round}_${n}`, name, input: {} },
        { type: 'input_json_delta', partial_json: JSON.stringify(args) },
      ]),
    ].filter(Boolean);
    const usage = { input_tokens: 300, cache_creation_input_tokens: 100, cache_read_input_tokens: 600 };
    return [
      { type: 'message_start', message: { id: 'msg', role: 'assistant', usage } },
      ...blocks.flatMap(([content_block, ...deltas], index) => [
        { type: 'content_block_start', index, content_block },
        ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
        { type: 'content_block_stop', index },
      ]),
      {
        type: 'message_delta',
        delta: { stop_reason: calls.length ? 'tool_use' : 'end_turn' },
        usage: { output_tokens: 50 },
      },
      { type: 'message_stop' },
    ];
  },
};

const isModels = (item) => item?.role === 'assistant' || ['reasoning', 'function_call'].includes(item?.type);

export const openai: Provider = {
  api: 'openai',
  model: 'gpt-5.1',
  round: ({ input }) => input.filter((item, index) => isModels(item) && !isModels(input[index - 1])).length,
  *problems({ input, tools = [], store }) {
    const of = (type: string) => input.filter((item) => item.type === type);
    const ids = (type: string) => of(type).map((item) => item.call_id);
    const names = [...tools, ...of('function_call')].map(({ name }) => name);
    yield* sharedProblems(ids('function_call'), ids('function_call_output'), names);
    if (tools.some(({ strict }) => strict !== false)) yield "'required' must include every key in properties";
    if (store === false && of('item_reference').length > 0) yield 'Items are not persisted';
    for (const item of of('reasoning')) {
      if (item.encrypted_content !== signatureOf(item.summary[0]?.text ?? '')) {
        yield `The encrypted content for item ${item.id} could not be verified.`;
      }
      if (!isModels(input[input.indexOf(item) + 1])) yield 'provided without its required following item';
    }
  },
  stream({ thought, text, calls = [] }, round) {
    const item = (output_index: number, added: object, done: object, ...between: object[]) => [
      { type: 'response.output_item.added', output_index, item: added },
      ...between.map((event) => ({ ...event, output_index, item_id: added.id })),
      { type: 'response.output_item.done', output_index, item: { ...added, ...done } },
    ];
    const usage = { input_tokens: 1000, input_tokens_details: { cached_tokens: 600 }, output_tokens: 50 };
    return [
      { type: 'response.created', response: { id: 'resp', created_at: 1, model: 'gpt-5.1' } },
      ...(thought
        ? item(
            0,
            { type: 'reasoning', id: `rs_${round}`, encrypted_content: 'not yet complete' },
            { encrypted_content: signatureOf(thought) },
            { type: 'response.reasoning_summary_part.added', summary_index: 0 },
            { type: 'response.reasoning_summary_text.delta', summary_index: 0, delta: thought },
            { type: 'response.reasoning_summary_part.done', summary_index: 0 },
          )
        : []),
      ...(text
        ? item(1, { type: 'message', id: `msg_${round}` }, {}, { type: 'response.output_text.delta', delta: text })
        : []),
      ...calls.flatMap(([name, args], n) =>
        item(
          2 + n,
          { type: 'function_call', id: `fc_${round}_${n}`, call_id: `call_${round}_${n}`, name, arguments: '' },
          { arguments: JSON.stringify(args), status: 'completed' },
        ),
      ),
      { type: 'response.completed', response: { usage } },
    ];
  },
};

export const google: Provider = {
  api: 'google',
  model: 'gemini-3-pro-preview',
  round: ({ contents }) => count(contents, 'model'),
  *problems({ contents, tools }) {
    const of = (kind: string, parts = contents.flatMap((turn) => turn.parts)) => parts.flatMap((p) => p[kind] ?? []);
    const ids = (kind: string) => of(kind).map(({ id }) => id);
    const names = [...(tools?.[0].functionDeclarations ?? []), ...of('functionCall')].map(({ name }) => name);
    yield* sharedProblems(ids('functionCall'), ids('functionResponse'), names);
    if (contents[0].role !== 'user') yield 'a call must come after a user turn';
    for (const [index, { parts }] of contents.entries()) {
      if (parts.length === 0 || parts.some(({ text }) => text === '')) yield 'contents.parts must not be empty';
      const first = parts.find((part) => part.functionCall);
      if (!first) continue;
      if (!/^(signed:|skip_thought)/.test(first.thoughtSignature)) yield 'Function call is missing a thought_signature';
      if (of('functionResponse', contents[index + 1]?.parts).length !== of('functionCall', parts).length) {
        yield 'the number of function response parts must equal the number of function call parts';
      }
    }
  },
  stream({ thought, text, calls = [] }) {
    const thoughtSignature = signatureOf(thought ?? '');
    const parts = [
      thought && { text: thought, thought: true },
      text && { text },
      ...calls.map(([name, args], n) => ({ functionCall: { name, args }, ...(n === 0 && { thoughtSignature }) })),
    ].filter(Boolean);
    const last = { text: '', ...(calls.length === 0 && { thoughtSignature }) };
    const usageMetadata = { promptTokenCount: 1000, cachedContentTokenCount: 600, candidatesTokenCount: 50 };
    return [
      ...parts.map((part) => ({ candidates: [{ content: { role: 'model', parts: [part] } }] })),
      { candidates: [{ content: { role: 'model', parts: [last] }, finishReason: 'STOP' }], usageMetadata },
    ];
  },
};

export const chunk = (delta: object, finish_reason: string = null, usage?: object) => ({
  choices: [{ index: 0, delta, finish_reason }],
  usage,
});

/** Chat completions, with the further rules of one server. It numbers its calls from zero in every reply. */
function chat(model: string, rules: Provider['problems'], idOf = (n: number) => `call_${n}`): Provider {
  return {
    api: 'openai-compatible',
    model,
    round: ({ messages }) => count(messages, 'assistant'),
    *problems(body) {
      const { messages, tools = [] } = body;
      const calls = messages.flatMap((message) => message.tool_calls ?? []);
      const results = messages.flatMap((message) => message.tool_call_id ?? []);
      const names = [...tools, ...calls].map((item) => item.function.name);
      yield* sharedProblems(
        calls.map(({ id }) => id),
        results,
        names,
      );
      if (messages.some(({ content, tool_calls }) => !content && !tool_calls)) yield 'content must not be empty';
      if (messages.some(({ role }, n) => role !== 'tool' && role === messages[n - 1]?.role)) yield 'successive roles';
      yield* rules(body);
    },
    stream: ({ thought, text, calls = [] }) => [
      ...(thought ? [chunk({ reasoning_content: thought })] : []),
      ...(text ? [chunk({ content: text })] : []),
      ...calls.map(([name, args], index) =>
        chunk({ tool_calls: [{ index, id: idOf(index), function: { name, arguments: JSON.stringify(args) } }] }),
      ),
      chunk({}, calls.length ? 'tool_calls' : 'stop', {
        prompt_tokens: 1000,
        prompt_tokens_details: { cached_tokens: 600 },
        completion_tokens: 50,
      }),
      'data: [DONE]\n\n',
    ],
  };
}

export const lenient = chat('any', () => []);

export const deepseek = chat('deepseek-reasoner', function* ({ messages }) {
  const index = messages.findIndex((message) => message.tool_calls && message.reasoning_content === undefined);
  if (index >= 0) yield `Missing \`reasoning_content\` field in the assistant message at message index ${index}.`;
});

export const mistral = chat(
  'mistral-small',
  function* ({ messages, stream_options, reasoning_effort }) {
    if (stream_options) yield 'body.stream_options: Extra inputs are not permitted';
    if (reasoning_effort) yield 'reasoning_effort is not enabled for this model';
    for (const [index, { role, tool_call_id: id, reasoning_content }] of messages.entries()) {
      if (id && !/^[a-zA-Z0-9]{9}$/.test(id)) yield `Tool call id was ${id} but must be a-z, A-Z, 0-9, of length 9.`;
      if (reasoning_content !== undefined) yield 'assistant.reasoning_content: Extra inputs are not permitted';
      if (role === 'user' && messages[index - 1]?.role === 'tool') yield "Unexpected role 'user' after role 'tool'";
    }
  },
  (n) => `abcdEFGH${n}`,
);
