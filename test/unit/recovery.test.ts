import { statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { DamagedLine } from '../../router/journal/lines';
import { sessionPaths } from '../../tools/lib/sessions/folder';
import { loadSession } from '../../tools/lib/sessions/load';
import { writeSnapshot } from '../../tools/lib/sessions/snapshot';
import { Entry } from '../../tools/lib/transcript/entries';
import { project, projectionDigest } from '../../tools/lib/transcript/projection';
import { closingDrafts, nextStep } from '../../tools/lib/transcript/recovery';
import { replayLine } from '../../tools/lib/transcript/replay';
import { initialState } from '../../tools/lib/transcript/state';
import { workspaceAt } from '../../tools/lib/workspace/workspace';
import { TranscriptBuilder } from '../support/transcripts';
import { useFolder } from '../support/use-folder';

const fate = fc.constantFrom('read', 'allowed', 'denied', 'unknown');
/** The calls of each round, whether the person types during it, and whether its first request fails. */
const plans = fc.array(
  fc.record({ calls: fc.array(fate, { minLength: 1, maxLength: 3 }), types: fc.boolean(), fails: fc.boolean() }),
  { maxLength: 4 },
);

/** Does what `nextStep` says until the session rests, in a world whose answers depend only on the plan. */
function drive(builder: TranscriptBuilder, plan, effects: string[]) {
  const { state } = builder;
  for (let step = nextStep(state); step.do !== 'idle'; step = nextStep(state)) {
    const round = state.context.filter(({ role }) => role === 'assistant').length;
    if (step.do === 'record') builder.add(step.draft);
    else if (step.do === 'request') builder.request();
    else if (step.do === 'wait') {
      const { args } = state.calls.find(({ id }) => id === step.question.call);
      builder.add({
        type: 'answer',
        command: `answer ${state.seq}`,
        ask: step.question.seq,
        yes: step.question.kind === 'approval' && args.fate !== 'denied',
      });
    } else if (step.do === 'reply') {
      const { calls = [], types, fails } = plan[round] ?? {};
      if (fails && state.turn.failures === 0)
        builder.add({ type: 'failure', request: step.request.seq, kind: 'transient', message: 'busy', retryAt: 0 });
      else if (types && !state.commands.includes(`typed ${round}`))
        builder.add({ type: 'input', command: `typed ${round}`, text: `typed ${round}` });
      else builder.reply(`round ${round}`, ...calls.map((kind) => ['tool', { fate: kind }]));
    } else {
      const [{ id, args, answer }] = step.calls;
      if (step.do === 'collect' && args.fate === 'unknown')
        builder.add({ type: 'ask', kind: 'unknown', call: id, reason: 'Unknown.' });
      else if (step.do === 'collect') builder.add({ type: 'result', call: id, text: `result of ${id}` });
      else if (args.fate !== 'read' && !answer)
        builder.add({ type: 'ask', kind: 'approval', call: id, reason: 'May I?' });
      else {
        builder.dispatch(id, args.fate === 'read' ? 'read' : 'outward');
        effects.push(id);
      }
    }
  }
}

function undisturbed(plan) {
  const builder = new TranscriptBuilder();
  const effects = [];
  builder.input('Go');
  drive(builder, plan, effects);
  return { builder, effects };
}

function replayed(lines: string[]) {
  const builder = new TranscriptBuilder();
  Object.assign(builder, { state: initialState(), lines: [...lines] });
  for (const [index, line] of lines.entries()) replayLine(builder.state, line, index + 1);
  return builder;
}

test('from every prefix of a transcript, recovery ends as the undisturbed run did and dispatches nothing twice', () => {
  const holds = fc.property(plans, (plan) => {
    const { builder: whole, effects } = undisturbed(plan);
    for (let length = 3; length <= whole.lines.length; length++) {
      const builder = replayed(whole.lines.slice(0, length));
      const dispatched = builder.lines
        .map((line) => JSON.parse(line))
        .filter(({ type }) => type === 'dispatch')
        .map(({ call }) => call);
      drive(builder, plan, dispatched);
      expect(dispatched).toEqual(effects);
      expect(builder.text).toBe(whole.text);
    }
  });
  fc.assert(holds, { seed: 1, numRuns: 40 });
});

test('a stop or a fork at any entry leaves every call paired, and dispatches nothing more', () => {
  const holds = fc.property(plans, (plan) => {
    const { lines } = undisturbed(plan).builder;
    for (let length = 3; length < lines.length; length++) {
      const [stopped, forked] = [replayed(lines.slice(0, length)), replayed(lines.slice(0, length))];
      stopped.add({ type: 'stop', command: 'stop' });
      for (const draft of closingDrafts(forked.state)) forked.add(draft);
      expect(nextStep(forked.state)).toEqual({ do: 'idle' });
      for (const builder of [stopped, forked]) {
        const effects = [];
        drive(builder, plan, effects);
        const { messages } = project(builder.state);
        const calls = messages.flatMap(({ parts = [] }) =>
          parts.filter(({ type }) => type === 'call').map(({ id }) => id),
        );
        expect(messages.filter(({ role }) => role === 'tool').map(({ call }) => call)).toEqual(calls);
        expect(effects).toEqual([]);
      }
    }
  });
  fc.assert(holds, { seed: 2, numRuns: 25 });
});

test('resuming with a snapshot equals resuming without, and a snapshot hides no damage', async () => {
  const folder = useFolder();
  const workspace = workspaceAt(folder, join(folder, 'home'));
  const paths = sessionPaths(workspace, 'built');
  const plain = (value: unknown) => JSON.parse(JSON.stringify(value));
  const holds = fc.asyncProperty(plans, fc.nat(), async (plan, at) => {
    const { builder } = undisturbed(plan);
    const prefix = replayed(builder.lines.slice(0, 2 + (at % (builder.lines.length - 1))));
    const end = { offset: statSync(prefix.save(workspace)).size, line: prefix.lines.length + 1 };
    await writeSnapshot(paths, prefix.state, end);
    builder.save(workspace);

    const loaded = await loadSession(workspace, 'built');
    expect(loaded.checkpoint.end).toEqual(end);
    expect(plain(loaded.state)).toEqual(plain(builder.state));
    writeFileSync(paths.transcript, builder.text.replace('"settings"', '"settlngs"'));
    await expect(loadSession(workspace, 'built')).rejects.toMatchObject({ line: 2 });
  });
  await fc.assert(holds, { seed: 3, numRuns: 30 });
});

test('whatever is done to a line, replay either accepts it or names it', () => {
  const { lines } = undisturbed([{ calls: ['read', 'allowed', 'unknown'], types: true, fails: true }]).builder;
  const CompiledEntry = z.compile(Entry, { strict: true });
  const holds = fc.property(
    fc.nat(lines.length - 1),
    fc.nat(),
    fc.jsonValue({ maxDepth: 2 }),
    (index, field, value) => {
      const entry = JSON.parse(lines[index]);
      const keys = Object.keys(entry);
      const mutated = lines.with(index, JSON.stringify({ ...entry, [keys[field % keys.length]]: value }));
      // Which of the two forms checks a line depends on how many came before it.
      const [plain, compiled] = [Entry, CompiledEntry].map((form) => form.safeParse(JSON.parse(mutated[index])).data);
      expect(JSON.stringify(compiled)).toBe(JSON.stringify(plain));
      try {
        replayed(mutated);
      } catch (error) {
        expect(error instanceof DamagedLine ? error.line > index : error.code === 'NewerFormat').toBe(true);
      }
    },
  );
  fc.assert(holds, { seed: 4, numRuns: 1000 });
});

test("a model's context window is remembered, but not held against the next model", () => {
  const built = new TranscriptBuilder();
  const windowAfter = (model: string, contextWindow?: number) => {
    built.input('Go');
    const digest = projectionDigest(built.state);
    const request = built.add({ type: 'request', id: `r${built.state.seq}`, journal: null, model, digest });
    built.add({ type: 'reply', request, parts: [], finish: 'stop', usage: built.state.usage, contextWindow });
    built.add({ type: 'end', outcome: 'done' });
    return built.state.contextWindow;
  };
  expect(windowAfter('local/small', 4096)).toBe(4096);
  expect(windowAfter('local/small')).toBe(4096);
  expect(windowAfter('local/large')).toBeUndefined();
});

test('the order of keys in a line means nothing, at any depth', () => {
  const built = new TranscriptBuilder();
  const input = { type: 'object', properties: { path: {}, limit: {} } };
  built.input('Go');
  built.add({ type: 'prompt', system: '', tools: [{ name: 'read_file', description: '', input }], sources: [] });
  built.request();
  built.reply('Reading.', ['read_file', { path: 'a.txt', limit: 3 }]);
  built.add({ type: 'result', call: 'c1', text: 'a' });
  built.finish();
  const reversed = (_key, value) =>
    value?.constructor === Object ? Object.fromEntries(Object.entries(value).reverse()) : value;
  const lines = built.lines.map((line) => JSON.stringify(JSON.parse(line, reversed)));
  expect(() => replayed(lines)).not.toThrow();
  expect(() => replayed(lines.map((line) => line.replace('"limit":3', '"limit":4')))).toThrow('I4');
});
