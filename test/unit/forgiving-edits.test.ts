import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { matchHunks } from '../../tools/files/hunks';
import { matchEdit } from '../../tools/files/match';
import { findPlaceholder } from '../../tools/files/placeholders';
import { applyReplacements, decode } from '../../tools/files/text';
import { mapPatchPaths, parsePatch, patchPaths } from '../../tools/lib/text/patch';

const seeded = { seed: 11, numRuns: 500 };

function changed(content: string, match) {
  const file = decode(Buffer.from(content));
  return String(applyReplacements('f', file, match(file.text).replacements));
}
const edit = (content: string, old_text: string, new_text: string) =>
  changed(content, (text) => matchEdit('f', text, { old_text, new_text }));
const patch = (content: string, body: string) =>
  changed(content, (text) =>
    matchHunks('f', text, parsePatch(`*** Begin Patch\n*** Update File: f\n${body}\n*** End Patch`)[0].hunks),
  );

const PYTHON = 'class A:\n    def f(self):\n        x = 1\n\n        return x\n';
const TABS = 'func f() {\n\tif a {\n\t\tb()\n\t}\n}\n';

describe('an edit', () => {
  test.each([
    ['a trailing space', 'a = 1\nb = 2\n', 'a = 1 \nb = 2', 'a = 1 \nb = 3', 'a = 1\nb = 3\n'],
    ['a trailing space in the file', 'a  \r\nb\r\n', 'a\nb', 'a\nc', 'a  \r\nc\r\n'],
    [
      'spaces for tabs',
      TABS,
      '    if a {\n        b()',
      '    if a {\n        if c {\n            b()\n        }',
      TABS.replace('b()', 'if c {\n\t\t\tb()\n\t\t}'),
    ],
    ['two spaces for tabs', TABS, '    b()', '    b()\n    c()', TABS.replace('b()', 'b()\n\t\tc()')],
    [
      'no indentation',
      PYTHON,
      'def f(self):\n    x = 1',
      'def f(self):\n    if y:\n        x = 1',
      PYTHON.replace('x = 1', 'if y:\n            x = 1'),
    ],
    ['too little on one line', PYTHON, '    x = 1', '    x = 1\n    y = 2', PYTHON.replace('1', '1\n        y = 2')],
    ['too much in old_text alone', PYTHON, '          x = 1', '        x = 2', PYTHON.replace('1', '2')],
    [
      'half the step',
      PYTHON,
      '  def f(self):\n    x = 1',
      '  def f(self):\n    x = 1\n    y = 2',
      PYTHON.replace('1', '1\n        y = 2'),
    ],
    ['a missing blank line', PYTHON, 'x = 1\n        return x', 'x = 2\n        return x', PYTHON.replace('1', '2')],
    ['a deleted line', TABS, '        b()\n', '', 'func f() {\n\tif a {\n\t}\n}\n'],
    ['spaces between signs', 'f(a, b);\n', 'f( a,b );', 'f( a,c );', 'f(a,c);\n'],
    [
      'straight quotes',
      'Say “hi” — it’s fine…\n',
      `Say "hi" - it's fine...`,
      `Say "bye" - it's fine...`,
      'Say “bye” — it’s fine…\n',
    ],
    ['a decomposed accent', 'cafe\u0301\u00a0noir\n', 'caf\u00e9 noir', 'caf\u00e9 bleu', 'cafe\u0301 bleu\n'],
    ['a final line break', 'a\nb', 'b\n', 'c\n', 'a\nc'],
    ['line numbers', 'a\n\nb\n', '1\ta\n2\t\n3\tb', '1\ta\n2\t\n3\tc', 'a\n\nc\n'],
    ['double escapes', 'a("x")\nb\n', 'a(\\"x\\")\\nb', 'a(\\"y\\\\n\\")\\nb', 'a("y\\n")\nb\n'],
    ['an empty file', '', '', 'a\n', 'a\n'],
  ])('forgives %s', (_, content, old, fresh, expected) => {
    expect(edit(content, old, fresh)).toBe(expected);
  });

  test('says what it forgave, and nothing of an exact match', () => {
    const note = (old_text) => matchEdit('f', TABS, { old_text, new_text: 'x' }).note;
    expect([note('b()'), note('  b()')]).toEqual([undefined, expect.stringContaining('At line 3, old_text differed')]);
  });

  test('does not take a part of a word, a comment or a joined line for its text', () => {
    for (const [content, old] of [
      ['max = 10\n', 'x  = 1'],
      ['x = 1.5\n', 'x = 1 '],
      ['# x = 1\n', '\tx = 1'],
      ['a + b\n', 'a\n+ b'],
      ['ab\n', 'a b'],
    ])
      expect(() => edit(content, old, 'y')).toThrow('is not in f');
  });

  test('that misses quotes the nearest lines, but none of a secret', () => {
    expect(() => edit(`${'//\n'.repeat(50)}${TABS}`, 'if a {\n  c()', '')).toThrow(
      '51\tfunc f() {\n52\t\tif a {\n53\t\t\tb()',
    );
    expect(() => matchEdit('.env', 'KEY=1\n', { old_text: 'KEY=2', new_text: '' })).toThrow(/exactly\.$/);
  });

  test('whose new lines could go at two depths is refused', () => {
    const flat = 'def f(self):\nx = 1';
    expect(() => edit(PYTHON, flat, `${flat}\ny = 2`)).toThrow(/unclear how to indent.*\n2\t {4}def f/);
    expect(edit(PYTHON, flat, flat.replace('1', '2'))).toBe(PYTHON.replace('1', '2'));
  });

  const words = fc.array(fc.constantFrom('a', 'b', '"c"', "it's", '-', '(d)'), { minLength: 1, maxLength: 3 });
  const block = fc.array(words, { minLength: 1, maxLength: 3 });
  const style = fc.record({
    indent: fc.constantFrom('', '  ', '\t', '      '),
    gap: fc.constantFrom(' ', '  ', '\u00a0'),
    end: fc.constantFrom('\n', ' \n', '\r\n', '\n\n'),
    curly: fc.boolean(),
  });
  const spelt = (lines, { indent, gap, end, curly }) =>
    ['<', ...lines.map((line) => line.join(gap)), '>']
      .map((line) => indent + (curly ? line.replaceAll("'", '’').replaceAll('-', '–') : line))
      .join(end);
  const around = fc.array(fc.constantFrom('“x”  \n', '\ty\r\n', '\n', 'e\u0301 \n')).map((lines) => lines.join(''));

  test('never picks between two places', () => {
    fc.assert(
      fc.property(block, style, style, style, around, (lines, first, second, asked, between) => {
        const [content, old] = [`${spelt(lines, first)}\n${between}${spelt(lines, second)}\n`, spelt(lines, asked)];
        fc.pre(!content.replaceAll('\r', '').includes(old.replaceAll('\r', '')));
        expect(() => edit(content, old, 'z')).toThrow('more than one place');
      }),
      seeded,
    );
  });

  test('never changes a byte outside its match, and writes the words that were asked for', () => {
    const bare = (text) => text.replace(/\s/g, '').replaceAll('’', "'").replaceAll('–', '-');
    fc.assert(
      fc.property(block, block, style, style, around, around, (lines, others, real, asked, head, tail) => {
        const result = edit(`${head}${spelt(lines, real)}\n${tail}`, spelt(lines, asked), spelt(others, asked));
        expect([result.slice(0, head.length), result.slice(-tail.length - 1)]).toEqual([head, `\n${tail}`]);
        expect(bare(result.slice(head.length, -tail.length - 1))).toBe(bare(spelt(others, asked)));
      }),
      seeded,
    );
  });

  test('keeps every byte of its match that it does not change', () => {
    fc.assert(
      fc.property(block, style, style, (lines, real, asked) => {
        const [content, old] = [spelt(lines, real), spelt(lines, asked)];
        expect(edit(content, old, old.replace('>', '> z'))).toBe(content.replace('>', '> z'));
      }),
      seeded,
    );
  });
});

