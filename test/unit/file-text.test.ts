import { applyPatch, createPatch } from 'diff';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { encode } from '../../tools/files/encoding';
import { matchEdit } from '../../tools/files/match';
import { applyReplacements, decode } from '../../tools/files/text';
import { covers, locate, viewsAfterChange, viewsAfterEdit } from '../../tools/files/views';
import { diffBody, diffHead, linesOf } from '../../tools/lib/text/lines';

const seeded = { seed: 7, numRuns: 500 };
const word = fc.constantFrom('a', 'b', 'c', 'long line', '', 'é');
const text = fc.array(word, { maxLength: 14 }).map((lines) => lines.join('\n'));

function edit(bytes: Buffer, old_text: string, new_text: string, replace_all = false) {
  const file = decode(bytes);
  return applyReplacements('f', file, matchEdit('f', file.text, { old_text, new_text, replace_all }).replacements);
}

describe('an edit', () => {
  test('keeps every other byte, in any encoding, with any line endings, with or without a BOM', () => {
    const endings = fc.array(fc.constantFrom('\n', '\r\n'), { minLength: 1, maxLength: 8 });
    const form = fc.constantFrom(
      ['utf8', ''],
      ['utf8', '\uFEFF'],
      ['utf16le', '\uFEFF'],
      ['utf16be', '\uFEFF'],
      ['latin1', ''],
    );
    fc.assert(
      fc.property(endings, form, fc.nat(), fc.boolean(), (ends, [encoding, bom], pick, open) => {
        const raw = bom + ends.map((end, index) => `é <${index}>${end}`).join('') + (open ? 'last' : '');
        const at = pick % ends.length;
        const expected = raw.replace(`<${at}>`, `one${ends[at]}two`);
        expect(edit(encode(raw, encoding), `<${at}>`, 'one\ntwo')).toEqual(encode(expected, encoding));
      }),
      seeded,
    );
  });

  test('keeps the endings of the unchanged lines that it spans', () => {
    expect(String(edit(Buffer.from('a\r\nb\nc\r\nd\n'), 'a\nb\nc\nd', 'a\nB\nc\nd'))).toBe('a\r\nB\nc\r\nd\n');
  });

  test('follows a file whose lines end in a lone CR', () => {
    expect(String(edit(Buffer.from('a\rb\r'), 'a\nb', 'a\nx\nb'))).toBe('a\rx\rb\r');
  });

  test('gives the text that was asked for, whatever it spans', () => {
    fc.assert(
      fc.property(text, text, fc.nat(), fc.nat(), (old, fresh, a, b) => {
        const file = decode(Buffer.from(old.replace(/\n/g, (_, at) => (at % 3 ? '\r\n' : '\n'))));
        const [start, end] = [a % (old.length + 1), b % (old.length + 1)].sort((x, y) => x - y);
        const after = decode(applyReplacements('f', file, [{ start, end, text: fresh }]));
        expect(after.text).toBe(old.slice(0, start) + fresh + old.slice(end));
      }),
      seeded,
    );
  });

  test('inserts literally', () => {
    expect(String(edit(Buffer.from('x x'), 'x', "$& $1 $$ $' \\n", true))).toBe("$& $1 $$ $' \\n $& $1 $$ $' \\n");
  });

  test('is refused if it matches twice, even where the matches overlap', () => {
    expect(() => edit(Buffer.from('x\ny\nx\n'), 'x', 'z')).toThrow('more than once in f (line 1, 3)');
    expect(() => edit(Buffer.from('aaa'), 'aa', 'b')).toThrow('more than once');
  });

  test('is refused if it needs a character that a legacy file does not have', () => {
    expect(() => edit(Buffer.from('café', 'latin1'), 'caf', 'über')).toThrow('legacy encoding');
  });
});

test('a diff applies with another implementation', () => {
  fc.assert(
    fc.property(text, text, (before, after) => {
      expect(applyPatch(before, diffHead('f', 'f') + diffBody(before, after))).toBe(after);
    }),
    seeded,
  );
});

test('a diff of a long text has the right numbers, and three lines around the change', () => {
  const lines = Array.from({ length: 20 }, (_, index) => `line ${index + 1}\n`);
  for (const index of lines.keys()) {
    const [before, after] = [lines.join(''), lines.with(index, 'line\n').join('')];
    const reference = createPatch('f', before, after, '', '', { context: 3 });
    expect(diffBody(before, after)).toBe(reference.slice(reference.indexOf('@@')));
  }
});

describe('a view', () => {
  const parts = (source: string, picks: [number, number][]) => {
    const lines = linesOf(source.endsWith('\n') || !source ? source : `${source}\n`);
    const views = picks.map(([at, count]) => ({
      line: (at % lines.length) + 1,
      text: lines.slice(at % lines.length, (at % lines.length) + count).join(''),
    }));
    return lines.length > 0 ? [...new Map(views.map((view) => [view.text, view])).values()] : [];
  };
  const picks = fc.array(fc.tuple(fc.nat(), fc.integer({ min: 1, max: 4 })), { maxLength: 4 });
  const hold = (views, source) => locate(views, source).every(Boolean);

  test('holds wherever its text has moved, but only from the start of a line', () => {
    expect(hold([{ line: 1, text: 'b\nc\n' }], 'new\nnew\nb\nc')).toBe(true);
    expect(hold([{ line: 1, text: 'b\nc\n' }], '// b\nc\n')).toBe(false);
  });

  test('of two equal lines needs both', () => {
    const hits = [1, 3].map((line) => ({ line, text: 'on\n' }));
    expect([hold(hits, 'x\non\non\n'), hold(hits, 'on\nx\noff\n')]).toEqual([true, false]);
  });

  test("is never made stale by the session's own edit", () => {
    fc.assert(
      fc.property(text, picks, word.filter(Boolean), text, (before, picked, old_text, new_text) => {
        fc.pre(before.includes(old_text));
        const { replacements } = matchEdit('f', before, { old_text, new_text, replace_all: true });
        const after = before.split(old_text).join(new_text);
        expect(hold(viewsAfterEdit(parts(before, picked), before, after, replacements), after)).toBe(true);
      }),
      seeded,
    );
  });

  test('holds again once the model has been told of a change, so one retry is enough', () => {
    fc.assert(
      fc.property(text, picks, text, (before, picked, after) => {
        expect(hold(viewsAfterChange(parts(before, picked), after).views, after)).toBe(true);
      }),
      seeded,
    );
  });

  test('of a line that has both moved and changed is followed', () => {
    const { diff } = viewsAfterChange([{ line: 1, text: 'const port = 80;\n' }], 'import x;\n\nconst port = 443;\n');
    expect(diff).toBe('@@ -1,1 +3,1 @@\n-const port = 80;\n+const port = 443;\n');
  });

  test('covers a file only together with views of all the rest', () => {
    const [head, tail] = [
      { line: 1, text: 'a\nb\n' },
      { line: 3, text: 'c\n' },
    ];
    expect(covers([tail, head], 'a\nb\nc')).toBe(true);
    expect(covers([head], 'a\nb\nc')).toBe(false);
    expect(covers([head, tail], 'a\nb\nnew\nc')).toBe(false);
    expect(covers([head, tail], 'c\na\nb\n')).toBe(false);
  });
});
