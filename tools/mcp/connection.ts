/** The MCP client of one server. Every request has a deadline, and no call that the server may have begun is sent again. */
import { setTimeout as sleep } from 'node:timers/promises';
import {
  type CallToolRequest,
  type Client,
  type RequestOptions,
  StreamableHTTPClientTransport,
  type Tool,
} from '@modelcontextprotocol/client';
import * as z from 'zod';
import { hasCode, LogosError, messageOf } from '../../router/base/errors';
import { Signal } from '../../router/base/signal';
import type { ServerLaunch } from '../lib/config/servers/entry';
import { quote } from '../lib/text/escape';
import { isAnswer, isClosed, isTimeout, isUnreachable, isUnreadable, statusOf } from './errors';
import { handshake } from './handshake';
import type { ServerLog } from './log';
import { isOverflow, TOO_LARGE } from './message-size';
import { McpResult } from './results';
import { beginTask, followTask } from './task';
import type { Dialer } from './transports';

/** Tools are checked one by one later, so that a bad one does not take the others with it. */
const Page = z.object({ tools: z.array(z.unknown()), nextCursor: z.string().nullish() });

const MAX_TOOLS = 2000;
const PING_MS = 5000;
const CLOSE_MS = 1000;

interface ServerCallOptions extends Pick<RequestOptions, 'signal' | 'onprogress'> {
  /** The server runs this tool only as a task. */
  asTask: boolean;
  /** In the revision of 2026, its schema says which arguments go into HTTP headers too. */
  toolDefinition: Tool;
}

export class ServerConnection {
  readonly toolsChanged = new Signal();
  /** Fires, with the reason, when a local server has exited unasked. */
  readonly ended = new Signal<string>();
  private readonly overflowed = new Signal();
  private client: Promise<Client> | undefined;
  private opens = 0;
  private closing = false;

  constructor(
    private readonly launch: ServerLaunch,
    private readonly version: string,
    private readonly dialer: Dialer,
    private readonly log: ServerLog,
  ) {}

  async *listTools(): AsyncGenerator<unknown> {
    const client = await this.open();
    if (!client.getServerCapabilities()?.tools) return;
    const deadline = performance.now() + this.launch.server.startTimeoutSeconds * 1000;
    let count = 0;
    const cursors = new Set<string | undefined>();
    for (let cursor: string | undefined; !cursors.has(cursor); ) {
      cursors.add(cursor);
      const timeout = deadline - performance.now();
      const asked = client.request({ method: 'tools/list', params: { cursor } }, Page, { timeout });
      const page = await this.unlessOverflow(asked).catch((error: unknown) => Promise.reject(this.notStarted(error)));
      count += page.tools.length;
      if (count > MAX_TOOLS || cursors.size > MAX_TOOLS) {
        throw new LogosError('Failed', `${this.server} lists more than ${MAX_TOOLS} tools, which no model can use.`);
      }
      yield* page.tools;
      cursor = page.nextCursor || undefined;
    }
  }

  /** It throws `Unanswered` if the server may have acted on the call, and `Failed` if it is known how the call ended. */
  async call(params: CallToolRequest['params'], options: ServerCallOptions, again = false): Promise<McpResult> {
    const opened = this.open();
    const client = await opened;
    if (options.signal?.aborted) throw new LogosError('Cancelled', 'The call was cancelled before it began.');
    try {
      return await this.unlessOverflow(this.send(client, params, options));
    } catch (error) {
      if (hasCode(error, 'Unanswered')) throw error;
      const status = statusOf(error);
      // A server that has restarted rejects the old session without acting: by the spec with 404, often with 400.
      if (!again && client.transport?.sessionId && (status === 404 || status === 400)) {
        if (this.client === opened) this.client = undefined;
        return this.call(params, options, true);
      }
      const rejected = (status >= 400 && status < 500) || isUnreachable(error);
      const why = rejected ? undefined : this.whyUnanswered(error, options);
      if (why) throw new LogosError('Unanswered', why);
      throw new LogosError('Failed', `${this.server} refused the call: ${this.explain(error)}`);
    }
  }

  async close(): Promise<void> {
    this.closing = true;
    // Windows can end a tree of processes only while its root lives.
    if (process.platform === 'win32') this.dialer.finish();
    await Promise.race([this.client?.then(disconnect).catch(() => undefined), sleep(CLOSE_MS)]);
    this.dialer.finish();
  }

  private get server(): string {
    return `The MCP server ${quote(this.launch.name)}`;
  }

