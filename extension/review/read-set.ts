/** The Read Set view: the files that a session has been shown, with those marked that have changed since. */
import * as vscode from 'vscode';
import type { Dispose } from '../../router/base/signal';
import { watchPath } from '../../router/base/watch';
import type { Peer } from '../../router/peer/peer';
import { type ReadSetEntry, readSetOf } from '../../tools/lib/contracts/files';
import { existingSession } from '../../tools/lib/sessions/folder';
import type { Host } from '../host';
import { chooseSession, type SessionArgument } from '../sessions/choose';
import type { Tree, TreeRow } from '../sidebar/tree';
import { uriOf } from '../tools/documents';
import { hoverCard, themeIcon } from '../ui';
import { dotted } from '../wording';
import { folderOf, SessionView, type Subject } from './session-view';

/** A streaming reply or a typing person changes something many times a second. */
const ASK_EVERY_MS = 400;
const DIFF_CHARACTERS = 4000;

class ReadSetSubject implements Subject {
  private listed: TreeRow[] = [];
  private paths = new Set<string | undefined>();
  private timer: NodeJS.Timeout | undefined;
  private asking = Promise.resolve();
  private readonly unwatch: Dispose;
  private readonly files = watchFiles(this);

  constructor(
    private readonly host: Host,
    private readonly peer: Peer,
    private readonly tree: Tree,
    readonly session: string,
  ) {
    const { transcript } = existingSession(host.workspace, session);
    this.unwatch = watchPath(transcript, () => this.touched(), host.showError);
  }

  rows(): TreeRow[] {
    return this.listed;
  }

  lists(path: string): boolean {
    return this.paths.has(path);
  }

  touched(): void {
    if (!this.tree.view.visible) return;
    this.timer ??= setTimeout(() => {
      this.asking = this.asking
        .then(() => this.ask())
        .catch((error: unknown) => this.host.log.warn('The read set could not be brought up to date.', error));
    }, ASK_EVERY_MS);
  }

  async ask(): Promise<void> {
    this.timer = undefined;
    const { files } = await this.peer.request(readSetOf, { session: this.session });
    const staleFirst = files.toSorted((a, b) => Number(b.stale) - Number(a.stale) || a.path.localeCompare(b.path));
    this.listed = staleFirst.map((file) => rowOf(this.session, file));
    this.paths = new Set(this.listed.map(({ resourceUri }) => resourceUri?.fsPath));
    this.tree.redraw();
  }

  dispose(): void {
    clearTimeout(this.timer);
    this.unwatch();
    this.files.dispose();
  }
}

/** A listed file may change on disk or in its buffer. */
function watchFiles(subject: ReadSetSubject): vscode.Disposable {
  const touch = ({ fsPath }: vscode.Uri): unknown => subject.lists(fsPath) && subject.touched();
  const watcher = vscode.workspace.createFileSystemWatcher('**');
  return vscode.Disposable.from(
    watcher,
    watcher.onDidCreate(touch),
    watcher.onDidChange(touch),
    // A folder is deleted with one event, which names none of its files.
    watcher.onDidDelete(() => subject.touched()),
    vscode.workspace.onDidChangeTextDocument(({ document }) => touch(document.uri)),
  );
}

function rowOf(session: string, { path, absolute, lines, stale, by, diff }: ReadSetEntry): TreeRow {
  const resourceUri = uriOf(absolute);
  const part =
    lines && `lines ${lines.map(([first, last]) => (first === last ? first : `${first}–${last}`)).join(', ')}`;
  const line = Math.max(0, (lines?.[0]?.[0] ?? 1) - 1);
  const meaning = stale
    ? 'It has changed since it was shown. A write that rests on the old text is refused.'
    : 'It is as the session was shown it.';
  return {
    id: `${session}/${path}`,
    resourceUri,
    iconPath: stale ? themeIcon('warning', 'problemsWarningIcon.foreground') : undefined,
    description: dotted(stale && (by ? `stale, changed by ${by}` : 'stale'), folderOf(path), part),
    command: {
      title: 'Open',
      command: 'vscode.open',
      arguments: [resourceUri, { selection: new vscode.Range(line, 0, line, 0) }],
    },
    hover() {
      const hover = hoverCard(path, meaning, { Shown: part ?? 'the whole file', 'Changed by': by });
      return diff ? hover.appendCodeblock(diff.slice(0, DIFF_CHARACTERS), 'diff') : hover;
    },
  };
}

export function registerReadSet(host: Host): void {
  const view = new SessionView<ReadSetSubject>(host, 'readSet');
  host.command('logos.showReadSet', async (argument: SessionArgument) => {
    const session = await chooseSession(host, argument, { placeHolder: 'Whose read set do you want to see?' });
    if (!session) return;
    const readSet = new ReadSetSubject(host, (await host.connect()).peer, view.tree, session);
    await readSet.ask().catch((error: unknown) => {
      readSet.dispose();
      throw error;
    });
    await view.show(readSet);
  });
}
