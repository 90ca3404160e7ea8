import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { describe, expect, onTestFinished, test } from 'vitest';
import { statePaths } from '../../router/protocol/state-dir';
import { shardPaths } from '../../tools/lib/client/shard-service';
import { eventually } from '../support/sandbox';
import { call } from '../support/scripted-model';
import { ShardClient, shardService } from '../support/shards';
import { useSandbox } from '../support/use-sandbox';

describe('the service', () => {
  test('keeps its URL across a stop and a new bus, and lets in only those who have the secret', async () => {
    const box = await useSandbox();
    const { url } = JSON.parse((await box.logos('shards', '--json')).stdout);
    expect(url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/[0-9a-f]{48}$/);
    const client = new ShardClient(url);
    onTestFinished(() => client.close());
    await client.create('kept', 'text');

    const { secret } = client;
    const status = async (path, headers = {}) => (await client.raw({ method: 'GET', path, headers })).status;
    expect(await status('/shards', { authorization: `Bearer ${secret}` })).toBe(200);
    expect(await status(`/${secret}//shards`)).toBe(200);
    expect(await status('/shards')).toBe(401);
    expect(await status(`/${'0'.repeat(48)}/shards`)).toBe(401);
    expect(await status('/shards', { authorization: 'Bearer wrong' })).toBe(401);
    expect(await status(`/${secret}/shards`, { origin: 'https://example.com' })).toBe(403);
    expect(await status(`/${secret}/shards`, { host: 'example.com' })).toBe(403);
    expect(readFileSync(statePaths.events(box.stateDir), 'utf8')).not.toContain(secret);
    if (process.platform !== 'win32') expect(statSync(shardPaths.address(box.stateDir)).mode & 0o077).toBe(0);

    expect((await box.logos('shards', '--stop')).code).toBe(0);
    await eventually(() => box.pid('shards') === undefined);
    await box.logos('down');
    expect((await box.logos('shards')).stdout).toBe(`${url}\n`);
    expect((await client.read('kept')).body.content).toBe('text');
  });

  test('says so when its port is taken, and follows a change of settings', async () => {
    const box = await useSandbox();
    const first = await shardService(box);
    const squatter = createServer().listen(0, '127.0.0.1');
    await once(squatter, 'listening');
    const { port } = squatter.address();
    box.configure({ shards: { port } });
    await expect(shardService(box)).rejects.toThrow(/EADDRINUSE.*shards\.port/);
    await new Promise((resolve) => squatter.close(resolve));
    expect((await shardService(box)).url).toBe(`http://127.0.0.1:${port}/${first.secret}`);
  });

  test.runIf(process.platform === 'linux')('listens on the host that it is given, and on no other', async () => {
    const box = await useSandbox();
    box.configure({ shards: { host: '127.0.0.2' } });
    const shards = await shardService(box);
    expect([new URL(shards.url).hostname, (await shards.create('k')).status]).toEqual(['127.0.0.2', 201]);
    const elsewhere = new ShardClient(shards.url.replace('127.0.0.2', '127.0.0.1'));
    onTestFinished(() => elsewhere.close());
    await expect(elsewhere.read('k')).rejects.toThrow('ECONNREFUSED');
  });

  test.runIf(process.platform === 'linux')(
    'answers 503 while the disk is full, and goes on once there is room',
    async () => {
      const box = await useSandbox();
      const shards = await shardService(box);
      await shards.create('k', 'old');
      const limit = (bytes) =>
        execFileSync('prlimit', ['--pid', String(box.pid('shards')), `--fsize=${bytes}:unlimited`]);
      limit(statSync(shardPaths.log(box.stateDir)).size + 20);
      const full = { status: 503, body: { detail: expect.stringContaining('disk is full') } };
      expect(await shards.commit('a', 'k', 0, 'new')).toMatchObject(full);
      expect(await shards.read('k', 'b')).toMatchObject(full);
      expect((await shards.read('k')).body.content).toBe('old');

      limit('unlimited');
      await eventually(async () => (await shards.read('k', 'b')).status === 200);
      expect((await shards.commit('a', 'k', 0, 'new')).status).toBe(409);
      await box.killAll();
      expect((await (await shardService(box)).read('k')).body).toMatchObject({ version: 1, content: 'new' });
    },
  );

  test("is not for a session's commands to start, since they would print its secret", async () => {
    const box = await useSandbox({ env: { LOGOS_SESSION: 'some-session' } });
    expect(await box.logos('shards')).toMatchObject({ code: 1, stdout: '' });
  });
});

