/** The unsent message. It leaves the box only once the extension says that it is stored. */
import { useRef, useState } from 'preact/hooks';
import { post, savedState, saveState, useMessages } from './extension';
import type { Draft } from './messages';

export interface DraftHandle {
  draft: Draft;
  sending: boolean;
  edit(change: Partial<Draft>): void;
  send(): void;
}

const blank = (): Draft => ({ id: crypto.randomUUID(), text: '', files: [], attachments: [], images: [] });

export const isBlank = ({ text, files, attachments, images }: Draft): boolean =>
  !text.trim() && files.length + attachments.length + images.length === 0;

const keyOf = (item: unknown): string => JSON.stringify(item);

function without<Item>(items: Item[], others: Item[]): Item[] {
  const keys = new Set(others.map(keyOf));
  return items.filter((item) => !keys.has(keyOf(item)));
}

const joined = <Item>(items: Item[], added: Item[] = []): Item[] => [...items, ...without(added, items)];

/** What the person added while `sent` was on its way. */
function remainder(draft: Draft, sent: Draft): Partial<Draft> {
  return {
    text: draft.text.startsWith(sent.text) ? draft.text.slice(sent.text.length) : draft.text,
    files: without(draft.files, sent.files),
    attachments: without(draft.attachments, sent.attachments),
    images: without(draft.images, sent.images),
  };
}

export function useDraft(): DraftHandle {
  const [, redraw] = useState({});
  // Keys and messages may come faster than draws, so each reads the latest draft from here.
  const held = useRef<{ draft: Draft; sending?: Draft; next?: boolean }>({
    draft: savedState.draft ?? blank(),
  }).current;

  function edit(change: Partial<Draft>): void {
    held.draft = { ...held.draft, ...change, id: crypto.randomUUID() };
    saveState({ draft: isBlank(held.draft) ? undefined : held.draft });
    redraw({});
  }

  function send(): void {
    held.next = held.sending && held.sending.id !== held.draft.id;
    if (held.sending || isBlank(held.draft)) return;
    held.sending = held.draft;
    post({ type: 'send', draft: held.draft });
    redraw({});
  }

  useMessages((message) => {
    const { draft, sending } = held;
    if (message.type === 'fill') {
      const { text = '', files, attachments, images } = message.with;
      edit({
        text: draft.text + text,
        files: joined(draft.files, files),
        attachments: joined(draft.attachments, attachments),
        images: joined(draft.images, images),
      });
    }
    if (message.type === 'refused' && message.id === sending?.id) {
      held.sending = undefined;
      redraw({});
    }
    const sent = message.type === 'sent' && [sending, draft].find((candidate) => candidate?.id === message.id);
    if (!sent) return;
    held.sending = undefined;
    edit(remainder(draft, sent));
    if (held.next) send();
  });

  return { draft: held.draft, sending: held.sending !== undefined, edit, send };
}
