import { appendFileSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { load, remove, save } from '../../tools/files/disk';
import { useFolder } from '../support/use-folder';

test('a file that another program has written since it was loaded is neither replaced nor removed', async () => {
  const folder = useFolder();
  const path = join(folder, 'file');
  writeFileSync(path, 'old');
  const { stats } = load(path);
  appendFileSync(path, ', and theirs');

  await expect(save(path, stats, Buffer.from('ours'), 0o644)).rejects.toThrow('Another program wrote');
  await expect(save(path, undefined, Buffer.from('ours'), 0o644)).rejects.toThrow('Another program wrote');
  await expect(remove(path, stats)).rejects.toThrow('Another program wrote');
  expect([readdirSync(folder), readFileSync(path, 'utf8')]).toEqual([['file'], 'old, and theirs']);
});
