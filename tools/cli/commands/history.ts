/** Commands that read or rework what sessions have done: sessions, show, verify, undo, fork and attach. */
import { existsSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { type Command, Option } from 'commander';
import { LogosError } from '../../../router/base/errors';
import { readLines, type Visit } from '../../../router/journal/lines';
import { OnOverlap } from '../../../router/protocol/anchor';
import type { Bus } from '../../lib/client/bus';
import { requirePerson } from '../../lib/config/environment';
import { attachSessions, otherWorkspaces } from '../../lib/sessions/attach';
import { existingSession } from '../../lib/sessions/folder';
import { forkSession } from '../../lib/sessions/fork';
import { listSessions, type SessionSummary } from '../../lib/sessions/list';
import { previewUndo, undo } from '../../lib/sessions/undo';
import { verifyFile } from '../../lib/sessions/verify';
import { replayLine } from '../../lib/transcript/replay';
import { initialState } from '../../lib/transcript/state';
import { describeCall } from '../../lib/transcript/wording';
import type { Workspace } from '../../lib/workspace/workspace';
import { currentWorkspace, parseSeq, withBus, withBusIfUp } from '../context';
import { Renderer } from '../render';
import { confirm, drained, Exit, isInteractive, print, printJson, printTable, warn } from '../terminal';

interface UndoOptions {
  to?: number;
  only?: number;
  overlap: OnOverlap;
  yes?: boolean;
}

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
    .command('undo <id>')
    .description("take back a session's edits, newest first")
    .option('--to <seq>', 'only those after this entry', parseSeq)
    .addOption(
      new Option('--only <seq>', 'only this result, which may be that of an undo').argParser(parseSeq).conflicts('to'),
    )
    .addOption(new Option('--overlap <choice>', 'where later edits overlap').choices(OnOverlap.options).default('stop'))
    .option('--yes', 'do not ask after the preview')
    .action(async (id: string, options: UndoOptions) => {
      existingSession(currentWorkspace(), id);
      process.exitCode = await withBus((bus) => takeBack(bus, id, options));
    });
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

async function takeBack(bus: Bus, id: string, { to, only, overlap, yes }: UndoOptions): Promise<Exit> {
  const scope = { after: to, only };
  const { stores, irreversible } = await previewUndo(bus, id, scope);
  const overlaps = new Set(stores.flatMap((store) => store.overlaps));
  const changes = stores.flatMap((store) => store.changes);
  for (const { key, before, after } of changes) {
    const action = after === null ? 'remove' : before === null ? 'recreate' : 'restore';
    print(`${action.padEnd(8)} ${key}${overlaps.has(key) ? '  (overlaps a later change)' : ''}`);
  }
  for (const call of irreversible) print(`cannot undo [${call.seq}] ${describeCall(call)}`, 'yellow');
  if (changes.length === 0) {
    print('There is nothing to undo.');
    return Exit.done;
  }
  if (overlaps.size > 0 && overlap === 'stop') {
    warn(
      'Nothing was undone. Pass "--overlap skip" to leave those as they are, or "--overlap overwrite" to lose the later changes.',
    );
    return Exit.needsPerson;
  }
  requirePerson(bus.env, 'undo a session');
  if (!yes && !(isInteractive() && (await confirm('Undo?')))) {
    warn('Nothing was undone. Pass --yes to go ahead.');
    return Exit.needsPerson;
  }
  for (const { seq } of await undo(bus, id, scope, overlap)) print(`Undone. To redo: logos undo ${id} --only ${seq}`);
  return Exit.done;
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
