/** Finds the whole text of an earlier result or message. Only the lines that name it are parsed. */
import { getBlob } from '../../router/journal/blobs';
import { findInTranscript } from '../lib/sessions/search';
import type { Entry } from '../lib/transcript/entries';
import { apply } from '../lib/transcript/fold';
import { initialState } from '../lib/transcript/state';
import type { Session } from './session';

/** `id` is that of a call, as "c12", or the seq of a message, as "e34". */
export async function recall(session: Session, id: string): Promise<string | undefined> {
  if (!/^[ce]\d+$/.test(id)) return undefined;
  const named = new RegExp(id.startsWith('c') ? `"call"\\s*:\\s*"${id}"` : `"seq"\\s*:\\s*${id.slice(1)}\\b`);
  await session.synced();
  const entry = await findInTranscript(session.paths.transcript, named, session.stopped, (entry) =>
    `e${entry.seq}` === id || (entry.type === 'result' && entry.call === id) ? entry : undefined,
  );
  if (entry?.type !== 'result') return entry && messageOf(entry);
  return entry.full ? (await getBlob(session.paths.blobs, entry.full)).toString() : entry.text;
}

/** As the fold words it, with its attachments. */
function messageOf(entry: Entry): string | undefined {
  const state = initialState();
  apply(state, entry);
  return state.inbox[0]?.text;
}
