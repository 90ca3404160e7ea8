import { expect, test } from 'vitest';
import { closingDrafts, nextStep } from '../../tools/lib/transcript/recovery';
import { TranscriptBuilder } from '../support/transcripts';

test('a write that waits for "Write anyway" is known not to have run, until it is sent again', () => {
  const builder = new TranscriptBuilder();
  builder.input('Go');
  builder.request();
  builder.reply('', ['write_file', {}]);
  builder.dispatch('c1');
  const ask = builder.add({ type: 'ask', kind: 'stale', call: 'c1', reason: 'Write anyway?' });
  expect(closingDrafts(builder.state)[0]).toMatchObject({ code: 'Cancelled' });
  builder.add({ type: 'answer', command: 'answer', ask, yes: true });
  builder.dispatch('c1');
  expect(closingDrafts(builder.state)[0]).toMatchObject({ code: 'OutcomeUnknown' });
});

test('a limit that is reached just after Stop does not hold the turn open', () => {
  const builder = new TranscriptBuilder();
  builder.input('Go');
  builder.add({ type: 'stop', command: 'stop' });
  builder.add({ type: 'ask', kind: 'limit', reason: 'Continue?' });
  expect(nextStep(builder.state)).toEqual({ do: 'record', draft: { type: 'end', outcome: 'stopped' } });
});
