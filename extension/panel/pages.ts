/**
 * Serves the rows of a transcript a page at a time, and the changes to its last round as they happen. It holds only
 * that round, so neither time nor memory depends on the length of the file.
 */
import { stat } from 'node:fs/promises';
import type { Page, PageRequest, RowLocation, ToWebview } from '../../media/panel/messages';
import type { Row, RowChange } from '../../media/panel/rows';
import { type Follower, follow } from '../../router/journal/follow';
import { inOrder } from '../../tools/lib/display/panel';
import { RowFold } from './row-fold';
import { linesBetween, locate, roundAfter, roundBefore } from './seek';

const PAGE_ROUNDS = 24;

export class Pages {
  /** The last round, as far as its changes have been posted. */
  private live = { round: 0, rows: new Map<string, Row>() };
  private following: Follower | undefined;
  private stopped = false;
  private readonly opened: Promise<void>;

  constructor(
    private readonly path: string,
    private readonly post: (message: ToWebview) => void,
    failed: (error: unknown) => void,
  ) {
    this.opened = this.open(failed).catch(failed);
  }

  stop(): void {
    this.stopped = true;
    this.following?.stop();
  }

  async serve(request: PageRequest): Promise<void> {
    await this.opened;
    const { path } = this;
    const spot = request.type === 'around' ? request.spot : undefined;
    const located = spot && (await locate(path, spot.seq));
    const [start, end] = await this.bounds(request, located?.offset ?? 0);
    const rows = new Map<string, Row>();
    const fold = new RowFold(start, (row) => rows.set(row.id, row));
    // The last round may move on during a read. Nothing is awaited between the last look at it and the post.
    for (let from = start; from < (end ?? this.live.round); ) {
      const until = end ?? this.live.round;
      await linesBetween(path, from, until, (line, offset) => fold.add(line, offset));
      from = until;
    }
    fold.closeRound();
    if (end === undefined) for (const row of this.live.rows.values()) rows.set(row.id, row);
    const page: Page = { request, start, end, rows: inOrder(rows.values()) };
    this.post({ type: 'page', page: { ...page, target: spot && rowAt(page.rows, spot) } });
  }

  private async bounds(request: PageRequest, offset: number): Promise<[start: number, end?: number]> {
    const { path } = this;
    const { round } = this.live;
    const after = async (from: number): Promise<number | undefined> => {
      const end = await roundAfter(path, from, PAGE_ROUNDS, round);
      return end < round ? end : undefined;
    };
    switch (request.type) {
      case 'latest':
        return [await roundBefore(path, round, PAGE_ROUNDS)];
      case 'earlier':
        return [await roundBefore(path, request.before, PAGE_ROUNDS), request.before];
      case 'later':
        return [request.after, await after(request.after)];
      case 'around':
        return [await roundBefore(path, Math.min(offset, round), PAGE_ROUNDS / 2), await after(offset)];
    }
  }

  private async open(failed: (error: unknown) => void): Promise<void> {
    const round = await roundBefore(this.path, (await stat(this.path)).size, 1);
    if (this.stopped) return;
    const changed = new Map<string, Row>();
    const fold = new RowFold(round, (row) => changed.set(row.id, row));
    this.following = follow(this.path, {
      from: { offset: round, line: 1 },
      visit: (line, { offset }) => fold.add(line, offset),
      caughtUp: () => {
        const changes = [...changed.values()].map((row) => changeTo(row, this.live.rows.get(row.id)));
        const rows = [...this.live.rows, ...changed].filter(([, row]) => row.round === fold.round);
        this.live = { round: fold.round, rows: new Map(rows) };
        changed.clear();
        if (changes.length > 0) this.post({ type: 'changes', changes });
      },
      failed,
    });
    await this.following.refresh();
  }
}

function changeTo(row: Row, before: Row | undefined): RowChange {
  const keep = before && row.text.startsWith(before.text) ? before.text.length : 0;
  return { row: { ...row, text: row.text.slice(keep) }, keep };
}

/** Not every entry has a row of its own, so this is the nearest. */
function rowAt(rows: Row[], { seq, row: id }: RowLocation): string | undefined {
  const bySeq = rows.filter(({ kind }) => kind !== 'summary').sort((a, b) => a.seq - b.seq);
  return (rows.find((row) => row.id === id) ?? bySeq.find((row) => row.seq >= seq) ?? bySeq.at(-1))?.id;
}
