/** Which session a command means. */
import * as vscode from 'vscode';
import type { SessionSummary } from '../../tools/lib/sessions/list';
import type { Host } from '../host';
import { dotted } from '../wording';
import { iconOf, stateOf, titleOf } from './appearance';

/** An id, a row of the Sessions view, or nothing. */
export type SessionArgument = string | { id: string } | undefined;

interface PickOptions {
  placeHolder?: string;
  /** The sessions that the command makes sense for. */
  among?: (session: SessionSummary) => boolean;
  /** What to say if there is none. */
  none?: string;
  /** Ask even if a session's panel is active. */
  alwaysAsk?: boolean;
}

/** The session that was named, else the active panel's, else the one that the person picks. */
export async function chooseSession(
  { sessions }: Host,
  argument: SessionArgument,
  {
    placeHolder = 'Choose a session',
    among = () => true,
    none = 'There are no sessions yet.',
    alwaysAsk,
  }: PickOptions = {},
): Promise<string | undefined> {
  // A button in an editor's title passes that editor's URI, which names no session.
  const named = typeof argument === 'string' ? argument : argument?.id;
  if (named) return named;
  await sessions.refresh();
  const candidates = sessions.all.filter(among);
  if (!alwaysAsk && candidates.some(({ id }) => id === sessions.active)) return sessions.active;
  if (candidates.length === 0) {
    void vscode.window.showInformationMessage(none);
    return undefined;
  }
  const items = candidates.map((session) => ({
    id: session.id,
    label: titleOf(session),
    description: dotted(stateOf(session), session.archived && 'archived', session.id),
    iconPath: iconOf(session),
  }));
  return (await vscode.window.showQuickPick(items, { placeHolder, matchOnDescription: true }))?.id;
}
