/** The Changes view: what a session changed, each file opening as a diff and revertible by itself. */
import * as vscode from 'vscode';
import { counted } from '../../tools/lib/display/format';
import { existingSession } from '../../tools/lib/sessions/folder';
import type { UndoScope } from '../../tools/lib/transcript/undo';
import { keyOf } from '../../tools/lib/workspace/paths';
import type { Host } from '../host';
import { chooseSession, type SessionArgument } from '../sessions/choose';
import type { TreeRow } from '../sidebar/tree';
import { uriOf } from '../tools/documents';
import { escapeNotification, hoverCard } from '../ui';
import { dotted, oneLine } from '../wording';
import { type Change, changeIn, closeDiffs, openDiff, serveBefores, sidesOf } from './before';
import type { Befores } from './changes';
import { Differences } from './difference';
import { ChangeFollower } from './follower';
import { folderOf, SessionView, type Subject } from './session-view';

interface FileRow extends TreeRow {
  change: Change;
}

const isFileRow = (row: TreeRow): row is FileRow => 'change' in row;

class Review implements Subject {
  readonly follower: ChangeFollower;
  private readonly differences: Differences;
  private readonly uris = new Map<string, vscode.Uri>();
  private readonly paths = new Set<string>();

  constructor(
    host: Host,
    readonly session: string,
    readonly touched: () => void,
  ) {
    this.follower = new ChangeFollower(host, session, touched);
    this.differences = new Differences(existingSession(host.workspace, session).blobs);
  }

  /** A file that is back to what it was is not listed. */
  rows(): TreeRow[] {
    const { edited, commands } = this.follower.changes;
    const groups = [
      this.group('edited', 'Edited by the session', 'edit', this.fileRows(edited)),
      ...commands.map(({ seq, command, files, unrecorded }) => {
        const rows = [...this.fileRows(files, seq), ...unrecorded.map((key) => this.unrecordedRow(key, seq))];
        const group = this.group(seq, 'Changed while running', 'terminal', rows);
        const caveat = 'These files changed while the command ran. Something else may have changed them.';
        return { ...group, description: oneLine(command), hover: () => hoverCard(oneLine(command), caveat) };
      }),
    ];
    return groups.filter(({ children }) => children?.length);
  }

  changes(): Change[] {
    return this.rows().flatMap(({ children = [] }) => children.filter(isFileRow).map(({ change }) => change));
  }

  lists(path: string): boolean {
    return this.paths.has(path);
  }

  dispose(): void {
    this.follower.pause();
  }

  private group(id: string | number, label: string, icon: string, children: TreeRow[]): TreeRow {
    return {
      id: `${this.session}/${id}`,
      label,
      description: counted(children.length, 'file'),
      iconPath: new vscode.ThemeIcon(icon),
      collapsibleState: vscode.TreeItemCollapsibleState.Expanded,
      children,
    };
  }

  private fileRows(files: Befores, during?: number): FileRow[] {
    return [...files.keys()].sort().flatMap((key) => {
      const resourceUri = this.uriOf(key);
      const before = files.get(key) ?? null;
      const difference = this.differences.of(resourceUri.fsPath, before);
      if (!difference) return [];
      const change = { session: this.session, key, before: before?.hash ?? null, during };
      return {
        id: `${this.session}/${during ?? 'edited'}/${key}`,
        change,
        resourceUri,
        description: dotted(folderOf(key), difference),
        contextValue: during ? 'observed' : 'edited',
        command: { title: 'Open Changes', command: 'logos.changes.open', arguments: [{ change }] },
      };
    });
  }

  private unrecordedRow(key: string, during: number): TreeRow {
    const resourceUri = this.uriOf(key);
    return {
      id: `${this.session}/${during}/${key}`,
      resourceUri,
      description: dotted(folderOf(key), 'no copy to restore'),
      command: { title: 'Open', command: 'vscode.open', arguments: [resourceUri] },
    };
  }

  private uriOf(key: string): vscode.Uri {
    const uri = this.uris.get(key) ?? uriOf(key);
    this.uris.set(key, uri);
    this.paths.add(uri.fsPath);
    return uri;
  }
}

export function registerChanges(host: Host): void {
  const view = new SessionView<Review>(host, 'changes');
  host.addDisposables(serveBefores(host));

  host.command('logos.reviewChanges', async (argument: SessionArgument, path?: unknown) => {
    const session = await chooseSession(host, argument, { placeHolder: 'Whose changes do you want to review?' });
    if (!session) return;
    const review = view.subject?.session === session ? view.subject : new Review(host, session, view.tree.redraw);
    await review.follower.start();
    await view.show(review);
    const key = typeof path === 'string' ? keyOf(host.workspace.root, path) : undefined;
    const change = review.changes().find((candidate) => key === undefined || candidate.key === key);
    if (change) await openDiff(change);
    else if (key)
      void vscode.window.showInformationMessage(escapeNotification(`${key} holds no change of this session.`));
  });

  host.command('logos.changes.open', ({ change }: FileRow) => openDiff(change));

  host.command('logos.changes.openAll', async () => {
    // A file that several groups list is shown once, from its earliest state in the first of them.
    const changes = new Map(
      view.subject
        ?.changes()
        .reverse()
        .map((change) => [change.key, change]),
    );
    const title = `Changes: ${view.tree.view.description}`;
    await vscode.commands.executeCommand('vscode.changes', title, [...changes.values()].reverse().map(sidesOf));
  });

  /** From a row, or from the title of a diff. */
  const takeBack = async (from?: FileRow | vscode.Uri): Promise<void> => {
    const change = from && 'change' in from ? from.change : changeIn(vscode.window.tabGroups.activeTabGroup.activeTab);
    if (!change) return;
    const { session, key, during } = change;
    const scope: UndoScope = during ? { keys: [key], only: during, observed: true } : { keys: [key] };
    if (await vscode.commands.executeCommand('logos.undo', session, scope)) await closeDiffs(change);
    view.tree.redraw();
  };
  host.command('logos.changes.revert', takeBack);
  host.command('logos.changes.restore', takeBack);
}
