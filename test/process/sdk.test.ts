import { existsSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { ledgerLines } from '../support/echo';
import { example, joined, runScript, startPart } from '../support/examples';
import { listenOnLoopback } from '../support/loopback';
import { eventually, type Sandbox } from '../support/sandbox';
import { call } from '../support/scripted-model';
import { useSandbox } from '../support/use-sandbox';

const runExample = (box: Sandbox, file: string, env = {}) => runScript(box, file, example('tools.md', file), env);

test('the first examples start the bus, serve a tool and call it', async () => {
  const box = await useSandbox();
  runExample(box, 'words.mjs');
  expect(await runExample(box, 'ask.mjs').done).toEqual({ code: 0, stdout: '3\n', stderr: '' });
  expect((await box.logos('call', 'count_words', '{"text": 1}')).stderr).toContain('Invalid arguments');
});

test("one undo takes back a third party's change and a file edit", async () => {
  const box = await useSandbox({
    script: [call('set_flag', { flag: 'beta', on: true }), call('write_file', { path: 'a.txt', content: 'a' })],
  });
  await joined(box, 'tool:flags', runExample(box, 'flags.mjs'));
  const session = await box.run();
  const present = () => ['beta.flag', 'a.txt'].filter((name) => existsSync(join(box.root, name)));
  expect(present()).toHaveLength(2);
  expect((await box.logos('undo', session, '--yes')).code).toBe(0);
  expect(present()).toEqual([]);
});

test("a reversible call is finished once after a kill, and its inverse keeps another's later change", async () => {
  const box = await useSandbox({
    script: [call('part_add', { key: 'n', by: 5 })],
    files: { 'die-before-writing': '' },
  });
  const first = await startPart(box, { name: 'part', tool: 'part' });
  const session = await box.start();
  await first.done;
  await startPart(box, { name: 'part', tool: 'part' });
  await box.reaches(session, 'idle');
  expect(box.read('n')).toBe('5');
  box.write('n', '105');
  await box.logos('undo', session, '--yes');
  expect(box.read('n')).toBe('100');
});

/** A payment service with no idempotency of its own: a repeated request would be a second charge. */
async function paymentsKilling(box: Sandbox, when: 'before' | 'after', broken: string[]) {
  const books: { key: string; cents: number }[] = [];
  let tool: ReturnType<typeof runExample>;
  let killed = false;
  const server = createServer(async (request, response) => {
    const { method, url: key } = request;
    const charge = books.find((entry) => entry.key === key);
    if (broken.includes(method)) return method === 'GET' ? request.socket.destroy() : response.writeHead(503).end();
    if (method === 'GET') return response.writeHead(charge ? 200 : 404).end(JSON.stringify({ charged: charge?.cents }));
    if (method === 'DELETE') return response.end(String(charge && books.push({ key, cents: -charge.cents })));
    const { cents } = await json(request);
    if (killed || when === 'after') books.push({ key, cents });
    if (killed) return response.end(JSON.stringify({ charged: cents }));
    killed = true;
    tool.child.kill('SIGKILL');
    return tool.done.then(start);
  });
  const PAYMENTS = await listenOnLoopback(server);
  box.onDispose(() => server.close().closeAllConnections());
  const start = () => (tool = runExample(box, 'pay.mjs', { PAYMENTS }));
  await joined(box, 'tool:pay', start());
  return () => books.map(({ cents }) => cents);
}

test.each([
  ['just after the charge collects it', 'after', [], [700], '{"charged":700}'],
  ['just before the charge makes it once', 'before', [], [700], '{"charged":700}'],
  ['that cannot look the charge up refunds it', 'after', ['GET'], [700, -700], 'its effect was cancelled out'],
])('a payment tool killed %s', async (_, when, broken, charges, result) => {
  const box = await useSandbox({ script: [call('charge', { cents: 700 })] });
  const books = await paymentsKilling(box, when, broken);
  const session = await box.run();
  expect(books()).toEqual(charges);
  expect(box.model.results()).toEqual([expect.stringContaining(result)]);
  expect(box.entries(session, 'ask')).toEqual([]);
});

test('a payment that can be neither looked up nor refunded is put to the person as unknown', async () => {
  const box = await useSandbox({ script: [call('charge', { cents: 700 })] });
  const books = await paymentsKilling(box, 'after', ['GET', 'DELETE']);
  const session = await box.start('Go', { yes: true });
  const question = await eventually(() => box.entries(session, 'ask')[0]);
  expect(question).toMatchObject({ kind: 'unknown', reason: expect.stringContaining('The refund was refused') });
  expect(books()).toEqual([700]);
});

test("a command run by a session gets none of the person's rights through the SDK", async () => {
  const box = await useSandbox();
  await startPart(box, { name: 'part', tool: 'part' });
  const script = `const { connect, serve } = require('logos');
    const outcome = (attempt) => attempt.then(() => 'allowed', (error) => error.code);
    connect({ env: { LOGOS_HOME: process.env.LOGOS_HOME } }).then(async (bus) => {
      console.log(
        await outcome(bus.call('part')),
        await outcome(bus.call('part_stamp', { text: 'unapproved' })),
        await outcome(bus.call('mounts.decide', { digest: '', allow: true })),
        await outcome(serve({ name: 'part', tools: [], onConflict: 'replace' })),
      );
      bus.close();
    });`;
  const { stdout } = await runScript(box, 'command.cjs', script, { LOGOS_SESSION: 's' }).done;
  expect(stdout).toBe('allowed Forbidden Forbidden Forbidden\n');
  expect(ledgerLines(box)).toEqual([]);
});
