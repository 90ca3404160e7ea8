/** A server that dies, and a context that overflows. */
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { BACKENDS, CONTEXT } from './support/backends';
import { TINY } from './support/model';
import { answerOf, during, type Live, startLive } from './support/sessions';

describe.each(BACKENDS)('$name', (backend) => {
  let live: Live;
  let box: Live['box'];
  beforeAll(async () => {
    live = await startLive(backend, TINY, 'tools');
    box = live.box;
  });
  afterAll(() => box?.dispose());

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
    const { request } = box.entries(id, 'reply').at(-1);
    const pieces = box.entries(id, 'delta').filter(({ of }) => of === request);
    expect(request).toBeGreaterThan(failure.seq);
    expect(answer).toContain(pieces.reduce((text, piece) => text.slice(0, piece.offset) + piece.text, '').trim());
    expect(box.entries(id, 'reply').map((reply) => reply.request)).not.toContain(failure.request);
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
