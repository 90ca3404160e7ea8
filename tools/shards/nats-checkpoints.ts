/**
 * Checkpoints in a stream beside the log, so that a new or long absent machine need not read all of history. Each is a
 * run of parts and then an index that names them, which lets several services save at once.
 */
import { promisify } from 'node:util';
import { gunzipSync, gzip } from 'node:zlib';
import type { JetStreamManager } from '@nats-io/jetstream';
import type { NatsSettings } from '../lib/config/shards';
import type { LogPosition } from './log';

interface Index {
  /** The position of the last entry that the checkpoint covers. */
  place: LogPosition;
  /** The sequence numbers of its parts. */
  parts: number[];
}

const PART_BYTES = 512 * 1024;

export class NatsCheckpoints {
  private readonly stream: string;
  private readonly subject: string;

  constructor(
    private readonly manager: JetStreamManager,
    private readonly settings: NatsSettings,
  ) {
    this.stream = `${settings.stream}-checkpoints`;
    this.subject = `logos.shards.${settings.stream}.checkpoint`;
  }

  async save(content: Buffer, position: LogPosition): Promise<void> {
    const { manager, stream, subject } = this;
    const config = { name: stream, subjects: [`${subject}.*`], num_replicas: this.settings.replicas };
    await manager.streams.info(stream).catch(() => manager.streams.add(config));
    const previous = await this.latest();
    if (previous?.place === position) return;

    const packed = await promisify(gzip)(content, { level: 1 });
    const client = manager.jetstream();
    const index: Index = { place: position, parts: [] };
    for (let start = 0; start < packed.length; start += PART_BYTES) {
      index.parts.push((await client.publish(`${subject}.part`, packed.subarray(start, start + PART_BYTES))).seq);
    }
    await client.publish(`${subject}.index`, JSON.stringify(index));
    // The previous one stays, since another service may be reading it.
    const [seq] = previous?.parts ?? [];
    if (seq !== undefined && seq > 1) await manager.streams.purge(stream, { seq });
  }

  async newerThan(position: LogPosition): Promise<Buffer | undefined> {
    const index = await this.latest();
    if (!index || index.place <= position) return undefined;
    const parts: Uint8Array[] = [];
    for (const seq of index.parts) {
      const part = await this.manager.streams.getMessage(this.stream, { seq });
      if (!part) return undefined;
      parts.push(part.data);
    }
    return gunzipSync(Buffer.concat(parts));
  }

  private async latest(): Promise<Index | undefined> {
    return (
      await this.manager.streams.getMessage(this.stream, { last_by_subj: `${this.subject}.index` })
    )?.json<Index>();
  }
}
