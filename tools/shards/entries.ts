/** What the log of the shards holds. An entry is a batch of events that happened together, or not at all. */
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
  /** The places of the versions 1, 2, 4… before this one. */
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
