import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { verifyFile } from '../../tools/lib/sessions/verify';
import { call } from '../support/scripted-model';
import { useSandbox } from '../support/use-sandbox';

test('a slip with one meaning costs no round, and what is judged, run and shown is the corrected call', async () => {
  const box = await useSandbox({ files: { 'a.txt': 'one\ntwo\n' } });
  box.model.script = [
    call('functions.ReadFile', { file_path: 'a.txt:2', offset: '2', limit: null, explanation: 'To see it' }),
    call('edit_file', { filePath: 'a.txt', old_string: 'two', new_string: '2' }),
    call('write_file', { file: '~/logos-test-notes.txt', content: 'x' }),
  ];
  const id = await box.start();
  expect((await box.reaches(id, 'waiting')).reason).toContain('outside the workspace');
  await box.answer(id, false);
  await box.reaches(id, 'idle');

  expect(box.read('a.txt')).toBe('one\n2\n');
  expect(existsSync(join(box.root, '~'))).toBe(false);
  expect(box.model.results()[0]).toMatch(/2\ttwo[\s\S]*no use for: explanation/);
  expect(box.entries(id, 'reply')[0].parts).toMatchObject([{ name: 'read_file', args: { path: 'a.txt', offset: 2 } }]);
  expect(JSON.stringify(box.model.requests.at(-1).messages)).toContain('old_string');
  await verifyFile(box.paths(id).transcript);
});

