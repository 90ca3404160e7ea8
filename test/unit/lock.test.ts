import { closeSync, openSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { isLocked, lock } from '../../router/base/lock';
import { useFolder } from '../support/use-folder';

test('one who waited while the holder removed the file still keeps others out', async () => {
  const path = join(useFolder(), 'a.lock');
  const unlock = await lock(path);
  const waiting = lock(path, 5000);
  rmSync(path);
  unlock();
  const unlockAgain = await waiting;
  expect(isLocked(path)).toBe(true);
  await expect(lock(path, 0)).rejects.toMatchObject({ code: 'Locked' });
  unlockAgain();
  expect(isLocked(path)).toBe(false);
});

test.runIf(process.platform === 'linux')(
  'a look at a file that is removed meanwhile does not pass for holding its successor',
  () => {
    const path = join(useFolder(), 'a.lock');
    const fd = openSync(path, 'w');
    rmSync(path);
    const meanwhile = vi.fn();
    // This opens the removed file, as a look does that began just before the removal.
    isLocked(`/proc/self/fd/${fd}`, meanwhile);
    closeSync(fd);
    expect(meanwhile).not.toHaveBeenCalled();
  },
);
