/** Commands that read or rework what sessions have done: sessions, show, verify, fork and attach. */
import { existsSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Command } from 'commander';
import { LogosError } from '../../../router/base/errors';
import { readLines, type Visit } from '../../../router/journal/lines';
import { attachSessions, otherWorkspaces } from '../../lib/sessions/attach';
import { existingSession } from '../../lib/sessions/folder';
import { forkSession } from '../../lib/sessions/fork';
import { listSessions, type SessionSummary } from '../../lib/sessions/list';
import { verifyFile } from '../../lib/sessions/verify';
import { replayLine } from '../../lib/transcript/replay';
import { initialState } from '../../lib/transcript/state';
import type { Workspace } from '../../lib/workspace/workspace';
import { currentWorkspace, parseSeq, withBusIfUp } from '../context';
import { Renderer } from '../render';
import { drained, print, printJson, printTable } from '../terminal';

export function historyCommands(program: Command): void {
  program
    .command('sessions')
    .description('list the sessions of this workspace')
    .option('--json')
    .action(({ json }: { json?: boolean }) =>
      withBusIfUp(async (bus, workspace) =>
        (json ? printJson : printSessions)(await listSessions(workspace, bus?.peer), workspace),
      ),
    );
  program.command('show <id>').description('print a transcript, with the number of each entry').action(show);
  program
    .command('verify <id-or-file>')
    .description('check the invariants of a transcript or an event stream')
    .action(verify);
  program
    .command('fork <id>')
    .description('branch a session, and print the id of the new one')
    .requiredOption('--at <seq>', 'the last entry to keep', parseSeq)
    .action(async (id: string, { at }: { at: number }) => print(await forkSession(currentWorkspace(), id, at)));
  program
    .command('attach [old-folder]')
    .description('bring here the sessions of a folder that was renamed')
    .action(attach);
}

function printSessions(sessions: SessionSummary[], workspace: Workspace): void {
  if (sessions.length === 0) {
    print('There are no sessions here yet. Start one with: logos run "PROMPT"');
    if (otherWorkspaces(workspace)[0]?.missing) print('If this folder was renamed, "logos attach" finds its sessions.');
    return;
  }
  // Local time in ISO form. Intl alone would take longer to load than a thousand sessions take to list.
  const localTime = (at: number): string =>
    new Date(at - new Date(at).getTimezoneOffset() * 60_000).toISOString().slice(0, 16).replace('T', ' ');
  const row = ({ id, state, updatedAt, title, reason }: SessionSummary): string[] => [
    id,
    state,
    localTime(updatedAt),
    title + (reason ? ` (${reason.replace(/\s+/g, ' ').slice(0, 120)})` : ''),
  ];
  printTable([['ID', 'STATE', 'UPDATED', 'TITLE'], ...sessions.map(row)]);
}

async function show(id: string): Promise<void> {
  const renderer = new Renderer({ full: true });
  const state = initialState();
  const visit: Visit = (text, { line }) => renderer.entry(replayLine(state, text, line));
  await readLines(existingSession(currentWorkspace(), id).transcript, visit, { durable: true, ready: drained });
}

async function verify(target: string): Promise<void> {
  const isFile = existsSync(target) && statSync(target).isFile();
  const { kind, records, pending, tornBytes } = await verifyFile(
    isFile ? target : existingSession(currentWorkspace(), target).transcript,
  );
  print(
    kind === 'events'
      ? `OK: ${records} events in one order, with one holder for each name.`
      : `OK: ${records} entries, I1-I4 hold.`,
  );
  if (pending.length > 0) print(`Pending at the tail: ${pending.join(', ')}.`);
  if (tornBytes > 0) print(`The last line is torn (${tornBytes} bytes). The next writer sets it aside.`);
}

async function attach(folder: string | undefined): Promise<void> {
  const workspace = currentWorkspace();
  const others = otherWorkspaces(workspace);
  if (folder === undefined) {
    if (others.length === 0) print('No other folder has sessions.');
    else
      printTable([
        ['FOLDER', 'SESSIONS', ''],
        ...others.map(({ root, sessions, missing }) => [root, String(sessions), missing ? 'missing' : '']),
      ]);
    return;
  }
  const from = others.find(({ root }) => root === resolve(folder));
  if (!from)
    throw new LogosError(
      'UnknownSession',
      `${resolve(folder)} has no sessions. "logos attach" lists the folders that do.`,
    );
  print(`Attached ${(await attachSessions(workspace, from)).length} sessions from ${from.root}.`);
}
