import { cpSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { LocalLog } from '../../tools/shards/local-log';
import { commit, create, forget, type Rule, read, release, setOwner } from '../../tools/shards/rules';
import { ShardStore } from '../../tools/shards/store';
import { contentAt, versionsOf } from '../../tools/shards/versions';
import { useFolder } from '../support/use-folder';

const KEYS = ['a', 'b', 'ü'];
const logIn = (folder: string) => join(folder, 'log.jsonl');

function open(folder: string) {
  const log = new LocalLog(logIn(folder), { grew() {}, blocked() {} });
  const store = new ShardStore({ checkpointPath: join(folder, 'checkpoint.jsonl'), openLog: () => log });
  onTestFinished(() => store.close());
  return { store, log };
}

async function withShards(folder: string) {
  const opened = open(folder);
  for (const key of KEYS) {
    const creation = { key, content: '', id: key, goal: 'goal', owner: null, agent: null, reads: [] };
    await opened.store.run((draft) => create(draft, creation));
  }
  return opened;
}

/** Leaves some 1.2 MB in the log, and nothing in the state. */
const churn = (store: ShardStore) =>
  store.run((draft) => {
    const agent = 'x'.repeat(20_000);
    for (let round = 0; round < 30; round++) {
      read(draft, 'a', agent);
      forget(draft, agent);
    }
  });

const shrunk = (folder: string) =>
  vi.waitUntil(() => statSync(logIn(folder)).size < 500_000, { interval: 2, timeout: 20_000 });

/** All that a client can learn. The places of the versions are not part of that. */
async function everything(store: ShardStore) {
  await store.ready();
  const { shards, deliveries, calls } = structuredClone({ ...store.ledger, undo: undefined });
  const histories = [];
  for (const { first, latest, ...shard } of shards.values()) {
    const versions = [];
    for await (const { earlier, ...version } of await versionsOf(store, shard.key, shard.version))
      versions.push(version);
    histories.push({ shard, versions, middle: await contentAt(store, shard.key, shard.version >> 1) });
  }
  return { histories, deliveries, calls };
}

const [key, agent, call] = [KEYS, ['ann', 'bob'], ['c1', 'c2']].map((values) => fc.constantFrom(...values));
const rule = fc.record({ key, agent, call, content: fc.string({ unit: 'grapheme' }), kind: fc.nat(6) }).map(
  ({ key, agent, call, content, kind }): Rule<unknown> =>
    (draft) =>
      [
        () => read(draft, key, agent),
        () => forget(draft, agent),
        () => release(draft, call),
        () => setOwner(draft, key, content ? null : agent, agent),
        () => commit(draft, { key, agent, content, reads: [], call }),
        () => commit(draft, { key, agent, content, reads: [], rationale: 'why' }),
        () => commit(draft, { key, agent, content, reads: [], expected: 0 }),
      ][kind](),
);

test('a compaction keeps every version, delivery, owner and count, wherever a crash cuts it short', async () => {
  const batches = fc.array(fc.array(rule, { maxLength: 8 }), { minLength: 4, maxLength: 6 });
  const property = fc.asyncProperty(batches, async ([last, ...earlier]) => {
    const [folder, beforeRename, afterRename] = [useFolder(), useFolder(), useFolder()];
    const { store, log } = await withShards(folder);
    const replace = log.replaceWith.bind(log);
    log.replaceWith = (draft) => {
      cpSync(folder, beforeRename, { recursive: true, filter: (path) => !path.endsWith('.lock') });
      replace(draft);
      cpSync(folder, afterRename, { recursive: true, filter: (path) => !path.endsWith('.lock') });
    };
    for (const batch of earlier) await Promise.all(batch.map((rule) => store.run(rule)));
    await churn(store);
    // These land while the copy is being made.
    await Promise.all(last.map((rule) => store.run(rule)));
    await shrunk(folder);

    const compacted = await everything(store);
    expect(await everything(open(afterRename).store)).toEqual(compacted);
    const interrupted = open(beforeRename).store;
    expect(await everything(interrupted)).toEqual(compacted);
    await shrunk(beforeRename);
    expect(await everything(interrupted)).toEqual(compacted);
  });
  await fc.assert(property, { seed: 10, numRuns: 6 });
});

test('a walk through the history goes on across a compaction, and so do commits', async () => {
  const folder = useFolder();
  const { store } = await withShards(folder);
  const write = (content: string) =>
    store.run((draft) => commit(draft, { key: 'a', agent: 'ann', content, reads: [] }));
  for (const content of ['one', 'two', 'three']) await write(content);
  const walk = await versionsOf(store, 'a', 3);
  const seen = [(await walk.next()).value.content];
  await churn(store);
  await shrunk(folder);
  await write('four');
  for await (const { content } of walk) seen.push(content);
  expect(seen).toEqual(['three', 'two', 'one', '']);

  store.close();
  rmSync(join(folder, 'checkpoint.jsonl'));
  const reopened = open(folder).store;
  expect([await contentAt(reopened, 'a', 1), await contentAt(reopened, 'a', 4)]).toEqual(['one', 'four']);
});

test.each([
  [
    'an old entry is damaged',
    (path: string) => writeFileSync(path, readFileSync(path, 'utf8').replace('"at"', '"xx"')),
  ],
  ['the copy would fill the disk', (_: string, log: LocalLog) => vi.spyOn(log, 'freeBytes').mockReturnValue(100)],
  ['the copy cannot be made', (path: string) => mkdirSync(`${path}.tmp`)],
  [
    'the copy cannot be renamed',
    (_: string, log: LocalLog) => {
      const replace = log.replaceWith.bind(log);
      log.replaceWith = (draft) => replace(`${draft}.missing`);
    },
  ],
])('the log stays as it is, and serves on, if %s', async (_, spoil) => {
  const complaint = vi.spyOn(console, 'error').mockImplementation(() => undefined);
  onTestFinished(() => complaint.mockRestore());
  const folder = useFolder();
  const { store, log } = await withShards(folder);
  spoil(logIn(folder), log);
  await churn(store);
  const before = readFileSync(logIn(folder), 'utf8');
  await vi.waitUntil(() => complaint.mock.calls.length, { interval: 2, timeout: 20_000 });
  const committed = await store.run((draft) => commit(draft, { key: 'b', agent: 'ann', content: 'on', reads: [] }));
  expect(committed).toMatchObject({ version: 1 });
  expect(readFileSync(logIn(folder), 'utf8').startsWith(before)).toBe(true);
});