describe('a patch', () => {
  const TWINS = 'def a():\n    return 1\ndef b():\n    return 1\n';

  test('tells equal lines apart by an anchor, by order or by the end of the file, and never by chance', () => {
    const second = TWINS.replace(/1\n$/, '2\n');
    expect(patch(TWINS, '@@ def b\n-    return 1\n+    return 2')).toBe(second);
    expect(patch(TWINS, '-    return 1\n+    return 2\n*** End of File')).toBe(second);
    expect(patch(TWINS, '@@\n-    return 1\n+    return 0\n@@\n-    return 1\n+    return 2')).toBe(
      second.replace('1', '0'),
    );
    expect(() => patch(TWINS, '@@ -2,1 +2,1 @@\n-    return 1\n+    return 2')).toThrow(
      'more than one place (line 2, 4)',
    );
  });

  test('is forgiven its indentation, hunks out of order and a blank line without its space', () => {
    expect(patch(TABS, '@@\n   if a {\n     b()\n+    c()\n   }')).toBe(TABS.replace('b()', 'b()\n\t\tc()'));
    expect(patch('a\nb\nc\n', '@@\n b\n-c\n+C\n@@\n-a\n+A\n b')).toBe('A\nb\nC\n');
    expect(patch('a\r\n\r\nb\r\n', '@@\n a\n\n-b\n+c')).toBe('a\r\n\r\nc\r\n');
  });

  test('never changes a function above the one that it names', () => {
    const text = 'def a():\n    return 1\ndef b():\n    return 2\n';
    expect(() => patch(text, '@@ def b():\n-    return 1\n+    return 3')).toThrow('above its @@ line (line 3)');
    expect(patch(text, '@@ def b():\n     return 1\n+@cache\n def b():')).toBe(text.replace('def b', '@cache\ndef b'));
  });

  test('adds lines after its anchor, or else at the end', () => {
    expect([patch('a\nb\n', '@@ a\n+x'), patch('a\nb', '@@\n+x')]).toEqual(['a\nx\nb\n', 'a\nb\nx']);
  });

  test('gives the text that it describes, with or without a final line break', () => {
    const fate = fc.array(fc.constantFrom(' ', '-', '+'), { minLength: 1, maxLength: 8 });
    fc.assert(
      fc.property(fate, fc.constantFrom('\n', ''), (marks, end) => {
        const side = (other) => marks.flatMap((mark, index) => (mark === other ? [] : `line ${index}`)).join('\n');
        fc.pre(side('+') !== '' && side('-') !== '');
        expect(patch(side('+') + end, marks.map((mark, index) => `${mark}line ${index}`).join('\n'))).toBe(
          side('-') + end,
        );
      }),
      seeded,
    );
  });

  test('that is cut off, or has a line with no mark, is refused', () => {
    expect(() => parsePatch('*** Begin Patch\n*** Add File: a\n+x')).toThrow('cut off');
    expect(() => patch('a\n', '@@\na\n+b')).toThrow('must begin with');
  });

  test('with a change outside its sections is refused, and not applied in part', () => {
    const section = '*** Delete File: a\n*** End Patch';
    expect(() => parsePatch(`*** Begin Patch\n*** Create File: b\n+x\n${section}`)).toThrow('*** Create File: b');
    expect(() => parsePatch(`*** Begin Patch\n${section}\n@@\n+x`)).toThrow('is not between');
    expect(parsePatch(`- one file\n*** Begin Patch\n${section}\n*** End of File\nEOF`)).toHaveLength(1);
  });

  test('writes no path that it is not judged by', () => {
    const line = fc.constantFrom(
      ...['*** Add File: a', '*** update file:b \r', '*** Move to: c', '*** Delete File: d\r\r', ' *** Add File: e'],
      ...['*** Add File: f\u2028g', '+x', '-x', '@@', '', '*** End Patch', "<<'EOF'"],
    );
    let parsed = 0;
    fc.assert(
      fc.property(fc.array(line, { maxLength: 4 }), (lines) => {
        const text = mapPatchPaths([...lines, '*** End Patch'].join('\n'), (path) => `src/${path}`);
        let operations = [];
        try {
          operations = parsePatch(text);
          parsed++;
        } catch (error) {
          expect(error.code).toBe('InvalidArguments');
        }
        expect(patchPaths(text)).toEqual(
          expect.arrayContaining(operations.flatMap(({ path, to }) => [path, to ?? path])),
        );
      }),
      seeded,
    );
    expect(parsed).toBeGreaterThan(20);
  });
});

