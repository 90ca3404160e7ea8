import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ledgerLines } from '../support/echo';
import { heldCommand } from '../support/gates';
import { eventually } from '../support/sandbox';
import { call } from '../support/scripted-model';
import { midCommand, useSandbox } from '../support/use-sandbox';

const files = { 'edited.txt': 'one\ntwo\nthree\nfour\nfive\nsix\n', 'moved.txt': 'moved', 'deleted.txt': 'deleted' };
const contents = (box) => Object.fromEntries(readdirSync(box.root).map((name) => [name, box.read(name)]));

async function afterFourChanges() {
  const box = await useSandbox({ files });
  const command = heldCommand(box, 'build');
  command.release();
  box.model.script = [
    { calls: Object.keys(files).map((path) => ['read_file', { path }]) },
    call('edit_file', { path: 'edited.txt', old_text: 'one', new_text: 'ONE' }),
    call('write_file', { path: 'created.txt', content: 'created' }),
    { calls: [command.call] },
    call('move_file', { from: 'moved.txt', to: 'there.txt' }),
    call('delete_file', { path: 'deleted.txt' }),
  ];
  const id = await box.run();
  const anchors = box
    .entries(id, 'result')
    .filter(({ anchor }) => anchor)
    .map(({ seq }) => String(seq));
  expect(anchors).toHaveLength(4);
  return { box, id, anchors, changed: contents(box) };
}

test('a whole session is undone after a reboot, with a preview; the model is told, and the undo can be undone', async () => {
  const { box, id, changed } = await afterFourChanges();
  await box.killAll();
  const preview = await box.logos('undo', id);
  expect(preview).toMatchObject({
    code: 3,
    stdout: expect.stringMatching(
      /recreate deleted.txt[\s\S]*remove +created.txt[\s\S]*restore +edited.txt[\s\S]*cannot undo.*held.cjs/,
    ),
  });
  expect(contents(box)).toEqual(changed);

  const { stdout } = await box.logos('undo', id, '--yes');
  expect(contents(box)).toEqual(files);
  expect((await box.logos('undo', id, '--yes')).stdout).toContain('nothing to undo');
  await box.logos('run', 'And now?', '--session', id);
  expect(JSON.stringify(box.model.requests.at(-1).messages.slice(-3))).toMatch(/took back.*edited.txt/);
  await box.logos('undo', id, '--only', stdout.match(/--only (\d+)/)[1], '--yes');
  expect(contents(box)).toEqual(changed);
  expect((await box.logos('verify', id)).code).toBe(0);
});

test('one call, or everything after an entry, is undone alone', async () => {
  const { box, id, anchors } = await afterFourChanges();
  await box.logos('undo', id, '--only', anchors[1], '--yes');
  expect(Object.keys(contents(box))).toEqual(['edited.txt', 'there.txt']);
  await box.logos('undo', id, '--to', anchors[1], '--yes');
  expect(contents(box)).toEqual({
    ...files,
    'edited.txt': files['edited.txt'].replace('one', 'ONE'),
    'created.txt': 'created',
  });
});

test('a later edit elsewhere in the file stays, and an overlap stops and asks', async () => {
  const { box, id } = await afterFourChanges();
  box.write('edited.txt', box.read('edited.txt').replace('six', 'SIX'));
  box.write('created.txt', 'created, then rewritten');
  const before = contents(box);
  expect(await box.logos('undo', id, '--yes')).toMatchObject({
    code: 3,
    stdout: expect.stringMatching(
      /overlap +created.txt, line 1, changed since by you[^\n]*\n +- created, then rewritten/,
    ),
  });
  expect(contents(box)).toEqual(before);
  await box.logos('undo', id, '--yes', '--overlap', 'skip');
  expect(contents(box)).toEqual({
    ...files,
    'edited.txt': files['edited.txt'].replace('six', 'SIX'),
    'created.txt': 'created, then rewritten',
  });
});

test('an undo that is killed halfway is finished', async () => {
  const names = Array.from({ length: 300 }, (_, index) => `${index}.txt`);
  const box = await useSandbox({ script: [{ calls: names.map((path) => ['write_file', { path, content: path }]) }] });
  const id = await box.run();
  const pid = box.pid('files');
  await box.steer(id, { type: 'undo', scope: {} });
  // No pause between looks, so that the kill lands while files are still being removed.
  for (const deadline = Date.now() + 20_000; existsSync(join(box.root, names.at(-1))) && Date.now() < deadline; );
  process.kill(pid, 'SIGKILL');
  await box.killAll();
  expect((await box.logos('resume', id)).code).toBe(0);
  expect(readdirSync(box.root)).toEqual([]);
  expect(box.entries(id, 'result').at(-1).anchor.changes).toHaveLength(300);
});

test('a session at work cannot be undone, and its fork never runs a call that it inherited', async () => {
  const { box, id, command } = await midCommand();
  await expect(box.steer(id, { type: 'undo', scope: {} })).rejects.toMatchObject({ code: 'Busy' });
  await eventually(() => box.entries(id, 'delta').length);
  const original = readFileSync(box.paths(id).transcript);
  for (const type of ['reply', 'dispatch']) {
    const fork = (await box.logos('fork', id, '--at', String(box.entries(id, type)[0].seq))).stdout.trim();
    expect((await box.logos('run', 'Go on', '--session', fork, '--yes')).code).toBe(0);
    expect(box.model.results()).toEqual([expect.stringMatching(type === 'reply' ? /not run/ : /unknown/)]);
  }
  expect(ledgerLines(box)).toEqual(['build']);
  expect(readFileSync(box.paths(id).transcript)).toEqual(original);
  expect(await box.logos('fork', id, '--at', '999')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('no entry 999'),
  });
  command.release();
});