describe('a session', () => {
  const commit = (key: string, content: string): [string, object] => ['commit_shard', { key, content }];

  test('is held to what the model had seen when it produced the call', async () => {
    const box = await useSandbox();
    const shards = await shardService(box);
    for (const key of ['spec', 'code']) await shards.create(key, `old ${key}`);
    const rounds = [
      () => ({
        calls: [
          ['list_shards', {}],
          ['read_shard', { key: 'spec' }],
          ['read_shard', { key: 'code' }],
          commit('code', 'blind'),
        ],
      }),
      async () => {
        await shards.commit('outsider', 'spec', 0, 'new spec');
        return { calls: [['read_shard', { key: 'spec' }], commit('code', 'stale'), commit('notes', 'stale')] };
      },
      () => ({ calls: [commit('code', 'one'), commit('code', 'two'), commit('notes', 'fresh')] }),
      async () => {
        await shards.commit('outsider', 'spec', 1, 'newer spec');
        return { calls: [commit('code', 'stale')] };
      },
      () => ({ calls: [commit('code', 'three')] }),
    ];
    box.model.script = (_, round) => rounds[round]?.() ?? { text: 'Done.' };
    const session = await box.run();

    expect(box.model.results()).toEqual([
      '"spec", version 0\n"code", version 0',
      'Shard "spec", version 0:\nold spec',
      'Shard "code", version 0:\nold code',
      expect.stringContaining('Read all of it before you replace it'),
      expect.stringContaining('new spec'),
      expect.stringContaining('(CrossShardStale): "spec" was read at version 0 and is at 1'),
      expect.stringContaining('CrossShardStale'),
      'Committed "code" as version 1.',
      'Committed "code" as version 2.',
      'Committed "notes" as version 0.',
      expect.stringContaining('Shard "spec", version 2, by outsider:\nnewer spec'),
      'Committed "code" as version 3.',
    ]);
    const { stdout } = await box.logos('call', 'read_shard', '{"key": "code"}');
    expect(stdout).toContain(`version 3, by session:${session}`);
  });

  describe('that has read both a file and a shard', () => {
    const write = call('write_file', { path: 'api.ts', content: 'get\n' });
    const confirm = (id) => call('confirm_write', { call: id });

    /** Runs the rounds after one that reads the file schema.ts and the shard "spec", as calls c1 and c2. */
    async function afterReading(rounds) {
      const box = await useSandbox({ files: { 'schema.ts': 'id\n' } });
      const shards = await shardService(box);
      await shards.create('spec', 'spec 0');
      let version = 0;
      const moveSpec = (reply) => () => shards.commit('olga', 'spec', version, `spec ${++version}`).then(() => reply);
      const moveFile = (reply) => () => {
        box.write('schema.ts', 'id\nname\n');
        return reply;
      };
      const reads = {
        calls: [
          ['read_file', { path: 'schema.ts' }],
          ['read_shard', { key: 'spec' }],
        ],
      };
      const steps = [() => reads, ...rounds({ moveSpec, moveFile })];
      box.model.script = (_, round) => steps[round]?.() ?? { text: 'Done.' };
      const results = box.entries(await box.run(), 'result').slice(2);
      return { box, shards, results, codes: results.map(({ code }) => code ?? 'ok') };
    }

    test('writes no file from a stale shard, and can confirm the write', async () => {
      const { box, results, codes } = await afterReading(({ moveSpec }) => [moveSpec(write), () => confirm('c3')]);
      expect([codes, box.read('api.ts')]).toEqual([['CrossShardStale', 'ok'], 'get\n']);
      expect(results[0].text).toContain('version 1, by olga:\nspec 1');
    });

    test('finishes its files without asking, though the shard never stands still', async () => {
      const { codes } = await afterReading(({ moveSpec }) => [write, confirm('c3'), confirm('c4')].map(moveSpec));
      expect(codes).toEqual(['CrossShardStale', 'CrossShardStale', 'ok']);
    });

    test('commits no shard from a stale file, and can confirm the commit', async () => {
      const { shards, results, codes } = await afterReading(({ moveFile }) => [
        moveFile({ calls: [commit('spec', 'mine')] }),
        () => confirm('c3'),
      ]);
      expect(codes).toEqual(['CrossShardStale', 'ok']);
      expect(results[0].text).toContain('\n+name\n');
      expect((await shards.read('spec')).body).toMatchObject({ version: 1, content: 'mine' });
    });

    test('cannot confirm a commit once it has seen a newer version of that shard', async () => {
      const { shards, codes } = await afterReading(({ moveFile, moveSpec }) => [
        moveFile({ calls: [commit('spec', 'mine')] }),
        moveSpec(call('read_shard', { key: 'spec' })),
        () => confirm('c3'),
      ]);
      expect(codes).toEqual(['CrossShardStale', 'ok', 'InvalidArguments']);
      expect((await shards.read('spec')).body.content).toBe('spec 1');
    });
  });

  test('cannot replace a shard that it saw only in part, or that another owns', async () => {
    const reads = { calls: ['long', 'owned'].map((key) => ['read_shard', { key }]) };
    const box = await useSandbox({ script: [reads, { calls: [commit('long', 'x'), commit('owned', 'x')] }] });
    const shards = await shardService(box);
    await shards.create('long', 'x'.repeat(200_000));
    await shards.create('owned', '', { owner: 'olga' });
    await box.run();
    expect(box.model.results().slice(2)).toEqual([
      expect.stringContaining('Read all of it'),
      expect.stringContaining('NotOwner'),
    ]);
  });

  test.each([
    { moment: 'after the commit landed', landed: true },
    { moment: 'before the commit landed', landed: false },
  ])('commits once when everything is killed $moment', async ({ landed }) => {
    const box = await useSandbox({ script: [call('read_shard', { key: 'k' })] });
    const shards = await shardService(box);
    await shards.create('k', 'old');
    const session = await box.run();
    box.model.script = (_, round) => (round === 2 ? { calls: [commit('k', 'new')] } : { text: 'Done.' });
    await box.steer(session, { type: 'input', text: 'Commit', yes: true });
    await eventually(() => box.entries(session, 'end').length === 2);
    await box.killAll();

    // Each file is put back to how it stood at that moment.
    const cut = (path: string, isFirstToGo: (line: string) => boolean) => {
      const lines = readFileSync(path, 'utf8').split(/(?<=\n)/);
      const index = lines.findIndex(isFirstToGo);
      writeFileSync(path, (index === -1 ? lines : lines.slice(0, index)).join(''));
    };
    const { id } = box.entries(session, 'dispatch').at(-1);
    const calls = statePaths.calls(box.stateDir, 'shards');
    const [header] = readFileSync(calls, 'utf8').split('\n');
    writeFileSync(calls, `${header}\n${JSON.stringify({ type: 'intent', id, name: 'commit_shard' })}\n`);
    cut(box.paths(session).transcript, (line) => line.includes('Committed'));
    cut(shardPaths.log(box.stateDir), (line) => line.includes(landed ? '"release"' : '"new"'));

    const again = await shardService(box);
    expect((await again.read('k')).body.version).toBe(landed ? 1 : 0);
    await box.steer(session, { type: 'resume', yes: true });
    await box.reaches(session, 'idle');
    expect(box.model.results().at(-1)).toBe('Committed "k" as version 1.');
    expect((await again.read('k')).body).toMatchObject({ version: 1, content: 'new', conflict_count: 0 });
  });
});
