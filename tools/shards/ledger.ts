/** The state of the shards: a fold of the events in the log, the same on every store. It holds only what is live. */
import * as z from 'zod';
import { extendSkipList } from './history';
import type { LogPosition, ShardEvent, Write } from './log';

export const Shard = z.object({
  key: z.string(),
  id: z.string(),
  goal: z.string(),
  owner: z.string().nullable(),
  version: z.int(),
  content: z.string(),
  writer: z.string().nullable(),
  conflicts: z.int(),
  /** Those of its conflicts in which only other shards had moved on. */
  crossConflicts: z.int(),
  createdAt: z.number(),
  updatedAt: z.number(),
  first: z.int(),
  latest: z.array(z.int()),
});
export type Shard = Readonly<z.infer<typeof Shard>>;

/** When and where an event is recorded. */
interface EventContext {
  at: number;
  position: LogPosition;
}

export class Ledger {
  readonly shards = new Map<string, Shard>();
  /** The delivery log: by agent, the version of each shard that it was last given. */
  readonly deliveries = new Map<string, Map<string, number>>();
  /** The version that each bus call wrote. */
  readonly calls = new Map<string, number>();
  private undo: (() => void)[] | undefined;

  /** Runs `work`, and then takes back whatever it applied. */
  withRollback(work: () => void): void {
    const undo: (() => void)[] = [];
    this.undo = undo;
    try {
      work();
    } finally {
      this.undo = undefined;
      for (const step of undo.reverse()) step();
    }
  }

  apply(event: ShardEvent, stamp: EventContext): void {
    switch (event.type) {
      case 'write':
        this.write(event, stamp);
        break;
      case 'deliver': {
        const known = this.deliveries.get(event.agent);
        if (known) this.set(known, event.key, event.version);
        else this.set(this.deliveries, event.agent, new Map([[event.key, event.version]]));
        break;
      }
      case 'forget':
        this.set(this.deliveries, event.agent, undefined);
        break;
      case 'conflict':
        this.amend(event.key, (shard) => ({
          ...shard,
          conflicts: shard.conflicts + 1,
          crossConflicts: shard.crossConflicts + Number(event.cross),
        }));
        break;
      case 'tally':
        this.amend(event.key, (shard) => ({
          ...shard,
          conflicts: event.conflicts,
          crossConflicts: event.crossConflicts,
        }));
        break;
      case 'own':
        this.amend(event.key, (shard) => ({ ...shard, owner: event.owner }));
        break;
      case 'release':
        this.set(this.calls, event.call, undefined);
        break;
      default:
        event satisfies never;
    }
  }

  private write({ key, version, content, writer, earlier, origin, call }: Write, { at, position }: EventContext): void {
    if (origin) {
      const fresh = { conflicts: 0, crossConflicts: 0, createdAt: at, updatedAt: at, first: position, latest: [] };
      this.set(this.shards, key, { key, ...origin, version, content, writer, ...fresh });
    } else {
      this.amend(key, (shard) => {
        const latest = extendSkipList(shard.latest, earlier, position);
        return { ...shard, version, content, writer, updatedAt: at, latest };
      });
    }
    if (call !== undefined) this.set(this.calls, call, version);
  }

  private amend(key: string, change: (shard: Shard) => Shard): void {
    const shard = this.shards.get(key);
    if (shard) this.set(this.shards, key, change(shard));
  }

  private set<Value>(map: Map<string, Value>, key: string, value: Value | undefined): void {
    const before = map.get(key);
    this.undo?.push(() => this.set(map, key, before));
    if (value === undefined) map.delete(key);
    else map.set(key, value);
  }
}
