import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { restartProgram } from '../../tools/lib/contracts/supervisor';
import { adoption, changeInPlace, removal } from '../chaos/lifecycle';
import { trial } from '../chaos/scenario';
import { joined, launchPart, startPart } from '../support/examples';
import { receipt, receipts } from '../support/mcp';
import { eventually } from '../support/sandbox';
import { useSandbox } from '../support/use-sandbox';

const top = { name: 'top', tool: 'top', word: 'top', requires: { base: '^1.0.0' } };

test.each(Object.entries({ adoption, removal, changeInPlace }))(
  "the paper's scenario %s holds",
  async (_, scenario) => {
    expect((await scenario(trial(1, 0.1))).filter(({ ok }) => !ok)).toEqual([]);
  },
);

test('a node waits for its requirement, says for what, wakes, and moves to a replacement of the right version', async () => {
  const box = await useSandbox();
  const { peer } = await box.bus();
  await startPart(box, top);
  const reasons = [];
  const waiting = peer.call('top', {}, { findTimeoutMs: 60_000, onWaiting: (reason) => reasons.push(reason) });
  const first = await startPart(box, { name: 'a', tool: 'base' });
  expect(await waiting).toBe('top on old');
  expect(reasons[0]).toBe('tool:top, which provides top, waits for base');

  await startPart(box, { name: 'b', tool: 'base', word: 'new', version: '1.4.0', onConflict: 'replace' });
  expect(await peer.call('top')).toBe('top on new');
  expect((await first.done).code).toBe(0);

  await startPart(box, { name: 'c', tool: 'base', version: '2.0.0', onConflict: 'replace' });
  expect((await receipt(box, 'version')).message).toContain('requires base ^1.0.0, but tool:c provides 2.0.0');
  expect((await box.logos('status')).stdout).toContain('(waits for base)');
  await expect(startPart(box, { ...top, name: 'late', tool: 'late' })).rejects.toThrow('Update one of them');
});

test('a provider that leaves lets its dependents finish first, and then its own calls', async () => {
  const box = await useSandbox();
  const { peer } = await box.bus();
  const [base] = await Promise.all([startPart(box, { name: 'base', tool: 'base' }), startPart(box, top)]);
  let begun = 0;
  const onProgress = () => begun++;
  const dependent = peer.call('top', { untilFile: 'first' }, { onProgress });
  const own = peer.call('base_stamp', { untilFile: 'second' }, { onProgress });
  await eventually(() => begun === 2);
  const told = (type) => box.events().some((event) => event.type === type && event.id === 'tool:base');

  if (process.platform === 'win32') peer.dismiss('tool:base');
  else base.child.kill('SIGTERM');
  await eventually(() => told('leaving'));
  expect(told('offline')).toBe(false);
  box.write('first', '');
  expect(await dependent).toBe('top on old');
  await eventually(() => told('offline'));
  box.write('second', '');
  expect(await own).toBe('old');
  expect((await base.done).code).toBe(0);
});

test('a rival fails, waits with a receipt or stands by without one, and is handed the name or inherits it', async () => {
  const box = await useSandbox();
  const { peer } = await box.bus();
  const rival = (name, onConflict?) => launchPart(box, { name, tool: 'prize', word: name, onConflict });
  await joined(box, 'tool:holder', rival('holder'));
  const [failing, standby, waiting] = [rival('failing'), rival('standby', 'standby'), rival('waiting', 'wait')];
  expect((await failing.done).stderr).toContain('prize is held by tool:holder');
  await receipt(box, 'conflict', 2);

  // One that has given up cannot be the successor, so this changes nothing.
  peer.dismiss('tool:holder', 'tool:failing');
  peer.dismiss('tool:holder', 'tool:waiting');
  await joined(box, 'tool:waiting', waiting);
  expect(await peer.call('prize')).toBe('waiting');
  waiting.child.kill('SIGKILL');
  await joined(box, 'tool:standby', standby);
  expect(await peer.call('prize')).toBe('standby');
  expect(
    receipts(box)
      .map(({ claimant }) => claimant.id)
      .sort(),
  ).toEqual(['tool:failing', 'tool:waiting']);
});

test('a replacement under another name writes a store only once its predecessor has finished', async () => {
  const box = await useSandbox();
  const { peer } = await box.bus();
  await startPart(box, { name: 'a', tool: 'part' });
  let begun = false;
  const finishing = peer.call('part_stamp', { untilFile: 'go' }, { onProgress: () => (begun = true) });
  await eventually(() => begun);
  await startPart(box, { name: 'b', tool: 'part', word: 'new', onConflict: 'replace' });
  const adding = peer.call('part_add', { key: 'n', by: 1 });
  for (const _ of [1, 2, 3]) expect(await peer.call('part')).toBe('new');
  expect(existsSync(join(box.root, 'n'))).toBe(false);
  box.write('go', '');
  expect(await Promise.all([finishing, adding])).toEqual(['old', 'new']);
});

test('restarting a built-in tool under load fails no call', async () => {
  const box = await useSandbox({ files: { 'a.txt': 'alpha' } });
  const { peer } = await box.bus();
  const before = box.pid('files');
  const serving = () => peer.table.nodes.find(({ id }) => id === 'files').pid;
  const reader = async () => {
    while (serving() === before) expect((await peer.call('read_file', { path: 'a.txt' })).text).toContain('alpha');
  };
  await Promise.all([reader(), reader(), reader(), peer.request(restartProgram, { id: 'files' })]);
});
