import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { CheckedFile } from '../../extension/language/checked-file';
import { TranscriptIndex } from '../../extension/language/transcript-index';
import { listProblems, newErrors } from '../../extension/tools/problem';
import { projectionDigest } from '../../tools/lib/transcript/projection';
import { replayLine } from '../../tools/lib/transcript/replay';
import { initialState } from '../../tools/lib/transcript/state';

/** A transcript whose turns each have this many rounds with one call. */
function transcript(...turns: number[]) {
  const state = initialState();
  let text = '';
  const add = (draft) => {
    const line = JSON.stringify({ seq: state.seq + 1, at: 0, ...draft });
    text += `${line}\n`;
    return replayLine(state, line, state.seq + 1).seq;
  };
  add({ type: 'session', format: 1, id: 's', workspace: '/' });
  for (const rounds of turns) {
    add({ type: 'input', command: `m${state.seq}`, text: 'Gö' });
    for (let round = 0; round < rounds; round++) {
      const request = add({ type: 'request', id: 'r', journal: null, model: 'm', digest: projectionDigest(state) });
      const id = `c${state.lastCall + 1}`;
      const parts = [{ type: 'call', id, name: 'search', args: {} }];
      add({ type: 'reply', request, parts, finish: 'stop', usage: { input: 1, output: 1 } });
      add({ type: 'result', call: id, text: 'found' });
    }
    add({ type: 'end', outcome: 'done' });
  }
  return text;
}

const open = (text: string) => new CheckedFile(text, () => new TranscriptIndex());
const view = ({ damage, index }) => ({ damage, outline: index.outline(), state: index.state });

function change(text: string, start: number, end: number, inserted: string) {
  const at = (offset: number) => {
    const lines = text.slice(0, offset).split('\n');
    return { line: lines.length - 1, character: lines.at(-1).length };
  };
  return { range: { start: at(start), end: at(end) }, text: inserted };
}

test('a file that grows in any pieces is never damaged, and each of its lines is checked once', () => {
  const text = transcript(2, 0, 3);
  const add = vi.spyOn(TranscriptIndex.prototype, 'add');
  const property = fc.property(fc.array(fc.nat(text.length)), (cuts) => {
    add.mockClear();
    const file = open('');
    let length = 0;
    for (const cut of [...cuts.sort((a, b) => a - b), text.length]) {
      file.edit([change(text, length, length, text.slice(length, cut))]);
      length = cut;
      expect(file.damage).toBeUndefined();
    }
    expect(add).toHaveBeenCalledTimes(text.split('\n').length - 1);
    expect(view(file)).toEqual(view(open(text)));
  });
  fc.assert(property, { seed: 1 });
  add.mockRestore();
});

test('after any change, a file is judged as if it had just been opened', () => {
  const whole = transcript(2, 1);
  const piece = fc.oneof(fc.constantFrom('', '\n', '\0'), fc.constantFrom(...whole.split(/(?<=\n)/)));
  const property = fc.property(fc.array(fc.tuple(fc.nat(), fc.nat(300), piece), { maxLength: 4 }), (edits) => {
    let text = whole;
    const file = open(text);
    for (const [place, length, inserted] of edits) {
      const start = place % (text.length + 1);
      const end = Math.min(text.length, start + length);
      file.edit([change(text, start, end, inserted)]);
      text = text.slice(0, start) + inserted + text.slice(end);
      expect(view(file)).toEqual(view(open(text)));
    }
    file.edit([{ text: whole }]);
    expect(view(file)).toEqual(view(open(whole)));
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test('CRLF and blank lines are no damage, and a missing result is named on the line that needed it', () => {
  const lines = transcript(1).split('\n');
  expect(open(lines.join('\r\n\r\n')).damage).toBeUndefined();
  expect(open(lines.toSpliced(4, 1).join('\n')).damage).toMatchObject({
    range: { start: { line: 4 } },
    message: 'I3: c1 (search) has no result before this "end"',
  });
});

test('a transcript from a newer Logos says so', () => {
  expect(open('{"seq":1,"type":"session","format":99}\n').damage.message).toContain('Update Logos');
});

test('the outline lists every turn, and the latest rounds', () => {
  const outline = open(transcript(600, 1500)).index.outline();
  expect(outline.map(({ name, children }) => [name, children.length, children[0].name])).toEqual([
    ['Turn 1', 500, 'Round 101'],
    ['Turn 2', 1500, 'Round 1'],
  ]);
});

const error = (line: number, message: string) => ({ file: 'a.ts', line, column: 1, severity: 'error', message });

test('an error that only moved is not new, and a second one like it is', () => {
  expect(newErrors([error(1, 'x')], [error(9, 'x'), { ...error(2, 'y'), severity: 'warning' }])).toEqual([]);
  expect(newErrors([error(5, 'x')], [error(2, 'x'), error(5, 'x')])).toEqual([error(2, 'x')]);
});

test('a flood of problems is cut short, errors first', () => {
  const warnings = Array.from({ length: 60 }, (_, line) => ({ ...error(line, 'w'), severity: 'warning' }));
  const lines = listProblems([...warnings, error(99, 'two\nlines')]).split('\n');
  expect([lines[0], lines.at(-1)]).toEqual(['a.ts:99:1: error: two lines', '… and 11 more']);
});
