/** Finds the whole text of an earlier result or message. Only the lines that name it are parsed. */
import { getBlob } from '../../router/journal/blobs';
import { parseLine, readLines } from '../../router/journal/lines';
import { Entry } from '../lib/transcript/entries';
import { apply } from '../lib/transcript/fold';
import { initialState } from '../lib/transcript/state';
import type { Session } from './session';

/** `id` is that of a call, as "c12", or the seq of a message, as "e34". */
export async function recall(session: Session, id: string): Promise<string | undefined> {
  if (!/^[ce]\d+$/.test(id)) return undefined;
  const named = new RegExp(id.startsWith('c') ? `"call"\\s*:\\s*"${id}"` : `"seq"\\s*:\\s*${id.slice(1)}\\b`);
  let text: string | undefined;
  await session.synced();
  await readLines(session.paths.transcript, (record, { line }) => {
    session.stopped.throwIfAborted();
    if (text !== undefined || !named.test(record)) return;
    const entry = parseLine(Entry, record, line);
    if (entry.type === 'result' && (entry.call === id || `e${entry.seq}` === id))
      text = entry.full ? getBlob(session.paths.blobs, entry.full).toString() : entry.text;
    else if (`e${entry.seq}` === id) text = messageOf(entry);
  });
  return text;
}

/** As the fold words it, with its attachments. */
function messageOf(entry: Entry): string | undefined {
  const state = initialState();
  apply(state, entry);
  return state.inbox[0]?.text;
}
