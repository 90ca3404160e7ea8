import { expect, test } from 'vitest';
import * as z from 'zod';
import { tool } from '../../router/peer/tool';
import { verifyFile } from '../../tools/lib/sessions/verify';
import { gate } from '../support/gates';
import { eventually } from '../support/sandbox';
import { type ChatRequest, call } from '../support/scripted-model';
import { useSandbox } from '../support/use-sandbox';

const sizeOf = (request: ChatRequest) => JSON.stringify(request).length / 4;
const isSummary = (request: ChatRequest) => !request.tools;
const FULL = {
  error: {
    status: 400,
    message: "This model's maximum context length is exceeded. Reduce the length of the messages.",
  },
};

/** A bus with a tool that returns as much text as it is asked for, and a model with a small window. */
async function withWindow(contextWindow: number | undefined) {
  const box = await useSandbox();
  box.configure({ endpoints: { test: { api: 'openai-compatible', baseUrl: box.model.url, contextWindow } } });
  await box.bus();
  const input = z.object({ n: z.number(), length: z.number() });
  const run = ({ n, length }) => `${`${n} `.repeat(length).slice(0, length / 2)}MIDDLE${'z'.repeat(length / 2)}`;
  await box.peer({ id: 'bulk', provides: [tool({ name: 'bulk', description: '', effect: 'read', input, run })] });
  return box;
}

