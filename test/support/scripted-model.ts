/** An OpenAI-compatible endpoint on loopback that answers from a script. It is the only thing that tests fake. */
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { listenOnLoopback } from './loopback';

export interface Reply {
  /** A list is streamed a piece at a time. A promise in it holds the stream until it resolves. */
  text?: string | (string | Promise<unknown>)[];
  reasoning?: string;
  calls?: [name: string, args: unknown][];
  /** The wire's `finish_reason`, for a reply that is cut off. */
  finish?: 'length' | 'content_filter';
  pauseMs?: number;
  promptTokens?: number;
  /** Answers with an HTTP error instead. */
  error?: { status: number; message: string; headers?: Record<string, string> };
}

export interface ChatRequest {
  model: string;
  messages: { role: string; content: string; tool_call_id?: string; tool_calls?: { id: string }[] }[];
  tools?: { function: { name: string } }[];
}

/** A list gives the reply for each round of a session, so a request that is made again gets the same answer. */
export type Script = Reply[] | ((request: ChatRequest, round: number) => Reply | Promise<Reply>);

export const call = (name: string, args: unknown = {}): Reply => ({ calls: [[name, args]] });

/** The problem that a real provider would have with the pairing of calls and results. */
function unpaired({ messages }: ChatRequest) {
  let open: string[] = [];
  for (const message of messages) {
    if (message.role === 'tool') {
      if (!open.includes(message.tool_call_id)) return `no call for the result ${message.tool_call_id}`;
      open = open.filter((id) => id !== message.tool_call_id);
    } else if (open.length > 0) break;
    else open = message.tool_calls?.map(({ id }) => id) ?? [];
  }
  return open.length > 0 ? `no result for the call ${open[0]}` : undefined;
}

export class ScriptedModel {
  script: Script = [];
  readonly requests: ChatRequest[] = [];
  /** Turn off for a long run. */
  keepsRequests = true;
  url = '';
  private readonly server = createServer((request, response) => {
    if (request.method === 'GET') response.writeHead(404).end();
    else this.answer(request, response).catch((error) => response.destroy(error));
  });

  async start() {
    this.url = `${await listenOnLoopback(this.server)}/v1`;
    return this;
  }

  close() {
    this.server.close();
    this.server.closeAllConnections();
  }

  /** The results that the latest request showed the model. */
  results() {
    return this.requests
      .at(-1)
      .messages.filter(({ role }) => role === 'tool')
      .map(({ content }) => content);
  }

  private async answer(request, response) {
    const body = (await json(request)) as ChatRequest;
    if (this.keepsRequests) this.requests.push(body);
    const round = body.messages.filter(({ role }) => role === 'assistant').length;
    const problem = unpaired(body);
    const reply: Reply = problem
      ? { error: { status: 400, message: problem } }
      : Array.isArray(this.script)
        ? (this.script[round] ?? { text: 'Done.' })
        : await this.script(body, round);

    if (reply.error) {
      response.writeHead(reply.error.status, { 'content-type': 'application/json', ...reply.error.headers });
      response.end(JSON.stringify({ error: { message: reply.error.message } }));
      return;
    }
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    const send = (delta, finish = null, usage = undefined) =>
      response.write(
        `data: ${JSON.stringify({ id: 'chat', choices: [{ index: 0, delta, finish_reason: finish }], usage })}\n\n`,
      );
    if (reply.reasoning) send({ reasoning_content: reply.reasoning });
    for (const piece of [reply.text ?? []].flat()) {
      if (typeof piece === 'string') send({ content: piece });
      else await piece;
      if (reply.pauseMs) await sleep(reply.pauseMs);
    }
    for (const [index, [name, args]] of (reply.calls ?? []).entries()) {
      const text = typeof args === 'string' ? args : JSON.stringify(args);
      send({
        tool_calls: [{ index, id: `call_${round}_${index}`, type: 'function', function: { name, arguments: text } }],
      });
    }
    const promptTokens = reply.promptTokens ?? Math.ceil(Number(request.headers['content-length'] ?? 0) / 4);
    send({}, reply.finish ?? (reply.calls?.length ? 'tool_calls' : 'stop'), {
      prompt_tokens: promptTokens,
      completion_tokens: 10,
    });
    response.end('data: [DONE]\n\n');
  }
}
