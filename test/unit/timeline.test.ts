import fc from 'fast-check';
import { expect, test } from 'vitest';
import { CallFold, ProcessFold } from '../../extension/timeline/lanes';
import { activity, stacked, ticks } from '../../media/timeline/scale';

const online = (id: string, pid: number) => ({ type: 'online', id, node: { id, pid, role: 'tool' } });
const offline = (id: string, reason: string) => ({ type: 'offline', id, reason });
const epoch = (pid: number) => ({ type: 'epoch', pid });

function lanesOf(events) {
  const processes = new ProcessFold();
  for (const [at, event] of events.entries()) processes.add({ ...event, at });
  return processes.lanes;
}
const marksOf = (events, id: string) =>
  lanesOf(events)
    .get(id)
    .marks.map(({ kind }) => kind);

test("a router's death ends no life but its own", () => {
  const events = [epoch(1), online('files', 2), epoch(3), online('files', 2)];
  expect(marksOf(events, 'router')).toEqual(['death', 'restart']);
  expect(lanesOf(events).get('files')).toEqual({ lives: [{ from: 1, pid: 2 }], marks: [] });
});

test('a process that leaves on purpose has not died, nor has the router that saw all leave', () => {
  const events = [epoch(1), online('files', 2), offline('files', 'left'), epoch(3), online('files', 4)];
  expect([marksOf(events, 'router'), marksOf(events, 'files')]).toEqual([[], []]);
});

test('whatever part of a stream is read, the lives on a lane never overlap, and a restart follows a death', () => {
  const [id, pid] = [fc.constantFrom('a', 'b'), fc.integer({ min: 1, max: 4 })];
  const event = fc.oneof(
    pid.map(epoch),
    fc.tuple(id, pid).map((args) => online(...args)),
    fc.tuple(id, fc.constantFrom('left', 'lost', 'hung', 'replaced')).map((args) => offline(...args)),
  );
  const holds = fc.property(fc.array(event, { maxLength: 40 }), (events) => {
    for (const { lives, marks } of lanesOf(events).values()) {
      const times = lives.flatMap(({ from, to = Number.POSITIVE_INFINITY }) => [from, to]);
      expect(times).toEqual(times.toSorted((a, b) => a - b));
      expect(marks.map(({ kind }) => kind).join(' ')).toMatch(/^(death restart ?)*(death)?$/);
    }
  });
  fc.assert(holds, { seed: 1 });
});

test('the latest activity leaves out what came before a lull', () => {
  const calls = [1000, 9_000_000, 9_010_000].map((from) => ({ from, to: from + 500 }));
  const { from, to } = activity({ now: 20_000_000, lanes: [{ lives: [], marks: [], calls }] });
  expect([from > 8_990_000, from < 9_000_000, to > 9_010_500, to < 9_020_000]).toEqual([true, true, true, true]);
});

test('any range has a few ticks, all inside it', () => {
  const holds = fc.property(fc.nat(), fc.integer({ min: 5, max: 2e9 }), (from, length) => {
    const found = ticks({ from, to: from + length });
    expect(found.length).toBeGreaterThan(0);
    expect(found.length).toBeLessThan(8);
    expect(found.filter(({ at }) => at < from || at > from + length)).toEqual([]);
  });
  fc.assert(holds, { seed: 1 });
});

test('a shutdown is no death, also for a process whose end only the next router records', () => {
  const ended = { ...offline('files', 'lost'), shutdown: true };
  const events = [epoch(1), online('files', 2), online('shell', 3), ended, epoch(4), offline('shell', 'lost')];
  expect(['router', 'files', 'shell'].flatMap((id) => marksOf(events, id))).toEqual([]);
});

test('what died while no router ran is dated when the last router was last alive, and does not run through the gap', () => {
  const processes = new ProcessFold();
  for (const [at, event] of [
    [0, epoch(1)],
    [1, online('files', 2)],
    [130_000, { ...epoch(3), lastAlive: 10_000 }],
    [130_001, offline('files', 'lost')],
  ])
    processes.add({ ...event, at });
  for (const { lives, marks } of processes.lanes.values()) {
    expect([lives[0].to, marks[0]]).toMatchObject([10_000, { at: 10_000, text: expect.stringContaining('2 min') }]);
  }
});

test('a call whose outcome is unknown, or that was stopped, has not failed', () => {
  const calls = new CallFold('s');
  const entries = [
    ...['c1', 'c2', 'c3'].map((call) => ({ type: 'dispatch', call })),
    { type: 'ask', kind: 'unknown', call: 'c1' },
    { type: 'result', call: 'c2', isError: true },
    { type: 'stop' },
    { type: 'result', call: 'c3', isError: true },
  ];
  for (const [at, entry] of entries.entries()) calls.add({ ...entry, at, seq: at + 1 });
  expect(calls.spans.map(({ outcome }) => outcome)).toEqual(['unknown', 'failed', 'stopped']);
});

test('no call is drawn over another', () => {
  const span = fc.tuple(fc.nat(50), fc.option(fc.integer({ min: 1, max: 20 })));
  const holds = fc.property(fc.array(span), (spans) => {
    const drawn = stacked(spans.map(([from, length]) => ({ from, to: length === null ? undefined : from + length })));
    const covers = (a, b) => a !== b && a.row === b.row && a.from <= b.from && b.from < (a.to ?? 100);
    expect([drawn.length, drawn.some((a) => drawn.some((b) => covers(a, b)))]).toEqual([spans.length, false]);
  });
  fc.assert(holds, { seed: 1 });
});
