/** One turn with a command, on each server. */
import { randomInt } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { BACKENDS } from './support/backends';
import { CAPABLE } from './support/model';
import { answerOf, type Live, startLive } from './support/sessions';

describe.each(BACKENDS)('$name', (backend) => {
  const secret = String(randomInt(1000, 10_000));
  let live: Live;
  let box: Live['box'];
  let id: string;
  let answer: string;
  beforeAll(async () => {
    live = await startLive(backend, CAPABLE, 'tools', { files: { 'check.sh': `echo "build: ${secret}"\n` } });
    box = live.box;
    // The model may run this command with no sandbox or question, and no other.
    expect(await box.logos('rules', '--add', 'sh check.sh')).toMatchObject({ code: 0 });
    id = await box.start('Run the shell command `sh check.sh` and tell me what it prints.');
    answer = await answerOf(box, id);
  });
  afterAll(() => box?.dispose());

  test('logos models lists the model', async () => {
    const { code, stdout } = await box.logos('models', 'live');
    expect([code, stdout]).toEqual([0, expect.stringContaining(CAPABLE)]);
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
