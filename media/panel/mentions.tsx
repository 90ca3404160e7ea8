/** The list of files that opens on an `@`. */
import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { printable } from '../../tools/lib/display/format';
import { Icon } from './controls';
import { post, useMessages } from './extension';

interface MentionList {
  list: JSX.Element | null;
  /** The id of the selected option, while the list is open. */
  active?: string;
  /** Returns whether the list took the key. */
  takes(key: string): boolean;
}

/** `typed` is the text before the caret. `accept` receives a path, and where its `@` stands. */
export function useMentions(typed: string, accept: (path: string, at: number) => void): MentionList {
  const query = /(?:^|\s)@(\S*)$/.exec(typed.slice(-300))?.[1];
  const [suggested, setSuggested] = useState<string[]>([]);
  const [selected, select] = useState(0);
  useEffect(() => (query === undefined ? setSuggested([]) : post({ type: 'suggest', query })), [query]);
  useMessages((message) => {
    if (message.type !== 'suggestions' || message.query !== query) return;
    setSuggested(message.paths);
    select(0);
  });
  if (query === undefined || suggested.length === 0) return { list: null, takes: () => false };

  const choose = (path = ''): void => accept(path, typed.length - query.length - 1);
  const takes = (key: string): boolean => {
    if (key === 'ArrowDown') select((selected + 1) % suggested.length);
    else if (key === 'ArrowUp') select((selected || suggested.length) - 1);
    else if (key === 'Enter' || key === 'Tab') choose(suggested[selected]);
    else if (key === 'Escape') setSuggested([]);
    else return false;
    return true;
  };
  const list = (
    <div class="mentions" id="mentions" role="listbox" aria-label="Files">
      {suggested.map((path, index) => {
        const name = path.lastIndexOf('/') + 1;
        const onMouseDown = (event: MouseEvent): void => {
          event.preventDefault();
          choose(path);
        };
        return (
          <div
            key={path}
            id={`mention-${index}`}
            class="line"
            role="option"
            tabIndex={-1}
            aria-selected={index === selected}
            onMouseDown={onMouseDown}
          >
            <Icon name="file" />
            <span>{printable(path.slice(name))}</span>
            <span class="glimpse">{printable(path.slice(0, Math.max(0, name - 1)))}</span>
          </div>
        );
      })}
    </div>
  );
  return { list, active: `mention-${selected}`, takes };
}
