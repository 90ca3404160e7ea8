/** Whole sessions on each server. They share one workspace, so that the server reads Logos's prompt only once. */
import { randomInt } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { BACKENDS, CONTEXT } from './support/backends';
import { MODEL } from './support/model';
import { answerOf, during, type Live, startLive } from './support/sessions';

describe.each(BACKENDS)('$name', (backend) => {
  const secret = String(randomInt(1000, 10_000));
  let live: Live;
  let box: Live['box'];
  beforeAll(async () => {
    live = await startLive(backend, 'tools', { files: { 'check.sh': `echo "build: ${secret}"\n` } });
    box = live.box;
    // The model may run this command and no other.
    expect(await box.logos('rules', '--add', 'sh check.sh')).toMatchObject({ code: 0 });
  });
  afterAll(() => box?.dispose());

  test('logos models lists the model', async () => {
    const { code, stdout } = await box.logos('models', 'live');
    expect([code, stdout]).toEqual([0, expect.stringContaining(MODEL)]);
  });

  describe('a turn with a command', () => {
    let id: string;
    let answer: string;
    beforeAll(async () => {
      id = await box.start('Run the shell command `sh check.sh` and tell me what it prints.');
      answer = await answerOf(box, id);
    });

    test('the model calls the tool, and answers with what it printed', () => {
      expect(box.entries(id, 'reply')[0].parts).toMatchObject([{ name: 'shell', args: { command: 'sh check.sh' } }]);
      expect(box.entries(id, 'result')[0].text).toContain(secret);
      expect(answer).toContain(secret);
    });

    test('the answer is stored piece by piece as it streams', () => {
      const { request } = box.entries(id, 'reply').at(-1);
      const pieces = box.entries(id, 'delta').filter(({ of, channel }) => of === request && channel === 'text');
      expect(pieces.length).toBeGreaterThan(1);
      expect(answer).toContain(pieces.reduce((text, piece) => text.slice(0, piece.offset) + piece.text, '').trim());
    });

    test("each request extends the one before, so the server reuses all of that one's prompt", () => {
      const [before, last] = box.entries(id, 'reply').slice(-2);
      console.log(`${backend.name} reused ${live.reusedTokens()} of ${last.usage.input} tokens`);
      expect(live.reusedTokens()).toBeGreaterThanOrEqual(before.usage.input);
      if (backend.name === 'llama.cpp') expect(last.usage.cached).toBe(live.reusedTokens());
    });
  });

  test('a server that is killed in mid-reply is asked again when it is back, and the half reply is dropped', async () => {
    const id = await box.start('Say hello in plain text.');
    await answerOf(box, id);
    const streamed = box.entries(id, 'delta').length;
    await box.steer(id, { type: 'input', text: 'In plain text, name the twelve months of the year.' });
    await during(box, id, () => box.entries(id, 'delta').length > streamed);
    await live.server.kill();
    await during(box, id, () => box.entries(id, 'failure').length > 0);
    await live.server.start();

    const answer = await answerOf(box, id);
    const [failure] = box.entries(id, 'failure');
    const requests = box.entries(id, 'request').filter(({ seq }) => seq >= failure.request);
    expect(failure.retryAt).toBeDefined();
    expect(requests[1].digest).toBe(requests[0].digest);
    expect(answer).toMatch(/January.*December/s);
    expect(await box.logos('verify', id)).toMatchObject({ code: 0 });
  });

  test('a request that the server refuses as too long is compacted, and the turn goes on', async () => {
    // Each digit is a token, so these take far more of the context than Logos estimates, and it cannot see that coming.
    const readings = (from: number) => Array.from({ length: 400 }, (_, n) => 1000 + (((from + n) * 7919) % 9000));
    const message = (from: number) => `Readings: ${readings(from).join(' ')}\nDo not repeat them. Just say OK.`;
    const id = await box.start(message(0));
    await answerOf(box, id);
    await box.steer(id, { type: 'input', text: message(400) });
    await answerOf(box, id);

    const [refusal] = box.entries(id, 'failure');
    const [compaction] = box.entries(id, 'compaction');
    const reply = box.entries(id, 'reply').at(-1);
    expect(refusal.kind).toBe('context');
    expect(compaction.seq).toBeGreaterThan(refusal.seq);
    expect(reply.seq).toBeGreaterThan(compaction.seq);
    expect(refusal.contextWindow ?? reply.contextWindow).toBe(CONTEXT);
    expect(await box.logos('verify', id)).toMatchObject({ code: 0 });
  });
});
