/** The find widget. The extension searches the whole file; here the matches in view are marked. */

import type { JSX } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { Button, IconButton } from './controls';
import { act, post, useMessages } from './extension';
import { markMatches } from './matches';
import type { FindResult, ToWebview } from './messages';
import { showPage } from './transcript';

const TYPING_MS = 150;

export function openFind(): void {
  window.dispatchEvent(new MessageEvent<ToWebview>('message', { data: { type: 'focus', on: 'find' } }));
}

export function Find(): JSX.Element | null {
  const input = useRef<HTMLInputElement>(null);
  /** Counts the times that it was asked for since it was last closed. */
  const [opened, setOpened] = useState(0);
  const [query, setQuery] = useState('');
  const [match, setMatch] = useState<FindResult & { index: number }>();
  const wanted = opened > 0 ? query : '';

  const go = (found: FindResult, to: number): void => {
    const index = (to + found.spots.length) % found.spots.length;
    const spot = found.spots[index];
    setMatch({ ...found, index });
    if (spot) showPage({ type: 'around', spot });
  };
  useMessages((message) => {
    if (message.type === 'focus' && message.on === 'find') setOpened(opened + 1);
    if (message.type === 'found' && message.found.query === wanted) go(message.found, -1);
  });
  useLayoutEffect(() => void (opened && input.current?.select()), [opened]);
  useEffect(() => {
    const timer = wanted ? setTimeout(() => post({ type: 'find', query: wanted }), TYPING_MS) : undefined;
    return () => clearTimeout(timer);
  }, [wanted]);
  useEffect(() => markMatches(wanted), [wanted]);
  if (!opened) return null;

  const found = match?.query === query ? match : undefined;
  const step = (by: number): void => found && go(found, found.index + by);
  const close = (): void => {
    setOpened(0);
    document.querySelector<HTMLElement>('.row[tabindex="0"]')?.focus({ preventScroll: true });
  };
  const onKeyDown = ({ key, shiftKey }: KeyboardEvent): void => {
    if (key === 'Enter') step(shiftKey ? 1 : -1);
    if (key === 'Escape') close();
  };
  const spot = found?.spots[found.index];
  const count = found?.spots.length;
  return (
    <search class="find">
      <input
        ref={input}
        aria-label="Find in the transcript"
        placeholder="Find"
        value={query}
        onInput={(event) => setQuery(event.currentTarget.value)}
        onKeyDown={onKeyDown}
      />
      <output>
        {found
          ? count
            ? `${found.index + 1} of ${count}${found.more ? '+' : ''}`
            : 'No results'
          : query && 'Searching…'}
      </output>
      <IconButton icon="arrow-up" label="Earlier Match (Enter)" disabled={!count} onClick={() => step(-1)} />
      <IconButton icon="arrow-down" label="Later Match (Shift+Enter)" disabled={!count} onClick={() => step(1)} />
      <IconButton icon="close" label="Close (Escape)" onClick={close} />
      {spot?.hidden && (
        <Button look="link" onClick={() => act({ type: 'openText', seq: spot.seq, find: query })}>
          This match is in the full text. Open it
        </Button>
      )}
    </search>
  );
}
