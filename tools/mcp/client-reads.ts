import Recent from 'quick-lru';
import type { WriterContext } from '../lib/contracts/files';
import type { ToolOutput } from '../lib/transcript/output';
import { noReads, noteDeliveries, noteRequest } from '../lib/transcript/read-set';
import {
  type ShardRead,
  type ShardReads,
  shardsSeen,
  withShardReads,
  withShardsShown,
} from '../lib/transcript/shard-reads';
import { OPEN_QUESTIONS } from './approvals';

/** By the names that a provider asks for them as context. */
interface ReadContext {
  readSet: WriterContext;
  shardReads: ShardRead[];
}

export class ClientReads {
  private readonly reads = noReads();
  private shardReads: ShardReads = [];
  private readonly asked = new Recent<string, ReadContext>({ maxSize: OPEN_QUESTIONS });
  private results = 0;
  private lastWrite: Promise<unknown> | undefined;

  /**
   * Writes that overlap are taken for one reply of a model: each knows the edits before it, and none what was read or
   * refused meanwhile. MCP does not tell when a model sees a result, so all that was sent before the first counts as seen.
   */
  inTurn<T>(write: () => Promise<T>): Promise<T> {
    if (!this.lastWrite) {
      noteRequest(this.reads);
      this.shardReads = withShardsShown(this.shardReads);
    }
    const turn = (this.lastWrite ?? Promise.resolve()).then(write, write).finally(() => {
      if (this.lastWrite === turn) this.lastWrite = undefined;
    });
    this.lastWrite = turn;
    return turn;
  }

  /** What a write is checked against. One that is sent again with the answer to a question has seen nothing since. */
  shownBefore(question: string | undefined): ReadContext {
    const { seen, next } = this.reads;
    const readSet = { seen: Object.values(seen), next: Object.values(next), waived: [], anyway: false, owns: [] };
    return this.asked.get(question ?? '') ?? { readSet, shardReads: shardsSeen(this.shardReads) };
  }

  keepFor(question: string, shown: ReadContext): void {
    this.asked.set(question, structuredClone(shown));
  }

  note({ delivered = [], shards = [] }: ToolOutput): void {
    noteDeliveries(this.reads, ++this.results, delivered);
    this.shardReads = withShardReads(this.shardReads, this.results, shards);
  }
}
