import fc from 'fast-check';
import { expect, test } from 'vitest';
import { SentRequests, withWholeRequests } from '../../tools/lib/contracts/continuation';

const STEPS = ['add', 'add', 'add', 'prune', 'compact', 'change system', 'change tools', 'restart provider'];

test('whatever happens to a conversation or its provider, the provider sees exactly the whole request', () => {
  let shortened = 0;
  fc.assert(
    fc.property(fc.array(fc.constantFrom(...STEPS), { maxLength: 30, size: 'max' }), (steps) => {
      const sent = new SentRequests();
      const request = { model: 'a/b', effort: 'default', system: 'first', tools: [], messages: [] };
      let provider = withWholeRequests((whole) => whole);
      for (const [seq, step] of steps.entries()) {
        const message = { role: 'user', seq, text: step };
        if (step === 'add') request.messages.push(message);
        if (step === 'prune') request.messages = request.messages.map((old, index) => (index === 1 ? message : old));
        if (step === 'compact') request.messages = [message];
        if (step === 'change system') request.system = `system ${seq}`;
        if (step === 'change tools') request.tools = [{ name: `tool${seq}` }];
        if (step === 'restart provider') provider = withWholeRequests((whole) => whole);

        const deliver = (args) => provider(structuredClone(args), { id: `r${seq}`, caller: { id: 'session:s' } });
        const args = sent.shorten(`r${seq}`, request);
        const isLost = step === 'restart provider' && seq > 0;
        if (isLost) expect(() => deliver(args)).toThrow(/not held/);
        expect(deliver(isLost ? request : args)).toEqual(request);
        if (step === 'add' && seq > 0) shortened += args.messages.length === 1 ? 1 : Number.NaN;
      }
    }),
    { seed: 3 },
  );
  expect(shortened).toBeGreaterThan(100);
});
