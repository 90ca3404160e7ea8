/** Binds the message box's state to the extension, and saves it at each change. */
import { useRef, useState } from 'preact/hooks';
import { post, savedState, saveState, useMessages } from './extension';
import type { MessageDraft } from './messages';
import { filled, isBlank, type Outbox, stored, submitted } from './outbox';

export interface DraftHandle {
  draft: MessageDraft;
  sending: boolean;
  edit(change: Partial<MessageDraft>): void;
  send(): void;
}

const blank = (): MessageDraft => ({ id: crypto.randomUUID(), text: '', files: [], attachments: [], images: [] });

export function useDraft(): DraftHandle {
  const [, redraw] = useState({});
  // Keys and messages may come faster than draws, so each reads the latest state from here.
  const outbox = useRef<Outbox>({ draft: savedState.draft ?? blank(), sending: [] });

  function update(next: Outbox): void {
    const before = outbox.current;
    outbox.current = next;
    if (next.draft !== before.draft) saveState({ draft: isBlank(next.draft) ? undefined : next.draft });
    const [first] = next.sending;
    if (first && first.id !== before.sending[0]?.id) post({ type: 'send', draft: first });
    redraw({});
  }

  const edit = (change: Partial<MessageDraft>): void =>
    update({ ...outbox.current, draft: { ...outbox.current.draft, ...change, id: crypto.randomUUID() } });

  useMessages((message) => {
    const { draft, sending } = outbox.current;
    if (message.type === 'fill') edit(filled(draft, message.with));
    if (message.type === 'refused' && message.id === sending[0]?.id) update({ draft, sending: [] });
    if (message.type === 'sent') update(stored(outbox.current, message.id));
  });

  const { draft, sending } = outbox.current;
  return { draft, sending: sending.length > 0, edit, send: () => update(submitted(outbox.current)) };
}
