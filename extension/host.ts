/** What every part of the extension shares: the workspace, and one connection to its bus, made on first use. */

import { existsSync, realpathSync } from 'node:fs';
import * as vscode from 'vscode';
import { LogosError, messageOf } from '../router/base/errors';
import { Signal } from '../router/base/signal';
import type { Tool } from '../router/peer/tool';
import { Bus, type BusOptions } from '../tools/lib/client/bus';
import { logosHome } from '../tools/lib/config/home';
import { rememberWorkspace, type Workspace, workspaceAt } from '../tools/lib/workspace/workspace';
import { SessionList } from './sessions/list';
import { escapeNotification } from './ui';

/** A remote window forwards every port that the extension listens on. package.json exempts this range, so we use it. */
export const WINDOW_PORTS = vscode.env.remoteName ? Array.from({ length: 40 }, (_, index) => 61_760 + index) : [];

export class Host {
  readonly log = vscode.window.createOutputChannel('Logos', { log: true });
  readonly home = logosHome(process.env);
  /** Fires once the window has joined the bus. */
  readonly connected = new Signal<Bus>();
  /** Fires then too, and whenever the routing table or the link to the router changes. */
  readonly busChanged = new Signal();
  /** The editor's own capabilities. Parts add theirs during activation. */
  readonly provides: Tool[] = [];
  /** Keys from secret storage, by the name of their variable. */
  keys: BusOptions['keys'];
  /** Undefined until Logos is used. */
  bus: Bus | undefined;
  readonly sessions: SessionList;
  private connecting: Promise<Bus> | undefined;

  constructor(readonly context: vscode.ExtensionContext) {
    this.addDisposables(this.log, () => void this.bus?.peer.leave());
    this.addDisposables(vscode.workspace.onDidChangeWorkspaceFolders(() => this.bus && this.rememberRoots()));
    this.sessions = new SessionList(this);
  }

  get hasWorkspace(): boolean {
    return folders().length > 0;
  }

  get workspace(): Workspace {
    const [folder] = folders();
    if (!folder) throw new LogosError('NoWorkspace', 'Open a folder to use Logos.');
    return workspaceAt(folder, this.home);
  }

  /** The bus, which is started if it does not run. */
  async connect(): Promise<Bus> {
    if (this.bus) {
      await this.bus.up();
      return this.bus;
    }
    this.connecting ??= this.start().finally(() => {
      this.connecting = undefined;
    });
    return this.connecting;
  }

  /** Like `connect`, but a running bus is returned as it is: no waiting for the built-in tools, and no restarting them. */
  async connectIfDown(): Promise<Bus> {
    return this.bus?.peer.router ? this.bus : this.connect();
  }

  /** Disposes of these when the extension is deactivated. */
  addDisposables(...parts: (vscode.Disposable | (() => void))[]): void {
    this.context.subscriptions.push(...parts.map((part) => (typeof part === 'function' ? { dispose: part } : part)));
  }

  /** Registers a command whose failure is shown to the person. */
  command<Args extends unknown[]>(id: string, run: (...args: Args) => unknown): void {
    this.addDisposables(
      vscode.commands.registerCommand(id, async (...args: Args) => {
        try {
          return await run(...args);
        } catch (error) {
          return this.showError(error);
        }
      }),
    );
  }

  /** The same for an action on a tree row. A click during a redraw arrives with no row, and must not act on another. */
  rowCommand<Args extends unknown[]>(id: string, run: (...args: Args) => unknown): void {
    this.command(id, (...args: Args) => {
      if (args.length > 1 && !args[0]) throw new LogosError('Failed', 'The list changed as you clicked. Try again.');
      return run(...args);
    });
  }

  readonly showError = (error: unknown): void => {
    this.log.error(error instanceof Error ? error : String(error));
    void vscode.window.showErrorMessage(escapeNotification(messageOf(error)));
  };

  private rememberRoots(): void {
    const others = folders().slice(1).filter(existsSync);
    rememberWorkspace(
      this.workspace,
      others.map((folder) => realpathSync.native(folder)),
    );
  }

  private async start(): Promise<Bus> {
    if (!vscode.workspace.isTrusted) {
      throw new LogosError('Forbidden', 'Logos runs only in a folder that you trust. Run "Manage Workspace Trust".');
    }
    this.rememberRoots();
    const { workspace, provides, keys } = this;
    const runtime = this.context.asAbsolutePath('dist');
    this.bus = await Bus.start({
      name: 'editor',
      workspace,
      runtime,
      env: userEnvironment(),
      provides,
      keys,
      onConflict: 'standby',
      ports: WINDOW_PORTS,
    });
    this.bus.peer.changed.on(() => this.busChanged.emit());
    this.connected.emit(this.bus);
    this.busChanged.emit();
    return this.bus;
  }
}

const folders = (): string[] =>
  (vscode.workspace.workspaceFolders ?? []).filter(({ uri }) => uri.scheme === 'file').map(({ uri }) => uri.fsPath);

/** The editor's internal variables. Its terminals drop them too, since they break a `code` that a command starts. */
const INTERNAL = /^(CODE_SERVER_|VSCODE_(?!IPC_HOOK_CLI$|PORTABLE$))/;

const userEnvironment = (): NodeJS.ProcessEnv =>
  Object.fromEntries(Object.entries(process.env).filter(([name]) => !INTERNAL.test(name)));
