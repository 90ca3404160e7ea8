/** The limits of the shard service, at and past their bounds, under a cap on memory. */
import { once } from 'node:events';
import { request } from 'node:http';
import { afterAll, afterEach, expect, test } from 'vitest';
import { eventually, Sandbox } from '../support/sandbox';
import { shardService } from '../support/shards';

const MiB = 1024 * 1024;
const box = await Sandbox.create({ env: { NODE_OPTIONS: '--max-old-space-size=128' } });
afterAll(() => box.dispose());
const shards = await shardService(box);
const pid = box.pid('shards');
afterEach(() => expect(box.pid('shards')).toBe(pid));

const refused = (status: number, words: string) => ({ status, body: { detail: expect.stringContaining(words) } });

test('each field is taken at its limit, and refused by name just past it', async () => {
  const [key, agent, rationale] = [512, 128, 16_384].map((length) => 'é'.repeat(length));
  const padded = (bytes: number) => '{"key": "padded", "content": ""}'.padEnd(bytes);
  expect((await shards.create(key)).status).toBe(201);
  expect((await shards.read(key, agent)).status).toBe(200);
  expect((await shards.commit(agent, key, 0, '', { rationale })).status).toBe(200);
  expect((await shards.post('/shard', padded(4 * MiB))).status).toBe(201);

  expect(await shards.create(`${key}x`)).toMatchObject(refused(400, '1024 bytes'));
  expect(await shards.read(key, `${agent}x`)).toMatchObject(refused(400, '256 bytes'));
  expect(await shards.commit(agent, key, 1, '', { rationale: `${rationale}x` })).toMatchObject(refused(400, '16384'));
  expect(await shards.post('/shard', padded(4 * MiB + 1))).toMatchObject(refused(413, '4 MiB'));
});

test('a read set with a million mistakes is refused for its first', async () => {
  const read_set = [{ key: 'k', version_at_read: 0 }, ...Array(1e6).fill(7)];
  expect(await shards.commit('a', 'k', 0, '', { read_set })).toMatchObject(refused(400, 'read_set.1:'));
});

test('bodies beyond 64 MiB in all are turned away, and the room of a client that has gone is free again', async () => {
  const begin = () => {
    const upload = request(`${shards.url}/shard`, { method: 'POST' }).on('error', () => undefined);
    upload.write(Buffer.alloc(4 * MiB, ' '));
    return upload;
  };
  const uploads = Array.from({ length: 17 }, begin);
  const [response] = await Promise.any(uploads.map((upload) => once(upload, 'response')));
  expect(response).toMatchObject({ statusCode: 503, headers: { 'retry-after': '1' } });

  for (const upload of uploads) upload.destroy();
  await eventually(async () => (await shards.post('/shard', '{}'.padEnd(4 * MiB))).status === 400);
});
