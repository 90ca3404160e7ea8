import { expect, test } from 'vitest';
import { planCompaction } from '../../tools/harness/compaction';
import { TranscriptBuilder } from '../support/transcripts';

function withResult(text) {
  const session = new TranscriptBuilder();
  session.input('Go');
  session.request();
  session.reply('', ['read_file', { path: 'a.py' }]);
  session.dispatch('c1');
  return { session, seq: session.add({ type: 'result', call: 'c1', text }) };
}

test('what is kept of a pruned result stays as it was written', () => {
  const { session } = withResult(`print(f"{call}")\n${'x'.repeat(500_000)}`);
  session.add(planCompaction(session.state).draft);
  expect(session.state.context.at(-1).text).toMatch(/^print\(f"\{call\}"\)\nx+\n\[\d+ of/);
});

test('the stub of an older transcript still names its call', () => {
  const { session, seq } = withResult('text');
  session.add({ type: 'prune', what: 'text', messages: [seq], stub: 'See {call}.' });
  expect(session.state.context.at(-1).text).toBe('See c1.');
});

test('a refused request is not sent again when nothing can be left out of it', () => {
  const session = new TranscriptBuilder();
  session.input('Go');
  session.add({ type: 'failure', request: session.request(), kind: 'context', message: 'It is full.', retryAt: 1 });
  expect(() => planCompaction(session.state)).toThrow('It is full. Nothing more can be left out.');
});
