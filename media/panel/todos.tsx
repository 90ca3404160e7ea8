/** The session's to-do list, folded to its active item. */
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { printable } from '../../tools/lib/display/format';
import type { Todo } from '../../tools/lib/transcript/entries';
import { Icon } from './controls';

const ICONS: Record<Todo['status'], string> = { pending: 'circle-large', active: 'record', done: 'pass' };

export function Todos({ todos }: { todos: Todo[] }): JSX.Element | null {
  const [open, setOpen] = useState(false);
  if (todos.length === 0) return null;
  const done = todos.filter(({ status }) => status === 'done').length;
  return (
    <section class="todos" aria-label="To-do list">
      <button type="button" class="line" aria-expanded={open} onClick={() => setOpen(!open)}>
        <Icon name={open ? 'chevron-down' : 'chevron-right'} />
        <span>
          To-do {done}/{todos.length}
        </span>
        {!open && <span class="glimpse">{printable(todos.find(({ status }) => status === 'active')?.text ?? '')}</span>}
      </button>
      {open && (
        <ul>
          {todos.map(({ text, status }, index) => (
            <li key={index} class={`with-icon ${status}`}>
              <Icon name={ICONS[status]} />
              <span>{printable(text)}</span>
              <span class="unseen">{status}</span>
            </li>
          ))}
        </ul>
      )}
    </section>
  );
}
