import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import MarkdownIt from 'markdown-it';
import { expect, test } from 'vitest';
import { find } from '../../extension/panel/find';
import { markdownOf } from '../../extension/panel/markdown';
import { RowFold } from '../../extension/panel/row-fold';
import { previousEnd } from '../../extension/panel/seek';
import { nextStep } from '../../tools/lib/transcript/recovery';
import { TranscriptBuilder } from '../support/transcripts';
import { useFolder } from '../support/use-folder';

function rowsOf(built: TranscriptBuilder) {
  const rows = new Map();
  const fold = new RowFold(0, (row) => rows.set(row.id, row));
  for (const [offset, line] of built.text.trim().split('\n').entries()) fold.add(line, offset);
  return rows;
}

function calling(name: string, args: object) {
  const built = new TranscriptBuilder();
  built.input('Go');
  built.request();
  built.reply('', [name, args]);
  built.dispatch('c1', 'outward');
  return built;
}

test('a command that was run again is not said to have run once', () => {
  const built = calling('shell', { command: 'make' });
  built.add({ type: 'takeover', pid: 7 });
  const ask = built.add({ type: 'ask', kind: 'unknown', call: 'c1', reason: 'Its runner died.' });
  built.add({ type: 'answer', command: 'again', ask, yes: true });
  built.dispatch('c1', 'outward');
  built.add({ type: 'result', call: 'c1', text: 'made', recovered: true });
  const rows = rowsOf(built);
  expect(rows.get('c1').runs).toBe(2);
  expect(JSON.stringify([...rows.values()])).not.toContain('ran once');
});

test('a command that Stop ended was stopped, and has not failed', () => {
  const built = calling('shell', { command: 'make' });
  built.add({ type: 'stop', command: 'stop' });
  built.add({ type: 'result', call: 'c1', text: '', isError: true });
  expect(rowsOf(built).get('c1').code).toBe('Cancelled');
});

test('a move shows no diff, and a refusal shows only the diffs in its text', () => {
  const moved = calling('move_file', { from: 'a', to: 'b' });
  moved.add({ type: 'result', call: 'c1', text: 'Moved.', details: { diff: '--- a/a\n+++ b/b\n' } });
  const hunk = '@@ -1 +1 @@\n-x\n+y\n';
  const refused = calling('write_file', { path: 'a', content: 'z' });
  refused.add({
    type: 'result',
    call: 'c1',
    isError: true,
    text: `a:\n${hunk}b:\n${hunk}`,
    details: { diff: hunk + hunk },
  });
  expect([moved, refused].map((built) => rowsOf(built).get('c1').diff)).toEqual([undefined, undefined]);
});

test('a message that is taken back leaves no row, and costs no further request', () => {
  const built = new TranscriptBuilder();
  built.input('Go');
  built.request();
  const input = built.add({ type: 'input', command: 'aside', text: 'A mistake' });
  built.reply('Done.');
  expect(nextStep(built.state).do).toBe('request');
  built.add({ type: 'withdraw', command: 'back', input });
  expect(nextStep(built.state)).toMatchObject({ draft: { type: 'end', outcome: 'done' } });
  expect(JSON.stringify([[...rowsOf(built).values()], built.state])).not.toContain('A mistake');
});

test('Find sees a word that a stopped reply holds in two pieces', async () => {
  const built = new TranscriptBuilder();
  built.input('Go');
  const request = built.request();
  built.add({ type: 'delta', of: request, channel: 'text', offset: 0, text: 'A ze' });
  built.add({ type: 'delta', of: request, channel: 'text', offset: 4, text: 'bra.' });
  built.add({ type: 'failure', request, kind: 'stopped', message: 'Stopped.' });
  built.add({ type: 'end', outcome: 'stopped' });
  built.input('Go on');
  built.finish();
  const transcript = join(useFolder(), 'transcript.jsonl');
  writeFileSync(transcript, built.text);
  const { spots } = await find({ transcript }, 'ZEBRA', new AbortController().signal);
  expect(spots).toMatchObject([{ row: `${request}.text` }]);
});

test('a turn begins where the one before it ended, however long it is', async () => {
  const built = new TranscriptBuilder();
  const ends = [1, 400, 1].map((rounds) => {
    built.input('Go');
    for (let round = 0; round < rounds; round++) built.round('{"type":"end"}'.repeat(50));
    built.finish();
    return built.state.seq;
  });
  const transcript = join(useFolder(), 'transcript.jsonl');
  writeFileSync(transcript, built.text);
  expect(await Promise.all(ends.map((end) => previousEnd(transcript, end)))).toEqual([1, ends[0], ends[1]]);
});

test.each(['```js\nopen', '~~~~\n```\nopen', '- item\n  ```\n  open', '<!-- open', '<pre>\nopen', '```\nclosed\n```'])(
  'in an export, %j swallows nothing that follows it',
  (text) => {
    const blocks = [...markdownOf({ type: 'reply', parts: [{ type: 'text', text }] }), '## Next'];
    expect(new MarkdownIt({ html: true }).render(blocks.join('\n\n'))).toContain('<h2>Next</h2>');
  },
);
