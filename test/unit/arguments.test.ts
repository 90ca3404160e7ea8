import fc from 'fast-check';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { describe as describeTool } from '../../router/peer/tool';
import { fitArguments } from '../../tools/lib/calls/arguments';
import { intendedTool } from '../../tools/lib/calls/synonyms';

const tool = (shape) => ({ name: 'tool', input: z.toJSONSchema(z.object(shape), { io: 'input' }) });
const text = z.string();
const read = tool({ path: text, offset: z.int().optional(), limit: z.int().optional() });
const write = tool({ path: text, content: text });
const edit = tool({ path: text, old_text: text, new_text: text, replace_all: z.boolean().optional() });
const shell = tool({ command: text, cwd: text.optional(), timeout_seconds: z.number().default(120) });
const todos = tool({ todos: z.array(z.object({ text, status: z.enum(['pending', 'active', 'done']) })) });
const delegate = tool({ tasks: z.array(z.object({ task: text, paths: z.array(text).optional() })) });
const EDIT = { path: 'a', old_text: 'x', new_text: '' };

test.each([
  [read, { path: 'a', offset: '2', limit: null }, { path: 'a', offset: 2 }],
  [read, { filePath: 'a', limit: '', pages: null }, { path: 'a' }],
  [read, { path: ['a'] }, { path: 'a' }],
  [read, { path: 'a', file_path: 'a' }, { path: 'a' }],
  [read, { path: 'a', start_line: 10, end_line: '19' }, { path: 'a', offset: 10, limit: 10 }],
  [read, { path: 'a', view_range: [3, -1] }, { path: 'a', offset: 3 }],
  [read, { arguments: { file: 'a' } }, { path: 'a' }],
  [edit, { file_path: 'a', old_string: 'x', new_string: '', replace_all: 'True' }, { ...EDIT, replace_all: true }],
  [edit, { path: 'a', edits: [{ oldText: 'x', newText: '' }] }, EDIT],
  [write, { path: 'a', content: 42 }, { path: 'a', content: '42' }],
  [write, { path: 'a', content: 'null' }, { path: 'a', content: 'null' }],
  [write, { path: 'a.json', content: { b: 1 } }, { path: 'a.json', content: '{\n  "b": 1\n}\n' }],
  [shell, { cmd: 'rm -r out', workdir: 'web' }, { command: 'rm -r out', cwd: 'web' }],
  [shell, { command: ['bash', '-lc', 'ls | wc'], timeout_ms: 500 }, { command: 'ls | wc', timeout_seconds: 0.5 }],
  [shell, { command: ['git', 'status'], timeout: 30 }, { command: 'git status', timeout_seconds: 30 }],
  [shell, { command: 'ls', timeout: 60_000 }, { command: 'ls', timeout_seconds: 60 }],
  [todos, { todos: '[{"content": "a", "status": "in_progress"}]' }, { todos: [{ text: 'a', status: 'active' }] }],
  [todos, { plan: [{ step: 'a', status: 'Completed' }] }, { todos: [{ text: 'a', status: 'done' }] }],
  [delegate, { task: 'a', paths: 'src/**' }, { tasks: [{ task: 'a', paths: ['src/**'] }] }],
  [delegate, { tasks: ['a', 'b'] }, { tasks: [{ task: 'a' }, { task: 'b' }] }],
])('a slip with one meaning is corrected: %#', (to, given, args) => {
  expect(fitArguments(to, given)).toEqual({ args, ignored: [] });
});

test.each([
  [shell, { command: 'rm -r out', folder: 'web' }, 'it has no argument "folder"'],
  [shell, { command: 'rm -r out', dry_run: false }, 'it has no argument "dry_run"'],
  [shell, { commands: ['ls', 'pwd'] }, '"command" must be of the type string'],
  [shell, { command: ['rm', 'a b'] }, '"command" must be of the type string'],
  [read, { path: 'a', file_path: 'b' }, '"path" is given twice'],
  [read, { path: ['a', 'b'] }, '"path" must be of the type string'],
  [read, { path: 'a', offset: '2.5' }, '"offset" must be of the type integer'],
  [read, { path: 'a', start_line: 9, end_line: 3 }, 'it has no argument "end_line"'],
  [write, { path: 'a', content: null }, '"content" must be of the type string'],
  [write, { path: 'a', content: 1.1 }, '"content" must be of the type string'],
  [write, { path: 'a.py', content: { b: 1 } }, '"content" must be of the type string'],
  [edit, { path: 'a', old_text: 'x' }, '"new_text" is missing'],
  [edit, { path: 'a', edits: [EDIT, EDIT] }, 'it has no argument "edits"'],
  [delegate, { tasks: [{ task: 'a', model: 'b' }] }, 'it has no argument "tasks.0.model"'],
  [delegate, { tasks: '[{"task": "a"' }, '"tasks" must be of the type array'],
  [tool({}), { only: 'a' }, 'it has no argument "only"'],
])('anything else is refused: %#', (to, given, problem) => {
  expect(() => fitArguments(to, given)).toThrow(problem);
});

