import { execFileSync } from 'node:child_process';
import { mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test } from 'vitest';
import manifest from '../../package.json';
import { createSession, sessionIds } from '../../tools/lib/sessions/folder';
import { rootsOf, workspaceAt } from '../../tools/lib/workspace/workspace';
import { eventually } from '../support/sandbox';
import { useEditor } from './support/editor';
import { removeSessions } from './support/tasks';

let moved: string;
const editor = await useEditor({
  // Two roots, the first of which had another name when it got its session.
  prepare({ folder, root, home }) {
    const [old, library, workspace] = ['old', 'library', 'both.code-workspace'].map((name) => join(folder, name));
    for (const made of [old, library]) mkdirSync(made);
    moved = createSession(workspaceAt(old, home));
    renameSync(old, root);
    writeFileSync(workspace, JSON.stringify({ folders: [{ path: root }, { path: library }] }));
    return { workspace };
  },
});
const { box } = editor;

// The window has not opened the sidebar, so only the terminal can start the bus.
await editor.command('Logos: Show Extension Log');
await box.logos('up');
await eventually(() => box.events().some(({ type, id }) => type === 'online' && id.startsWith('editor:')));
await editor.openSidebar();
afterEach(() => removeSessions(box));

test('a window that joins a bus that a terminal started tells it of every root', () => {
  expect(rootsOf(box.workspace)).toEqual([box.root, join(box.folder, 'library')]);
});

test('the sessions of a renamed folder are offered, and attached', async () => {
  await editor.view('Sessions').getByText('Attach its sessions').click();
  await editor.pick(/old.*1 session · the folder is gone/);
  await editor.press(editor.dialog, 'Move');
  await editor.row('Sessions', 'New session').waitFor();
  expect(sessionIds(box.workspace)).toEqual([moved]);
});

test('a second window shares the bus and its sessions, with no rejection, and neither is told to forward a port of the bus', async () => {
  const router = box.pid('router');
  const second = await editor.newWindow({ workspace: join(box.folder, 'both.code-workspace') });
  await second.openSidebar();
  await second.row('Capabilities', `pid ${router}`).waitFor();
  const id = await box.run('Shared work');
  await box.logos('fork', id, '--at', '3');
  for (const window of [editor, second]) await window.row('Sessions', 'Shared work (fork)').waitFor();
  expect(box.events().filter(({ type }) => type === 'rejected')).toEqual([]);

  const ignored = Object.keys(manifest.contributes.configurationDefaults['remote.portsAttributes']);
  const [first, last] = ignored[0].split('-').map(Number);
  const { peer } = await box.bus();
  const commandOf = (pid) => execFileSync('ps', ['-ww', '-o', 'args=', '-p', String(pid)], { encoding: 'utf8' });
  const listening = peer.table.nodes.filter(({ port, presence }) => port && presence !== 'lost');
  const forwarded = listening.filter(
    ({ port, pid }) => (port < first || port > last) && !commandOf(pid).match(ignored[1]),
  );
  expect(listening.filter(({ id }) => id.startsWith('buffers:'))).toHaveLength(2);
  expect(forwarded).toEqual([]);
});
