import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { cutLog } from '../../tools/lib/calls/cut-log';
import { OutputWriter, readOutput } from '../../tools/lib/jobs/output';
import { failureRank } from '../../tools/lib/text/failures';
import { nonInteractive } from '../../tools/shell/environment';
import { finalScreen } from '../../tools/shell/screen';

const passing = (count, from = 0) =>
  Array.from({ length: count }, (_, n) => ` ✓ reports an error when step ${from + n} fails\n`).join('');

const FAILURES = [
  'FAIL src/cart.test.ts > adds',
  '\x1b[31m×\x1b[0m adds two numbers 3ms',
  'not ok 12 - adds',
  '--- FAIL: TestAdd (0.00s)',
  'test cart::adds ... FAILED',
  'tests/test_cart.py::test_adds FAILED [ 50%]',
  'AssertionError: expected 1 to be 2',
  'src/a.ts(3,1): error TS2304: Cannot find name',
  'error[E0308]: mismatched types',
  'main.c:3:1: error: expected ;',
  'Traceback (most recent call last):',
  'panic: index out of range',
  '[ERROR] BUILD FAILURE',
  '  2 failing',
];

test('the marks of test runners and compilers count as failures, and passes and zero counts do not', () => {
  expect(FAILURES.filter((line) => failureRank(line) !== 2)).toEqual([]);
  const harmless = [
    'ok 3 - throws an Error: x',
    'test a::fails ... ok',
    '12 passed, 0 failed',
    '# fail 0',
    ' src/errors.ts | 4 +-',
  ];
  expect(harmless.filter(failureRank)).toEqual([]);
});

test.each([
  ['a bar', 'start\n 10%\r 50%\r100%\ndone\n', 'start\n100%\ndone\n'],
  ['a bar that ends with a return', '\r1/2\r2/2\r\nok\r', '2/2\nok'],
  ['a cleared spinner', '\x1b[>4;2m\x1b[?25l|\x1b[1G\x1b[0K/\x1b[1G\x1b[0Kadded 3\n\x1b[?25h', 'added 3\n'],
  ['backspaces', 'get  1%\b\b\b99%\n', 'get 99%\n'],
  ['several bars', 'a 1%\nb 1%\n\x1b[2A\x1b[2Ka 100%\n\x1b[2Kb 100%\n', 'a 100%\nb 100%\n'],
  ['an erased block', 'kept\nx\ny\n\x1b[2A\x1b[Jend\n', 'kept\nend\n'],
  ['a cleared screen', 'first run\n\x1b[2J\x1b[H\x1bcsecond run\n', 'first run\nsecond run\n'],
  ['colours, titles and links', '\x1b]0;title\x07\x1b[01;31m\x1b[Kred\x1b[m\x1b[K!\n', '\x1b[01;31mred\x1b[m!\n'],
  ['an error that is drawn over', '5%\rError: no disk\r9%\n', '[Drawn over:] Error: no disk\n9%\n'],
  ['a count of failures that is redrawn', '1 failed\r2 failed\n', '2 failed\n'],
])('%s is shown as its final screen', (_, printed, shown) => expect(finalScreen(printed)).toBe(shown));

test('output that redraws nothing stays as it is, and no run of controls loses the text that follows it', () => {
  const textOf = (...pieces) => fc.array(fc.constantFrom(...pieces)).map((list) => list.join(''));
  const plain = textOf('a', 'é', ' ', '\t', '\n', '\r\n', '\x1b[31m');
  const wild = textOf(
    'a',
    '\n',
    '\r',
    '\b',
    '\x1b',
    '\x1b[',
    '\x1b[9A',
    '\x1b[B',
    '\x1b[J',
    '\x1b[2K',
    '\x1b[3D',
    '\x1b]8;',
  );
  fc.assert(
    fc.property(plain, (text) => finalScreen(text) === text),
    { seed: 14 },
  );
  fc.assert(
    fc.property(wild, (text) => finalScreen(`${text}\nthe end`).includes('the end')),
    { seed: 14 },
  );
});

test('a cut log keeps its ends, every failure with what follows it, and offsets that lead to the rest', () => {
  const limits = fc.constantFrom({ usual: 6000, most: 60_000 }, { usual: 20_000, most: 20_000 });
  const failures = fc.uniqueArray(fc.tuple(fc.constantFrom(...FAILURES), fc.nat(300)), { selector: ([line]) => line });
  const property = fc.property(failures, limits, (failures, limits) => {
    const blocks = failures.map(([line, gap], n) => `${line}\n  expected ${n}\n${passing(gap, 1000 * n)}`);
    const log = `first\n${passing(700)}${blocks.join('')}${passing(700)}last\n`;
    const cut = cutLog(log, limits, 'c1');
    expect(cut).toMatch(/^first\n.*last\n$/s);
    expect(cut.length).toBeLessThan(Math.min(limits.usual + 800 * failures.length, limits.most) + 300);
    for (const [n, [line]] of failures.entries()) expect(cut).toContain(`${line}\n  expected ${n}\n`);
    const offset = Number(/read_output \{"id": "c1", "offset": (\d+)\}/.exec(cut)[1]);
    expect(cut.startsWith(`${log.slice(0, offset)}[`)).toBe(true);
  });
  fc.assert(property, { seed: 14, numRuns: 40 });
});

test('failures that do not fit are counted and located, and a repeated one crowds out no other', () => {
  const limits = { usual: 4000, most: 4000 };
  const many = passing(100) + Array.from({ length: 500 }, (_, n) => `FAIL test ${n}\n`).join('') + passing(100);
  const [, count, offset] = /(\d+) more lines speak of a failure, the first at offset (\d+)/.exec(
    cutLog(many, limits, 'c1'),
  );
  expect(many.slice(Number(offset))).toMatch(new RegExp(`^FAIL test ${500 - Number(count)}\n`));
  const flood = `${passing(100)}${'ERROR retrying\n'.repeat(500)}fatal: the cause\n${passing(100)}`;
  expect(cutLog(flood, limits, 'c1')).toContain('fatal: the cause');
});

test('a failure in the part of a flood that is not kept still comes back', () => {
  const folder = mkdtempSync(join(tmpdir(), 'logos-output-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const writer = new OutputWriter(folder);
  for (let n = 0; n < 40; n++) writer.write(passing(1500) + (n === 15 ? 'FAIL in the middle\n' : ''));
  expect(readOutput(folder).text).toMatch(/not kept\. Among them were these lines:\]\nFAIL in the middle\n\[/);
});

test("a command gets none of the person's editors, pagers or password dialogs, nor PowerShell 7's modules", () => {
  const chosen = ['KUBE_EDITOR', 'GIT_EDITOR', 'MANPAGER', 'SUDO_ASKPASS', 'GPG_TTY', 'PSMODULEPATH'];
  const env = nonInteractive({ ...Object.fromEntries(chosen.map((name) => [name, 'chosen'])), SSH_AUTH_SOCK: 'kept' });
  expect([Object.values(env).includes('chosen'), env.SSH_AUTH_SOCK]).toEqual([false, 'kept']);
});
