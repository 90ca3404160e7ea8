/** Each folder `test/fixtures/state-VERSION` was written by that release, and every later one must open it. */
import { cpSync, existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { forkSession } from '../../tools/lib/sessions/fork';
import { listSessions } from '../../tools/lib/sessions/list';
import { verifyFile } from '../../tools/lib/sessions/verify';
import { workspaceFile } from '../../tools/lib/workspace/workspace';
import { mounts, receipts, serverVariables, textOf } from '../support/mcp';
import { shardService } from '../support/shards';
import { useSandbox } from '../support/use-sandbox';

const FIXTURES = 'test/fixtures';

async function restore(fixture: string) {
  const box = await useSandbox();
  Object.assign(box.env, serverVariables(box));
  cpSync(join(FIXTURES, fixture, 'project'), box.root, { recursive: true });
  cpSync(join(FIXTURES, fixture, 'state'), box.stateDir, { recursive: true });
  // Only the root changes, since the project now lies elsewhere.
  const workspace = JSON.parse(readFileSync(workspaceFile(box.stateDir), 'utf8'));
  writeFileSync(workspaceFile(box.stateDir), JSON.stringify({ ...workspace, root: box.root }));
  return box;
}

describe.each(readdirSync(FIXTURES).filter((name) => name.startsWith('state-')))('%s', (fixture) => {
  test('its sessions are listed, verified, resumed and undone', async () => {
    const box = await restore(fixture);
    const sessions = await listSessions(box.workspace);
    expect(Object.fromEntries(sessions.map(({ title, state }) => [title, state]))).toEqual({
      Edit: 'idle',
      Undone: 'idle',
      Compacted: 'idle',
      Stalled: 'stalled',
    });
    const ids = Object.fromEntries(sessions.map(({ title, id }) => [title, id]));

    await box.steer(ids.Stalled, { type: 'resume' });
    await box.reaches(ids.Stalled, 'idle');
    expect(box.model.results()).toEqual([expect.stringContaining('slow ended')]);
    expect(box.read('runs.txt')).toBe('ran\n');

    await box.steer(ids.Compacted, { type: 'input', text: 'More' });
    await box.reaches(ids.Compacted, 'idle');
    expect(JSON.stringify(box.model.requests.at(-1).messages)).toContain('THE SUMMARY');

    const edited = box.read('notes.txt');
    expect(await box.logos('undo', ids.Edit, '--yes')).toMatchObject({ code: 0 });
    expect(box.read('notes.txt')).toBe(edited.replace('second draft', 'first draft'));
    expect(edited).toContain('second draft');

    expect(existsSync(join(box.root, 'gone.txt'))).toBe(false);
    const undo = box.entries(ids.Undone, 'result').at(-1).seq;
    expect(await box.logos('undo', ids.Undone, '--only', `${undo}`, '--yes')).toMatchObject({ code: 0 });
    expect(box.read('gone.txt')).toBe('héllo\n');

    const fork = await forkSession(box.workspace, ids.Edit, box.entries(ids.Edit).length);
    for (const id of [...Object.values(ids), fork]) await verifyFile(box.paths(id).transcript);
  });

  test('its receipts, rules, consent, shards and deliveries hold', async () => {
    const box = await restore(fixture);
    expect(receipts(box)).toMatchObject([{ capability: 'mcp:allowed' }, { capability: 'mcp:unasked' }]);
    expect((await box.logos('rules')).stdout).toContain('npm test');
    expect(await textOf(box, 'allowed__say')).toBe('hello');
    expect(await mounts(box)).toMatchObject([{ name: 'allowed' }, { name: 'unasked', state: 'consent' }]);

    const shards = await shardService(box);
    expect((await shards.read('database')).body).toMatchObject({ version: 1, content: 'PostgreSQL' });
    expect((await shards.commit('writer', 'migration', 0, 'For SQLite')).body.error).toBe('CrossShardStale');
    await verifyFile(join(box.stateDir, 'events.jsonl'));
  });
});

test.each([
  ['workspace.json', ['run', 'Go']],
  ['approvals.json', ['rules', '--add', 'make']],
  ['mounts.json', ['consent', 'unasked']],
  ['shards/log.jsonl', ['shards']],
  ['events.jsonl', ['up']],
])('%s from a newer Logos is refused untouched', async (file, command) => {
  const box = await restore('state-0.1.0');
  const path = join(box.stateDir, file);
  const newer = readFileSync(path, 'utf8').replaceAll('"format":1', '"format":99');
  writeFileSync(path, newer);
  expect(await box.logos(...command)).toMatchObject({ code: 1, stderr: expect.stringContaining('newer Logos') });
  expect(readFileSync(path, 'utf8')).toBe(newer);
});

test('a workspace from a newer Logos troubles no other', async () => {
  const box = await useSandbox();
  box.write(workspaceFile(`${box.stateDir}-other`), '{"format":99}');
  expect(await box.logos('sessions')).toMatchObject({ code: 0, stderr: '' });
});
