/**
 * The transport to a server that runs as a child process. The SDK's own drops a line that it cannot parse without a
 * word, so a reply with a stray print in front of it would leave its request waiting until the deadline.
 */
import type { ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import {
  deserializeMessage,
  type JSONRPCMessage,
  ProtocolErrorCode,
  type RequestId,
  serializeMessage,
  type Transport,
} from '@modelcontextprotocol/client';
import spawn from 'cross-spawn';
import * as z from 'zod';
import { LogosError } from '../../router/base/errors';
import { within } from '../../router/base/signal';
import { parseJson } from '../../router/journal/lines';
import { quote } from '../lib/text/escape';
import { UNREADABLE_REPLY } from './errors';
import type { ServerLog } from './log';
import { MAX_MESSAGE_BYTES, overflow } from './message-size';

interface ServerCommand {
  command: string;
  args: string[];
  cwd: string;
  env: Record<string, string>;
}

/** How long output may still arrive after the server has exited. A child of the server can hold its pipes open. */
const DRAIN_MS = 100;
/** How long a server is given to exit once its input is closed, and again after SIGTERM. */
const EXIT_TIMEOUT_MS = 2000;
/** A server that logs each reply on stdout before it sends it is given this long to send the real one. */
const REAL_REPLY_MS = 500;
const QUOTED_CHARACTERS = 200;
const NEWLINE = 0x0a;

export class StdioTransport implements Transport {
  onclose?: () => void;
  onerror?: (error: Error) => void;
  onmessage?: (message: JSONRPCMessage) => void;
  private child: ChildProcess | undefined;
  private readonly unanswered = new Set<RequestId>();
  /** The line that is arriving, or undefined once one was too long. */
  private partial: { chunks: Buffer[]; bytes: number } | undefined = { chunks: [], bytes: 0 };

  constructor(
    private readonly server: ServerCommand,
    private readonly log: ServerLog,
  ) {}

  /** Undefined unless the server runs. */
  get pid(): number | undefined {
    return this.child?.pid;
  }

  async start(): Promise<void> {
    const { command, args, cwd, env } = this.server;
    const child = spawn(command, args, { cwd, env, windowsHide: true });
    this.child = child;
    const closed = (): void => {
      if (this.child !== child) return;
      this.child = undefined;
      this.onclose?.();
    };
    child.on('close', closed).on('exit', () => setTimeout(closed, DRAIN_MS));
    for (const source of [child, child.stdin, child.stdout])
      source?.on('error', (error: Error) => this.onerror?.(error));
    child.stdout?.on('data', (chunk: Buffer) => this.receive(chunk));
    if (child.stderr) this.log.follow(child.stderr);
    await once(child, 'spawn');
  }

  async send(message: JSONRPCMessage): Promise<void> {
    const input = this.child?.stdin;
    if (!input) throw new LogosError('Closed', 'The server has exited.');
    if ('method' in message && 'id' in message) this.unanswered.add(message.id);
    await new Promise((resolve) => input.write(serializeMessage(message), resolve));
  }

  async close(): Promise<void> {
    const { child } = this;
    if (!child) return;
    const exited = new Promise((resolve) => child.once('exit', () => resolve(true)).once('close', () => resolve(true)));
    child.stdin?.end();
    for (const signal of ['SIGTERM', 'SIGKILL'] as const) {
      if (await within(exited, { timeoutMs: EXIT_TIMEOUT_MS })) return;
      child.kill(signal);
    }
  }

  private receive(chunk: Buffer): void {
    for (let start = 0; this.partial && start < chunk.length; ) {
      const newline = chunk.indexOf(NEWLINE, start);
      const end = newline === -1 ? chunk.length : newline + 1;
      const { chunks } = this.partial;
      chunks.push(chunk.subarray(start, end));
      this.partial.bytes += end - start;
      start = end;
      if (this.partial.bytes > MAX_MESSAGE_BYTES) {
        this.partial = undefined;
        this.onerror?.(overflow());
        void this.close();
      } else if (newline !== -1) {
        this.partial = { chunks: [], bytes: 0 };
        this.receiveLine(Buffer.concat(chunks).toString().trim());
      }
    }
  }

  private receiveLine(line: string): void {
    let message: JSONRPCMessage;
    try {
      message = deserializeMessage(line);
    } catch {
      if (line) this.receiveStray(line);
      return;
    }
    if (!('method' in message) && message.id !== undefined) this.unanswered.delete(message.id);
    this.onmessage?.(message);
  }

  /** Logs a line that is not a message. If it was meant as a reply, that request fails. */
  private receiveStray(line: string): void {
    const shown = quote(this.log.mask(line).slice(0, QUOTED_CHARACTERS));
    this.log.error(`A line on stdout is not an MCP message: ${shown}`);
    const message = `the server's reply cannot be read, because it wrote ${shown}. A server must print anything else to stderr`;
    for (const id of repliesTo(line).filter((id) => this.unanswered.has(id))) {
      const error = { code: ProtocolErrorCode.ParseError, message, data: UNREADABLE_REPLY };
      setTimeout(() => this.unanswered.delete(id) && this.onmessage?.({ jsonrpc: '2.0', id, error }), REAL_REPLY_MS);
    }
  }
}

const WithId = z.object({ id: z.number() });

/** The requests that an unreadable line may be the reply to. The SDK numbers its requests. */
function repliesTo(line: string): number[] {
  if (!line.includes('"jsonrpc"') || !/"(result|error)"\s*:/.test(line)) return [];
  const reply = WithId.safeParse(parseJson(line.slice(line.indexOf('{'), line.lastIndexOf('}') + 1))).data;
  return reply ? [reply.id] : Array.from(line.matchAll(/"id"\s*:\s*"?(\d+)/g), ([, id]) => Number(id));
}
