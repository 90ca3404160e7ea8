import { existsSync, linkSync, readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, beforeAll, beforeEach, expect, onTestFinished, test } from 'vitest';
import { implement } from '../../router/peer/tool';
import { statePaths } from '../../router/protocol/state-dir';
import { newProblems, watchProblems } from '../../tools/lib/contracts/editor';
import { undo } from '../../tools/lib/sessions/undo';
import { verifyFile } from '../../tools/lib/sessions/verify';
import { Conversation } from '../bench/growth/conversation';
import { gate } from '../support/gates';
import { eventually, Sandbox } from '../support/sandbox';

let box: Sandbox;
beforeAll(async () => {
  box = await Sandbox.create();
});
afterAll(() => box.dispose());
beforeEach(() => {
  for (const name of ['a', 'b', 'c', 'schema']) box.write(name, 'END\n');
});

const read = (path) => ['read_file', { path }];
/** It would show if this ran twice. */
const add = (path, line) => ['edit_file', { path, old_text: 'END', new_text: `${line} END` }];
const contents = () => ['a', 'b', 'c'].map((name) => box.read(name).trim());
const codes = (id) => box.entries(id, 'result').map(({ call, code }) => `${call} ${code ?? 'ok'}`);

function start(...calls) {
  box.model.script = [{ calls: ['a', 'b', 'c', 'schema'].map(read) }, { calls }];
  return box.start();
}

/** A session whose first three writes are made and have no outcome yet, while its other two have not begun. */
async function betweenGroups() {
  const [reached, resume] = [gate(), gate()];
  const provides = [
    implement(watchProblems, () => ({ mark: '' })),
    implement(newProblems, () => {
      reached.open();
      return resume.opened.then(() => ({ text: '' }));
    }),
  ];
  await box.bus();
  const editor = await box.peer({ id: 'editor', provides });
  onTestFinished(() => editor.leave());
  const id = await start(add('a', 1), add('b', 1), add('c', 1), add('a', 2), add('b', 2));
  await reached.opened;
  expect(contents()).toEqual(['1 END', '1 END', '1 END']);
  return { id, goOn: resume.open };
}

test('the writes of one reply give the results and the files that they give one at a time, and are undone', async () => {
  const path = fc.constantFrom('a', 'b', 'c', 'd', 'd/e', 'd/f', './a', 'unread', 'g', 'h');
  const word = fc.constantFrom('one', 'two', 'END', '');
  const write = fc.oneof(
    fc.tuple(fc.constant('write_file'), fc.record({ path, content: word })),
    fc.tuple(fc.constant('edit_file'), fc.record({ path, old_text: word, new_text: word })),
    fc.tuple(fc.constant('move_file'), fc.record({ from: path, to: path })),
    fc.tuple(fc.constant('delete_file'), fc.record({ path })),
  );
  const filesIn = (folder: string) =>
    readdirSync(join(box.root, folder), { recursive: true, encoding: 'utf8' })
      .sort()
      .map((name) => [name, statSync(join(box.root, folder, name)).isFile() && box.read(join(folder, name))]);

  const session = await Conversation.begin(box);
  const before = new Map<string, unknown>();
  async function outcomeOf(replies) {
    const folder = `run-${before.size}`;
    const placed = ([name, args]) => {
      const paths = ['path', 'from', 'to'].filter((key) => key in args).map((key) => [key, `${folder}/${args[key]}`]);
      return [name, { ...args, ...Object.fromEntries(paths) }];
    };
    for (const name of ['a', 'b', 'c', 'unread']) box.write(`${folder}/${name}`, 'one\nEND\n');
    before.set(folder, filesIn(folder));
    await session.calls([read('a'), read('b'), ['read_file', { path: 'c', limit: 1 }]].map(placed));
    const results = [];
    for (const [index, calls] of replies.entries()) {
      // The read keeps two equal replies from looking like a loop.
      const texts = await session.calls([...calls.map(placed), read(`nothing-${index}`)]);
      results.push(...texts.slice(0, -1).map((text) => text.replaceAll(folder, '')));
    }
    return { results, files: filesIn(folder) };
  }
  const holds = fc.asyncProperty(fc.array(write, { minLength: 6, maxLength: 10 }), async (calls) => {
    expect(await outcomeOf([calls])).toEqual(await outcomeOf(calls.map((call) => [call])));
  });
  await fc.assert(holds, { seed: 1, numRuns: 8, endOnFailure: true });

  await undo(await box.bus(), await session.end(), {});
  for (const [folder, files] of before) expect(filesIn(folder)).toEqual(files);
});

