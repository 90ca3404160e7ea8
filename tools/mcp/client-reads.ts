/** The read set of an MCP client. It has no transcript, so what it was shown is kept for as long as it is connected. */
import { randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { SessionRef } from '../../router/protocol/frames';
import type { Author } from '../control/services/files';
import type { ToolOutput } from '../transcript/output';
import { noReads, noteDeliveries, noteRequest } from '../transcript/read-set';
import {
  type ShardRead,
  type ShardReads,
  shardsSeen,
  withShardReads,
  withShardsShown,
} from '../transcript/shard-reads';

export class ClientReads {
  readonly session: SessionRef = {
    id: `mcp-client-${randomBytes(3).toString('hex')}`,
    blobs: mkdtempSync(join(tmpdir(), 'logos-mcp-')),
  };
  private readonly reads = noReads();
  private shardReads: ShardReads = [];
  private results = 0;
  private lastWrite: Promise<unknown> | undefined;

  /**
   * Writes that overlap are taken for one reply of a model: each knows the edits before it, and none what was read or
   * refused meanwhile. MCP does not tell when a model sees a result, so all that was sent before the first counts as seen.
   * A write that is repeated with the person's approval is as old as its first sending, and has seen nothing since.
   */
  inTurn<T>(write: () => Promise<T>, { isRepeat }: { isRepeat: boolean }): Promise<T> {
    if (!this.lastWrite && !isRepeat) {
      noteRequest(this.reads);
      this.shardReads = withShardsShown(this.shardReads);
    }
    const turn = (this.lastWrite ?? Promise.resolve()).then(write, write).finally(() => {
      if (this.lastWrite === turn) this.lastWrite = undefined;
    });
    this.lastWrite = turn;
    return turn;
  }

  /** The `readSet` context of a write. */
  author(): Author {
    const { seen, next } = this.reads;
    return { seen: Object.values(seen), next: Object.values(next), waived: [], anyway: false, owns: [] };
  }

  /** The `shardReads` context of a write. */
  shards(): ShardRead[] {
    return shardsSeen(this.shardReads);
  }

  note({ delivered = [], shards = [] }: ToolOutput): void {
    noteDeliveries(this.reads, ++this.results, delivered);
    this.shardReads = withShardReads(this.shardReads, this.results, shards);
  }

  close(): void {
    rmSync(this.session.blobs, { recursive: true, force: true });
  }
}
