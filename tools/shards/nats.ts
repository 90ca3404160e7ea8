/**
 * The log as a replicated JetStream stream, with one entry a message. This is a bundle of its own, loaded only when it
 * is used, so it throws no `LogosError`: the service would not know that copy of the class.
 */
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import {
  DiscardPolicy,
  JetStreamApiCodes,
  JetStreamApiError,
  type JetStreamClient,
  type JetStreamManager,
  jetstreamManager,
  PersistMode,
  RetentionPolicy,
  StorageType,
} from '@nats-io/jetstream';
import { connect, credsAuthenticator, type NatsConnection, type NodeConnectionOptions } from '@nats-io/transport-node';
import { Signal } from '../../router/base/signal';
import type { NatsSettings } from '../lib/config/shards';
import type { Log, LogEntry, LogListener, LogPosition } from './log';
import { NatsCheckpoints } from './nats-checkpoints';

interface NatsClients {
  connection: NatsConnection;
  client: JetStreamClient;
  manager: JetStreamManager;
  checkpoints: NatsCheckpoints;
}

const REQUEST_MS = 2000;
/** How long a service holds back for one that has lost the race for a position. */
const YIELD_MS = 50;
const MAX_READS_AT_ONCE = 64;
/** Escapes can make JSON six times the size of its content, and a NATS message holds 1 MiB. */
const COMPRESS_ABOVE = 64 * 1024;
const GZIP_MAGIC = 0x1f;
/** What a service tells the others when it has lost a race. Otherwise it tells them the position that it has filled. */
const LOST = 'lost';

/** Newer servers answer with the second while a rival's message is still being replicated. */
const WRONG_SEQUENCE = [JetStreamApiCodes.StreamWrongLastSequence, JetStreamApiCodes.StreamWrongLastSequenceUnknown];

export class NatsLog implements Log {
  readonly shared = true;
  end = 1;
  private clients: Promise<NatsClients> | undefined;
  private readonly subject: string;
  private readonly hints: string;
  private readonly hinted = new Signal();
  private filledByRival = 0;
  private rivalLost = false;
  private lost = false;

  constructor(
    private readonly settings: NatsSettings,
    private readonly home: string,
    private readonly listener: LogListener,
  ) {
    this.subject = `logos.shards.${settings.stream}.log`;
    this.hints = `logos.shards.${settings.stream}.hints`;
  }

  describe(position: LogPosition): string {
    return `Message ${position} of the stream ${this.settings.stream}`;
  }

  async entryAt(seq: LogPosition): Promise<string | undefined> {
    const { manager } = await this.open();
    const data = (await manager.streams.getMessage(this.settings.stream, { seq }).catch(rethrowExplained))?.data;
    return data && Buffer.from(data[0] === GZIP_MAGIC ? gunzipSync(data) : data).toString();
  }

  async read(from: LogPosition, visit: (text: string, position: LogPosition) => void): Promise<void> {
    this.end = from;
    for (let length = 2; ; length = Math.min(length * 2, MAX_READS_AT_ONCE)) {
      for (const text of await Promise.all(Array.from({ length }, (_, index) => this.entryAt(this.end + index)))) {
        if (text === undefined) return;
        visit(text, this.end);
        this.end++;
      }
    }
  }

  async append(entry: LogEntry): Promise<boolean> {
    const { connection, client } = await this.open();
    // Yield to a service that has just lost a race. Otherwise a busy service would starve the others.
    if (this.rivalLost && !this.lost) await this.hinted.until(() => !this.rivalLost, { timeoutMs: YIELD_MS });
    this.rivalLost = false;
    const knownTaken = this.filledByRival >= this.end;
    this.filledByRival = 0;
    this.lost = knownTaken || !(await this.publish(client, entry));
    connection.publish(this.hints, this.lost ? LOST : String(this.end++));
    return !this.lost;
  }

  shareCheckpoint(content: Buffer, position: LogPosition): void {
    this.open()
      .then(({ checkpoints }) => checkpoints.save(content, position))
      .catch((error: unknown) => console.error(`A checkpoint was not shared: ${error}`));
  }

  async sharedCheckpoint(position: LogPosition): Promise<Buffer | undefined> {
    const { checkpoints } = await this.open();
    return checkpoints.newerThan(position).catch((error: unknown) => {
      if (!hasApiCode(error, JetStreamApiCodes.StreamNotFound))
        console.error(`No shared checkpoint was read: ${error}`);
      return undefined;
    });
  }

  close(): void {
    this.clients?.then(({ connection }) => connection.close()).catch(() => undefined);
  }

