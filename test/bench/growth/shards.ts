/** The shard service with many shards, over HTTP, from the command line and in a session. */
import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { eventually, type Sandbox } from '../../support/sandbox';
import { ShardClient, shardService } from '../../support/shards';
import { Conversation } from './conversation';
import { logos, type Subject, times } from './subject';

/** Starts the service with `size` shards. */
export async function fillShards(box: Sandbox, size: number) {
  const client = await shardService(box, { connections: 32 });
  await Promise.all(times(size).map((index) => client.create(`key${index}`, `Text ${index} `.repeat(20))));
  return client;
}

const manyShards: Subject = {
  of: 'shards',
  usual: 1000,
  async prepare(box, size) {
    await fillShards(box, size);
    return async (time, pass) => {
      await time('`logos shards --stop`', () => logos(box, 'shards', '--stop'));
      const url = await time('`logos shards`', () => logos(box, 'shards'));
      const client = new ShardClient(url.trim(), { connections: 32 });
      box.onDispose(() => client.close());
      assert.equal((await time('`GET /shards`', () => client.get('/shards'))).body.count, size);
      assert.equal((await time('`GET /stats`', () => client.get('/stats'))).body.total_shards, size);
      assert.match((await time('`GET /metrics`', () => client.get('/metrics'))).body, new RegExp(`total ${size}`));
      await time('`GET /shard`, each, by one agent', () =>
        Promise.all(times(size).map((index) => client.read(`key${index}`, 'reader'))),
      );
      const key = `key${pass}`;
      assert.equal(
        (await time('`POST /commit` by that agent', () => client.commit('reader', key, 0, 'New'))).status,
        200,
      );
      const post = async (path: string, body: object) =>
        assert.ok(
          (await time(`\`POST ${path}\``, () => client.post(path, { agent_id: 'reader', ...body }))).status < 300,
        );
      await post('/rollback', { key, target_version: 0 });
      await post('/owner', { key, owner: null });
      await post('/session', {});

      const session = await Conversation.begin(box);
      await time('`list_shards`', () => session.call('list_shards', {}, /key0/));
      await time('`read_shard`', () => session.call('read_shard', { key }, new RegExp(`Text ${pass} `)));
      await time('`commit_shard`', () => session.call('commit_shard', { key, content: 'Mine' }, /version 3/));
      await session.end();
    };
  },
};

const onNats: Subject = {
  ...manyShards,
  of: 'shards on one NATS server',
  passes: 1,
  async prepare(box, size) {
    const store = join(box.folder, 'nats');
    const { output } = box.spawn('nats-server', ['--addr=127.0.0.1', '--port=-1', '--js', `--store_dir=${store}`]);
    const [, address] = await eventually(() => output.stderr.match(/client connections on (\S+)\s/));
    box.configure({ shards: { nats: { servers: [`nats://${address}`], replicas: 1 } } });
    const work = await manyShards.prepare(box, size);
    assert.ok(readdirSync(store, { recursive: true }).some((path) => path.includes('logos-shards')));
    return work;
  },
};

export const shards = [manyShards];
export const nats = [onNats];
