import { expect, test } from 'vitest';
import { Ledger, type Shard } from '../../tools/shards/ledger';
import { ShardRejection } from '../../tools/shards/rejection';
import { commit, create, read, type Transaction } from '../../tools/shards/rules';

type Step = [agent: string, action: string, key: string];

/** Every merge of the programs that keeps the order of each. */
function* interleavings(programs: Step[][], done: Step[] = []): Generator<Step[]> {
  if (programs.every((program) => program.length === 0)) yield done;
  for (const [index, [step, ...rest]] of programs.entries()) {
    if (step) yield* interleavings(programs.with(index, rest), [...done, step]);
  }
}

const programOf = (agent: string, text: string) => text.split(', ').map((step) => [agent, ...step.split(' ')] as Step);

/**
 * Runs a schedule on the real rules, beside what each agent holds and what is true. A commit must land if, and only if,
 * all that its agent holds is true, which makes the commits equal to whole transactions run one after another.
 */
function play(schedule: Step[], outcomes: Set<string>) {
  const ledger = new Ledger();
  const draft: Transaction = { ledger, record: (event) => ledger.apply(event, { at: 0, position: 0 }) };
  const truth = new Map(['x', 'y', 'z'].map((key) => [key, { version: 0, content: key }]));
  const held = { a: new Map(), b: new Map(), c: new Map() };
  for (const key of truth.keys())
    create(draft, { key, content: key, id: key, goal: '', owner: null, agent: null, reads: [] });

  for (const [index, [agent, action, key]] of schedule.entries()) {
    const mine: Map<string, number> = held[agent];
    if (action === 'read') {
      const shard = read(draft, key, agent) as Shard;
      if (shard.content !== truth.get(key).content) return `step ${index} read ${shard.content}`;
      mine.set(key, shard.version);
      continue;
    }
    const expected = mine.get(key) ?? 0;
    const relied = new Map(mine).set(key, expected);
    const stale = [...relied].filter(([name, version]) => truth.get(name).version !== version).map(([name]) => name);
    const content = `${agent} at step ${index}`;
    const answer = commit(draft, { key, content, agent, expected, reads: [] });
    const listed = answer instanceof ShardRejection ? answer.stale.map((entry) => entry.key) : [];
    if (listed.sort().join() !== stale.sort().join()) return `step ${index} found [${listed}] stale, not [${stale}]`;
    outcomes.add(answer instanceof ShardRejection ? answer.error : 'landed');
    if (answer instanceof ShardRejection) continue;
    truth.set(key, { version: expected + 1, content });
    mine.set(key, answer.version);
  }
  const isLost = ([key, { version, content }]) =>
    ledger.shards.get(key).content !== content || ledger.shards.get(key).version !== version;
  return [...truth].some(isLost) ? 'an update was lost' : undefined;
}

test.each([
  {
    name: 'write skew around a ring',
    programs: ['read x, read y, commit x', 'read y, read z, commit y', 'read z, read x, commit z'],
    count: 1680,
  },
  {
    name: 'retries, second commits and a blind write',
    programs: [
      'read x, commit x, read x, commit x',
      'read x, read y, commit y, commit x',
      'commit z, read y, commit y, commit z',
    ],
    count: 34_650,
  },
])('in every interleaving of three agents, exactly the current commits land: $name', ({ programs, count }) => {
  const outcomes = new Set<string>();
  let played = 0;
  for (const schedule of interleavings(programs.map((text, index) => programOf('abc'[index], text)))) {
    const fault = play(schedule, outcomes);
    if (fault) expect.fail(`${fault} in ${schedule.map((step) => step.join(' ')).join('; ')}`);
    played++;
  }
  expect(played).toBe(count);
  expect([...outcomes]).toEqual(expect.arrayContaining(['landed', 'CrossShardStale']));
});
