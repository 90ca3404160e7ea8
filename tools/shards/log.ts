/** The log of the shards: its entries, each an atomic batch of events, and the interface of its two implementations. */
import * as z from 'zod';
import { explain, LogosError } from '../../router/base/errors';
import { refuseNewer } from '../../router/base/stored';
import { parseJson } from '../../router/journal/lines';

export const LOG_FORMAT = 1;
/** That of the entries which a compaction writes. Only they may hold a `tally`. */
export const COMPACTED_FORMAT = 2;

/** Where an entry lies in its log: a byte offset in a journal, or a sequence number in a stream. */
export type LogPosition = number;

const key = z.string();

const Write = z.object({
  type: z.literal('write'),
  key,
  version: z.int(),
  content: z.string(),
  writer: z.string().nullable(),
  rationale: z.string().optional(),
  /** The positions of the versions 1, 2, 4… before this one. */
  earlier: z.array(z.int()),
  /** Given with version 0 only. */
  origin: z.object({ id: z.string(), goal: z.string(), owner: z.string().nullable() }).optional(),
  /** The bus call that made it, remembered until it is released. */
  call: z.string().optional(),
});
export type Write = z.infer<typeof Write>;

const ShardEvent = z.discriminatedUnion('type', [
  Write,
  z.object({ type: z.literal('deliver'), agent: z.string(), key, version: z.int() }),
  z.object({ type: z.literal('forget'), agent: z.string() }),
  z.object({ type: z.literal('conflict'), key, cross: z.boolean() }),
  z.object({ type: z.literal('tally'), key, conflicts: z.int(), crossConflicts: z.int() }),
  z.object({ type: z.literal('own'), key, owner: z.string().nullable() }),
  z.object({ type: z.literal('release'), call: z.string() }),
]);
export type ShardEvent = z.infer<typeof ShardEvent>;

const LogEntry = z.object({
  format: z.literal([LOG_FORMAT, COMPACTED_FORMAT]),
  id: z.string(),
  /** The id of the entry before, so that a log that has lost one is noticed. */
  after: z.string(),
  at: z.number(),
  events: z.array(ShardEvent),
});
export type LogEntry = z.infer<typeof LogEntry>;

export function damaged(where: string, problem: string): LogosError {
  return new LogosError('Damaged', `${where} is damaged: ${problem}. Restore the log from a backup.`);
}

export function parseEntry(text: string | undefined, where: string): LogEntry {
  const content = text === undefined ? undefined : parseJson(text);
  if (content === undefined) throw damaged(where, text === undefined ? 'it is missing' : 'it is not JSON');
  const parsed = LogEntry.safeParse(content);
  if (parsed.success) return parsed.data;
  refuseNewer(where, content, COMPACTED_FORMAT);
  throw damaged(where, explain(parsed.error));
}

/** A `LogosError` from a log is final. After any other error the store tries again. */
export interface Log {
  /** Whether other services append to it too. */
  readonly shared: boolean;
  /** The position after the last entry that was read or appended. */
  readonly end: LogPosition;
  /** Names an entry in a message. */
  describe(position: LogPosition): string;
  entryAt(position: LogPosition): Promise<string | undefined>;
  /** Visits each entry from `from` on, in order. */
  read(from: LogPosition, visit: (text: string, position: LogPosition) => void): Promise<void>;
  /** Durably puts an entry at `end` and returns true, unless that position is taken. If it throws, the entry may be there. */
  append(entry: LogEntry): Promise<boolean>;
  /** Offers other services a checkpoint that ends with the entry at `position`. Like any cache, it may get lost. */
  shareCheckpoint?(content: Buffer, position: LogPosition): void;
  /** A checkpoint that some service has shared, if it ends after `position`. */
  sharedCheckpoint?(position: LogPosition): Promise<Buffer | undefined>;
  close(): void;
}

export interface LogListener {
  /** Another service has appended. */
  grew(): void;
  /** Why appends are held up, or null once they go on. */
  blocked(reason: string | null): void;
}
