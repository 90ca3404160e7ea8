/** Finds text anywhere in a transcript, whatever part of it the panel has loaded. */
import { stat } from 'node:fs/promises';
import type { FindResult } from '../../media/panel/messages';
import type { Row } from '../../media/panel/rows';
import { getBlob } from '../../router/journal/blobs';
import type { SessionPaths } from '../../tools/lib/sessions/folder';
import { patternsFor, searchTranscript } from '../../tools/lib/sessions/search';
import type { Entry } from '../../tools/lib/transcript/entries';
import { shorten } from './call-rows';
import { eventOf } from './event-rows';
import { RowFold, replyRowId } from './row-fold';
import { linesBetween, locate, roundAfter, roundBefore } from './seek';

const MAX_MATCHES = 1000;

type Spot = FindResult['spots'][number];

/** These lines may hold a match that they do not spell out: in a blob, or across the pieces of an unfinished reply. */
const INDIRECT = '"full":"|"type":"failure"';

/** Ignores case. The spots are the latest rows that match, oldest first. */
export async function find(
  { transcript, blobs }: Pick<SessionPaths, 'transcript' | 'blobs'>,
  query: string,
  signal: AbortSignal,
): Promise<FindResult> {
  const { inLine, inText } = patternsFor(query);
  const spots = new Map<string, Spot>();
  const fullTexts: { row: string; seq: number; full: string }[] = [];
  const failedRequests: number[] = [];
  await searchTranscript(transcript, new RegExp(`${inLine.source}|${INDIRECT}`, inLine.flags), signal, (entry) => {
    if (entry.type === 'result' && entry.full) fullTexts.push({ row: entry.call, seq: entry.seq, full: entry.full });
    if (entry.type === 'failure') failedRequests.push(entry.request);
    for (const [row, ...texts] of textsOf(entry)) {
      const matching = texts.filter((text) => text && inText.test(text));
      const hidden = entry.type !== 'reply' && !matching.some((text = '') => inText.test(shorten(text)));
      if (matching.length > 0) spots.set(row, { seq: entry.seq, row, ...(hidden && { hidden }) });
    }
    if (spots.size > 2 * MAX_MATCHES) for (const row of [...spots.keys()].slice(0, -MAX_MATCHES - 1)) spots.delete(row);
  });

  for (const { row, seq, full } of fullTexts) {
    signal.throwIfAborted();
    if (!spots.has(row) && inText.test((await getBlob(blobs, full)).toString()))
      spots.set(row, { seq, row, hidden: true });
  }
  const failedRounds = await Promise.all(
    failedRequests.map(async (seq) => (await locate(transcript, seq))?.offset ?? 0),
  );
  const { size } = await stat(transcript);
  for (const round of new Set([...failedRounds, await roundBefore(transcript, size, 1)])) {
    signal.throwIfAborted();
    for (const { id: row, seq, text } of await repliesIn(transcript, round, size)) {
      if (!spots.has(row) && inText.test(text)) spots.set(row, { seq, row });
    }
  }
  const sorted = [...spots.values()].sort((a, b) => a.seq - b.seq);
  return { query, spots: sorted.slice(-MAX_MATCHES), more: spots.size > MAX_MATCHES };
}

/** A reply that was stopped, failed or is still under way exists only as its deltas, which the fold puts together. */
async function repliesIn(transcript: string, round: number, size: number): Promise<Row[]> {
  const rows = new Map<string, Row>();
  const fold = new RowFold(round, (row) => rows.set(row.id, row));
  const end = await roundAfter(transcript, round, 1, size);
  await linesBetween(transcript, round, end, (line, offset) => fold.add(line, offset));
  return [...rows.values()].filter(({ kind }) => kind === 'text' || kind === 'reasoning');
}

function stringsIn(value: unknown): string[] {
  if (typeof value === 'string') return [value];
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(stringsIn) : [];
}

function textsOf(entry: Entry): [row: string, ...texts: (string | undefined)[]][] {
  const own = String(entry.seq);
  switch (entry.type) {
    case 'input':
      return [[own, entry.text, ...(entry.attachments ?? []).map(({ label }) => label)]];
    case 'reply':
      return entry.parts.map((part) =>
        part.type === 'call'
          ? [part.id, part.name, ...stringsIn(part.args)]
          : [replyRowId(entry.request, part.type), part.text],
      );
    case 'ask':
      return [[entry.call ?? own, entry.reason, entry.detail]];
    case 'result':
      return [[entry.call, entry.text, entry.details?.diff]];
    case 'session':
    case 'withdraw':
    case 'settings':
    case 'answer':
    case 'stop':
    case 'resume':
    case 'external':
    case 'undo':
    case 'takeover':
    case 'prompt':
    case 'notice':
    case 'request':
    case 'delta':
    case 'failure':
    case 'prune':
    case 'compaction':
    case 'dispatch':
    case 'end': {
      const event = eventOf(entry);
      return event ? [[own, event.note, event.text, ...(event.files ?? [])]] : [];
    }
  }
}
