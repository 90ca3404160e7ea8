/** What the shard service promises over HTTP. The same suite runs on every store. */
import { randomBytes } from 'node:crypto';
import { rmSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { shardPaths, startShards } from '../../tools/lib/client/shard-service';
import type { Sandbox } from './sandbox';
import { ShardClient } from './shards';

const LIMIT = 512 * 1024;
const stale = (key: string, version_at_read: number, current_version: number) => ({
  key,
  version_at_read,
  current_version,
});
const refused = (status: number, error: string) => ({ status, body: { error, detail: expect.any(String) } });

/** `one` is served by `box`. `other` reaches the same shards another way: by another connection, or another service. */
export function shardContract(box: Sandbox, one: ShardClient, other: ShardClient) {
  const everything = async () => {
    const { shards } = (await one.get('/shards')).body;
    return [await one.get('/stats'), await Promise.all(shards.map(async (key) => (await one.read(key)).body.version))];
  };

  test('a shard is created, read and committed in the words of S-Bus', async () => {
    const created = await one.create('plan', 'first', { goal_tag: 'design' });
    expect(created).toEqual({
      status: 201,
      body: {
        ...{ key: 'plan', id: expect.any(String), version: 0, content: 'first', owner: null, goal_tag: 'design' },
        ...{ attempt_count: 0, conflict_count: 0, delta_log_depth: 0 },
        ...{ created_at: expect.stringMatching(/^\d{4}-.*Z$/), updated_at: expect.any(String) },
      },
    });
    expect(await other.read('plan', 'ann')).toEqual({ status: 200, body: created.body });
    expect(await one.commit('ann', 'plan', 0, 'second', { rationale: null, read_set: null })).toEqual({
      status: 200,
      body: { new_version: 1, shard_id: created.body.id },
    });
    const aliased = { key: 'plan', expected_ver: 1, content: 'third', agent_id: 'ann' };
    expect((await other.post('/commit', aliased)).body.new_version).toBe(2);
    expect(await one.commit('bob', 'plan', 1, 'late')).toMatchObject(refused(409, 'VersionMismatch'));
    expect(await one.create('plan')).toMatchObject(refused(409, 'ShardAlreadyExists'));

    const counts = { content: 'third', attempt_count: 3, conflict_count: 1, delta_log_depth: 2 };
    expect((await other.read('plan')).body).toMatchObject(counts);
    expect((await other.get('/shards')).body).toEqual({ shards: ['plan'], count: 1 });
    const totals = { total_shards: 1, total_commits: 2, total_conflicts: 1, cross_shard_stale: 0, total_attempts: 3 };
    expect((await other.get('/stats')).body).toEqual({ ...totals, scr: 1 / 3 });
    expect((await other.get('/metrics')).body.match(/^sbus.*/gm)).toEqual([
      'sbus_commits_total 2',
      'sbus_conflicts_total 1',
      'sbus_cross_stale_total 0',
      'sbus_shards_total 1',
    ]);
  });

  test('a refusal lists every stale key with both versions, whichever way the reads came', async () => {
    for (const key of ['s/a', 's/b', 's/c']) await one.create(key);
    for (const key of ['s/a', 's/b', 's/c']) await one.read(key, 'reader');
    await other.commit('writer', 's/a', 0, 'x');
    await other.commit('writer', 's/b', 0, 'x');
    await other.commit('writer', 's/b', 1, 'y');

    expect(await other.commit('reader', 's/c', 0, 'z')).toMatchObject({
      status: 409,
      body: { error: 'CrossShardStale', stale: [stale('s/a', 0, 1), stale('s/b', 0, 2)] },
    });
    await other.read('s/a', 'reader');
    await other.read('s/b', 'reader');
    expect((await one.commit('reader', 's/c', 0, 'z')).status).toBe(200);
  });

  test("an agent's own commit counts as read", async () => {
    for (const key of ['own/a', 'own/b']) await one.create(key);
    await one.read('own/a', 'solo');
    expect((await one.commit('solo', 'own/a', 0, 'x')).status).toBe(200);
    expect((await other.commit('solo', 'own/b', 0, 'x')).status).toBe(200);
    await one.commit('rival', 'own/a', 1, 'y');
    expect((await other.commit('solo', 'own/b', 1, 'y')).body.stale).toEqual([stale('own/a', 1, 2)]);
  });

  test('an explicit read wins over the log, and only a new session clears the log', async () => {
    for (const key of ['e/a', 'e/b']) await one.create(key);
    await one.read('e/a', 'eve');
    await one.commit('mover', 'e/a', 0, 'x');
    const having = (version_at_read) => ({ read_set: [{ key: 'e/a', version_at_read }] });
    expect((await one.commit('eve', 'e/b', 0, 'x', having(1))).status).toBe(200);
    expect((await one.commit('eve', 'e/b', 1, 'x')).status).toBe(409);
    expect((await other.post('/session', { agent_id: 'eve' })).body).toEqual({ agent_id: 'eve', status: 'created' });
    expect((await one.commit('eve', 'e/b', 1, 'x', having(0))).body.stale).toEqual([stale('e/a', 0, 1)]);
    expect((await one.commit('eve', 'e/b', 1, 'x')).status).toBe(200);
  });

  test('of many commits on one version, and of two that would skew, exactly one lands', async () => {
    for (const key of ['race', 'skew/0', 'skew/1']) await one.create(key);
    const either = (index: number) => (index % 2 ? one : other);
    const racers = await Promise.all(
      Array.from({ length: 40 }, (_, n) => either(n).commit(`r${n}`, 'race', 0, `${n}`)),
    );
    expect(racers.filter(({ status }) => status !== 409).map(({ status }) => status)).toEqual([200]);
    expect((await one.read('race')).body.content).toBe(String(racers.findIndex(({ status }) => status === 200)));

    for (const n of [0, 1]) await either(n).read(`skew/${1 - n}`, `skewer${n}`);
    const skewers = await Promise.all([0, 1].map((n) => either(n).commit(`skewer${n}`, `skew/${n}`, 0, 'x')));
    expect(skewers.map(({ status }) => status).sort()).toEqual([200, 409]);
  });

  test('a rollback brings old content back as a new version, and is checked like any write', async () => {
    await one.create('back', 'v0');
    for (let version = 0; version < 9; version++) await one.commit('undoer', 'back', version, `v${version + 1}`);
    const to = (target_version) => other.post('/rollback', { key: 'back', target_version, agent_id: 'undoer' });
    expect((await to(3)).body).toMatchObject({ key: 'back', version: 10, content: 'v3' });
    expect((await to(0)).body).toMatchObject({ version: 11, content: 'v0' });
    expect(await to(12)).toMatchObject(refused(404, 'VersionNotFound'));
    await one.commit('newcomer', 'back', 11, 'unseen');
    expect(await to(1)).toMatchObject(refused(409, 'VersionMismatch'));
  });

  test('only its owner writes a shard, or hands it on', async () => {
    await one.create('mine', '', { owner: 'olga' });
    const give = (agent_id, owner) => other.post('/owner', { key: 'mine', owner, agent_id });
    const rollback = { key: 'mine', target_version: 0, agent_id: 'pat' };
    for (const attempt of [one.commit('pat', 'mine', 0, 'x'), one.post('/rollback', rollback), give('pat', 'pat')]) {
      expect(await attempt).toMatchObject(refused(403, 'NotOwner'));
    }
    expect((await one.commit('olga', 'mine', 0, 'x')).status).toBe(200);
    expect((await give('olga', 'pat')).body.owner).toBe('pat');
    expect((await one.commit('olga', 'mine', 1, 'y')).status).toBe(403);
    await give('pat', null);
    expect((await one.commit('olga', 'mine', 1, 'y')).status).toBe(200);
  });

  test('keys may hold slashes and any script, and content comes back unchanged', async () => {
    const content = '\uFEFFa\r\nb\0\u2028 \ud800 😀 ';
    for (const key of ['src/a/b.ts', '/lead//trail/', '設計/مخطط 😀', '100% ?#;+&*', '%2F', '__proto__', '../..']) {
      expect((await one.create(key, content)).status).toBe(201);
      expect((await other.read(key)).body).toMatchObject({ key, content });
    }
    expect((await other.get('/shard/src/a/b.ts?agent_id=plain')).body.key).toBe('src/a/b.ts');
  });

  test('content of 512 KiB is kept however it is escaped, and a byte more is refused', async () => {
    const noise = randomBytes(LIMIT).map((byte) => byte & 0x7f);
    const contents = ['\u0001'.repeat(LIMIT), noise.toString(), 'é'.repeat(LIMIT / 2)];
    await Promise.all(contents.map((content, n) => one.create(`big/${n}`, content)));
    for (const [n, content] of contents.entries())
      expect((await other.read(`big/${n}`)).body.content === content).toBe(true);
    for (const content of [`${'é'.repeat(LIMIT / 2)}x`, 'x'.repeat(20 * LIMIT)]) {
      expect(await one.commit('big', 'big/0', 0, content)).toMatchObject(refused(413, 'DeltaTooLarge'));
      expect(await one.create('big/new', content)).toMatchObject(refused(413, 'DeltaTooLarge'));
    }
  });

  test('a bad request gets the right 4xx and changes nothing', async () => {
    await one.create('good');
    const before = await everything();
    const good = { key: 'good', expected_version: 0, delta: 'x', agent_id: 'bad' };
    const wrong = [{ expected_version: '0' }, { expected_version: -1 }, { expected_version: 0.5 }, { delta: 7 }];
    const missing = [{ expected_version: null }, { delta: undefined }, { agent_id: '' }, { content: 'another' }];
    const bodies = [...wrong, ...missing, { read_set: [{ key: 'good' }] }].map((fault) => ({ ...good, ...fault }));
    const notUtf8 = Buffer.from(JSON.stringify({ ...good, delta: 'é' }), 'latin1');
    for (const body of ['', '{', '[]', 'null', notUtf8, '['.repeat(100_000), ...bodies]) {
      expect(await one.post('/commit', body)).toMatchObject(refused(400, 'BadRequest'));
    }
    for (const key of ['', 'a\nb', 'k'.repeat(1025)]) expect((await one.create(key)).status).toBe(400);
    expect(await one.get('/shard/%E0%A4')).toMatchObject(refused(400, 'BadRequest'));
    expect(await one.get('/shard/good?agent_id=a&agent_id=b')).toMatchObject(refused(400, 'BadRequest'));
    for (const attempt of [
      one.read('absent', 'bad'),
      one.commit('bad', 'absent', 0, 'x'),
      one.commit('bad', 'good', 0, 'x', { read_set: [{ key: 'absent', version_at_read: 0 }] }),
      one.post('/rollback', { key: 'absent', target_version: 0, agent_id: 'bad' }),
    ]) {
      expect(await attempt).toMatchObject(refused(404, 'ShardNotFound'));
    }
    expect(await one.get('/commit')).toMatchObject(refused(405, 'MethodNotAllowed'));
    const put = { method: 'PUT', path: `/${one.secret}/commit` };
    expect(await one.raw(put)).toMatchObject(refused(405, 'MethodNotAllowed'));
    expect(await one.get('')).toMatchObject(refused(404, 'NotFound'));
    expect(await everything()).toEqual(before);
  });

  test('no request, however odd, gets a 5xx, and one that is refused writes nothing', async () => {
    const value = (likely: fc.Arbitrary<unknown>) => fc.oneof({ arbitrary: likely, weight: 12 }, fc.jsonValue());
    const name = value(
      fc.oneof(fc.constantFrom('fuzz/a', 'fuzz/b'), fc.constant('fuzz/a'), fc.string({ unit: 'binary' })),
    );
    const [version, text] = [value(fc.nat(2)), value(fc.string({ unit: 'binary' }))];
    const fields = { key: name, agent_id: name, expected_version: version, target_version: version, content: text };
    const extras = {
      owner: name,
      read_set: value(fc.array(fc.record({ key: name, version_at_read: version }), { maxLength: 2 })),
    };
    const record = fc.record({ ...fields, ...extras }, { requiredKeys: Object.keys(fields) });
    const body = fc.oneof({ arbitrary: record, weight: 6 }, fc.uint8Array().map(Buffer.from), fc.json());
    const route = fc.constantFrom('/shard', '/commit', '/commit/v2', '/rollback', '/session', '/owner');
    const written = async () => {
      const { total_shards, total_commits } = (await one.get('/stats')).body;
      return total_shards + total_commits;
    };
    const property = fc.asyncProperty(route, body, fc.stringMatching(/^[!-~]{0,12}$/), async (path, sent, tail) => {
      const before = await written();
      const { status } = await one.post(path, sent);
      expect(status).toBeLessThan(500);
      expect((await one.get(`/shard/${tail}`)).status).toBeLessThan(500);
      expect((await written()) - before).toBe(status < 300 && !['/session', '/owner'].includes(path) ? 1 : 0);
    });
    await fc.assert(property, { seed: 8, numRuns: 250 });
  });

  test('commits, deliveries and the URL outlive a kill, with the checkpoint or without', async () => {
    for (const key of ['k/a', 'k/b', 'k/c']) await one.create(key, 'old');
    await one.read('k/a', 'sleeper');
    await one.commit('waker', 'k/a', 0, 'new');
    // Enough for a checkpoint, whatever the other tests have stored.
    for (let n = 0; n < 8; n++) await one.commit('filler', 'k/c', n, 'x'.repeat(LIMIT));
    for (const keepsCheckpoint of [true, false]) {
      if (!keepsCheckpoint) rmSync(shardPaths.checkpoint(box.stateDir));
      const before = await everything();
      await box.kill('shards');
      const again = new ShardClient(await startShards(await box.bus()));
      expect(again.url).toBe(one.url);
      expect(await again.get('/stats')).toEqual(before[0]);
      expect((await again.read('k/a')).body.content).toBe('new');
      expect((await again.commit('sleeper', 'k/b', 0, 'x')).body.stale).toEqual([stale('k/a', 0, 1)]);
      const rollback = { key: 'k/c', target_version: 0, agent_id: `after ${keepsCheckpoint}` };
      expect((await again.post('/rollback', rollback)).body.content).toBe('old');
      await again.close();
    }
  });
}
