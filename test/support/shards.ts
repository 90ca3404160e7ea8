/** The shard service of a sandbox, and a client that speaks to it as any S-Bus client would. */
import { type Dispatcher, Pool } from 'undici';
import { startShards } from '../../tools/lib/client/shard-service';
import type { Sandbox } from './sandbox';

interface Answer {
  status: number;
  body;
}

/** Gathers an answer without a stream, which would cost a load test more than the service does. */
class Collector {
  private status = 0;
  private readonly chunks: Buffer[] = [];

  constructor(
    private readonly resolve: (answer: Answer) => void,
    readonly onError: (error: Error) => void,
  ) {}

  onConnect() {}

  onHeaders(status: number) {
    this.status = status;
    return true;
  }

  onData(chunk: Buffer) {
    return this.chunks.push(chunk) > 0;
  }

  onComplete() {
    const text = Buffer.concat(this.chunks).toString();
    this.resolve({ status: this.status, body: text.startsWith('{') ? JSON.parse(text) : text });
  }
}

export class ShardClient {
  readonly secret: string;
  private readonly pool: Pool;

  constructor(
    readonly url: string,
    options: Pool.Options = {},
  ) {
    const { origin, pathname } = new URL(url);
    this.secret = pathname.slice(1);
    this.pool = new Pool(origin, options);
  }

  /** Sends exactly this, with no secret added. The body of the answer is parsed if it is JSON. */
  raw(request: Dispatcher.DispatchOptions) {
    return new Promise<Answer>((resolve, reject) => this.pool.dispatch(request, new Collector(resolve, reject)));
  }

  get(path: string) {
    return this.raw({ method: 'GET', path: `/${this.secret}${path}` });
  }

  /** A string or a buffer is sent as it is. */
  post(path: string, body: unknown) {
    const bytes = typeof body === 'string' || Buffer.isBuffer(body) ? body : JSON.stringify(body);
    const headers = { 'content-type': 'application/json' };
    return this.raw({ method: 'POST', path: `/${this.secret}${path}`, headers, body: bytes });
  }

  create(key: string, content = '', more = {}) {
    return this.post('/shard', { key, content, ...more });
  }

  read(key: string, agent?: string) {
    return this.get(`/shard/${encodeURIComponent(key)}${agent ? `?agent_id=${encodeURIComponent(agent)}` : ''}`);
  }

  commit(agent: string, key: string, expected: number, delta: string, more = {}) {
    return this.post('/commit/v2', { key, expected_version: expected, delta, agent_id: agent, ...more });
  }

  close() {
    return this.pool.destroy();
  }
}

export async function shardService(box: Sandbox, options?: Pool.Options) {
  const client = new ShardClient(await startShards(await box.bus()), options);
  box.onDispose(() => client.close());
  return client;
}
