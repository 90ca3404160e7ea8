/** A provider's record of intents and outcomes by call id: the reason that no effect runs twice. */
import { randomUUID } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import * as z from 'zod';
import { LogosError } from '../base/errors';
import { lock } from '../base/lock';
import { refuseNewer, replaceFile } from '../base/stored';
import { Journal } from '../journal/journal';
import { DamagedLine, parseJson, parseLine, readLines } from '../journal/lines';
import { Failure, Outcome, SessionRef } from '../protocol/frames';

const Header = z.object({ type: z.literal('calls'), format: z.literal(1), id: z.string() });

const IntentRecord = z.object({
  type: z.literal('intent'),
  id: z.string(),
  name: z.string(),
  session: SessionRef.optional(),
  ...Outcome.shape,
});
export type IntentRecord = z.infer<typeof IntentRecord>;

const OutcomeRecord = z.object({
  type: z.literal('outcome'),
  id: z.string(),
  name: z.string(),
  error: Failure.optional(),
  ...Outcome.shape,
});
export type OutcomeRecord = z.infer<typeof OutcomeRecord>;

const Item = z.discriminatedUnion('type', [
  Header,
  IntentRecord,
  OutcomeRecord,
  z.object({ type: z.literal('release'), ids: z.array(z.string()) }),
]);
type Item = z.infer<typeof Item>;

const REMEMBERED_RELEASES = 1024;
const COMPACT_ABOVE_BYTES = 4 * 1024 * 1024;
const QUIET_MS = 1000;
const RELEASE_DELAY_MS = 20;

/** The id of the journal at `path`, which is made if need be. It can be read while a predecessor still writes. */
export async function callJournalId(path: string): Promise<string> {
  if (!existsSync(path)) {
    const unlock = await lock(`${path}.lock`, 5000);
    if (!existsSync(path)) replaceFile(path, `${JSON.stringify({ type: 'calls', format: 1, id: randomUUID() })}\n`);
    unlock();
  }
  const bytes = readFileSync(path);
  const first = parseJson(bytes.toString('utf8', 0, bytes.indexOf('\n')));
  refuseNewer(path, first, Header.shape.format.value);
  const header = Header.safeParse(first);
  if (!header.success) throw damaged(path, new DamagedLine(1, 'it is not the header of a call journal'));
  return header.data.id;
}

function damaged(path: string, damage: DamagedLine): LogosError {
  return new LogosError(
    'Damaged',
    `${path}: ${damage.message} Move the file away; its open calls then count as unknown.`,
  );
}

export class CallJournal {
  private compacted = 0;
  private readonly quiet = setTimeout(() => this.compact(), QUIET_MS).unref();

  private constructor(
    private readonly id: string,
    private readonly journal: Journal<Item>,
    private readonly index: CallIndex,
  ) {}

  /** Waits for as long as a predecessor is finishing its calls. */
  static async open(path: string, id: string, onBlocked: (reason: string | null) => void): Promise<CallJournal> {
    const index = new CallIndex();
    const journal = await Journal.open<Item>(path, {
      lockTimeoutMs: Number.POSITIVE_INFINITY,
      replay: () => readLines(path, (text, { line }) => index.apply(parseLine(Item, text, line))),
      onBlocked,
    }).catch((error: unknown) => {
      throw error instanceof DamagedLine ? damaged(path, error) : error;
    });
    return new CallJournal(id, journal, index);
  }

  get(id: string): IntentRecord | OutcomeRecord | undefined {
    return this.index.calls.get(id);
  }

  unsettled(): IntentRecord[] {
    return [...this.index.calls.values()].filter((item) => item.type === 'intent');
  }

  /** Catches a stray copy of a call that arrives after its record has gone. */
  wasReleased(id: string): boolean {
    return this.index.released.has(id) || this.index.releasedEarlier.has(id);
  }

  record(item: IntentRecord | OutcomeRecord): Promise<void> {
    const synced = this.journal.append(item);
    this.index.apply(item);
    return synced;
  }

  release(ids: string[]): Promise<void> {
    const item: Item = { type: 'release', ids };
    this.index.apply(item);
    const synced = this.journal.appendSoon(item, RELEASE_DELAY_MS);
    if (this.journal.end.offset > COMPACT_ABOVE_BYTES + 2 * this.compacted) this.compact();
    this.quiet.refresh();
    return synced;
  }

  close(): void {
    clearTimeout(this.quiet);
    this.journal.close();
  }

  private compact(): void {
    if (this.journal.end.line - 2 <= this.index.calls.size) return;
    this.journal.rewrite([{ type: 'calls', format: 1, id: this.id }, ...this.index.calls.values()]);
    this.compacted = this.journal.end.offset;
  }
}

/** The fold of a call journal: the latest record of each call that has not been released. */
class CallIndex {
  readonly calls = new Map<string, IntentRecord | OutcomeRecord>();
  released = new Set<string>();
  releasedEarlier = new Set<string>();

  apply(item: Item): void {
    if (item.type === 'intent' || item.type === 'outcome') this.calls.set(item.id, item);
    if (item.type !== 'release') return;
    if (this.released.size > REMEMBERED_RELEASES) [this.releasedEarlier, this.released] = [this.released, new Set()];
    for (const id of item.ids) {
      this.calls.delete(id);
      this.released.add(id);
    }
  }
}
