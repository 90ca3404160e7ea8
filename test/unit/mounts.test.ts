import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import { Name, TOOL_NAME } from '../../router/protocol/node';
import { mountId, rivalId, toolName } from '../../tools/lib/config/servers/names';
import { describeServer } from '../../tools/lib/config/servers/wording';
import { ServerLog } from '../../tools/mcp/log';
import { fromMcpResult } from '../../tools/mcp/results';
import { readSource } from '../../tools/supervisor/mounts/listings';
import { plan } from '../../tools/supervisor/mounts/plan';
import { example } from '../support/examples';

const folder = mkdtempSync(join(tmpdir(), 'logos-'));
afterAll(() => rmSync(folder, { recursive: true }));

function read(content: unknown, name = 'mcp.json') {
  const path = join(folder, name);
  writeFileSync(path, typeof content === 'string' ? content : JSON.stringify(content));
  return readSource({ path, folder, trusted: false });
}

const circumstances = { consent: {}, preferred: {}, inputs: new Map(), env: {}, isKey: () => false };

function decide(entry: object, env = {}) {
  const contents = read({ mcpServers: { x: entry } });
  return plan(contents, { ...circumstances, env, consent: { [contents.listings[0].digest]: true } })[0];
}

const variable = (name: string) => `\${${name}}`;

test('any server and tool get a legal name, and no two pairs share one', () => {
  const word = fc.oneof(
    fc.string({ unit: fc.constantFrom('a', '_', '.', '1'), maxLength: 4 }),
    fc.string({ unit: 'grapheme', size: 'medium' }),
  );
  const pairs = fc.uniqueArray(fc.tuple(word, word), { selector: (pair) => JSON.stringify(pair), minLength: 30 });
  fc.assert(
    fc.property(pairs, (all) => {
      const names = all.map(([server, tool]) => toolName(server, tool));
      expect(names.filter((name) => !TOOL_NAME.test(name))).toEqual([]);
      expect(new Set(names).size).toBe(all.length);
      for (const [server, source] of all) for (const id of [mountId(server), rivalId(server, source)]) Name.parse(id);
    }),
    { seed: 1, numRuns: 60 },
  );
  expect(toolName('git-hub', 'list_issues')).toBe('git-hub__list_issues');
  expect(toolName('a_', 'b')).not.toBe(toolName('a', '_b'));
});

test('whatever is listed and decided, only allowed servers run, and each name has one', () => {
  const listing = fc.record({
    name: fc.constantFrom('a', 'A', 'b'),
    command: fc.constantFrom('p', 'q'),
    trusted: fc.boolean(),
  });
  const choice = fc.constantFrom(true, false, undefined);
  const known = new Map();
  fc.assert(
    fc.property(fc.array(fc.tuple(listing, choice), { maxLength: 6 }), (cases) => {
      const listings = cases.map(([{ name, command, trusted }], index) => {
        if (!known.has(name + command))
          known.set(name + command, read({ servers: { [name]: { command } } }).listings[0]);
        return { ...known.get(name + command), trusted, source: `file${index}` };
      });
      const consent = Object.fromEntries(listings.map(({ digest }, index) => [digest, cases[index][1]]));
      const allowed = ({ digest }) => consent[digest] ?? listings.some((it) => it.digest === digest && it.trusted);
      const decisions = plan({ listings, invalid: [] }, { ...circumstances, consent });
      const wanted = decisions.filter(({ state }) => state === 'wanted').map((decision) => decision.listing);
      const names = (some) => some.map(({ name }) => name.toLowerCase()).sort();
      expect(wanted.every(allowed)).toBe(true);
      expect(names(wanted)).toEqual([...new Set(names(listings.filter(allowed)))]);
      expect(new Set(decisions.map(({ id }) => id)).size).toBe(decisions.length);
    }),
    { seed: 1 },
  );
});

test("the manual's file reads the same with a BOM, CRLF and trailing commas", () => {
  const text = example('mcp.md', '.vscode/mcp.json');
  const { listings } = read(text);
  expect(listings).toMatchObject([
    { name: 'files', line: 5 },
    { name: 'tracker', line: 6, inputs: [{ id: 'token', password: true }] },
  ]);
  expect(listings[0].server.transport.args[2]).toBe(`${folder}/docs`);
  expect(read(`\uFEFF${text.replace(/\}\n {2}\}/, '},\n  },').replaceAll('\n', '\r\n')}`).listings).toEqual(listings);
});

test('a mistake is named with its line, and spares the other servers', () => {
  const { listings, invalid } = read(`{"servers": {
    "good": {"command": "a", "gallery": true},
    "off": {"command": "a", "disabled": true},
    "bad": {"args": []},
    "twice": {"command": "a"},
    "twice": {"command": "b"}}}`);
  expect(listings.map(({ name }) => name)).toEqual(['good']);
  expect(invalid.map(({ line, problem }) => [line, problem])).toEqual([
    [4, 'give either "command" or "url". Correct it.'],
    [5, 'It is listed again on line 6. Remove one.'],
  ]);
  expect(() => read({ x: { command: 'a' } })).toThrow('inside "servers" or "mcpServers"');
  expect(() => read(' '.repeat(2 ** 20 + 1))).toThrow('at most 1 MiB');
  expect(() => readSource({ path: folder, folder, trusted: false })).toThrow('plain file');
});

test('a variable is filled in once, and a missing one is never taken for empty', () => {
  const entry = {
    command: 'a',
    args: [variable('A'), variable('B:-fallback'), variable('a shell.thing')],
    env: { PASSED: variable('UNSET') },
  };
  expect(decide(entry, { A: variable('env:B') }).launch.server.transport).toMatchObject({
    args: [variable('env:B'), 'fallback', variable('a shell.thing')],
    env: { PASSED: null },
  });
  expect(decide({ command: 'a', args: [`${variable('DIR')}/`] }).message).toContain('is not set');
  expect(decide({ command: variable('command:pick') }).message).toContain('cannot fill in');
});

test('what the person is shown hides nothing', () => {
  const { listings } = read({ servers: { x: { command: 'a', args: ['b\n\u202ec'], env: { NODE_OPTIONS: '-r x' } } } });
  const lines = describeServer(listings[0].server);
  expect([lines[0], lines[2]]).toEqual(['Runs a "b\\n\\u202ec"', 'with NODE_OPTIONS="-r x"']);
});

test('a structured result is shown once, and content that no model takes is described', () => {
  const text = (value) => ({ type: 'text', text: value });
  expect(fromMcpResult({ content: [text('{ "a": 1 }')], structuredContent: { a: 1 } }).text).toBe('{ "a": 1 }');
  expect(fromMcpResult({ content: [text('Found.')], structuredContent: { a: 1 } }).text).toBe('Found.\n{"a":1}');
  expect(fromMcpResult({ content: [{ type: 'image', data: 'AAAA', mimeType: 'image/tiff' }], isError: true })).toEqual({
    text: '[3 bytes of image/tiff, which cannot be shown]',
    isError: true,
  });
});

test("a server's log shows no part of a secret that holds another, or that has several lines", () => {
  const log = new ServerLog(['admin', 'admin:hunter2', 'first line\nsecond line']);
  expect(log.mask('signing in as admin:hunter2 with second line')).toBe('signing in as *** with ***');
});
