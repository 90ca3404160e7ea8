import { execFileSync } from 'node:child_process';
import { createHash, randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { jetstreamManager } from '@nats-io/jetstream';
import { connect, nanos, nkeys } from '@nats-io/transport-node';
import { expect, onTestFinished, test } from 'vitest';
import { trial } from '../chaos/scenario';
import { shardFailover } from '../chaos/shards';
import { NatsCluster } from '../support/nats';
import { eventually, type Sandbox } from '../support/sandbox';
import { call } from '../support/scripted-model';
import { shardService } from '../support/shards';
import { useSandbox } from '../support/use-sandbox';

const SLOW_MS = 180_000;

/** Starts servers, and returns them with the way to point the sandbox's service at them. */
async function useNats(box: Sandbox, size: number, serverConfig?: string) {
  const cluster = await NatsCluster.start(size, serverConfig);
  onTestFinished(() => cluster.dispose());
  const serve = (settings = {}) => {
    box.configure({ shards: { nats: { servers: cluster.servers, replicas: size, ...settings } } });
    return shardService(box);
  };
  return { cluster, serve };
}

test('killed leaders lose nothing that was acknowledged, and let nothing stale through', {
  timeout: SLOW_MS,
}, async () => {
  const findings = await shardFailover(trial(8, 2 / 30));
  expect(findings.filter(({ ok }) => !ok)).toEqual([]);
});

test('without a quorum it answers 503, and a session waits, until the quorum is back', {
  timeout: SLOW_MS,
}, async () => {
  const box = await useSandbox({ script: [call('commit_shard', { key: 'note', content: 'once' })] });
  const { cluster, serve } = await useNats(box, 3);
  const shards = await serve();
  await shards.create('k', 'old');
  const leader = await cluster.leader();
  const followers = [0, 1, 2].filter((index) => index !== leader);
  for (const index of followers) await cluster.kill(index);

  const session = await box.start('Go', { yes: true });
  for (const answer of await Promise.all([shards.commit('a', 'k', 0, 'new'), shards.read('k')])) {
    expect(answer).toMatchObject({ status: 503, body: { error: 'StoreUnavailable' } });
  }
  await eventually(async () => JSON.stringify(await box.status(session)).includes('The shard store does not answer'));

  for (const index of followers) cluster.revive(index);
  await eventually(async () => (await shards.commit('a', 'k', 0, 'new')).status !== 503, 'a quorum', 90_000);
  await box.reaches(session, 'idle');
  expect((await shards.read('k')).body).toMatchObject({ version: 1, content: 'new' });
  expect(box.model.results()).toEqual(['Committed "note" as version 0.']);
});

test('it logs in with a password over TLS with a client certificate, and names a failure', async () => {
  const box = await useSandbox();
  const [cert, key] = [join(box.home, 'cert.pem'), join(box.home, 'key.pem')];
  const subject = ['-subj', '/CN=localhost', '-addext', 'subjectAltName=IP:127.0.0.1'];
  const request = ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-keyout', key, '-out', cert, ...subject];
  execFileSync('openssl', request, { stdio: 'ignore' });
  writeFileSync(join(box.home, 'password'), '\uFEFFopen sesame\r\n');
  const tlsConfig = `tls { cert_file: "${cert}", key_file: "${key}", ca_file: "${cert}", verify: true }`;
  const { serve } = await useNats(box, 1, `${tlsConfig}\nauthorization { user: logos, password: "open sesame" }`);

  const tls = { caFile: 'cert.pem', certFile: 'cert.pem', keyFile: 'key.pem' };
  await expect(serve({ tls: {} })).rejects.toThrow(/self-signed certificate/);
  await expect(serve({ tls })).rejects.toThrow(/Authorization Violation/);
  expect((await (await serve({ tls, user: 'logos', passwordFile: 'password' })).create('k')).status).toBe(201);
});

test('it logs in with a token, but never without TLS if it was told to use that', async () => {
  const box = await useSandbox();
  writeFileSync(join(box.home, 'token'), 'sesame\n');
  const { serve } = await useNats(box, 1, 'authorization { token: sesame }');
  expect((await (await serve({ tokenFile: 'token' })).create('k')).status).toBe(201);
  await expect(serve({ tokenFile: 'token', tls: {} })).rejects.toThrow(/tls/i);
});

test('it logs in with a credentials file', async () => {
  const base64 = (value: object) =>
    Buffer.from(value instanceof Uint8Array ? value : JSON.stringify(value)).toString('base64url');
  const jwt = (issuer, subject, nats) => {
    const sub = subject.getPublicKey();
    const claims = { jti: createHash('sha256').update(sub).digest('hex'), iat: 1, iss: issuer.getPublicKey(), sub };
    const signed = `${base64({ typ: 'JWT', alg: 'ed25519-nkey' })}.${base64({ ...claims, nats: { ...nats, version: 2 } })}`;
    return `${signed}.${base64(issuer.sign(Buffer.from(signed)))}`;
  };
  const [operator, system, account, user] = [
    nkeys.createOperator(),
    nkeys.createAccount(),
    nkeys.createAccount(),
    nkeys.createUser(),
  ];
  const unlimited = { subs: -1, data: -1, payload: -1 };
  const limits = { ...unlimited, conn: -1, imports: -1, exports: -1, wildcards: true };
  const accounts = {
    [system.getPublicKey()]: jwt(operator, system, { type: 'account', limits }),
    [account.getPublicKey()]: jwt(operator, account, {
      type: 'account',
      limits: { ...limits, disk_storage: -1, streams: -1 },
    }),
  };
  const serverConfig = [
    `operator: ${jwt(operator, operator, { type: 'operator' })}`,
    `system_account: ${system.getPublicKey()}`,
    `resolver: MEMORY\nresolver_preload: ${JSON.stringify(accounts)}`,
  ];
  const block = (name, text) => `-----BEGIN ${name}-----\r\n${text}\r\n------END ${name}------\r\n`;
  const box = await useSandbox();
  const userJwt = block('NATS USER JWT', jwt(account, user, { type: 'user', ...unlimited }));
  writeFileSync(join(box.home, 'user.creds'), `${userJwt}\r\n${block('USER NKEY SEED', Buffer.from(user.getSeed()))}`);
  const { serve } = await useNats(box, 1, serverConfig.join('\n'));
  expect((await (await serve({ credentialsFile: 'user.creds' })).create('k')).status).toBe(201);
});

test('a switch to NATS says that the local shards are left behind, and they come back', async () => {
  const box = await useSandbox();
  await (await shardService(box)).create('local');
  const { serve } = await useNats(box, 1);
  expect((await (await serve()).get('/shards')).body.shards).toEqual([]);
  expect((await box.logos('shards')).stderr).toContain('local log');
  box.configure({ shards: {} });
  expect((await box.logos('shards')).stderr).toBe('');
  expect((await (await shardService(box)).get('/shards')).body.shards).toEqual(['local']);
});

test('a stream in which messages expire, or live in memory, is refused', async () => {
  const box = await useSandbox();
  const { cluster, serve } = await useNats(box, 1);
  const connection = await connect({ servers: cluster.servers });
  const { streams } = await jetstreamManager(connection);
  await streams.add({ name: 'brief', subjects: ['logos.shards.brief.log'], max_age: nanos(3_600_000) });
  await streams.add({ name: 'frail', subjects: ['logos.shards.frail.log'], storage: 'memory' });
  await connection.close();
  const other = await useSandbox({ config: { shards: { nats: { servers: cluster.servers, stream: 'frail' } } } });
  await Promise.all([
    expect(serve({ stream: 'brief' })).rejects.toThrow(/drops old messages/),
    expect(shardService(other)).rejects.toThrow(/only in memory/),
  ]);
});

test('requests that arrive together never make a message too large for NATS', async () => {
  const shards = await (await useNats(await useSandbox(), 1)).serve();
  const create = (_, n) => shards.create(`k${n}`, '', { goal_tag: randomBytes(12_288).toString('base64') });
  const answers = await Promise.all(Array.from({ length: 300 }, create));
  expect(new Set(answers.map(({ status }) => status))).toEqual(new Set([201]));
});

test('a new machine starts from a shared checkpoint, and only the latest two are kept', async () => {
  const [box, newcomer] = [await useSandbox(), await useSandbox()];
  const { cluster, serve } = await useNats(box, 1);
  const shards = await serve();
  const connection = await connect({ servers: cluster.servers });
  onTestFinished(() => connection.close());
  const { streams } = await jetstreamManager(connection);
  const kept = async () => (await streams.info('logos-shards-checkpoints').catch(() => undefined))?.state;

  await shards.create('k', 'first');
  await shards.read('k', 'sleeper');
  for (let version = 0; version < 13; version++) await shards.commit('a', 'k', version, 'x'.repeat(500_000));
  await eventually(async () => (await kept())?.first_seq > 1 && (await kept()).messages <= 4);

  const fetched: number[] = [];
  const callback = (_error, request) => void fetched.push(request.json().seq);
  connection.subscribe('$JS.API.STREAM.MSG.GET.logos-shards', { callback });
  await connection.flush();
  newcomer.configure({ shards: { nats: { servers: cluster.servers } } });
  const other = await shardService(newcomer);
  await connection.flush();
  expect(fetched.length).toBeGreaterThan(0);
  expect(Math.min(...fetched)).toBeGreaterThan(8);
  const rollback = (agent_id: string) => other.post('/rollback', { key: 'k', target_version: 0, agent_id });
  expect((await rollback('sleeper')).status).toBe(409);
  expect((await rollback('a')).body).toMatchObject({ version: 14, content: 'first' });
});
