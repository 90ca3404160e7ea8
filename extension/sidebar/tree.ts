/** A tree view that is drawn from a function of the present state, only while it shows, and only if that changes it. */
import * as vscode from 'vscode';
import type { Host } from '../host';

export interface TreeRow extends vscode.TreeItem {
  /** Stable across redraws, which keeps the selection and what is expanded. */
  id: string;
  children?: TreeRow[];
  /** Made only when the pointer rests on the row. */
  hover?: () => vscode.MarkdownString | Promise<vscode.MarkdownString>;
}

/** However fast the state changes, a view is drawn at most this often. */
const FRAME_MS = 100;

export class Tree implements vscode.TreeDataProvider<TreeRow> {
  private readonly changed = new vscode.EventEmitter<TreeRow[] | undefined>();
  readonly onDidChangeTreeData = this.changed.event;
  readonly view: vscode.TreeView<TreeRow>;
  private rows: TreeRow[] = [];

  private timer: NodeJS.Timeout | undefined;
  private drawnAt = 0;

  constructor(
    host: Host,
    id: string,
    private readonly draw: () => TreeRow[],
  ) {
    this.view = vscode.window.createTreeView(id, { treeDataProvider: this });
    host.addDisposables(this.view, this.changed, this.view.onDidChangeVisibility(this.redraw), () =>
      clearTimeout(this.timer),
    );
  }

  readonly redraw = (): void => {
    if (!this.view.visible) return;
    const wait = this.drawnAt + FRAME_MS - performance.now();
    this.timer ??= setTimeout(() => this.drawNow(), Math.max(0, wait));
  };

  /** Calls `start` whenever the view comes into sight. */
  whenShown(start: () => void): vscode.Disposable {
    if (this.view.visible) start();
    return this.view.onDidChangeVisibility(({ visible }) => visible && start());
  }

  getChildren(parent?: TreeRow): TreeRow[] {
    if (parent) return parent.children ?? [];
    // The editor ignores a change event right after its first fetch. So draw afresh here, and delay the next redraw.
    this.rows = this.draw();
    this.drawnAt = performance.now();
    return this.rows;
  }

  getParent(row: TreeRow): TreeRow | undefined {
    const search = (rows: TreeRow[] = []): TreeRow | undefined =>
      rows.find(({ children }) => children?.includes(row)) ??
      rows.map(({ children }) => search(children)).find(Boolean);
    return search(this.rows);
  }

  getTreeItem(row: TreeRow): TreeRow {
    return row;
  }

  async resolveTreeItem(_item: vscode.TreeItem, row: TreeRow): Promise<vscode.TreeItem> {
    return { ...row, tooltip: await row.hover?.() };
  }

  /** Selects a row of the top level, and resolves to whether there is one with this id. */
  async reveal(id: string): Promise<boolean> {
    this.drawNow();
    const row = this.rows.find((candidate) => candidate.id === id);
    if (row) await this.view.reveal(row, { focus: true, expand: true });
    return row !== undefined;
  }

  private drawNow(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    this.drawnAt = performance.now();
    const rows = this.draw();
    const altered = update(this.rows, rows);
    if (!altered) this.rows = rows;
    if (altered?.length !== 0) this.changed.fire(altered);
  }
}

/**
 * Brings rows up to date in place, and returns those that changed, or undefined if it is no longer the same list.
 * While the editor fetches a whole list anew, a click on any of its rows is lost, so that is kept rare.
 */
function update(rows: TreeRow[] = [], latest: TreeRow[] = []): TreeRow[] | undefined {
  if (rows.length !== latest.length || rows.some(({ id }, index) => id !== latest[index]?.id)) return undefined;
  const own = (row: TreeRow): string => JSON.stringify({ ...row, children: undefined });
  return latest.flatMap((next, index) => {
    const row = rows[index] ?? next;
    row.hover = next.hover;
    return (own(row) === own(next) && update(row.children, next.children)) || Object.assign(row, next);
  });
}
