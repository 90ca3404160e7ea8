import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { readStored, writeCache } from '../../router/base/stored';
import { follow } from '../../router/journal/follow';
import { Journal } from '../../router/journal/journal';
import { parseLine, readLines } from '../../router/journal/lines';
import { useFolder } from '../support/use-folder';

async function recordsOf(path: string) {
  const records = [];
  await readLines(path, (text) => records.push(JSON.parse(text)));
  return records;
}

test('a journal cut at any byte keeps every whole record, sets the rest aside, and goes on', async () => {
  const path = join(useFolder(), 'log.jsonl');
  const records = fc.array(fc.record({ text: fc.string({ unit: 'grapheme' }) }), { minLength: 1, maxLength: 6 });
  const holds = fc.asyncProperty(records, fc.nat(), async (written, at) => {
    const bytes = Buffer.from(written.map((record) => `${JSON.stringify(record)}\n`).join(''));
    const cut = bytes.subarray(0, at % (bytes.length + 1));
    writeFileSync(path, cut);
    writeFileSync(`${path}.torn`, '');
    const journal = await Journal.open(path);
    await journal.append({ text: 'after' });
    journal.close();

    const whole = bytes.subarray(0, cut.length + 1).filter((byte) => byte === 10).length;
    expect(await recordsOf(path)).toEqual([...written.slice(0, whole), { text: 'after' }]);
    const kept = readFileSync(path).subarray(0, -'{"text":"after"}\n'.length);
    expect(Buffer.concat([kept, readFileSync(`${path}.torn`)]).subarray(0, cut.length)).toEqual(cut);
  });
  await fc.assert(holds, { seed: 1, numRuns: 60 });
});

test('a journal has one writer', async () => {
  const path = join(useFolder(), 'log.jsonl');
  const first = await Journal.open(path);
  await expect(Journal.open(path, { lockTimeoutMs: 10 })).rejects.toMatchObject({ code: 'Locked' });
  first.close();
  (await Journal.open(path)).close();
});

test('a byte order mark, CRLF, blank lines and a line longer than a chunk read like any other', async () => {
  const path = join(useFolder(), 'log.jsonl');
  const long = 'é'.repeat(2_000_000);
  writeFileSync(path, `\ufeff{"a":1}\r\n\r\n{"a":"${long}"}\r\n{"a":3}`);
  const lines = [];
  await readLines(path, (text, { line }) => lines.push([line, JSON.parse(text).a]));
  expect(lines).toEqual([
    [1, 1],
    [3, long],
    [4, 3],
  ]);
});

test.each([
  ['CR alone', '{"a":1}\r{"a":2}\r'],
  ['CR alone', '{"a":1}\r{"a":2}\n'],
  ['UTF-16', Buffer.from('\ufeff{"a":1}\r\n{"a":2}\r\n', 'utf16le')],
])('a journal that was saved with %s is refused for that, and not set aside as torn', async (cause, content) => {
  const path = join(useFolder(), 'log.jsonl');
  writeFileSync(path, content);
  const replay = () => readLines(path, (text, { line }) => parseLine(z.object({}), text, line));
  await expect(Journal.open(path, { replay })).rejects.toThrow(cause);
  expect(readFileSync(path)).toEqual(Buffer.from(content));
});

test('a follower sees each record once, in order, and never half of one', async () => {
  const path = join(useFolder(), 'log.jsonl');
  writeFileSync(path, '{"n":0}\n{"n"');
  const seen = [];
  const following = follow(path, {
    visit: (text) => seen.push(JSON.parse(text).n),
    failed: (error) => seen.push(error),
  });
  await following.refresh();
  expect(seen).toEqual([0]);
  appendFileSync(path, ':1}\n');
  const journal = await Journal.open(path);
  for (let n = 2; n < 50; n++) await journal.append({ n });
  journal.close();
  await expect.poll(() => seen).toEqual([...Array(50).keys()]);
  following.stop();
});

test('a stored file from a newer Logos is refused untouched', () => {
  const path = join(useFolder(), 'file.json');
  writeFileSync(path, '{"format":2}');
  expect(() => readStored(path, z.object({ format: z.literal(1) }))).toThrow(/newer Logos/);
  expect(readFileSync(path, 'utf8')).toBe('{"format":2}');
});

test('a cache from a newer Logos is neither used nor replaced', () => {
  const path = join(useFolder(), 'cache.json');
  const read = (format: number) =>
    readStored(path, z.object({ format: z.literal(format), n: z.int() }), { cache: true });
  writeCache(path, { format: 1, n: 1 });
  writeCache(path, { text: 'x'.repeat(100), format: 2, n: 2 });
  writeCache(path, { format: 1, n: 3 });
  expect([read(1), read(2)?.n]).toEqual([undefined, 2]);
});
