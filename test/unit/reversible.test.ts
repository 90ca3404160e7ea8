import { setImmediate as tick } from 'node:timers/promises';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { reversible } from '../../router/peer/reversible';
import { FileStore } from '../../tools/files/store';

test('when one of the writes that run side by side fails, all the others are taken back, and no more begin', async () => {
  const values = { quick: 0, bad: 0, slow: 0, later: 0 };
  const begun = [];
  const store = {
    name: 'values',
    state: z.int(),
    read: (key) => values[key],
    runs: (changes) => [changes.slice(0, 3), changes.slice(3)],
    async write(key, value) {
      begun.push(key);
      if (key === 'bad') throw new Error('No room.');
      if (key === 'slow') await tick();
      values[key] = value;
    },
  };
  const changes = Object.keys(values).map((key) => ({ key, before: 0, after: 1 }));
  const anchor = () => ({ changes, result: 'Set.' });
  const { run } = reversible({ name: 'set', description: '', input: z.object({}), store, anchor });

  await expect(run({}, {}, async () => undefined)).rejects.toThrow('No room.');
  expect(values).toEqual({ quick: 0, bad: 0, slow: 0, later: 0 });
  expect(begun).toEqual(['quick', 'bad', 'slow', 'slow', 'quick']);
});

test('files are removed only once the writes before them are done, so a move never leaves neither name', () => {
  const changes = ['+a', '+b', '-c', '-d', '+e'].map((key) => ({ key, after: key.startsWith('+') ? {} : null }));
  const runs = new FileStore().runs(changes).map((run) => run.map(({ key }) => key).join(''));
  expect(runs).toEqual(['+a+b', '-c-d', '+e']);
});
