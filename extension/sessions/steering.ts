/** Resume, Stop, Approve and Deny. */
import * as vscode from 'vscode';
import { LogosError } from '../../router/base/errors';
import type { Command } from '../../tools/lib/contracts/session';
import type { SessionSummary } from '../../tools/lib/sessions/list';
import { loadSession } from '../../tools/lib/sessions/load';
import { steer } from '../../tools/lib/sessions/steer';
import type { OpenCall, OpenQuestion } from '../../tools/lib/transcript/state';
import { canResume, canStop } from '../../tools/lib/transcript/status';
import { argumentLines, argumentText } from '../../tools/lib/transcript/wording';
import type { Host } from '../host';
import { chooseSession, type SessionArgument } from './choose';

/** `ask` is the question that the person was looking at. */
type AnswerArgument = SessionArgument | { id: string; ask?: number };

/** As much as a notification shows without being expanded. */
const NOTIFICATION_CHARACTERS = 100;
const DIALOG_CHARACTERS = 1500;

export async function send(host: Host, session: string, command: Command): Promise<void> {
  await vscode.window.withProgress({ location: { viewId: 'logos.sessions' } }, async () => {
    // These need no tool, so on a running bus they neither wait for one nor start one that was stopped.
    const bus = await (command.type === 'stop' || command.type === 'settings' ? host.connectIfDown() : host.connect());
    await steer(bus, session, command);
    await host.sessions.refresh();
  });
}

export function registerSteering(host: Host): void {
  host.rowCommand('logos.resume', async (argument: SessionArgument) => {
    const id = await chooseSession(host, argument, { among: canResume, none: 'No session needs to be resumed.' });
    if (id) await send(host, id, { type: 'resume' });
  });
  host.rowCommand('logos.stop', async (argument: SessionArgument) => {
    const id = await chooseSession(host, argument, { among: canStop, none: 'No session is at work.' });
    if (id) await send(host, id, { type: 'stop' });
  });
  host.command('logos.resumeAll', () => sendToAll(host, ({ state }) => state === 'stalled', { type: 'resume' }));
  host.command('logos.stopAll', () => sendToAll(host, canStop, { type: 'stop' }));
  host.rowCommand('logos.approve', (argument: AnswerArgument) => answer(host, argument, true));
  host.rowCommand('logos.deny', (argument: AnswerArgument) => answer(host, argument, false));
}

/** One session that fails does not hold up the others. */
async function sendToAll(host: Host, among: (session: SessionSummary) => boolean, command: Command): Promise<void> {
  await host.sessions.refresh();
  const chosen = host.sessions.all.filter(among);
  if (chosen.length === 0) void vscode.window.showInformationMessage(`There is no session to ${command.type}.`);
  await Promise.all(chosen.map(({ id }) => send(host, id, command).catch(host.showError)));
}

async function answer(host: Host, argument: AnswerArgument, yes: boolean): Promise<void> {
  const among = ({ question }: SessionSummary): boolean => question?.kind === 'approval';
  const id = await chooseSession(host, argument, { among, none: 'No session is waiting for approval.' });
  if (!id) return;
  const seen = typeof argument === 'object' && 'ask' in argument ? argument.ask : undefined;
  const { question, calls } = (await loadSession(host.workspace, id)).state;
  if (question?.kind !== 'approval' || (seen !== undefined && seen !== question.seq)) {
    throw new LogosError('NotAsked', 'That approval is no longer open.');
  }
  const call = calls.find((open) => open.id === question.call);
  const informed = seen !== undefined && reasonShowsWholeCall(question, call);
  if (yes && !informed && !(await confirm(id, question, call))) return;
  await send(host, id, { type: 'answer', ask: question.seq, yes });
}

/** Whether the question's one line holds all that the call would do. */
function reasonShowsWholeCall({ reason }: OpenQuestion, call: OpenCall | undefined): boolean {
  const texts = Object.values(call?.args ?? {}).map(argumentText);
  return (
    reason.length <= NOTIFICATION_CHARACTERS && !reason.includes('\n') && texts.every((text) => reason.includes(text))
  );
}

/** Nothing is approved unseen: a call that does not fit a dialog is shown in its session instead. */
async function confirm(session: string, { seq, reason }: OpenQuestion, call: OpenCall | undefined): Promise<boolean> {
  const detail = argumentLines(call?.args ?? {}).join('\n');
  if (detail.length > DIALOG_CHARACTERS || detail.split('\n').length > 20) {
    await vscode.commands.executeCommand('logos.openSession', session, seq);
    return false;
  }
  const message = call ? `Approve this call to ${call.name}?` : reason;
  return (await vscode.window.showWarningMessage(message, { modal: true, detail }, 'Approve')) !== undefined;
}
