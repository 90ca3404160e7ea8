/** Keep and Revert, above each hunk of a diff and for a whole file. */
import * as vscode from 'vscode';
import { type Difference, differencesOf } from '../../tools/lib/changes/account';
import { readKept, setKept } from '../../tools/lib/changes/reviewed';
import { describeAuthors } from '../../tools/lib/changes/wording';
import type { Host } from '../host';
import { escapeNotification } from '../ui';
import { oneLine } from '../wording';
import { type Diffs, type DiffTarget, diffTabs } from './diffs';
import type { AccountWatcher } from './watcher';

/** What a row or a lens passes. Without one, a command means the active diff. */
interface Chosen {
  target: DiffTarget;
  hunk?: string;
}

class HunkLenses implements vscode.CodeLensProvider {
  readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChangeCodeLenses = this.changed.event;

  constructor(
    private readonly host: Host,
    private readonly diffs: Diffs,
  ) {}

  async provideCodeLenses({ uri, isDirty, lineCount }: vscode.TextDocument): Promise<vscode.CodeLens[]> {
    const target = diffTabs().find(({ modified }) => modified.toString() === uri.toString())?.target;
    // The hunks are those of the file on disk, so they would be out of place beside unsaved text.
    if (!target || isDirty) return [];
    const { account, change } = await this.diffs.changeAt(target);
    if (!change) return [];
    const kept = readKept(this.host.workspace, target.session);
    const lensesOf = (
      { id, authors, overlap }: Difference<unknown>,
      start: number,
      what?: string,
    ): vscode.CodeLens[] => {
      const line = Math.min(start, lineCount - 1);
      const lens = (title: string, command: string): vscode.CodeLens =>
        new vscode.CodeLens(new vscode.Range(line, 0, line, 0), { title, command, arguments: [{ target, hunk: id }] });
      const by = `${what ? `${what} by` : 'By'} ${describeAuthors(account, authors)}`;
      const note = overlap ? `${by}, changed since by ${describeAuthors(account, overlap.authors)}` : by;
      return [
        kept.has(id)
          ? lens('$(pass-filled) Kept', 'logos.changes.unkeep')
          : lens('$(check) Keep', 'logos.changes.keep'),
        lens('$(discard) Revert', 'logos.changes.revert'),
        lens(escapeNotification(oneLine(note, 160)), ''),
      ];
    };
    const { move, chmod, hunks } = change;
    return [
      ...(move ? lensesOf(move, 0, `Moved from ${move.before}`) : []),
      ...(chmod ? lensesOf(chmod, 0, 'Permissions changed') : []),
      ...hunks.flatMap((hunk) => lensesOf(hunk, hunk.start)),
    ];
  }
}

export function registerHunks(host: Host, diffs: Diffs, watcher: AccountWatcher): void {
  const lenses = new HunkLenses(host, diffs);
  const redraw = (): void => lenses.changed.fire();
  host.addDisposables(
    lenses.changed,
    vscode.languages.registerCodeLensProvider({ scheme: 'file' }, lenses),
    watcher.changed.on(() => diffTabs().length > 0 && redraw()),
    vscode.window.tabGroups.onDidChangeTabs(({ opened, closed, changed }) => {
      if ([...opened, ...closed, ...changed].some(({ input }) => input instanceof vscode.TabInputTextDiff)) redraw();
    }),
  );

  const command = (name: string, run: (chosen: Chosen) => Promise<void>): void =>
    host.command(`logos.changes.${name}`, async (from?: Chosen | vscode.Uri) => {
      const chosen = from && 'target' in from ? from : diffTabs()[0];
      if (chosen) await run(chosen);
    });
  const mark = async ({ target, hunk }: Chosen, isKept: boolean): Promise<void> => {
    const { change } = await diffs.changeAt(target);
    const ids = hunk ? [hunk] : change ? differencesOf(change).map(({ id }) => id) : [];
    await setKept(host.workspace, target.session, ids, isKept);
    watcher.touch();
  };
  const revert = async ({ target: { session, key, scope }, hunk }: Chosen): Promise<void> => {
    await vscode.commands.executeCommand('logos.undo', session, { ...scope, keys: [key], hunks: hunk && [hunk] });
    await diffs.closeFinished(key);
  };
  /** For the keyboard: the hunk at the cursor, or else the next one. */
  const atCursor = async ({ target }: Chosen, run: (chosen: Chosen) => Promise<void>): Promise<void> => {
    const cursor = vscode.window.activeTextEditor?.selection.active.line ?? 0;
    const hunks = (await diffs.changeAt(target)).change?.hunks ?? [];
    const hunk = hunks.find(({ start, now }) => cursor < start + Math.max(1, now.length)) ?? hunks.at(-1);
    if (hunk) await run({ target, hunk: hunk.id });
  };
  command('keep', (chosen) => mark(chosen, true));
  command('unkeep', (chosen) => mark(chosen, false));
  command('revert', revert);
  command('restore', revert);
  command('keepHunk', (chosen) => atCursor(chosen, (hunk) => mark(hunk, true)));
  command('revertHunk', (chosen) => atCursor(chosen, revert));
}
