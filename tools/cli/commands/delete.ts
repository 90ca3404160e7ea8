/** `logos delete`: deletes sessions with their sub-sessions, and frees their space. */
import type { Command } from 'commander';
import { requirePerson } from '../../lib/config/environment';
import { DELETE_WARNING, deleteSessions, withSubSessions } from '../../lib/sessions/disk';
import { existingSession } from '../../lib/sessions/folder';
import { listSessions } from '../../lib/sessions/list';
import { steer } from '../../lib/sessions/steer';
import { canStop } from '../../lib/transcript/status';
import { currentWorkspace, withBus } from '../context';
import { confirm, Exit, isInteractive, print, printTable, warn } from '../terminal';

export function deleteCommand(program: Command): void {
  program
    .command('delete <id...>')
    .description('delete sessions with their sub-sessions, stopping any that is at work')
    .option('--yes', 'do not ask first')
    .action(async (ids: string[], { yes = false }: { yes?: boolean }) => {
      process.exitCode = await deleteWithConsent(ids, yes);
    });
}

async function deleteWithConsent(ids: string[], yes: boolean): Promise<Exit> {
  requirePerson(process.env, 'delete a session');
  const workspace = currentWorkspace();
  for (const id of ids) existingSession(workspace, id);
  const sessions = withSubSessions(await listSessions(workspace), ids);
  const busy = sessions.filter(canStop);
  if (!yes) {
    printTable(sessions.map(({ id, state, title }) => [id, state, title]));
    print(DELETE_WARNING);
    if (!(isInteractive() && (await confirm(busy.length > 0 ? 'Stop and delete?' : 'Delete?')))) {
      warn('Nothing was deleted. Pass --yes to go ahead.');
      return Exit.needsPerson;
    }
  }
  if (busy.length > 0) await withBus((bus) => Promise.all(busy.map(({ id }) => steer(bus, id, { type: 'stop' }))));
  const deleted = sessions.map(({ id }) => id);
  await deleteSessions(workspace, deleted);
  print(`Deleted ${deleted.join(', ')}.`);
  return Exit.done;
}
