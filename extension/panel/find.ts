/** Finds text anywhere in a transcript, whatever part of it the panel has loaded. */
import type { FindResult, RowLocation } from '../../media/panel/messages';
import { patternsFor, searchTranscript } from '../../tools/lib/sessions/search';
import type { Entry } from '../../tools/lib/transcript/entries';
import { eventOf } from './event-rows';
import { replyRowId } from './row-fold';

const MAX_MATCHES = 1000;

/** Ignores case. The spots are the latest rows that match, oldest first. */
export async function find(path: string, query: string, signal: AbortSignal): Promise<FindResult> {
  const { inLine, inText } = patternsFor(query);
  const spots = new Map<string, RowLocation>();
  await searchTranscript(path, inLine, signal, (entry) => {
    for (const [row, ...texts] of textsOf(entry)) {
      if (texts.some((text) => text && inText.test(text))) spots.set(row, { seq: entry.seq, row });
    }
    if (spots.size > 2 * MAX_MATCHES) for (const row of [...spots.keys()].slice(0, -MAX_MATCHES - 1)) spots.delete(row);
  });
  return { query, spots: [...spots.values()].slice(-MAX_MATCHES), more: spots.size > MAX_MATCHES };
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
    default: {
      const event = eventOf(entry);
      return event ? [[own, event.note, event.text, ...(event.files ?? [])]] : [];
    }
  }
}