  /** After an overflow the SDK only reports a closed connection, so this rejects first, with the real cause. */
  private unlessOverflow<T>(answer: Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      const unwatch = this.overflowed.on(() => reject(new LogosError('Unanswered', `the server ${TOO_LARGE}`)));
      void answer.then(resolve, reject).finally(unwatch);
    });
  }

  private async send(
    client: Client,
    params: CallToolRequest['params'],
    options: ServerCallOptions,
  ): Promise<McpResult> {
    const { asTask, toolDefinition, ...rest } = options;
    const limits = { ...rest, timeout: this.launch.server.callTimeoutSeconds * 1000, resetTimeoutOnProgress: true };
    if (client.getProtocolEra() === 'modern')
      return McpResult.parse(await client.callTool(params, { ...limits, toolDefinition }));
    if (!asTask) return client.request({ method: 'tools/call', params }, McpResult, limits);
    const task = await beginTask(client, params, limits);
    // The task has begun, so no later error, not even a 404, shows that the server did not act.
    return followTask(client, task, limits).catch((error: unknown) => {
      const why = this.whyUnanswered(error, options) ?? `the server lost track of its task (${this.explain(error)})`;
      throw new LogosError('Unanswered', why);
    });
  }

  /** Why there is no answer, or undefined if the error is the server's answer. */
  private whyUnanswered(error: unknown, { signal }: ServerCallOptions): string | undefined {
    const { callTimeoutSeconds } = this.launch.server;
    if (signal?.aborted) return 'it was cancelled while the server was at work on it';
    if (isTimeout(error))
      return `the server gave no sign for ${callTimeoutSeconds} s ("callTimeoutSeconds" sets that limit)`;
    if (isClosed(error)) return 'the server went away during the call';
    if (isUnreadable(error)) return messageOf(error);
    return isAnswer(error) ? undefined : `no usable answer came (${this.explain(error)})`;
  }

  private open(): Promise<Client> {
    if (this.client) return this.client;
    const forget = (): void => {
      if (this.client === opened) this.client = undefined;
    };
    const opened = handshake(this.dialer, this.version, this.launch.server.startTimeoutSeconds * 1000).then(
      (client) => {
        this.follow(client, forget);
        this.followTools(client, forget).catch((error: unknown) => this.log.error(error));
        if (this.opens++ > 0) this.toolsChanged.emit();
        return client;
      },
      (error: unknown) => {
        forget();
        throw this.notStarted(error);
      },
    );
    this.client = opened;
    return opened;
  }

  private follow(client: Client, forget: () => void): void {
    let probing = false;
    let exitReason = 'exited';
    client.onclose = () => {
      if (this.dialer.remote) forget();
      else if (!this.closing) this.ended.emit(`${this.server} ${exitReason}. ${this.log.tail}`);
    };
    // A cut HTTP stream fails no request by itself. Closing the client does.
    client.onerror = (error) => {
      this.log.error(error);
      if (isOverflow(error)) {
        exitReason = `${TOO_LARGE}, and was ended`;
        this.overflowed.emit();
        // The SDK would resume a stream, and be sent the same message again.
        if (this.dialer.remote) void client.close();
        return;
      }
      if (!this.dialer.remote || probing || statusOf(error) || isUnreachable(error)) return;
      probing = true;
      void client[client.getProtocolEra() === 'modern' ? 'discover' : 'ping']({ timeout: PING_MS })
        .catch((failure: unknown) => (isAnswer(failure) ? undefined : client.close()))
        .finally(() => {
          probing = false;
        });
    };
  }

  /** A stateless server tells of changes only while it is listened to. Once that ends, the next call connects anew. */
  private async followTools(client: Client, forget: () => void): Promise<void> {
    client.setNotificationHandler('notifications/tools/list_changed', () => this.toolsChanged.emit());
    if (client.getProtocolEra() !== 'modern' || !client.getServerCapabilities()?.tools?.listChanged) return;
    const { closed } = await client.listen({ toolsListChanged: true });
    this.toolsChanged.emit();
    await closed;
    if (this.dialer.remote) forget();
  }

  private notStarted(error: unknown): LogosError {
    const { transport, startTimeoutSeconds } = this.launch.server;
    let why = `could not be reached: ${this.explain(error)}.`;
    if (isTimeout(error)) {
      why = `did not answer within ${startTimeoutSeconds} s ("startTimeoutSeconds" sets that limit).`;
    } else if (transport.type === 'stdio' && hasCode(error, 'ENOENT')) {
      why = `could not start, because ${quote(transport.command)} was not found. Install it, or give its full path.`;
    } else if (transport.type === 'stdio' && isClosed(error)) why = 'exited as it started.';
    return new LogosError('Failed', this.log.mask(`${this.server} ${why} ${this.log.tail}`.trim()));
  }

  private explain(error: unknown): string {
    if (statusOf(error) === 401) {
      return 'it wants credentials. Give it a token in "headers", since Logos does not sign in with OAuth';
    }
    const cause = error instanceof Error && error.cause ? ` (${messageOf(error.cause)})` : '';
    const status = statusOf(error) ? `status ${statusOf(error)}. ` : '';
    return this.log
      .mask(status + messageOf(error) + cause)
      .replace(/\s+/g, ' ')
      .slice(0, 2000);
  }
}

/** An HTTP server keeps a session, and whatever it holds, until it is told that the client has gone. */
async function disconnect(client: Client): Promise<void> {
  if (client.transport instanceof StreamableHTTPClientTransport) await client.transport.terminateSession();
  await client.close();
}
