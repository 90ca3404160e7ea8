/** A copy of the ledger, so that a start reads only the tail of the log. It is a cache, and can be deleted. */
import * as z from 'zod';
import { hasCode } from '../../router/base/errors';
import { isDiskFull, refuseNewerFile, replaceFile } from '../../router/base/stored';
import { parseJson, readLines } from '../../router/journal/lines';
import { Ledger, Shard } from './ledger';

const FORMAT = 1;

/** The latest entry that a ledger has applied, by its id and its position (`place`), and about how many bytes a compaction would drop. */
const Head = z.object({ id: z.string(), place: z.int(), waste: z.int().default(0) });
export type Head = z.infer<typeof Head>;

interface Checkpoint {
  ledger: Ledger;
  head: Head;
}

const CheckpointLine = z.discriminatedUnion('type', [
  z.object({ type: z.literal('shard'), shard: Shard }),
  z.object({ type: z.literal('agent'), agent: z.string(), reads: z.array(z.tuple([z.string(), z.int()])) }),
  z.object({ type: z.literal('call'), call: z.string(), version: z.int() }),
  // The last line, so that a file that was cut short is not used.
  z.object({ type: z.literal('head'), format: z.literal(FORMAT), head: Head }),
]);
type CheckpointLine = z.infer<typeof CheckpointLine>;

function* linesOf({ ledger, head }: Checkpoint): Generator<CheckpointLine> {
  for (const shard of ledger.shards.values()) yield { type: 'shard', shard };
  for (const [agent, reads] of ledger.deliveries) yield { type: 'agent', agent, reads: [...reads] };
  for (const [call, version] of ledger.calls) yield { type: 'call', call, version };
  yield { type: 'head', format: FORMAT, head };
}

export function encodeCheckpoint(checkpoint: Checkpoint): Buffer {
  return Buffer.concat(Array.from(linesOf(checkpoint), (line) => Buffer.from(`${JSON.stringify(line)}\n`)));
}

/** It leaves the earlier one if the disk is full, or if that is from a newer Logos. */
export function saveCheckpoint(path: string, content: Buffer): void {
  try {
    refuseNewerFile(path, FORMAT, 'end');
    replaceFile(path, content, { cache: true });
  } catch (error) {
    if (!isDiskFull(error) && !hasCode(error, 'NewerFormat')) throw error;
  }
}

/** Undefined if there is none, or if any of it cannot be understood. */
export async function loadCheckpoint(path: string): Promise<(Checkpoint & { size: number }) | undefined> {
  const ledger = new Ledger();
  let head: Head | undefined;
  const end = await readLines(path, (text) => {
    const line = CheckpointLine.parse(parseJson(text));
    if (line.type === 'shard') ledger.shards.set(line.shard.key, line.shard);
    else if (line.type === 'agent') ledger.deliveries.set(line.agent, new Map(line.reads));
    else if (line.type === 'call') ledger.calls.set(line.call, line.version);
    else head = line.head;
  }).catch(() => undefined);
  return end && head && { ledger, head, size: end.offset };
}
