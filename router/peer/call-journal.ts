/** A provider's record of intents and outcomes by call id: the reason that no effect runs twice. */
import { randomUUID } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import * as z from 'zod';
import { LogosError } from '../base/errors';
import { lock } from '../base/lock';
import { refuseNewer, replaceFile } from '../base/stored';
import { Journal } from '../journal/journal';
import { Damage, parseJson, parseLine, readLines } from '../journal/lines';
import { Failure, Outcome, SessionRef } from '../protocol/frames';

const Header = z.object({ type: z.literal('calls'), format: z.literal(1), id: z.string() });

const Intended = z.object({
  type: z.literal('intent'),
  id: z.string(),
  name: z.string(),
  session: SessionRef.optional(),
  ...Outcome.shape,
});
export type Intended = z.infer<typeof Intended>;

const Settled = z.object({
  type: z.literal('outcome'),
  id: z.string(),
  name: z.string(),
  error: Failure.optional(),
  ...Outcome.shape,
});
export type Settled = z.infer<typeof Settled>;

const Item = z.discriminatedUnion('type', [
  Header,
  Intended,
  Settled,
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
  if (!header.success) throw damaged(path, new Damage(1, 'it is not the header of a call journal'));
  return header.data.id;
}

function damaged(path: string, damage: Damage): LogosError {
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
    private readonly held: Held,
  ) {}

  /** Waits for as long as a predecessor is finishing its calls. */
  static async open(path: string, id: string, onBlocked: (reason: string | null) => void): Promise<CallJournal> {
    const held = new Held();
    const journal = await Journal.open<Item>(path, {
      patienceMs: Number.POSITIVE_INFINITY,
      replay: () => readLines(path, (text, { line }) => held.apply(parseLine(Item, text, line))),
      onBlocked,
    }).catch((error: unknown) => {
      throw error instanceof Damage ? damaged(path, error) : error;
    });
    return new CallJournal(id, journal, held);
  }

  get(id: string): Intended | Settled | undefined {
    return this.held.calls.get(id);
  }

  unsettled(): Intended[] {
    return [...this.held.calls.values()].filter((item) => item.type === 'intent');
  }

  /** Catches a stray copy of a call that arrives after its record has gone. */
  wasReleased(id: string): boolean {
    return this.held.released.has(id) || this.held.releasedEarlier.has(id);
  }

  record(item: Intended | Settled): Promise<void> {
    const synced = this.journal.append(item);
    this.held.apply(item);
    return synced;
  }

  release(ids: string[]): Promise<void> {
    const item: Item = { type: 'release', ids };
    this.held.apply(item);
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
    if (this.journal.end.line - 2 <= this.held.calls.size) return;
    this.journal.rewrite([{ type: 'calls', format: 1, id: this.id }, ...this.held.calls.values()]);
    this.compacted = this.journal.end.offset;
  }
}

/** The fold of a call journal: the latest record of each call that has not been released. */
class Held {
  readonly calls = new Map<string, Intended | Settled>();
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