test('a refusal says what the tool takes', () => {
  expect(() => fitArguments(read, {})).toThrow('It takes {path: string, offset?: integer, limit?: integer}.');
});

test('a comment on a call is left out, and named', () => {
  expect(fitArguments(shell, { command: 'ls', description: 'List' })).toEqual({
    args: { command: 'ls' },
    ignored: ['description'],
  });
});

test('a schema that allows further names gets them, and one that allows null gets that', () => {
  const properties = { path: { type: 'string' }, n: { anyOf: [{ type: 'integer' }, { type: 'null' }] } };
  const open = { name: 'tool', input: { type: 'object', properties, additionalProperties: true } };
  expect(fitArguments(open, { file: 'a', n: null }).args).toEqual({ file: 'a', n: null });
  expect(fitArguments(open, { n: '3' }).args).toEqual({ n: 3 });
  expect(fitArguments({ name: 'tool', input: { type: 'object' } }, { any: '3' }).args).toEqual({ any: '3' });
});

test('arguments that are right are never changed', () => {
  const right = fc.oneof(
    fc.tuple(fc.constant(write), fc.record({ path: fc.string(), content: fc.oneof(fc.string(), fc.json()) })),
    fc.tuple(fc.constant(shell), fc.record({ command: fc.string(), cwd: fc.string(), timeout_seconds: fc.nat() })),
    fc.tuple(fc.constant(delegate), fc.record({ tasks: fc.array(fc.record({ task: fc.json() })) })),
  );
  fc.assert(
    fc.property(right, ([to, args]) => void expect(fitArguments(to, args).args).toEqual(args)),
    { seed: 14 },
  );
});

test('every text that a model gives is passed on, named as ignored, or refused', () => {
  const keys = ['path', 'file', 'content', 'text', 'command', 'cmd', 'cwd', 'dir', 'reason', 'force', '__proto__'];
  const calls = fc.tuple(fc.constantFrom(read, write, shell), fc.subarray(keys));
  const holds = ([to, names]) => {
    let fitted: ReturnType<typeof fitArguments>;
    try {
      fitted = fitArguments(to, Object.fromEntries(names.map((name) => [name, `value of ${name}`])));
    } catch (error) {
      return error.code === 'InvalidArguments';
    }
    return names.every(
      (name) => fitted.ignored.includes(name) || Object.values(fitted.args).includes(`value of ${name}`),
    );
  };
  fc.assert(fc.property(calls, holds), { seed: 14, numRuns: 2000 });
});

test('no schema, however odd, makes fitting fail in another way', () => {
  const keyword = fc.constantFrom('type', 'properties', 'required', 'items', 'enum', 'anyOf', 'a');
  const values = [fc.constantFrom('object', 'array', 'string', 'null', 'a', 1, null, true)];
  const json = fc.object({ key: keyword, values, maxDepth: 4 });
  const holds = (input, args) => {
    try {
      return fitArguments({ name: 'tool', input }, args) !== undefined;
    } catch (error) {
      return error.code === 'InvalidArguments';
    }
  };
  fc.assert(fc.property(json, json, holds), { seed: 14, numRuns: 500 });
});

test("a tool is found by another spelling or another agent's name, unless two could be meant", () => {
  const tools = [
    { name: 'read_file', aliases: ['read', 'open'] },
    { name: 'shell', aliases: ['bash', 'open'] },
  ];
  const meant = (name) => intendedTool(name, tools)?.name;
  expect(['ReadFile', 'functions.read_file', 'Read', 'read_file<|channel|>commentary'].map(meant)).toEqual(
    Array(4).fill('read_file'),
  );
  expect(['Bash', 'open', 'shel'].map(meant)).toEqual(['shell', undefined, undefined]);
});

test.each([
  [{ properties: { inputs: { type: 'object', properties: {} } } }, { inputs: { tag: 'v1', description: 'x', id: 1 } }],
  [{ properties: { due: { type: 'string', nullable: true } } }, { due: null }],
  [{ properties: { title: { type: 'string' } }, required: ['owner'] }, { owner: 'me' }],
  [{ properties: { sort: { enum: ['date'] } } }, { sort: '-date' }],
])("what a server's schema allows, or only the server can judge, reaches it unchanged: %j", (input, args) => {
  expect(fitArguments({ name: 'tool', input }, args)).toEqual({ args, ignored: [] });
});

test('a schema does not bound an integer by the largest safe one', () => {
  const input = z.object({ any: z.int(), some: z.int().min(1).max(9) });
  expect(describeTool({ name: 'tool', description: '', input }, 'read').capability.input.properties).toEqual({
    any: { type: 'integer' },
    some: { type: 'integer', minimum: 1, maximum: 9 },
  });
});
