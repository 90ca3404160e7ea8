import { appendFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { LocalLog } from '../../tools/shards/local-log';
import type { Log, LogEntry } from '../../tools/shards/log';
import { ShardRejection } from '../../tools/shards/rejection';
import { commit, create, read } from '../../tools/shards/rules';
import { ShardStore } from '../../tools/shards/store';
import { contentAt } from '../../tools/shards/versions';

function scratch() {
  const folder = mkdtempSync(join(tmpdir(), 'logos-'));
  const [path, checkpointPath] = [join(folder, 'log.jsonl'), join(folder, 'checkpoint.jsonl')];
  let store: ShardStore | undefined;
  onTestFinished(() => {
    store?.close();
    rmSync(folder, { recursive: true, force: true });
  });
  const reopen = () => {
    store?.close();
    const log = new LocalLog(path, { grew() {}, blocked() {} });
    store = new ShardStore({ checkpointPath, openLog: () => log });
    return { store, log };
  };
  return { path, checkpointPath, reopen };
}

const make = (store: ShardStore, key: string, content = '') =>
  store.run((draft) => create(draft, { key, content, id: key, goal: '', owner: null, agent: null, reads: [] }));
const write = (store: ShardStore, key: string, expected: number, content: string, agent = 'a') =>
  store.run((draft) => commit(draft, { key, content, expected, agent, reads: [] }));
const look = (store: ShardStore, key: string) => store.run((draft) => read(draft, key));

async function longHistory(store: ShardStore, length: number) {
  const contentOf = (version: number) => `${version} `.padEnd(2000, '.');
  await make(store, 'k', contentOf(0));
  await Promise.all(Array.from({ length }, (_, version) => write(store, 'k', version, contentOf(version + 1))));
  return contentOf;
}

test('of the requests that wait for the log, one too many is turned away and the others are served', async () => {
  const { store } = scratch().reopen();
  await make(store, 'k');
  const answers = await Promise.allSettled(Array.from({ length: 16_385 }, () => look(store, 'k')));
  expect(answers.filter(({ status }) => status === 'rejected')).toMatchObject([
    { reason: { code: 'StoreUnavailable' } },
  ]);
});

test('a start reads only the tail of a long history, and any old version is a few reads away', async () => {
  const { reopen, path } = scratch();
  const contentOf = await longHistory(reopen().store, 5000);
  const { store, log } = reopen();
  const [reading, fetching] = [vi.spyOn(log, 'read'), vi.spyOn(log, 'entryAt')];
  expect(await look(store, 'k')).toMatchObject({ version: 5000 });
  expect(reading.mock.calls[0][0]).toBeGreaterThan(readFileSync(path).length * 0.8);

  for (const version of [0, 1, 5000, 4096, 4095, ...fc.sample(fc.nat(5000), { seed: 8, numRuns: 15 })]) {
    fetching.mockClear();
    expect(await contentAt(store, 'k', version)).toBe(contentOf(version));
    expect(fetching.mock.calls.length).toBeLessThanOrEqual(2 * Math.log2(5000));
  }
});

test('a checkpoint that is cut short, or belongs to another log, is not used', async () => {
  const { reopen, path, checkpointPath } = scratch();
  await longHistory(reopen().store, 1000);
  const checkpoint = readFileSync(checkpointPath, 'utf8');
  writeFileSync(checkpointPath, checkpoint.slice(0, checkpoint.indexOf('\n') + 1));
  const { store } = reopen();
  expect(await look(store, 'k')).toMatchObject({ version: 1000 });

  store.close();
  writeFileSync(checkpointPath, checkpoint);
  rmSync(path);
  expect(await look(reopen().store, 'k')).toMatchObject({ error: 'ShardNotFound' });
});

test('a checkpoint from a newer Logos is left as it is, and the log is read in its place', async () => {
  const { reopen, checkpointPath } = scratch();
  await longHistory(reopen().store, 1000);
  const newer = readFileSync(checkpointPath, 'utf8').replace('"format":1', '"format":99');
  writeFileSync(checkpointPath, newer);
  expect(await look(reopen().store, 'k')).toMatchObject({ version: 1000 });
  expect(readFileSync(checkpointPath, 'utf8')).toBe(newer);
});

test('a torn last entry is set aside; a damaged, missing or newer one stops the store and is left as it is', async () => {
  const { reopen, path } = scratch();
  const { store } = reopen();
  await make(store, 'k');
  for (const version of [0, 1]) await write(store, 'k', version, 'x');
  const [first, second, third] = readFileSync(path, 'utf8').split('\n');
  appendFileSync(path, third.slice(0, 30));
  expect(await write(reopen().store, 'k', 2, 'y')).toMatchObject({ version: 3 });

  for (const [middle, code] of [
    ['\0\0\0', 'Damaged'],
    ['', 'Damaged'],
    [second.replace('"format":1', '"format":3'), 'NewerFormat'],
  ]) {
    const text = `${first}\n${middle}\n${third}\n`;
    writeFileSync(path, text);
    const broken = reopen().store;
    await expect(write(broken, 'k', 0, 'z')).rejects.toMatchObject({ code });
    await expect(look(broken, 'k')).rejects.toMatchObject({ code, message: expect.stringContaining('at byte') });
    expect(readFileSync(path, 'utf8')).toBe(text);
  }
});

type Fault = 'none' | 'request lost' | 'acknowledgement lost' | 'lands late';

/** One service's way to a list of entries that it shares with others, over a network that loses things. */
class FlakyLog implements Log {
  readonly shared = true;
  end = 0;
  private straggler: (() => boolean) | undefined;

  constructor(
    private readonly entries: string[],
    private readonly faults: Fault[],
  ) {}

  describe = String;
  entryAt = async (place: number) => this.entries[place];
  close() {}

  async read(from: number, visit) {
    for (this.end = from; this.end < this.entries.length; this.end++) {
      if (this.faults.pop() === 'request lost') throw new Error('timeout');
      visit(this.entries[this.end], this.end);
    }
  }

  async append(entry: LogEntry) {
    this.straggler?.();
    const { end, entries } = this;
    const land = () => entries.length === end && entries.push(JSON.stringify(entry)) > 0;
    const fault = this.faults.pop() ?? 'none';
    if (fault === 'acknowledgement lost') land();
    if (fault === 'lands late') this.straggler = land;
    if (fault !== 'none') throw new Error('timeout');
    if (!land()) return false;
    this.end++;
    return true;
  }
}

test('whichever appends and acknowledgements are lost, each commit is answered truly and applied once', async () => {
  const { checkpointPath } = scratch();
  const fault = fc.constantFrom<Fault>('none', 'request lost', 'acknowledgement lost', 'lands late');
  const property = fc.asyncProperty(fc.array(fault, { maxLength: 8 }), async (script) => {
    const [entries, faults] = [[], []];
    const stores = [0, 1].map(() => new ShardStore({ checkpointPath, openLog: () => new FlakyLog(entries, faults) }));
    await make(stores[0], 'k');

    const acknowledged: string[] = [];
    const contend = async (store: ShardStore, agent: string) => {
      for (let round = 0; round < 3; round++) {
        const { version, content } = await look(store, 'k');
        faults.push(...script.slice(round * 3, round * 3 + 2));
        const answer = await write(store, 'k', version, `${content}${agent}`, agent);
        if (!(answer instanceof ShardRejection)) acknowledged[answer.version - 1] = agent;
      }
    };
    await Promise.all([contend(stores[0], 'a'), contend(stores[1], 'b')]);
    const end = { content: acknowledged.join(''), version: acknowledged.length, conflicts: 6 - acknowledged.length };
    for (const store of stores) expect(await look(store, 'k')).toMatchObject(end);
  });
  await fc.assert(property, { seed: 8, numRuns: 20 });
});

test('a request that gives up on the log leaves no trace in memory', async () => {
  const faults: Fault[] = [];
  const store = new ShardStore({ ...scratch(), timeoutMs: 0, openLog: () => new FlakyLog([], faults) });
  await make(store, 'k', 'old');
  faults.push('request lost');
  await expect(write(store, 'k', 0, 'new')).rejects.toMatchObject({ code: 'StoreUnavailable' });
  expect(await look(store, 'k')).toMatchObject({ version: 0, content: 'old' });
  expect(store.ledger.deliveries.size).toBe(0);
});