describe('a placeholder', () => {
  const functions = Array.from({ length: 30 }, (_, n) => `def f${n}():\n    return ${n}\n\n`);
  const whole = functions.join('');

  test.each([
    '# ... the rest is unchanged ...',
    '// ... existing code ...',
    '/* rest of the file remains the same */',
    '{/* ...other components... */}',
    '<!-- Rest of content unchanged -->',
    '# (remaining functions omitted for brevity)',
    '// Rest of the code',
    '# (f1 through f29 are unchanged)',
    '# Keep all other functions as they are',
    '// Helper methods not shown',
    '# ...',
    '[... 28 more functions ...]',
    '... (truncated)',
    'function f1() { /* same as before */ }',
    '[Lines 1-3 of 90. Go on with "offset": 4.]',
  ])('%s is found where it costs lines, and only there', (line) => {
    expect(findPlaceholder('a.py', whole, `${functions[0]}${line}\n`)).toEqual({ line, lost: 58 });
    expect(findPlaceholder('a.py', whole, `${whole}${line}\n`)).toBeUndefined();
    expect(findPlaceholder('a.py', '', `${line}\n`)).toBeUndefined();
    expect(findPlaceholder('a.py', `${whole}${line}\n`, `${functions[0]}${line}\n`)).toBeUndefined();
  });

  test.each([
    '# Process the remaining items...',
    '# Other values remain unchanged',
    '# The existing file is replaced',
    '# Loading...',
    '    ...',
    '  ...rest,',
    '  ...otherProps',
    '[...existing]',
    '...existing,',
    '(...rest)',
    '...(rest as Props)',
    'print("... the rest is unchanged ...")',
    '## Other functions',
  ])('%s is no false alarm', (line) => {
    expect(findPlaceholder('a.py', whole, `${functions[0]}${line}\n`)).toBeUndefined();
  });

  test('a real comment that says what stays is no false alarm beside a small loss or new code', () => {
    const remark = '# The config is left untouched on a dry run\n';
    expect(findPlaceholder('a.py', whole, remark + functions.slice(2).join(''))).toBeUndefined();
    expect(findPlaceholder('a.py', whole, remark + 'step()\n'.repeat(20))).toBeUndefined();
  });

  test("read_file's line numbers are found, and a table's are not", () => {
    expect(findPlaceholder('a.js', 'a\nb\nc\n', 'a\n2\tB\nc\n')).toEqual({ line: '2\tB', lost: 1 });
    expect(findPlaceholder('a.txt', '1\ta\n2\tb\n', '1\ta\n2\tc\n')).toBeUndefined();
    expect(findPlaceholder('a.tsv', 'a\nb\n', '1\ta\n2\tb\n')).toBeUndefined();
  });
});
