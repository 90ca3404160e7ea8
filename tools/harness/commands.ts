/** Turns the person's commands into entries. The loop sees them there, as it would after a replay. */

import { LogosError } from '../../router/base/errors';
import { putBlobs } from '../../router/journal/blobs';
import { addRule } from '../lib/approval/rules';
import { loadAccount } from '../lib/changes/load';
import { draftUndo } from '../lib/changes/undo';
import { readConfigOrDefaults } from '../lib/config/config';
import type { Command } from '../lib/contracts/session';
import { isQueued } from '../lib/transcript/invariants';
import { approveIfNowAllowed } from './calls';
import type { Session } from './session';

type CommandOf<Type extends Command['type']> = Extract<Command, { type: Type }>;

export async function handleCommand(session: Session, id: string, command: Command): Promise<void> {
  const { state } = session;
  if (state.commands.includes(id)) return;
  switch (command.type) {
    case 'input':
      input(session, id, command);
      break;
    case 'withdraw':
      if (!isQueued(state, command.input)) {
        throw new LogosError('InvalidArguments', 'That message is no longer queued: it was sent, or taken back.');
      }
      session.record({ ...command, command: id });
      break;
    case 'settings':
      session.record({ ...command, command: id });
      break;
    case 'answer':
      answer(session, id, command);
      break;
    case 'resume':
      resume(session, id, command);
      break;
    case 'stop':
      if (state.turn && !state.turn.stopping) session.record({ type: 'stop', command: id });
      break;
    case 'undo':
      await undo(session, id, command);
      break;
  }
  await approveIfNowAllowed(session, id);
}

function input(session: Session, id: string, { settings, ...message }: CommandOf<'input'>): void {
  const { state, workspace } = session;
  if (!message.text.trim() && !message.attachments?.length && !message.images?.length) {
    throw new LogosError('InvalidArguments', 'The message is empty. Say what the session should do.');
  }
  if (state.settings.mode === undefined) {
    const { model, mode, effort } = readConfigOrDefaults(workspace.home);
    const chosen = JSON.parse(JSON.stringify({ ...state.settings, ...settings }));
    session.record({ type: 'settings', model, mode, effort, ...chosen });
  } else if (settings && Object.values(settings).some((value) => value !== undefined))
    session.record({ type: 'settings', ...settings });
  session.record({ ...message, command: id });
}

function resume(session: Session, id: string, command: CommandOf<'resume'>): void {
  const { turn, ended, unfinished, calls, lastCall } = session.state;
  if (ended && ended.outcome !== 'done' && !command.automatic) {
    const resumed = unfinished && calls.length === 0 ? [{ id: `c${lastCall + 1}`, ...unfinished }] : undefined;
    session.record({ ...command, command: id, calls: resumed });
  } else if (turn && command.yes) session.record({ ...command, command: id });
  session.resumed.emit();
}

function answer(session: Session, id: string, command: CommandOf<'answer'>): void {
  const { question, calls } = session.state;
  if (question?.seq !== command.ask) throw new LogosError('NotAsked', 'That question is no longer open.');
  const call = calls.find((open) => open.id === question.call);
  if (command.yes && command.rule && call)
    addRule(session.workspace, { tool: call.name, rule: command.rule }, session.peer.table);
  session.record({ ...command, command: id });
}

async function undo(session: Session, id: string, { scope, ...choice }: CommandOf<'undo'>): Promise<void> {
  const { state, workspace } = session;
  await session.synced();
  const { seq } = state;
  const busy = (who: string): LogosError =>
    new LogosError('Busy', `${who} is in the middle of a turn. Stop it, or let it finish, and then undo.`);
  if (state.turn || state.calls.length > 0) throw busy('The session');
  const account = await loadAccount(workspace, session.id, scope);
  const working = account.family.children.find(({ isWorking }) => isWorking);
  if (working) throw busy(`Its sub-session ${working.session}`);
  const { entry, contents } = await draftUndo({ ...account, session: session.id, scope }, choice);
  await putBlobs(session.paths.blobs, contents);
  if (!entry || state.commands.includes(id)) return;
  if (state.seq !== seq) throw busy('The session');
  const calls = entry.calls.map((call, index) => ({ id: `c${state.lastCall + index + 1}`, ...call }));
  session.record({ ...entry, command: id, calls });
}
