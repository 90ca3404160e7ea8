import { expect, test } from 'vitest';
import { SessionChanges } from '../../extension/review/changes';
import { UndoSelection } from '../../tools/lib/transcript/undo';

const file = (hash: string | null) => hash && { hash, executable: false };
const change = (key: string, before: string | null, after: string | null) => ({
  store: 'files',
  changes: [{ key, before: file(before), after: file(after) }],
});
const reply = (id: string, name: string, args = {}) => ({ type: 'reply', parts: [{ type: 'call', id, name, args }] });

const ENTRIES = [
  { type: 'session' },
  reply('c1', 'edit_file'),
  { type: 'result', call: 'c1', anchor: change('a', 'one', 'two') },
  reply('c2', 'shell', { command: 'rm b' }),
  { type: 'result', call: 'c2', observed: change('b', 'kept', null) },
  reply('c3', 'edit_file'),
  { type: 'result', call: 'c3', anchor: change('a', 'two', 'three') },
  { type: 'undo', undoes: [5], calls: [{ id: 'c4' }] },
  { type: 'result', call: 'c4', anchor: change('b', null, 'kept') },
].map((entry, index) => ({ seq: index + 1, ...entry }));

function fold(into, entries = ENTRIES) {
  for (const entry of entries) into.add(entry);
  return into;
}

test('a file is reviewed from before its first edit, and what a command changed is listed apart', () => {
  expect(fold(new SessionChanges())).toMatchObject({
    edited: new Map([['a', file('one')]]),
    commands: [{ seq: 5, command: 'rm b', files: new Map([['b', file('kept')]]) }],
  });
});

test('a fork lists none of the changes that it inherited', () => {
  const entries = ENTRIES.with(0, { ...ENTRIES[0], forkedFrom: { session: 's', seq: 5 } });
  expect(fold(new SessionChanges(), entries)).toMatchObject({ edited: new Map([['a', file('two')]]), commands: [] });
});

test('undoing a session does not delete again a file that the person restored after a command', () => {
  expect(fold(new UndoSelection({})).undoes).toEqual([3, 7]);
  expect(fold(new UndoSelection({ observed: true })).undoes).toEqual([3, 5, 7, 9]);
  expect(fold(new UndoSelection({ only: 9 })).undoes).toEqual([9]);
});