test('a result twice the size of the context is shortened for the model, which can still read all of it', async () => {
  const box = await withWindow(16_000);
  box.model.script = [call('bulk', { n: 1, length: 128_000 }), call('read_output', { id: 'c1', offset: 63_990 })];
  await box.run();
  const [shortened, middle] = box.model.results();
  expect(shortened).toMatch(/left out here. read_output \{"id": "c1"/);
  expect(shortened).not.toContain('MIDDLE');
  expect(middle).toContain('MIDDLE');
  expect(Math.max(...box.model.requests.map(sizeOf))).toBeLessThan(16_000);
});

test('old results are pruned before the context is full, and until then each request extends the last', async () => {
  const box = await withWindow(32_000);
  box.model.script = (_, round) => (round < 30 ? call('bulk', { n: round, length: 8000 }) : { text: 'Done.' });
  const id = await box.run();
  const { requests } = box.model;
  const prefix = ({ tools, messages }) => JSON.stringify([tools, messages]).slice(0, -2);
  const breaks = requests.slice(1).filter((request, index) => !prefix(request).startsWith(prefix(requests[index])));
  expect(breaks).toHaveLength(box.entries(id, 'prune').length);
  expect(breaks.length).toBeGreaterThan(0);
  expect(box.model.results()[0]).toContain('read_output {"id": "c1"}');
  expect(Math.max(...requests.map(sizeOf))).toBeLessThan(32_000);
  await verifyFile(box.paths(id).transcript);
});

test.each([
  ['before the context is full', 16_000],
  ['when the provider says that it is full', undefined],
])('a session is compacted %s, through a kill, with its pairs whole', async (_, window) => {
  const box = await withWindow(window);
  const summary = gate();
  let rounds = 0;
  box.model.script = (request) => {
    if (sizeOf(request) > 16_000) return FULL;
    if (isSummary(request)) return { text: ['THE ', summary.opened, 'SUMMARY'] };
    return ++rounds > 25
      ? { text: 'Done.' }
      : { text: 'thinking aloud '.repeat(250), ...call('bulk', { n: rounds, length: 100 }) };
  };
  const id = await box.start('Leave the lock file alone');
  await eventually(() => box.model.requests.some(isSummary));
  await box.kill(`session:${id}`);
  summary.open();
  await box.steer(id, { type: 'resume' });
  await box.reaches(id, 'idle');

  expect(
    box
      .entries(id, 'failure')
      .map(({ kind }) => kind)
      .slice(0, 1),
  ).toEqual(window ? [] : ['context']);
  expect(box.model.requests.filter((request) => isSummary(request) && sizeOf(request) <= 16_000)).toHaveLength(
    box.entries(id, 'compaction').length,
  );
  expect(JSON.stringify(box.model.requests.at(-1).messages[1])).toContain('THE SUMMARY');
  expect(box.entries(id, 'compaction')[0].summary).toContain('> Leave the lock file alone');
  expect(box.entries(id, 'result')).toHaveLength(25);
  await verifyFile(box.paths(id).transcript);
});

test('a message larger than the context does not make every later request fail', async () => {
  const box = await withWindow(undefined);
  box.model.script = (request) => (sizeOf(request) > 16_000 ? FULL : { text: 'Seen.' });
  const id = await box.run(`START ${'log line\n'.repeat(40_000)} END`);
  expect(JSON.stringify(box.model.requests.at(-1))).toMatch(/START.*left out here.*END/);
  const [input] = box.entries(id, 'input');
  expect(input.text).toHaveLength(360_010);

  const reads = [`e${input.seq}`, 'e1', '.*'].map((id) => ['read_output', { id, offset: 360_000 }]);
  box.model.script = ({ messages }) => (messages.at(-1).role === 'tool' ? { text: 'Read.' } : { calls: reads });
  await box.logos('run', 'Read its end', '--session', id);
  expect(box.model.results()).toEqual([' line\n END', ...Array(2).fill(expect.stringContaining('has no result'))]);
});

test.each([
  ['the same call again and again', {}, () => 1, 5, /same call 5 times/],
  ['too many rounds', { rounds: 3 }, (round) => round, 3, /3 rounds/],
  ['a spent budget', { tokens: 2500 }, (round) => round, 3, /tokens/],
])('%s pauses the session and asks', async (_, limits, n, rounds, reason) => {
  const box = await useSandbox({ config: { limits } });
  box.model.script = (_request, round) => ({ ...call('search', { pattern: `x${n(round)}` }), promptTokens: 1000 });
  const id = await box.start('Go', { yes: true });
  expect(await box.reaches(id, 'waiting')).toMatchObject({
    question: { kind: 'limit' },
    reason: expect.stringMatching(reason),
  });
  expect(box.model.requests).toHaveLength(rounds);
  await box.answer(id, true);
  await box.answer(id, false);
  await box.reaches(id, 'stopped');
  expect(box.model.requests).toHaveLength(2 * rounds);
});

test('independent reads in one reply run side by side, and their results keep their order', async () => {
  const box = await useSandbox({ script: [{ calls: [0, 1, 2].map((n) => ['meet', { n }]) }] });
  await box.bus();
  const gates = [gate(), gate(), gate()];
  const run = async ({ n }) => {
    await gates[n + 1]?.opened;
    gates[n].open();
    return `read ${n}`;
  };
  await box.peer({
    id: 'meet',
    provides: [tool({ name: 'meet', description: '', effect: 'read', input: z.object({ n: z.number() }), run })],
  });
  await box.run();
  expect(box.model.results()).toEqual(['read 0', 'read 1', 'read 2']);
});

test('a question and the to-do list survive a kill', async () => {
  const todos = [{ text: 'Pick a colour', status: 'active' }];
  const box = await useSandbox({
    script: [call('update_todos', { todos }), call('ask_user', { question: 'Which colour?', options: ['red'] })],
  });
  const id = await box.start();
  expect(await box.reaches(id, 'waiting')).toMatchObject({ reason: 'Which colour?', question: { kind: 'question' } });
  await box.kill(`session:${id}`);
  expect((await box.logos('approve', id, 'green', '--follow')).code).toBe(0);
  expect(box.model.results()).toEqual(['0 of 1 done.', 'green']);
  expect(box.entries(id, 'result')[0].todos).toEqual(todos);
});

test('Stop works during a reply, a wait for a retry and a question; Stop All reaches them all', async () => {
  const box = await useSandbox();
  const replies = {
    streaming: { text: ['Hm', gate().opened] },
    retrying: { error: { status: 429, message: 'Slow down', headers: { 'retry-after': '50' } } },
    asking: call('ask_user', { question: 'Well?' }),
  };
  box.model.script = ({ messages }) => replies[messages.at(-1).content];
  const [streaming, retrying, asking] = await Promise.all(Object.keys(replies).map((text) => box.start(text)));
  await eventually(() => box.entries(streaming, 'delta').length);
  expect((await box.reaches(retrying, 'waiting')).until).toBeGreaterThan(Date.now());
  await box.reaches(asking, 'waiting');
  expect((await box.logos('stop', '--all')).code).toBe(0);
  for (const id of [streaming, retrying, asking]) expect((await box.status(id)).state).toBe('stopped');
  expect(box.model.requests).toHaveLength(3);
});
