import { appendFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { find } from '../../extension/panel/find';
import { Pages } from '../../extension/panel/pages';
import { RowFold } from '../../extension/panel/row-fold';
import { entryAt } from '../../extension/panel/seek';
import { fenced } from '../../extension/wording';
import { trimmed, withChanges, withPage } from '../../media/panel/window';
import { printable } from '../../tools/lib/display/format';
import { inOrder } from '../../tools/lib/display/panel';
import { maskForExport } from '../../tools/lib/secrets/mask';
import { TranscriptBuilder } from '../support/transcripts';
import { useFolder } from '../support/use-folder';

const steps = {
  read: (built) => built.round('é'.repeat(50)),
  hugeRead: (built) => built.round('{"seq":1,"type":"request"}\n'.repeat(6000)),
  compact: (built) => built.compact(),
  nextTurn(built) {
    built.finish();
    built.input('And then?');
  },
  command(built) {
    const of = built.request();
    built.add({ type: 'delta', of, channel: 'text', offset: 0, text: 'Run' });
    built.input('Typed meanwhile');
    built.add({ type: 'delta', of, channel: 'text', offset: 3, text: 'ning' });
    built.reply('Running it.', ['shell', { command: 'make' }]);
    const call = `c${built.state.lastCall}`;
    const ask = built.add({ type: 'ask', kind: 'approval', call, reason: 'Run make' });
    built.add({ type: 'answer', command: `answer ${ask}`, ask, yes: true });
    const dispatch = built.dispatch(call, 'outward');
    built.add({ type: 'delta', of: dispatch, channel: 'output', offset: 0, text: 'one\n' });
    built.add({ type: 'takeover', pid: 7 });
    built.add({ type: 'delta', of: dispatch, channel: 'output', offset: 0, text: 'one\ntwo\n' });
    built.add({ type: 'result', call, text: 'one\ntwo\nthree', recovered: true });
  },
  limit(built) {
    built.add({ type: 'ask', kind: 'limit', reason: 'It has used a lot.' });
    built.input('Go on');
  },
};

function build(names: string[]) {
  const built = new TranscriptBuilder();
  built.input('Begin');
  for (const name of names) steps[name](built);
  built.finish();
  return built;
}

const transcripts = fc.array(fc.constantFrom(...Object.keys(steps)), { maxLength: 60, size: 'max' }).map(build);

function allRows(lines: string[]) {
  const rows = new Map();
  const fold = new RowFold(0, (row) => rows.set(row.id, row));
  let offset = 0;
  for (const line of lines) {
    fold.add(line, offset);
    offset += Buffer.byteLength(line) + 1;
  }
  return inOrder(rows.values());
}

/** A file with these lines, and the window that a webview would hold on it. */
function open(lines: string[]) {
  const path = join(useFolder(), 'transcript.jsonl');
  writeFileSync(path, `${lines.join('\n')}\n`);
  const view = { path, held: undefined, target: undefined, posted: [], pages: undefined };
  const receive = (message) => {
    view.posted.push(message);
    view.held = message.page ? withPage(view.held, message.page) : withChanges(view.held, message.changes);
    view.target = message.page?.target;
  };
  view.pages = new Pages(path, receive, (error) => expect.unreachable(String(error)));
  onTestFinished(() => view.pages.stop());
  return view;
}

describe('the rows of a transcript', () => {
  test('are the same when paged outwards from any entry as when folded from the first line', () =>
    fc.assert(
      fc.asyncProperty(transcripts, fc.nat(), async ({ lines }, pick) => {
        const seq = 1 + (pick % lines.length);
        const view = open(lines);
        await view.pages.serve({ type: 'around', spot: { seq } });
        expect(view.target).toBeDefined();
        while (view.held.start > 0) await view.pages.serve({ type: 'earlier', before: view.held.start });
        while (view.held.end !== undefined) await view.pages.serve({ type: 'later', after: view.held.end });
        expect(view.held.rows).toEqual(allRows(lines));
        expect(await entryAt(view.path, seq)).toEqual(JSON.parse(lines[seq - 1]));
      }),
      { seed: 1, numRuns: 10 },
    ));

  test('are the same when followed live from any line', () =>
    fc.assert(
      fc.asyncProperty(transcripts, fc.nat(), async ({ lines }, pick) => {
        const written = Math.max(1, lines.length - (pick % 40));
        const view = open(lines.slice(0, written));
        await view.pages.serve({ type: 'latest' });
        for (const line of lines.slice(written)) {
          appendFileSync(view.path, `${line}\n`);
          if (view.held.start > 0) await view.pages.serve({ type: 'earlier', before: view.held.start });
        }
        const expected = allRows(lines);
        await expect.poll(() => view.held.rows).toEqual(expected.filter(({ round }) => round >= view.held.start));
      }),
      { seed: 2, numRuns: 12 },
    ));

  test('show a takeover, what it recovered, and a message after the round that it was typed in', () => {
    expect(allRows(build(['command']).lines)).toMatchObject([
      { kind: 'input', text: 'Begin' },
      { kind: 'text', text: 'Running it.', live: false },
      { kind: 'call', subject: 'make', state: 'done', recovered: true, questions: [{ state: 'yes' }] },
      { kind: 'event', tone: 'takeover', note: expect.stringContaining('It ran once') },
      { kind: 'input', text: 'Typed meanwhile' },
      { kind: 'text', text: 'Done.' },
      { kind: 'summary' },
    ]);
  });

  test('mark damaged lines, and go on after them', () => {
    const lines = build(['read']).lines.toSpliced(3, 0, '\0\0\0', 'more of it');
    expect(allRows(lines).map((row) => row.tone ?? row.kind)).toEqual([
      'input',
      'error',
      'text',
      'call',
      'text',
      'summary',
    ]);
  });

  test('grow by only the text that is new', async () => {
    const built = new TranscriptBuilder();
    built.input('Begin');
    const of = built.request();
    built.add({ type: 'delta', of, channel: 'text', offset: 0, text: 'a'.repeat(5000) });
    const view = open(built.lines);
    await view.pages.serve({ type: 'latest' });
    built.add({ type: 'delta', of, channel: 'text', offset: 5000, text: 'bc' });
    appendFileSync(view.path, `${built.lines.at(-1)}\n`);
    await expect.poll(() => view.posted.at(-1).changes).toMatchObject([{ keep: 5000, row: { text: 'bc' } }]);
  });

  test('are shed in whole rounds, far from the one in view, and come back the same', async () => {
    const { lines } = build(Array(500).fill('read'));
    const view = open(lines);
    await view.pages.serve({ type: 'latest' });
    expect(view.held.rows.length).toBeLessThan(60);
    while (view.held.start > 0) {
      const inView = view.held.rows[0].id;
      await view.pages.serve({ type: 'earlier', before: view.held.start });
      view.held = trimmed(view.held, inView);
      expect(view.held.rows.length).toBeLessThanOrEqual(600);
      expect(view.held.rows.map(({ id }) => id)).toContain(inView);
    }
    while (view.held.end !== undefined) await view.pages.serve({ type: 'later', after: view.held.end });
    expect(view.held.rows).toEqual(allRows(lines));
  });
});

test('find ignores case and the names of fields, and leads to the row that holds the text', async () => {
  const built = build(['read']);
  built.input('Say "Grüße"\\ twice');
  const view = open(built.lines);
  const spots = async (query) => (await find({ transcript: view.path }, query, new AbortController().signal)).spots;
  expect(await spots('"GRÜßE"\\')).toEqual([{ seq: built.state.seq, row: String(built.state.seq) }]);
  expect(await spots('file0.TXT')).toMatchObject([{ row: 'c1' }]);
  expect(await spots('digest')).toEqual([]);
});

describe('an export', () => {
  const secret = 'Zq81hunter2hunter2Zq81';
  test.each([
    `OPENAI_API_KEY=${secret}`,
    `curl -H "Authorization: Bearer ${secret}"`,
    `{"apiKey": "${secret}"}`,
    `{\\"client_secret\\":\\"${secret}\\"}`,
    `  password: ${secret}`,
    `postgres://shop:${secret}@db/shop`,
    `use sk-${secret} or ghp_${secret}`,
    `-----BEGIN RSA PRIVATE KEY-----\n${secret}\n-----END RSA PRIVATE KEY-----`,
  ])('masks %s', (text) => {
    expect(maskForExport(text, [])).not.toContain('hunter2');
  });

  test('masks a known key of any shape, and leaves code alone', () => {
    expect(maskForExport('say plain-words now', ['plain-words'])).toBe('say [masked] now');
    const code = 'const token = readToken(path);\nif (password === other) task-list-of-many-long-words';
    expect(maskForExport(code, [])).toBe(code);
  });

  test('fences text so that nothing in it ends the fence', () => {
    expect(fenced('a\n````\n<b>')).toBe('`````\na\n````\n<b>\n`````');
  });
});

test('characters that would hide or reorder a command are made visible', () => {
  expect(printable('ls\u001b[8m\rrm \u202ex\r\n\tok')).toBe('ls<U+001B>[8m<U+000D>rm <U+202E>x\r\n\tok');
});
