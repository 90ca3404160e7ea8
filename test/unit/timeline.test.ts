import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ProcessFold } from '../../extension/timeline/lanes';
import { activity, ticks } from '../../media/timeline/scale';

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