test('an argument that a tool lacks stops the call before anyone is asked, and the error says what would work', async () => {
  const box = await useSandbox({ files: { 'out/keep': '' } });
  box.model.script = [
    call('shell', { command: 'rm -r out', inside: 'web' }),
    call('edit_file', { path: 'b.txt', content: 'x' }),
  ];
  const id = await box.start();
  await box.reaches(id, 'idle');
  const [unknown, misnamed] = box.model.results();
  expect(unknown).toMatch(/shell was not run: it has no argument "inside". It takes \{command: string/);
  expect(misnamed).toContain('These arguments fit write_file.');
  expect(box.entries(id).filter(({ type }) => type === 'ask' || type === 'dispatch')).toEqual([]);
});

test('a source file is not stored inside a code fence, unless the model confirms it', async () => {
  const content = '```js\nlet a;\n```\n';
  const write = (path) => call('write_file', { path, content });
  const box = await useSandbox({
    script: [write('a.js'), write('a.md'), write('b.js'), call('confirm_write', { call: 'c3' })],
  });
  await box.run();
  expect(box.model.results()[0]).toContain('Leave out the fence');
  expect([existsSync(join(box.root, 'a.js')), box.read('a.md'), box.read('b.js')]).toEqual([false, content, content]);
});

test('a turn is done only if it has an answer', async () => {
  const box = await useSandbox({ files: { 'a.txt': '' } });
  const look = call('read_file', { path: 'a.txt' });
  const run = async (...replies) => {
    let asked = 0;
    box.model.script = () => replies[Math.min(asked++, replies.length - 1)];
    const { code, stdout, stderr } = await box.logos('run', 'Go');
    return { code, asked, said: stdout + stderr, told: box.model.requests.at(-1).messages.at(-1).content };
  };
  const recovers = (told) => ({ code: 0, told: expect.stringContaining(told) });
  const fails = (said) => ({ code: 1, said: expect.stringContaining(said) });

  expect(await run(look, {}, { text: 'Empty.' })).toMatchObject(recovers('no answer'));
  expect(await run({ text: 'Half', finish: 'length' }, { text: 'The rest.' })).toMatchObject(recovers('cut off'));
  expect(await run({ text: 'I will look:' })).toMatchObject({ ...recovers('colon'), asked: 2 });
  expect(await run({ reasoning: 'Hmm.' })).toMatchObject({ ...fails('keeps replying with no answer'), asked: 4 });
  expect(await run({ text: 'More', finish: 'length' })).toMatchObject(fails('maxOutputTokens'));
  expect(await run({ text: 'Well', finish: 'content_filter' })).toMatchObject({ ...fails('content filter'), asked: 1 });
  expect(await run(call('nothing'))).toMatchObject(fails('keeps making calls that cannot run'));
});

test("the person's words survive any number of compactions, and a summary that is cut off is none", async () => {
  const box = await useSandbox();
  box.configure({ endpoints: { test: { api: 'openai-compatible', baseUrl: box.model.url, contextWindow: 12_000 } } });
  let [rounds, summaries] = [0, 0];
  box.model.script = ({ tools }) => {
    if (!tools) return ++summaries === 1 ? { text: 'HALF A SUMM', finish: 'length' } : { text: 'A summary.' };
    const todos = [{ text: `Step ${++rounds}`, status: 'active' }];
    return summaries > 3 ? { text: 'Done.' } : { text: 'aloud '.repeat(1500), ...call('update_todos', { todos }) };
  };
  const id = await box.run('Leave the lock file alone');
  const compactions = box.entries(id, 'compaction').map(({ summary }) => summary);
  expect(compactions).toEqual(Array(3).fill(expect.stringContaining('> Leave the lock file alone')));
  expect(compactions.join()).not.toContain('HALF A SUMM');
  await verifyFile(box.paths(id).transcript);
});

test('the model is told where the person stands, and what their files import, in a short first request', async () => {
  const files = {
    'CLAUDE.md': 'Follow @docs/rules.md. Ask @someone. Not `@docs/quoted.md`. See @.env and @../outside.md',
    'docs/rules.md': 'RULE ONE\n@more.md\n',
    'docs/more.md': 'RULE TWO @rules.md',
    'docs/quoted.md': 'UNWANTED',
    '.env': 'UNWANTED',
    '../outside.md': 'UNWANTED',
    '.claude/skills/deploy/SKILL.md': '---\ndescription: UNWANTED\ndisable-model-invocation: true\n---\nShip it.',
  };
  const box = await useSandbox();
  await box.run();
  expect(JSON.stringify(box.model.requests[0]).length).toBeLessThan(10_000);

  for (const [path, text] of Object.entries(files)) box.write(path, text);
  execFileSync('git', ['init', '--quiet', '--initial-branch', 'fix/cart'], { cwd: box.root });
  box.model.script = [call('load_skill', { name: 'deploy' })];
  await box.spawn(process.execPath, [join(box.runtime, 'logos.js'), 'run', 'Go'], { cwd: join(box.root, 'docs') }).done;
  const { messages } = box.model.requests.at(-1);
  expect(messages[0].content).toMatch(/folder "docs"[\s\S]*branch was fix\/cart[\s\S]*No person is there/);
  expect(JSON.stringify(messages).match(/RULE \w+|UNWANTED|Ship it/g)).toEqual(['RULE ONE', 'RULE TWO']);
});

test('a child with no paths is told to investigate and report, not to plan', async () => {
  const box = await useSandbox();
  box.model.script = ({ messages }, round) =>
    round === 0 && messages[1].content === 'Go' ? call('delegate', { task: 'Find the bug' }) : { text: 'Done.' };
  await box.run();
  const [system] = box.model.requests.find(({ messages }) => messages[1].content === 'Find the bug').messages;
  expect(system.content).toContain('Investigate, and report');
  expect(system.content).not.toContain('Plan mode');
});

test('text that is dense in tokens is compacted when the provider refuses it', async () => {
  const box = await useSandbox();
  const limit = 6144;
  box.model.script = ({ tools, messages }) => {
    const tokens = (tools ? 2700 : 150) + JSON.stringify(messages.slice(1)).replace(/[^\d]/g, '').length;
    const message = `request (${tokens} tokens) exceeds the available context size (${limit} tokens), try increasing it`;
    return tokens > limit ? { error: { status: 400, message } } : { text: 'OK.', promptTokens: tokens };
  };
  const id = await box.run('1'.repeat(1990));
  await box.steer(id, { type: 'input', text: '2'.repeat(1990) });
  await box.reaches(id, 'idle');
  expect(box.entries(id, 'compaction')).toHaveLength(1);
  expect(box.entries(id, 'failure')).toHaveLength(1);
});
