/** The Changes view: what remains changed by a session and its children, and what changed while their commands ran. */
import * as vscode from 'vscode';
import * as z from 'zod';
import { differencesOf, type FileChange } from '../../tools/lib/changes/account';
import type { Author, OutwardCall } from '../../tools/lib/changes/edits';
import type { Account } from '../../tools/lib/changes/load';
import { narrow } from '../../tools/lib/changes/revert';
import { readKept, setKept } from '../../tools/lib/changes/reviewed';
import { UndoScope } from '../../tools/lib/changes/scope';
import { describeAuthors, describeSize } from '../../tools/lib/changes/wording';
import { counted } from '../../tools/lib/display/format';
import { keyOf } from '../../tools/lib/workspace/paths';
import type { Host } from '../host';
import { chooseSession, type SessionArgument } from '../sessions/choose';
import type { TreeRow } from '../sidebar/tree';
import { uriOf } from '../tools/documents';
import { escapeNotification, hoverCard, themeIcon } from '../ui';
import { dotted, oneLine } from '../wording';
import { Diffs, type DiffTarget, openDiff, sidesOf } from './diffs';
import { registerHunks } from './hunks';
import { folderOf, SessionView, type Subject } from './session-view';
import { AccountWatcher, serialized } from './watcher';

/** What the view shows. It is remembered across a reload. */
const Shown = z.object({ session: z.string(), scope: UndoScope });
const SHOWN = 'changes.shown';

interface FileRow extends TreeRow {
  target: DiffTarget;
  /** The file's name before it was moved. */
  from?: string;
}

const isFileRow = (row: TreeRow): row is FileRow => 'target' in row;

class Review implements Subject {
  files: FileChange[] = [];
  private groups: TreeRow[] = [];
  private readonly stop: () => void;

  constructor(
    private readonly host: Host,
    private readonly watcher: AccountWatcher,
    readonly session: string,
    readonly scope: UndoScope,
    private readonly redraw: () => void,
  ) {
    this.stop = watcher.changed.on(() => this.touched());
  }

  readonly load = serialized(async () => {
    const account = await this.watcher.load(this.session, this.scope);
    this.files = account.files.toSorted((a, b) => (a.key < b.key ? -1 : 1));
    const kept = readKept(this.host.workspace, this.session);
    const commands = account.outward.map((call) => this.commandGroup(account, call, kept));
    this.groups = [this.editGroup(account, kept), ...commands].filter(({ children }) => children?.length);
    this.redraw();
  });

  rows(): TreeRow[] {
    return this.groups;
  }

  fileRows(): FileRow[] {
    return this.groups.flatMap(({ children = [] }) => children.filter(isFileRow));
  }

  touched(): void {
    this.load().catch((error: unknown) => this.host.log.warn('The changes could not be brought up to date.', error));
  }

  dispose(): void {
    this.stop();
  }

  private editGroup(account: Account, kept: Set<string>): TreeRow {
    const byCommand = new Set(account.edits.filter(({ kind }) => kind === 'command').map(({ id }) => id));
    // The redo of a command's change is still that command's.
    for (const { id, undoes } of account.edits)
      if (undoes.length > 0 && undoes.every((one) => byCommand.has(one))) byCommand.add(id);
    const isEdit = (author: Author): boolean => author.kind !== 'person' && !byCommand.has(author.id);
    const rows = this.rowsBy(account, isEdit, { ...this.scope, observed: false }, kept);
    return this.group('edited', 'Edited by the session', 'edit', rows);
  }

  private commandGroup(
    account: Account,
    { session, seq, result, title, unrecorded }: OutwardCall,
    kept: Set<string>,
  ): TreeRow {
    const edit = account.edits.find((one) => one.session === session && one.seq === result);
    const isCommand = (author: Author): boolean =>
      edit !== undefined &&
      author.kind !== 'person' &&
      (author.id === edit.id || (author.redo && isRedoOf(account, author.undoes, edit.id)));
    const scope = { only: result, child: session === this.session ? undefined : session, observed: true };
    const id = `${session}/${seq}`;
    const lost = unrecorded.map((key): TreeRow => {
      const resourceUri = uriOf(key);
      const command = { title: 'Open', command: 'vscode.open', arguments: [resourceUri] };
      return { id: `${id}/${key}`, resourceUri, description: dotted(folderOf(key), 'no copy to restore'), command };
    });
    const rows = edit ? this.rowsBy(account, isCommand, scope, kept) : [];
    const caveat = 'These files changed while the command ran. Something else may have changed them.';
    const group = this.group(id, 'Changed while running', 'terminal', [...rows, ...lost]);
    return { ...group, description: oneLine(title), hover: () => hoverCard(oneLine(title), caveat) };
  }

