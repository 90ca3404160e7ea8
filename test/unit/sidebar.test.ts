import { describe, expect, test } from 'vitest';
import { nodeName, withTitles } from '../../extension/names';
import { BroadcastLog, numberOf, summarize } from '../../extension/sidebar/broadcast-log';
import { ReceiptFold } from '../../extension/sidebar/receipt-fold';
import { rivalId } from '../../tools/lib/config/servers/names';

const stamped = (events) => events.map((event, index) => ({ epoch: 3, seq: index + 1, at: index, ...event }));
const online = (id: string, pid: number, ...names: string[]) => ({
  type: 'online',
  id,
  node: { id, pid, provides: names.map((name) => ({ name, kind: 'tool' })) },
});
const refusal = (capability: string, claimant: string, holder?: string, more = {}) => ({
  type: 'rejected',
  capability,
  claimant: { id: claimant, pid: 2 },
  holder: holder ? { id: holder, pid: 1 } : null,
  reason: 'conflict',
  ...more,
});

describe('a receipt', () => {
  function groupsOf(...events) {
    const fold = new ReceiptFold();
    for (const event of stamped(events)) if (fold.wants(JSON.stringify(event))) fold.add(event);
    return [...fold.groups.values()];
  }
  const outcomes = (...events) => groupsOf(...events).map(({ resolution }) => resolution ?? 'stands');
  const listed = (...servers) => ({ type: 'state', id: 'supervisor', state: { servers } });
  const holds = (source: string, state = 'running', name = 'notes') => ({ id: `mcp:${name}`, name, source, state });
  const rival = (source: string, state = 'conflict') => ({ ...holds(source, state), id: rivalId('notes', source) });
  const taken = (source: string) => refusal('mcp:notes', rivalId('notes', source), 'mcp:notes');
  const contested = [taken('b'), listed(holds('a'), rival('b'))];

  test('that was handed over stays so after a restart without the claimant', () => {
    const refused = refusal('weather', 'second', 'first', { waiting: true });
    const later = [{ type: 'offline', id: 'second', reason: 'left' }, { type: 'epoch' }, online('first', 9, 'weather')];
    expect(outcomes(refused)).toEqual(['stands']);
    expect(outcomes(refused, online('second', 2, 'weather'), ...later)).toEqual(['handed over']);
  });

  test("is not settled by the holder's restart, even if the two share an id", () => {
    expect(outcomes(refusal('weather', 'twin', 'twin'), online('twin', 1, 'weather'))).toEqual(['stands']);
    const left = [refusal('weather', 'second', 'first'), { type: 'offline', id: 'first', reason: 'left' }];
    expect(outcomes(...left)).toEqual(['name is free']);
    expect(outcomes(...left, online('first', 9, 'weather'))).toEqual(['stands']);
    expect(outcomes(...left, online('second', 9, 'forecast'))).toEqual(['accepted later']);
  });

  test('waits for the name only while the router that queued it lives', () => {
    const refused = refusal('weather', 'second', 'first', { waiting: true });
    expect([groupsOf(refused)[0].waiting, groupsOf(refused, { type: 'epoch' })[0].waiting]).toEqual([true, false]);
  });

  test('of a rival server is settled by a hand-over with no second warning, whichever event comes first', () => {
    const swapped = listed(holds('b'), rival('a'));
    for (const order of [
      [taken('a'), swapped],
      [swapped, taken('a')],
    ]) {
      expect(outcomes(...contested, ...order)).toEqual(['handed over', 'gave up the name']);
      // A new supervisor files every standing refusal again.
      expect(outcomes(...contested, ...order, swapped, taken('a'))).toEqual(['handed over', 'gave up the name']);
      expect(outcomes(...contested, ...order, ...contested)).toEqual(['handed over', 'gave up the name']);
    }
  });

  test('of a rival server is settled when it is renamed or turned off, and stands again when the clash is back', () => {
    const renamed = listed(holds('a'), holds('b', 'running', 'memos'));
    expect(outcomes(...contested)).toEqual(['stands']);
    expect(outcomes(...contested, renamed)).toEqual(['no longer listed']);
    expect(outcomes(...contested, listed(holds('a'), rival('b', 'declined')))).toEqual(['turned off']);
    expect(outcomes(...contested, renamed, ...contested)).toEqual(['stands']);
  });

  test('for consent follows its own listing, and not another that takes the name', () => {
    const asked = [refusal('mcp:notes', 'mcp:notes', undefined, { reason: 'consent' }), listed(holds('a', 'consent'))];
    expect(outcomes(...asked, listed(holds('a')), listed(holds('a', 'stopped')))).toEqual(['allowed']);
    expect(outcomes(...asked, listed(holds('b')))).toEqual(['no longer listed']);
  });
});

describe('broadcasts', () => {
  const state = { type: 'state', id: 'session:0123456789', state: { state: 'running' } };
  const events = stamped([online('files', 1), state, state, online('shell', 2), ...Array(12).fill(state)]);
  const titles = (id: string) => (id === '0123456789' ? 'Fix the cart' : undefined);
  function logOf(filter: string, until?) {
    const log = new BroadcastLog(filter, (id) => nodeName(id, titles), until);
    for (const event of events) log.add(event);
    return { missed: log.missed, groups: log.groups.map(({ first, count }) => `${numberOf(first)}×${count}`) };
  }

  test('fold each run of state events where it stands', () => {
    expect(logOf('').groups).toEqual(['3.1×1', '3.2×2', '3.4×1', '3.5×12']);
  });

  test('are filtered by their exact number or by a title, also while paused', () => {
    expect(logOf('3.1').groups).toEqual(['3.1×1']);
    expect(logOf('3.16').groups).toEqual(['3.16×1']);
    expect(logOf('CART running', events[3])).toEqual({ groups: ['3.2×1', '3.3×1'], missed: 12 });
  });

  test('call an end by a shutdown no loss', () => {
    const { verb, icon } = summarize({ type: 'offline', id: 'files', reason: 'lost', shutdown: true });
    expect([verb, icon[1]]).toEqual(['shut down', undefined]);
  });

  test('name sessions by title, and leave paths and unknown ids alone', () => {
    expect(withTitles('session:0123456789 and 0123456789, not abcdef0123 or s/0123456789/log', titles)).toBe(
      '“Fix the cart” and “Fix the cart”, not abcdef0123 or s/0123456789/log',
    );
    expect(['mcp:notes@66491161', 'editor:a1b2c3', 'cli'].map((id) => nodeName(id, titles))).toEqual([
      'notes',
      'editor window',
      'cli',
    ]);
  });
});
