/**
 * The diff of one file. Its right side is the file itself, and its left side is that file without the session's remaining
 * change. The left side's address says how to work it out, so a diff survives a reload.
 */
import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import * as vscode from 'vscode';
import * as z from 'zod';
import { parseJson } from '../../router/journal/lines';
import type { FileChange } from '../../tools/lib/changes/account';
import { toBytes } from '../../tools/lib/changes/content';
import type { Account } from '../../tools/lib/changes/load';
import { revertLines } from '../../tools/lib/changes/revert';
import { UndoScope } from '../../tools/lib/changes/scope';
import type { Host } from '../host';
import { uriOf } from '../tools/documents';
import { type AccountWatcher, serialized } from './watcher';

const SCHEME = 'logos-before';
/** Marks the right side of a file that is deleted. */
const DELETED = 'deleted';

export const DiffTarget = z.object({ session: z.string(), key: z.string(), scope: UndoScope });
export type DiffTarget = z.infer<typeof DiffTarget>;

/** It keeps the file's earlier path, which gives it the right language, and shows a move as one. */
const beforeUri = (target: DiffTarget, from: string): vscode.Uri =>
  uriOf(from).with({ scheme: SCHEME, query: JSON.stringify(DiffTarget.parse(target)) });

const targetAt = ({ scheme, query }: vscode.Uri): DiffTarget | undefined =>
  scheme === SCHEME ? DiffTarget.safeParse(parseJson(query)).data : undefined;

interface DiffTab {
  tab: vscode.Tab;
  target: DiffTarget;
  modified: vscode.Uri;
}

/** The active one comes first. */
export function diffTabs(): DiffTab[] {
  const { all, activeTabGroup } = vscode.window.tabGroups;
  const rank = (tab: vscode.Tab): number => Number(tab.isActive) + Number(tab === activeTabGroup.activeTab);
  return all
    .flatMap(({ tabs }) => tabs)
    .sort((a, b) => rank(b) - rank(a))
    .flatMap((tab) => {
      if (!(tab.input instanceof vscode.TabInputTextDiff)) return [];
      const target = targetAt(tab.input.original);
      return target ? { tab, target, modified: tab.input.modified } : [];
    });
}

export function sidesOf(
  target: DiffTarget,
  from = target.key,
): [file: vscode.Uri, before: vscode.Uri, now: vscode.Uri] {
  const file = uriOf(target.key);
  const now = existsSync(file.fsPath) ? file : beforeUri(target, target.key).with({ fragment: DELETED });
  return [file, beforeUri(target, from), now];
}

export async function openDiff(target: DiffTarget, from = target.key): Promise<void> {
  const [file, before, now] = sidesOf(target, from);
  const [oldName, name] =
    basename(from) === basename(target.key) ? [from, target.key] : [basename(from), basename(target.key)];
  const title = `${from === target.key ? basename(from) : `${oldName} → ${name}`} (Before ↔ ${now === file ? 'Now' : 'Deleted'})`;
  await vscode.commands.executeCommand('vscode.diff', before, now, title);
}

/** Serves the left sides as bytes, so that the editor reads encodings and images as it does for the file itself. */
export class Diffs implements vscode.FileSystemProvider {
  private readonly changed = new vscode.EventEmitter<vscode.FileChangeEvent[]>();
  readonly onDidChangeFile = this.changed.event;
  /** By address. The time rises whenever the bytes change, or else the editor would not read them again. */
  private readonly served = new Map<string, Promise<{ bytes: Buffer; mtime: number }>>();
  /** The diffs of one scope share its account, until something changes. */
  private readonly accounts = new Map<string, Promise<Account>>();

  constructor(
    host: Host,
    private readonly watcher: AccountWatcher,
  ) {
    const refresh = serialized(() => this.refresh());
    host.addDisposables(
      this.changed,
      vscode.workspace.registerFileSystemProvider(SCHEME, this, { isReadonly: true, isCaseSensitive: true }),
      vscode.workspace.onDidCloseTextDocument(({ uri }) => this.served.delete(uri.toString())),
      watcher.changed.on(() => {
        this.accounts.clear();
        refresh().catch((error: unknown) => host.log.warn('A diff could not be brought up to date.', error));
      }),
    );
  }

  get areOpen(): boolean {
    return vscode.workspace.textDocuments.some(({ uri }) => uri.scheme === SCHEME) || diffTabs().length > 0;
  }

  /** `change` is undefined if nothing remains of the session's change to the file. */
  async changeAt({ session, scope, key }: DiffTarget): Promise<{ account: Account; change?: FileChange }> {
    const name = JSON.stringify([session, scope]);
    const loading = this.accounts.get(name) ?? this.watcher.load(session, scope);
    this.accounts.set(name, loading);
    loading.catch(() => this.accounts.delete(name));
    const account = await loading;
    return { account, change: account.files.find((file) => file.key === key) };
  }

  /** Before a diff is opened or acted on, since the watcher may not have fired yet. */
  forget(): void {
    this.accounts.clear();
    this.watcher.touch();
  }

  /** Closes the diffs of a file in which nothing is left to see. */
  async closeFinished(key: string): Promise<void> {
    this.forget();
    for (const { tab, target } of diffTabs()) {
      if (target.key === key && !(await this.changeAt(target)).change) await vscode.window.tabGroups.close(tab, true);
    }
  }

  async stat(uri: vscode.Uri): Promise<vscode.FileStat> {
    const { bytes, mtime } = await this.serve(uri);
    return { type: vscode.FileType.File, ctime: 0, mtime, size: bytes.length };
  }

  async readFile(uri: vscode.Uri): Promise<Uint8Array> {
    return (await this.serve(uri)).bytes;
  }

  watch = (): vscode.Disposable => new vscode.Disposable(() => undefined);
  readDirectory = (): [] => [];
  createDirectory = refuse;
  writeFile = refuse;
  delete = refuse;
  rename = refuse;

  private serve(uri: vscode.Uri): Promise<{ bytes: Buffer; mtime: number }> {
    const address = uri.toString();
    const serving = this.served.get(address) ?? this.compute(uri).then((bytes) => ({ bytes, mtime: Date.now() }));
    this.served.set(address, serving);
    serving.catch(() => this.served.delete(address));
    return serving;
  }

  private async compute(uri: vscode.Uri): Promise<Buffer> {
    const target = targetAt(uri);
    if (!target) throw vscode.FileSystemError.FileNotFound(uri);
    if (uri.fragment === DELETED) return Buffer.alloc(0);
    const { account, change } = await this.changeAt(target);
    const lines = await account.disk.linesOf(change ? change.state : await account.disk.stateOf(target.key));
    return toBytes(revertLines(lines, change?.hunks ?? [])) ?? Buffer.alloc(0);
  }

  private async refresh(): Promise<void> {
    const open = new Set(vscode.workspace.textDocuments.map(({ uri }) => uri.toString()));
    for (const [address, serving] of [...this.served]) {
      const uri = vscode.Uri.parse(address);
      const old = await serving.catch(() => undefined);
      this.served.delete(address);
      if (!open.has(address) || !old) continue;
      if ((await this.serve(uri)).bytes.equals(old.bytes)) this.served.set(address, serving);
      else this.changed.fire([{ type: vscode.FileChangeType.Changed, uri }]);
    }
  }
}

function refuse(uri: vscode.Uri): never {
  throw vscode.FileSystemError.NoPermissions(uri);
}
