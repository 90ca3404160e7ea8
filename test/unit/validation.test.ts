import { expect, test } from 'vitest';
import { findStaleReads } from '../../tools/lib/transcript/validation';

const versions = { api: 1, schema: 2, notes: 3 };
const check = (seen: Record<string, number>) =>
  findStaleReads(
    ['api'],
    Object.entries(seen).map(([key, version]) => ({ key, version })),
    ({ key, version }) => versions[key] === version,
  );

test('a write passes if all that its author saw still holds', () => {
  expect(check(versions)).toBeUndefined();
});

test('a write is refused over another key', () => {
  expect(check({ api: 1, schema: 1 })).toEqual({ code: 'CrossShardStale', stale: [{ key: 'schema', version: 1 }] });
});

test('a stale target decides the code and comes first, and every stale key is listed', () => {
  const { code, stale } = check({ schema: 1, notes: 3, api: 0 });
  expect([code, ...stale.map(({ key }) => key)]).toEqual(['VersionMismatch', 'api', 'schema']);
});