test('a change between two writes of a reply refuses the later ones, and is shown once', async () => {
  const { id, goOn } = await betweenGroups();
  box.write('schema', 'theirs\n');
  goOn();
  await box.reaches(id, 'idle');
  expect(codes(id).slice(4)).toEqual(['c5 ok', 'c6 ok', 'c7 ok', 'c8 CrossShardStale', 'c9 CrossShardStale']);
  expect(box.entries(id, 'result').filter(({ text }) => text.includes('+theirs'))).toHaveLength(1);
  expect(contents()).toEqual(['1 END', '1 END', '1 END']);
});

test.each(['files', 'harness', 'both'])('each write is made once, in order, after a kill of %s', async (victim) => {
  const { id, goOn } = await betweenGroups();
  if (victim !== 'files') await box.kill(`session:${id}`);
  if (victim !== 'harness') await box.kill('files');
  goOn();
  await box.steer(id, { type: 'resume' });
  await box.reaches(id, 'idle');
  expect(codes(id).slice(4).sort()).toEqual(['c5 ok', 'c6 ok', 'c7 ok', 'c8 ok', 'c9 ok']);
  expect(contents()).toEqual(['1 2 END', '1 2 END', '1 END']);
  await verifyFile(box.paths(id).transcript);
});

test('of several writes whose outcome is unknown, each is run again only at the person’s word', async () => {
  const { id, goOn } = await betweenGroups();
  for (const name of ['a', 'c']) box.write(name, 'END\ntheirs\n');
  await box.kill('files');
  goOn();
  for (const call of ['c5', 'c7']) {
    await eventually(async () => (await box.status(id)).question?.call === call);
    await box.answer(id, call === 'c5');
  }
  await box.reaches(id, 'idle');
  expect(codes(id).slice(4).sort()).toEqual([
    'c5 VersionMismatch',
    'c6 ok',
    'c7 OutcomeUnknown',
    'c8 VersionMismatch',
    'c9 CrossShardStale',
  ]);
  expect(contents()).toEqual(['END\ntheirs', '1 END', 'END\ntheirs']);
});

test('going on is asked once for all the writes that went to a journal that has been replaced', async () => {
  const { id, goOn } = await betweenGroups();
  await box.killAll();
  goOn();
  rmSync(statePaths.calls(box.stateDir, 'files'));
  const { stdout } = await box.logos('resume', id);
  expect(stdout).toMatch(/● edit_file a\n\? The outcome of edit_file is unknown.* Going on also covers/);
  await box.answer(id, false);
  await box.reaches(id, 'idle');
  expect(codes(id).slice(4)).toEqual([5, 6, 7, 8, 9].map((call) => `c${call} OutcomeUnknown`));
  expect(contents()).toEqual(['1 END', '1 END', '1 END']);
});

test('the terminal prints the result of each write under its own name', async () => {
  box.model.script = [{ calls: [add('a', 1), add('absent', 1), add('b', 1)] }];
  const { stdout } = await box.logos('run', 'Go');
  expect(stdout.match(/^(●|\+\+\+|There is).*/gm)).toEqual([
    '● edit_file a',
    '+++ b/a',
    '● edit_file absent',
    'There is no file absent.',
    '● edit_file b',
    '+++ b/b',
  ]);
});

test('Stop keeps the writes that are made without waiting for the editor, and begins no more', async () => {
  const { id, goOn } = await betweenGroups();
  await box.steer(id, { type: 'stop' });
  await box.reaches(id, 'stopped');
  goOn();
  expect(codes(id).slice(4)).toEqual(['c5 ok', 'c6 ok', 'c7 ok', 'c8 Cancelled', 'c9 Cancelled']);
  expect(contents()).toEqual(['1 END', '1 END', '1 END']);
});

test('a write that needs approval holds up those after it', async () => {
  const id = await start(add('a', 1), ['write_file', { path: '.vscode/tasks.json', content: '{}' }], add('b', 1));
  await box.reaches(id, 'waiting');
  expect(contents()).toEqual(['1 END', 'END', 'END']);
  await box.answer(id, false);
  await box.reaches(id, 'idle');
  expect([contents(), existsSync(join(box.root, '.vscode'))]).toEqual([['1 END', '1 END', 'END'], false]);
});

test('an edit through one hard link does not reach the other', async () => {
  box.write('first', 'one two');
  linkSync(join(box.root, 'first'), join(box.root, 'second'));
  const edit = (path, word) => ['edit_file', { path, old_text: word, new_text: word.toUpperCase() }];
  box.model.script = [{ calls: [edit('first', 'one'), edit('second', 'two')] }];
  await box.run();
  expect([box.read('first'), box.read('second')]).toEqual(['ONE two', 'one TWO']);
});