  private async publish(client: JetStreamClient, entry: LogEntry): Promise<boolean> {
    const json = Buffer.from(JSON.stringify(entry));
    const data = json.length > COMPRESS_ABOVE ? gzipSync(json, { level: 1 }) : json;
    try {
      const { seq } = await client.publish(this.subject, data, { expect: { lastSequence: this.end - 1 } });
      return seq === this.end;
    } catch (error) {
      return WRONG_SEQUENCE.some((code) => hasApiCode(error, code)) ? false : rethrowExplained(error);
    }
  }

  /** Hints only save time. Every answer rests on an append that the stream has acknowledged. */
  private onHint(hint: string): void {
    this.rivalLost = hint === LOST;
    if (!this.rivalLost) {
      this.filledByRival = Number(hint);
      this.listener.grew();
    }
    this.hinted.emit();
  }

  private async open(): Promise<NatsClients> {
    this.clients ??= this.connect();
    const { clients: link } = this;
    try {
      const opened = await link;
      if (opened.connection.isClosed()) throw new Error('NATS closed the connection');
      return opened;
    } catch (error) {
      if (this.clients === link) this.clients = undefined;
      throw error;
    }
  }

  private async connect(): Promise<NatsClients> {
    const connection = await connect(connectionOptions(this.settings, this.home)).catch(rethrowExplained);
    try {
      const manager = await jetstreamManager(connection, { timeout: REQUEST_MS, checkAPI: false });
      await ensureStream(manager, this.settings, this.subject);
      connection.subscribe(this.hints, { callback: (error, hint) => void (error ?? this.onHint(hint.string())) });
      return {
        connection,
        manager,
        client: manager.jetstream(),
        checkpoints: new NatsCheckpoints(manager, this.settings),
      };
    } catch (error) {
      await connection.close();
      return rethrowExplained(error);
    }
  }
}

const hasApiCode = (error: unknown, code: number): boolean => error instanceof JetStreamApiError && error.code === code;

/** The client's own words for a stream with no leader are "timeout" and "jetstream is not enabled". */
function rethrowExplained(error: unknown): never {
  const { name, message } = error instanceof Error ? error : new Error(String(error));
  const silent = name === 'TimeoutError' || name === 'JetStreamNotEnabled';
  throw new Error(silent ? 'NATS has no quorum, or JetStream is off' : `NATS: ${message}`, { cause: error });
}

function connectionOptions(settings: NatsSettings, home: string): NodeConnectionOptions {
  const { servers, user, tls } = settings;
  const text = (path: string | undefined): string | undefined =>
    path && new TextDecoder().decode(readFileSync(resolve(home, path))).replaceAll('\r\n', '\n');
  const credentials = text(settings.credentialsFile);
  const wantsTls = tls !== undefined || servers.some((server) => server.startsWith('tls:'));
  return {
    servers,
    user,
    pass: text(settings.passwordFile)?.trim(),
    token: text(settings.tokenFile)?.trim(),
    ...(credentials && { authenticator: credsAuthenticator(Buffer.from(credentials)) }),
    ...(wantsTls && { tls: { ca: text(tls?.caFile), cert: text(tls?.certFile), key: text(tls?.keyFile) } }),
    name: 'logos-shards',
    noEcho: true,
    timeout: REQUEST_MS,
    pingInterval: 5000,
    reconnectTimeWait: 250,
    maxReconnectAttempts: -1,
  };
}

async function ensureStream(manager: JetStreamManager, settings: NatsSettings, subject: string): Promise<void> {
  const { stream: name, replicas } = settings;
  const { config, state } = await manager.streams.info(name).catch((error: unknown) => {
    if (!hasApiCode(error, JetStreamApiCodes.StreamNotFound)) throw error;
    const keepsAll = { storage: StorageType.File, discard: DiscardPolicy.New, deny_delete: true, deny_purge: true };
    return manager.streams.add({ name, subjects: [subject], num_replicas: replicas, ...keepsAll });
  });
  const limited = [config.max_msgs, config.max_bytes, config.max_msgs_per_subject].some((limit) => limit > 0);
  const expires = config.retention !== RetentionPolicy.Limits || config.max_age > 0;
  if (expires || state.first_seq > 1 || (limited && config.discard === DiscardPolicy.Old)) {
    throw new Error(`the stream ${name} drops old messages; name one that keeps them all`);
  }
  if (config.storage !== StorageType.File || config.persist_mode === PersistMode.Async) {
    throw new Error(
      `the stream ${name} acknowledges messages that are only in memory; name one that writes them first`,
    );
  }
  if (config.subjects?.join() !== subject) throw new Error(`the stream ${name} is not for ${subject}; name another`);
}