  private group(id: string, label: string, icon: string, children: TreeRow[]): TreeRow {
    return {
      id: `${this.session}/${id}`,
      label,
      description: counted(children.length, 'file'),
      iconPath: themeIcon(icon),
      collapsibleState: vscode.TreeItemCollapsibleState.Expanded,
      children,
    };
  }

  /** A row for each file in which these authors have a hunk. Its diff and its Revert File are for `scope`. */
  private rowsBy(
    account: Account,
    isAuthor: (author: Author) => boolean,
    scope: UndoScope,
    kept: Set<string>,
  ): FileRow[] {
    const theirs = this.files.flatMap(differencesOf).filter(({ authors }) => authors.some(isAuthor));
    return narrow(this.files, { hunks: theirs.map(({ id }) => id) }).map((file) => {
      const { key, status, move } = file;
      const differences = differencesOf(file);
      const authors = differences.flatMap((difference) => difference.authors);
      const later = differences.flatMap(({ overlap }) => overlap?.authors ?? []);
      const keptCount = differences.filter(({ id }) => kept.has(id)).length;
      const isReviewed = keptCount === differences.length;
      const target = { session: this.session, key, scope };
      return {
        id: JSON.stringify(target),
        target,
        from: move?.before,
        resourceUri: uriOf(key),
        iconPath: isReviewed ? themeIcon('pass-filled', 'testing.iconPassed') : undefined,
        description: dotted(
          folderOf(key),
          move && status === 'modified' ? `moved from ${move.before}` : status,
          describeSize(file),
          later.length > 0 && 'changed since',
          keptCount > 0 && (isReviewed ? 'kept' : `${keptCount} of ${differences.length} kept`),
        ),
        contextValue: `${scope.observed ? 'observed' : 'edited'}${isReviewed ? ' kept' : ''}`,
        command: { title: 'Open Changes', command: 'logos.changes.open', arguments: [{ target, from: move?.before }] },
        hover: () =>
          hoverCard(key, undefined, {
            'Changed by': describeAuthors(account, authors),
            'Changed since by': describeAuthors(account, later),
          }),
      };
    });
  }
}

/** Whether any of these undos, or of those that they took back in turn, took back the edit `id`. */
const isRedoOf = (account: Account, undone: string[], id: string): boolean =>
  undone.includes(id) || account.edits.some((edit) => undone.includes(edit.id) && isRedoOf(account, edit.undoes, id));

export function registerChanges(host: Host): void {
  const { workspaceState } = host.context;
  const watcher = new AccountWatcher(host);
  const diffs = new Diffs(host, watcher);
  const view = new SessionView<Review>(host, 'changes');
  registerHunks(host, diffs, watcher);
  host.addDisposables(
    watcher,
    view.closed.on(() => void workspaceState.update(SHOWN, undefined)),
    watcher.changed.on(() => !view.subject && !diffs.areOpen && watcher.dispose()),
  );

  const show = async (session: string, scope: UndoScope, focus: boolean): Promise<Review> => {
    const review = new Review(host, watcher, session, scope, view.tree.redraw);
    await review.load().catch((error: unknown) => {
      review.dispose();
      throw error;
    });
    await workspaceState.update(SHOWN, { session, scope });
    await view.show(review, focus);
    return review;
  };
  const remembered = Shown.safeParse(workspaceState.get(SHOWN)).data;
  // The session may have been deleted since.
  if (remembered)
    show(remembered.session, remembered.scope, false).catch(() => workspaceState.update(SHOWN, undefined));

  const open = ({ target, from }: Pick<FileRow, 'target' | 'from'>): Promise<void> => {
    diffs.forget();
    return openDiff(target, from);
  };
  host.command('logos.changes.open', open);

  host.command('logos.reviewChanges', async (argument: SessionArgument, path?: unknown, scope?: unknown) => {
    const session = await chooseSession(host, argument, { placeHolder: 'Whose changes do you want to review?' });
    if (!session) return;
    const review = await show(session, { ...UndoScope.parse(scope ?? {}), observed: true }, true);
    const key = typeof path === 'string' ? keyOf(host.workspace.root, path) : undefined;
    const row = review.fileRows().find(({ target, from }) => key === undefined || target.key === key || from === key);
    if (row) await open(row);
    else if (key)
      void vscode.window.showInformationMessage(escapeNotification(`${key} holds no change of this session.`));
  });

  host.command('logos.changes.openAll', async () => {
    if (!view.subject) return;
    const { session, scope, files } = view.subject;
    diffs.forget();
    const sides = files.map(({ key, move }) => sidesOf({ session, key, scope }, move?.before));
    await vscode.commands.executeCommand('vscode.changes', `Changes: ${view.tree.view.description}`, sides);
  });

  host.command('logos.changes.keepAll', async () => {
    if (!view.subject) return;
    const { session, files } = view.subject;
    await setKept(
      host.workspace,
      session,
      files.flatMap(differencesOf).map(({ id }) => id),
      true,
    );
  });
}
