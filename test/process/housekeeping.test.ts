import { readdirSync, statSync } from 'node:fs';
import { expect, test } from 'vitest';
import { statePaths } from '../../router/protocol/state-dir';
import { bytesOf, deleteSessions } from '../../tools/lib/sessions/disk';
import { sessionIds } from '../../tools/lib/sessions/folder';
import { forkSession } from '../../tools/lib/sessions/fork';
import { findMention } from '../../tools/lib/sessions/search';
import { eventually } from '../support/eventually';
import { useSandbox } from '../support/use-sandbox';

test('search sees only what was said, and a deleted session leaves its fork whole', async () => {
  const box = await useSandbox({ script: [{ text: 'Look in C:\\Été (1).txt, or "there".' }] });
  const id = await box.run('Where is it?');
  const { transcript } = box.paths(id);
  const find = (text: string) => findMention(transcript, text, new AbortController().signal);
  expect(await find('c:\\été (1).txt, or "there"')).toMatchObject({ seq: box.entries(id, 'reply')[0].seq });
  expect([await find('read_file'), await find('"type"'), await find('.*')]).toEqual([undefined, undefined, undefined]);
  expect(await bytesOf(box.workspace, id)).toBeGreaterThanOrEqual(statSync(transcript).size);

  const fork = await forkSession(box.workspace, id, box.entries(id).at(-1).seq);
  await deleteSessions(box.workspace, [id]);
  expect(sessionIds(box.workspace)).toEqual([fork]);
  expect((await box.logos('verify', fork)).code).toBe(0);
  await expect(deleteSessions(box.workspace, ['..'])).rejects.toMatchObject({ code: 'UnknownSession' });
});

test('a session that has come to rest leaves no file among those of the running processes', async () => {
  const box = await useSandbox();
  const id = await box.run('Go');
  const left = () => readdirSync(statePaths.run(box.stateDir)).filter((name) => name.includes(id));
  await eventually(() => left().length === 0, 'its lock and its pid to go');
  await deleteSessions(box.workspace, [id]);
  expect(left()).toEqual([]);
});
