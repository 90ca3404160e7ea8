/**
 * Stands between an agent and the model's chat completions, so that both agents are counted and limited by the same
 * code. It holds the key, which no agent sees.
 */
import { once } from 'node:events';
import { createServer, request as httpRequest, type IncomingMessage, type ServerResponse } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { json } from 'node:stream/consumers';
import * as z from 'zod';

export interface Endpoint {
  /** The URL that `/chat/completions` is added to. */
  baseUrl: string;
  model: string;
  key?: string;
  temperature?: number;
}

const Body = z.record(z.string(), z.unknown());
const Chunk = z.object({ usage: z.object({ prompt_tokens: z.number(), completion_tokens: z.number() }).nullish() });

export class Meter {
  rounds = 0;
  inputTokens = 0;
  outputTokens = 0;
  /** Each request, with the reply as it came. */
  readonly exchanges: { request: unknown; reply: string }[] = [];
  /** Why the latest request got no reply. */
  failure: { status?: number; text: string } | undefined;
  private readonly limit = new AbortController();
  /** Aborts when the agent asks for a round too many. */
  readonly exhausted = this.limit.signal;
  private readonly server = createServer((request, response) => {
    this.forward(request, response).catch((error: unknown) => {
      if (!response.destroyed) this.failure = { text: String(error) };
      response.destroy();
    });
  });

  constructor(
    private readonly endpoint: Endpoint,
    private readonly maxRounds: number,
  ) {}

  async listen(socket: string): Promise<void> {
    await once(this.server.listen(socket), 'listening');
  }

  close(): void {
    this.server.close();
    this.server.closeAllConnections();
  }

  private async forward(request: IncomingMessage, response: ServerResponse): Promise<void> {
    if (request.method !== 'POST' || request.url !== '/v1/chat/completions') return void response.writeHead(404).end();
    if (this.rounds === this.maxRounds) return this.limit.abort();
    const { baseUrl, model, key, temperature } = this.endpoint;
    const body = { ...Body.parse(await json(request)), model, temperature };
    // Not fetch, which gives up after five minutes: a CPU can take longer to read a prompt.
    const outgoing = (baseUrl.startsWith('https:') ? httpsRequest : httpRequest)(`${baseUrl}/chat/completions`, {
      method: 'POST',
      headers: { 'content-type': 'application/json', ...(key && { authorization: `Bearer ${key}` }) },
    });
    response.on('close', () => outgoing.destroy());
    const reply = await new Promise<IncomingMessage>((resolve, reject) =>
      outgoing.on('response', resolve).on('error', reject).end(JSON.stringify(body)),
    );
    const status = reply.statusCode ?? 502;
    response.writeHead(status, { 'content-type': reply.headers['content-type'] ?? 'text/plain' });
    const exchange = { request: body, reply: '' };
    this.exchanges.push(exchange);
    if (status === 200) this.rounds++;
    for await (const text of reply.setEncoding('utf8')) {
      exchange.reply += text;
      response.write(text);
    }
    this.failure = status === 200 ? undefined : { status, text: `HTTP ${status}: ${exchange.reply}` };
    this.count(exchange.reply);
    response.end();
  }

  private count(stream: string): void {
    const usage = [...stream.matchAll(/^data: ?(\{.*\})\r?$/gm)]
      .map(([, data = '']) => Chunk.parse(JSON.parse(data)).usage)
      .findLast(Boolean);
    this.inputTokens += usage?.prompt_tokens ?? 0;
    this.outputTokens += usage?.completion_tokens ?? 0;
  }
}
