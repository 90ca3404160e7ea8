/** The list of files that opens on an `@`, and the files that a text mentions. */

import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { printable } from '../../tools/lib/display/format';
import { type Mentioned, mentionedWords } from '../../tools/lib/display/mentions';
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
  // Nothing is selected until the person chooses, so that Enter after a last word with an `@` sends it as it is.
  const [selected, select] = useState<number>();
  useEffect(() => (query === undefined ? setSuggested([]) : post({ type: 'suggest', query })), [query]);
  useMessages((message) => {
    if (message.type !== 'suggestions' || message.query !== query) return;
    setSuggested(message.paths);
    select(query ? undefined : 0);
  });
  if (query === undefined || suggested.length === 0) return { list: null, takes: () => false };

  const choose = (path = ''): void => accept(path, typed.length - query.length - 1);
  const takes = (key: string): boolean => {
    if (key === 'ArrowDown') select(((selected ?? -1) + 1) % suggested.length);
    else if (key === 'ArrowUp') select((selected || suggested.length) - 1);
    else if (key === 'Tab' || (key === 'Enter' && selected !== undefined)) choose(suggested[selected ?? 0]);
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
            {index === (selected ?? 0) && <kbd>Tab</kbd>}
          </div>
        );
      })}
    </div>
  );
  return { list, active: selected === undefined ? undefined : `mention-${selected}`, takes };
}

/** The files that will go with a text because it mentions them. */
export function useMentioned(text: string): Mentioned[] {
  const words = mentionedWords(text);
  const key = JSON.stringify(words);
  const [files, setFiles] = useState<Mentioned[]>([]);
  useEffect(() => void (words.length > 0 && post({ type: 'resolve', words })), [key]);
  useMessages((message) => {
    if (message.type === 'mentioned' && JSON.stringify(message.words) === key) setFiles(message.files);
  });
  return files.filter(({ word }) => words.includes(word));
}
