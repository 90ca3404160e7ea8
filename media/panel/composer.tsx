/** The box in which a message is written, with what is attached to it and how it will be run. */

import type { ComponentChildren, JSX } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { printable } from '../../tools/lib/display/format';
import { mentionOf, withoutMentions } from '../../tools/lib/display/mentions';
import { MAX_IMAGE_BYTES } from '../../tools/lib/display/panel';
import { EFFORTS, MODES } from '../../tools/lib/display/settings';
import { Icon, IconButton } from './controls';
import { type DraftHandle, useDraft } from './draft';
import { blobUrl, post, useMessages } from './extension';
import { useMentioned, useMentions } from './mentions';
import type { Overview } from './messages';
import { isBlank } from './outbox';

function attachImages(event: Event, data: DataTransfer | null): void {
  const images = [...(data?.files ?? [])].filter(({ type }) => type.startsWith('image/'));
  // Text that is pasted along with a picture still goes into the box.
  if (images.length > 0 && (event.type === 'drop' || !data?.getData('text/plain'))) event.preventDefault();
  for (const image of images) {
    const reader = new FileReader();
    reader.onload = () =>
      post({
        type: 'image',
        name: image.name,
        mediaType: image.type,
        base64: String(reader.result).split(',')[1] ?? '',
      });
    reader.readAsDataURL(image.slice(0, MAX_IMAGE_BYTES + 1));
  }
}

export function Composer({ overview }: { overview: Overview | undefined }): JSX.Element {
  const drafting = useDraft();
  const { draft, sending, edit, send } = drafting;
  const box = useRef<HTMLTextAreaElement>(null);
  const [caret, setCaret] = useState({ at: 0, moved: false });
  const mentions = useMentions(draft.text.slice(0, caret.at), (path, at) => {
    const text = `${draft.text.slice(0, at)}${mentionOf(path)} `;
    edit({ text: text + draft.text.slice(caret.at) });
    setCaret({ at: text.length, moved: true });
  });
  useLayoutEffect(() => void (caret.moved && box.current?.setSelectionRange(caret.at, caret.at)), [caret]);
  useMessages((message) => {
    if (message.type === 'fill' || (message.type === 'focus' && message.on === 'composer')) box.current?.focus();
  });

  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.isComposing) return;
    if (mentions.takes(event.key)) event.preventDefault();
    else if (event.key === 'Enter' && !event.shiftKey) {
      event.preventDefault();
      send();
    }
  };
  const noteCaret = (): void => setCaret({ at: box.current?.selectionStart ?? 0, moved: false });
  const state = overview?.status.state;
  const busy = state === 'running' || state === 'waiting';
  const { model, mode = 'default', effort = 'default' } = overview?.settings ?? {};

  return (
    <div class="composer" hidden={state === 'damaged'}>
      {mentions.list}
      <Attached {...drafting} />
      <textarea
        ref={box}
        aria-label="Message"
        aria-autocomplete="list"
        aria-controls="mentions"
        aria-activedescendant={mentions.active}
        placeholder={placeholderFor(overview, busy)}
        value={draft.text}
        onInput={({ currentTarget }) => {
          edit({ text: currentTarget.value });
          noteCaret();
        }}
        onClick={noteCaret}
        onKeyUp={noteCaret}
        onKeyDown={onKeyDown}
        onPaste={(event) => attachImages(event, event.clipboardData)}
        onDrop={(event) => attachImages(event, event.dataTransfer)}
      />
      <div class="toolbar">
        <IconButton icon="add" label="Attach Files or Images" onClick={() => post({ type: 'browse' })} />
        {overview && (
          <>
            <Picker setting="mode" icon={MODES[mode].icon} label={MODES[mode].label} />
            <Picker setting="model" icon="sparkle" label={model ? printable(model) : 'Choose a model'} />
            <Picker setting="effort" icon={EFFORTS[effort].icon} label={EFFORTS[effort].label} />
          </>
        )}
        <span class="spacer" />
        {(busy || state === 'stalled') && (
          <IconButton icon="stop-circle" label="Stop" onClick={() => post({ type: 'stop' })} />
        )}
        <button
          type="button"
          class="send"
          title="Send (Enter)"
          aria-label="Send"
          disabled={sending || isBlank(draft)}
          onClick={send}
        >
          {sending ? <Icon name="loading" spin /> : <Icon name="arrow-up" />}
        </button>
      </div>
    </div>
  );
}

function placeholderFor(overview: Overview | undefined, busy: boolean): string {
  if (overview?.status.question?.kind === 'question') return 'Answer the question';
  if (busy) return 'Add a message for the next round';
  return overview?.started ? 'Reply, or give the next task' : 'Describe a task';
}

function Picker({
  setting,
  icon,
  label,
}: {
  setting: 'model' | 'mode' | 'effort';
  icon: string;
  label: string;
}): JSX.Element {
  const name = `Change ${setting}: ${label}`;
  return (
    <button
      type="button"
      class={`picker ${setting}`}
      title={name}
      aria-label={name}
      onClick={() => post({ type: 'pick', setting })}
    >
      <Icon name={icon} />
      <span class="label">{label}</span>
    </button>
  );
}

function Attached({ draft: { text, files, attachments, images }, edit }: DraftHandle): JSX.Element {
  const mentioned = useMentioned(text);
  const wordsFor = (path: string): string[] => mentioned.flatMap((it) => (it.path === path ? it.word : []));
  const detach = (path: string): void =>
    edit({ text: withoutMentions(text, wordsFor(path)), files: files.filter((other) => other !== path) });
  const chip = (label: string, picture: ComponentChildren, remove: () => void): JSX.Element => (
    <span class="chip" title={label}>
      {picture}
      <span>{printable(label)}</span>
      <IconButton icon="close" label={`Remove ${label}`} onClick={remove} />
    </span>
  );
  return (
    <div class="chips">
      {[...new Set([...mentioned.map(({ path }) => path), ...files])].map((path) =>
        chip(path, <Icon name="file" />, () => detach(path)),
      )}
      {attachments.map(({ label }, index) =>
        chip(label, <Icon name="selection" />, () => edit({ attachments: attachments.toSpliced(index, 1) })),
      )}
      {images.map(({ blob, name = 'Image' }, index) =>
        chip(name, <img src={blobUrl(blob)} alt="" />, () => edit({ images: images.toSpliced(index, 1) })),
      )}
    </div>
  );
}
