/** One WebSocket that carries checked frames, and that closes by itself when the other end stops answering. */
import type { Duplex } from 'node:stream';
import { type RawData, WebSocket } from 'ws';
import { explain, LogosError, messageOf } from '../base/errors';
import { parseJson } from '../journal/lines';
import { Frame } from '../protocol/frames';
import { hot } from '../protocol/hot';
import { MAX_FRAME_BYTES, MISSED_PINGS, PING_MS } from '../protocol/limits';
import type { Caller } from '../protocol/node';

export const NODE_HEADER = 'x-logos-node';
export const ROLE_HEADER = 'x-logos-role';

export interface LinkHandlers {
  frame(frame: Frame): void;
  closed(cause: 'lost' | 'hung'): void;
}

export class Link {
  private readonly handlers: LinkHandlers;
  private corked = false;
  private unanswered = 0;

  constructor(
    private readonly socket: WebSocket,
    private readonly stream: Duplex,
    attach: (link: Link) => LinkHandlers,
  ) {
    const heartbeat = setInterval(() => {
      if (++this.unanswered > MISSED_PINGS) socket.terminate();
      else socket.ping();
    }, PING_MS).unref();
    socket.on('pong', () => {
      this.unanswered = 0;
    });
    socket.on('message', (data) => this.receive(data));
    // `ws` follows each error with a close whose code tells the other end the cause, such as 1009 for too large.
    socket.on('error', () => undefined);
    socket.on('close', () => {
      clearInterval(heartbeat);
      this.handlers.closed(this.unanswered > MISSED_PINGS ? 'hung' : 'lost');
    });
    this.handlers = attach(this);
  }

  get open(): boolean {
    return this.socket.readyState === WebSocket.OPEN;
  }

  get unsentBytes(): number {
    return this.socket.bufferedAmount;
  }

  /** Calls back once, when all that is queued has been written. */
  whenDrained(drained: () => void): void {
    this.stream.setMaxListeners(0).once('drain', drained);
  }

  send(frame: Frame): void {
    this.sendEncoded(encode(frame));
  }

  /** Frames sent in one tick leave in one write. */
  sendEncoded(text: string): void {
    if (!this.open) return;
    if (!this.corked) {
      this.corked = true;
      this.stream.cork();
      process.nextTick(this.uncork);
    }
    this.socket.send(text);
  }

  /** Sends what is queued, then closes without waiting for the other end to agree. */
  close(): void {
    if (this.corked) this.uncork();
    this.socket.close();
    this.stream.end(() => this.socket.terminate());
  }

  cut(): void {
    this.socket.terminate();
  }

  private readonly uncork = (): void => {
    this.corked = false;
    this.stream.uncork();
  };

  private receive(data: RawData): void {
    const content = parseJson(data.toString());
    const parsed = hot(Frame).safeParse(content);
    if (!parsed.success) {
      this.refuse(content, content === undefined ? 'it is not JSON' : explain(parsed.error));
      return;
    }
    try {
      this.handlers.frame(parsed.data);
    } catch (error) {
      if (!(error instanceof LogosError)) throw error;
      this.refuse(content, error.message);
    }
  }

  private refuse(content: unknown, problem: string): void {
    const frame: { type?: unknown; n?: unknown } = Object(content);
    if (frame.type === 'error') return;
    const n = (frame.type === 'call' || frame.type === 'release') && typeof frame.n === 'number' ? frame.n : undefined;
    this.send({ type: 'error', n, code: 'BadFrame', message: `The frame was ignored: ${problem}` });
  }
}

export function encode(frame: Frame): string {
  let text: string;
  try {
    text = JSON.stringify(frame);
  } catch (error) {
    throw new LogosError('BadFrame', `The ${frame.type} cannot be written as JSON: ${messageOf(error)}`);
  }
  if (text.length * 3 > MAX_FRAME_BYTES && Buffer.byteLength(text) > MAX_FRAME_BYTES) {
    throw new LogosError('FrameTooLarge', `The ${frame.type} is larger than 64 MiB. Send less at a time.`);
  }
  return text;
}

export const unexpected = (frame: Frame): LogosError =>
  new LogosError('BadFrame', `a "${frame.type}" frame has no meaning here`);

/** It rejects with `Unavailable` if the other end is hung. */
export function dial(url: string, token: string, caller: Caller, attach: (link: Link) => LinkHandlers): Promise<Link> {
  return new Promise((resolve, reject) => {
    const socket = new WebSocket(url, {
      headers: { authorization: `Bearer ${token}`, [NODE_HEADER]: caller.id, [ROLE_HEADER]: caller.role },
      maxPayload: MAX_FRAME_BYTES,
      perMessageDeflate: false,
      // Masking protects proxies from browsers, and loopback has neither. `ws` skips the work for a mask of zeros.
      generateMask: (mask) => void mask.fill(0),
    });
    // The timeout of `ws` itself gives an error with no code.
    const timer = setTimeout(() => {
      reject(new LogosError('Unavailable', `${url} accepted the connection, but does not answer.`));
      socket.terminate();
    }, MISSED_PINGS * PING_MS);
    for (const event of ['open', 'close']) socket.once(event, () => clearTimeout(timer));
    socket.once('error', reject);
    socket.once('upgrade', (response) => socket.once('open', () => resolve(new Link(socket, response.socket, attach))));
  });
}
