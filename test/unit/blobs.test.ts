import { createHash } from 'node:crypto';
import { mkdtempSync, readdirSync, readFileSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { poolFolder, prunePool } from '../../router/journal/blob-pool';
import {
  blobSize,
  cacheBlob,
  expireBlobs,
  getBlob,
  getBlobIfPresent,
  hashOf,
  putBlob,
  putBlobs,
  putImage,
} from '../../router/journal/blobs';
import { applyDeltas, chunk, createDelta } from '../../router/journal/delta';
import { bytesUnder } from '../support/disk';

/** Bytes that neither repeat nor compress. */
const noise = (seed, length) => createHash('shake256', { outputLength: length }).update(`${seed}`).digest();
const splice = (bytes, at, removed, added) =>
  Buffer.concat([bytes.subarray(0, at), Buffer.from(added), bytes.subarray(at + removed)]);

function stateFolder() {
  const state = mkdtempSync(join(tmpdir(), 'logos-blobs-'));
  onTestFinished(() => rmSync(state, { recursive: true }));
  return { state, blobs: (session) => join(state, 'sessions', session, 'blobs') };
}

test('any run of edits comes back exactly from its deltas, which hold little more than what was added', async () => {
  const bases = fc.constantFrom(
    noise(1, 40_000),
    Buffer.from('a line\n'.repeat(6000)),
    Buffer.alloc(40_000),
    Buffer.of(),
  );
  const edit = fc.tuple(fc.nat(41_000), fc.nat(2000), fc.uint8Array({ maxLength: 50 }));
  const property = fc.asyncProperty(
    bases,
    fc.array(fc.array(edit, { maxLength: 3 }), { maxLength: 5 }),
    async (base, steps) => {
      const deltas = [];
      let last = base;
      for (const edits of steps) {
        const next = edits.reduce((bytes, [at, removed, added]) => splice(bytes, at, removed, added), last);
        deltas.push(await createDelta(await chunk(last), await chunk(next)));
        expect(deltas.at(-1).literals.length).toBeLessThanOrEqual(edits.length * 8500);
        last = next;
      }
      expect(applyDeltas(base, deltas).equals(last)).toBe(true);
    },
  );
  await fc.assert(property, { seed: 17, numRuns: 150 });
});

test.each([
  ['random', noise(2, 200_000)],
  ['repetitive', Buffer.from('the same line\n'.repeat(15_000))],
])('40 small edits of a %s file cost less than half of it again, even stored in pairs', async (_, first) => {
  const { state, blobs } = stateFolder();
  const versions = [first];
  for (let n = 0; n < 40; n++) {
    versions.push(splice(versions[n], (n * 48_271) % first.length, 4, `edit ${n}`));
    await putBlobs(blobs('a'), new Map(versions.slice(-2).map((bytes) => [hashOf(bytes), bytes])));
  }
  expect(bytesUnder(blobs('a'))).toBeLessThan(1.5 * first.length);
  rmSync(poolFolder(state), { recursive: true });
  for (const bytes of versions) {
    expect((await getBlob(blobs('a'), hashOf(bytes))).equals(bytes)).toBe(true);
    expect(blobSize(blobs('a'), hashOf(bytes))).toBe(bytes.length);
  }
});

test('whatever sessions store, cache, delete and prune at once, each keeps its own, and the last takes all with it', async () => {
  const base = noise(3, 33_000);
  const versions = [Buffer.from('small'), ...[0, 1, 2, 3, 4].map((n) => splice(base, n * 4000, 0, `v${n}`))];
  const session = fc.constantFrom('a', 'b', 'c');
  const action = fc.tuple(fc.constantFrom('put', 'put', 'cache', 'prune'), session, fc.constantFrom(...versions));
  const rounds = fc.array(fc.tuple(fc.array(action, { maxLength: 6 }), fc.option(session, { freq: 2 })), {
    maxLength: 5,
  });
  const property = fc.asyncProperty(rounds, async (rounds) => {
    const { state, blobs } = stateFolder();
    let kept = [];
    const run = ([verb, id, bytes]) =>
      verb === 'prune'
        ? prunePool(state)
        : verb === 'put'
          ? putBlob(blobs(id), bytes)
          : cacheBlob(blobs(id), hashOf(bytes), bytes);
    for (const [actions, deleted] of rounds) {
      await Promise.all(actions.map(run));
      if (deleted) rmSync(dirname(blobs(deleted)), { recursive: true, force: true });
      kept = [...kept, ...actions].filter(([verb, id]) => verb !== 'prune' && id !== deleted);
      for (const [verb, id, bytes] of kept) {
        const found =
          verb === 'put' ? await getBlob(blobs(id), hashOf(bytes)) : getBlobIfPresent(blobs(id), hashOf(bytes));
        expect(found?.equals(bytes)).toBe(true);
      }
    }
    rmSync(join(state, 'sessions'), { recursive: true, force: true });
    await prunePool(state);
    expect(readdirSync(state, { recursive: true }).filter((name) => /[0-9a-f]{64}/.test(name))).toEqual([]);
  });
  await fc.assert(property, { seed: 17, numRuns: 40 });
});

test('a cached copy is never the base of a durable blob, and a damaged one is replaced, not passed on', async () => {
  const { blobs } = stateFolder();
  const [first, second] = [noise(4, 50_000), splice(noise(4, 50_000), 9, 0, 'x')];
  await cacheBlob(blobs('a'), hashOf(first), first);
  await expect(getBlob(blobs('a'), hashOf(first))).rejects.toThrow('missing');
  await putBlob(blobs('a'), second);
  writeFileSync(join(blobs('a'), `${hashOf(first)}.seen`), '');
  expect((await getBlob(blobs('a'), hashOf(second))).equals(second)).toBe(true);
  expect(getBlobIfPresent(blobs('a'), hashOf(first))).toBeUndefined();
  for (const id of ['b', 'a']) {
    await cacheBlob(blobs(id), hashOf(first), first);
    expect(getBlobIfPresent(blobs(id), hashOf(first)).equals(first)).toBe(true);
  }
});

test('a damaged or newer blob is refused, and one whose base was lost is stored again', async () => {
  const { state, blobs } = stateFolder();
  const [first, second] = [noise(5, 50_000), splice(noise(5, 50_000), 9, 0, 'x')];
  const [root, hash] = [await putBlob(blobs('a'), first), await putBlob(blobs('a'), second)];
  const path = join(blobs('a'), `${hash}.delta`);
  const delta = readFileSync(path, 'latin1');
  writeFileSync(path, delta.replace('"format":1', '"format":2'), 'latin1');
  await expect(getBlob(blobs('a'), hash)).rejects.toMatchObject({ code: 'NewerFormat' });
  writeFileSync(path, `${delta.slice(0, -1)}?`, 'latin1');
  await expect(getBlob(blobs('a'), hash)).rejects.toThrow('damaged');
  for (const folder of [blobs('a'), poolFolder(state)]) rmSync(join(folder, root));
  await putBlob(blobs('a'), second);
  expect((await getBlob(blobs('a'), hash)).equals(second)).toBe(true);
});

test('an image lies whole under its hash, even if it was stored as a delta before', async () => {
  const { blobs } = stateFolder();
  const image = splice(noise(6, 50_000), 9, 0, 'x');
  await putBlob(blobs('a'), noise(6, 50_000));
  await putBlob(blobs('a'), image);
  expect(readFileSync(join(blobs('b'), await putImage(blobs('b'), image))).equals(image)).toBe(true);
});

test('old blobs expire, but not one that a younger blob depends on', async () => {
  const folder = join(stateFolder().state, 'blobs');
  const [, unrelated] = [await putBlob(folder, noise(7, 50_000)), await putBlob(folder, noise(8, 50_000))];
  for (const name of readdirSync(folder)) utimesSync(join(folder, name), 0, 0);
  const young = await putBlob(folder, splice(noise(7, 50_000), 9, 0, 'x'));
  expireBlobs(folder, 60_000);
  expect([(await getBlob(folder, young)).length, blobSize(folder, unrelated)]).toEqual([50_001, undefined]);
});

test('storing and fetching a large content gives the event loop a turn for every few megabytes', async () => {
  const { blobs } = stateFolder();
  const large = noise(9, 8 << 20);
  let turns = 0;
  let ticker = setImmediate(function tick() {
    turns++;
    ticker = setImmediate(tick);
  });
  onTestFinished(() => clearImmediate(ticker));
  await chunk(large);
  expect(turns).toBeGreaterThanOrEqual(8);
  const hash = await putBlob(blobs('a'), large);
  turns = 0;
  await getBlob(blobs('a'), hash);
  expect(turns).toBeGreaterThanOrEqual(8);
});
