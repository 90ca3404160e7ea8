/** The message box as a pure state. Text leaves it only once the extension says that it is stored. */
import type { MessageDraft } from './messages';

export interface Outbox {
  /** All that is in the box, including what is on its way. */
  draft: MessageDraft;
  /** What the box held at each Enter that is not stored yet. The first is on its way. */
  sending: MessageDraft[];
}

export const isBlank = ({ text, files, attachments, images }: MessageDraft): boolean =>
  !text.trim() && files.length + attachments.length + images.length === 0;

const keyOf = (item: unknown): string => JSON.stringify(item);

function without<Item>(items: Item[], others: Item[]): Item[] {
  const keys = new Set(others.map(keyOf));
  return items.filter((item) => !keys.has(keyOf(item)));
}

const joined = <Item>(items: Item[], added: Item[] = []): Item[] => [...items, ...without(added, items)];

/** Adds to a draft, and replaces nothing that was typed. */
export function filled(
  draft: MessageDraft,
  { text = '', files, attachments, images }: Partial<MessageDraft>,
): MessageDraft {
  return {
    id: draft.id,
    text: [draft.text, text].filter(Boolean).join('\n'),
    files: joined(draft.files, files),
    attachments: joined(draft.attachments, attachments),
    images: joined(draft.images, images),
  };
}

export function submitted(outbox: Outbox): Outbox {
  const { draft, sending } = outbox;
  return isBlank(draft) || sending.at(-1)?.id === draft.id ? outbox : { draft, sending: [...sending, draft] };
}

/** Takes the stored message out of the box, and out of each later one, which began with it. */
export function stored(outbox: Outbox, id: string): Outbox {
  const { draft, sending } = outbox;
  const sent = [...sending, draft].find((candidate) => candidate.id === id);
  if (!sent) return outbox;
  const remainder = (later: MessageDraft): MessageDraft => ({
    id: later.id,
    text: later.text.startsWith(sent.text) ? later.text.slice(sent.text.length) : later.text,
    files: without(later.files, sent.files),
    attachments: without(later.attachments, sent.attachments),
    images: without(later.images, sent.images),
  });
  return { draft: remainder(draft), sending: sending.map(remainder).filter((later) => !isBlank(later)) };
}
