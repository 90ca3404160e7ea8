/** The Sessions view: those that need the person first, then those at work, with sub-sessions under their parents. */
import * as vscode from 'vscode';
import { pidOf } from '../../router/supervisor/processes';
import { harnessId } from '../../tools/lib/contracts/session';
import { counted } from '../../tools/lib/display/format';
import { otherWorkspaces } from '../../tools/lib/sessions/attach';
import { bytesOf } from '../../tools/lib/sessions/disk';
import type { SessionSummary } from '../../tools/lib/sessions/list';
import { canResume, canStop, isBusy } from '../../tools/lib/transcript/status';
import type { Host } from '../host';
import { iconOf, needsPerson, stateOf, titleOf, withoutWaitingParents } from '../sessions/appearance';
import { fullTime, hoverCard, setContext, shortTime } from '../ui';
import { dotted, formatBytes, oneLine } from '../wording';
import { Tree, type TreeRow } from './tree';

interface SessionRow extends TreeRow {
  /** The question that the row shows, so that an answer cannot land on a later one. */
  ask: number | undefined;
  /** The most pressing state of the session and those below it. Lower comes first. */
  urgency: number;
  /** Its parent then offers Resume too, and passes it on. */
  stalled: boolean;
}

const IDLE = 2;
const { Collapsed, Expanded, None } = vscode.TreeItemCollapsibleState;

export function sessionsView(host: Host): Tree {
  const tree = new Tree(host, 'logos.sessions', () => rowsOf(host));
  const lookForOrphans = async (): Promise<void> =>
    setContext('orphans', host.hasWorkspace && otherWorkspaces(host.workspace).some(({ missing }) => missing));
  host.addDisposables(
    tree.whenShown(() => lookForOrphans().catch(host.log.warn)),
    host.sessions.changed.on(() => {
      const { all } = host.sessions;
      const value = withoutWaitingParents(all).filter(needsPerson).length;
      const tooltip = `${counted(value, 'session')} waiting for you`;
      tree.view.badge = value > 0 ? { value, tooltip } : undefined;
      setContext('sessions', all.length > 0 ? 'some' : 'none');
      setContext(
        'anyStalled',
        all.some(({ state }) => state === 'stalled'),
      );
      setContext('anyAtWork', all.some(canStop));
      tree.redraw();
    }),
  );
  return tree;
}

function rowsOf(host: Host): TreeRow[] {
  const { all } = host.sessions;
  const ids = new Set(all.map(({ id }) => id));
  const byParent = new Map<string | undefined, SessionSummary[]>();
  for (const session of all) {
    const parent = session.parent && ids.has(session.parent) ? session.parent : undefined;
    const siblings = byParent.get(parent) ?? [];
    siblings.push(session);
    byParent.set(parent, siblings);
  }
  const below = (parent?: string): SessionRow[] =>
    (byParent.get(parent) ?? [])
      .map((session) => rowOf(host, session, below(session.id)))
      .sort((a, b) => a.urgency - b.urgency);

  const top = below();
  const archivedIds = new Set(all.filter(({ archived }) => archived).map(({ id }) => id));
  // An archived session that is at work, or needs the person, is not put away.
  const isAway = ({ id, urgency }: SessionRow): boolean => archivedIds.has(id) && urgency === IDLE;
  const children = top.filter(isAway);
  const archive: TreeRow = {
    id: '(archived)',
    label: 'Archived',
    description: String(children.length),
    iconPath: new vscode.ThemeIcon('archive'),
    collapsibleState: Collapsed,
    children,
  };
  return [...top.filter((row) => !isAway(row)), ...(children.length > 0 ? [archive] : [])];
}

function rowOf(host: Host, session: SessionSummary, children: SessionRow[]): SessionRow {
  const { id, state, question, reason, archived, updatedAt } = session;
  const own = needsPerson(session) ? 0 : isBusy(session) ? 1 : IDLE;
  const urgency = Math.min(own, children[0]?.urgency ?? IDLE);
  const traits = [
    'session',
    state,
    (canResume(session) || (isBusy(session) && children.some(({ stalled }) => stalled))) && 'resumable',
    canStop(session) && 'stoppable',
    state === 'waiting' && question?.kind === 'approval' && 'approvable',
    archived && 'archived',
  ];
  const description =
    state === 'idle'
      ? shortTime(updatedAt)
      : dotted(stateOf(session), state !== 'stalled' && reason && oneLine(reason));
  return {
    id,
    ask: question?.seq,
    urgency,
    stalled: state === 'stalled',
    label: titleOf(session),
    description,
    iconPath: iconOf(session),
    contextValue: traits.filter(Boolean).join(' '),
    accessibilityInformation: { label: `${titleOf(session)}, ${dotted(stateOf(session), reason && oneLine(reason))}` },
    command: { command: 'logos.openSession', title: 'Open Session', arguments: [id] },
    collapsibleState: children.length === 0 ? None : urgency < IDLE ? Expanded : Collapsed,
    children,
    hover: async () =>
      hoverCard(titleOf(session), reason, {
        State: stateOf(session),
        Model: session.model,
        Process: pidOf(host.workspace.stateDir, harnessId(id)),
        Updated: fullTime(host.sessions.get(id)?.updatedAt ?? updatedAt),
        'On disk': formatBytes(await bytesOf(host.workspace, id)),
        ID: id,
      }),
  };
}
