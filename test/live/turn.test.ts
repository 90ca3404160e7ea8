/** One turn with a command, on each server. */
import { randomInt } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { BACKENDS } from './support/backends';
import { CAPABLE } from './support/model';
import { during, type Live, startLive } from './support/sessions';

describe.each(BACKENDS)('$name', (backend) => {
  const secret = String(randomInt(1000, 10_000));
  let live: Live;
  let box: Live['box'];
  let id: string;
  beforeAll(async () => {
    live = await startLive(backend, CAPABLE, 'tools', { files: { 'check.sh': `echo "build: ${secret}"\n` } });
    box = live.box;
    // The model may run this command with no sandbox or question, and no other.
    expect(await box.logos('rules', '--add', 'sh check.sh')).toMatchObject({ code: 0 });
    id = await box.start('Run the shell command `sh check.sh` and tell me what it prints.');
    // Whether the second reply answers or repeats the call is up to the model.
    await during(box, id, () => box.entries(id, 'reply').length >= 2);
    await box.steer(id, { type: 'stop' });
  });
  afterAll(() => box?.dispose());

  test('logos models lists the model', async () => {
    const { code, stdout } = await box.logos('models', 'live');
    expect([code, stdout]).toEqual([0, expect.stringContaining(CAPABLE)]);
  });

  test("the model's call is run", () => {
    expect(box.entries(id, 'reply')[0].parts).toMatchObject([{ name: 'shell', args: { command: 'sh check.sh' } }]);
    expect(box.entries(id, 'result')[0].text).toContain(secret);
  });

  test("the second request extends the first, so the server reuses all of that one's prompt", () => {
    const [first, second] = box.entries(id, 'reply');
    const reused = live.reusedTokens(second.usage, 1);
    console.log(`${backend.name} reused ${reused} of ${second.usage.input} tokens`);
    expect(reused).toBeGreaterThanOrEqual(first.usage.input);
  });
});
