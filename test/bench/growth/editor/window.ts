/** Two real editors with the packaged extension, one for each size. Times run from a click until its outcome shows. */
import { execSync } from 'node:child_process';
import { join } from 'node:path';
import type { Locator } from 'playwright-core';
import install from '../../../editor/support/install';
import { Editor } from '../../../editor/support/open-editor';
import { Panel } from '../../../editor/support/panel';
import { eventually } from '../../../support/eventually';
import { compare, type Growth, inTwoSandboxes, type Subject, type Time } from '../subject';

export type View = Subject<Editor>;

/** Playwright's own waits look only every half second after a while. */
export const shows = (outcome: Locator) => eventually(() => outcome.first().isVisible(), String(outcome));

export const item = ({ page }: Editor, text: string | RegExp) =>
  page.locator('.quick-input-list .monaco-list-row', { hasText: text }).first();

export const tab = ({ page }: Editor, text: string | RegExp) => page.locator('.tab.active', { hasText: text });

export class Clicks {
  constructor(
    private readonly editor: Editor,
    private readonly time: Time,
  ) {}

  step(work: string, act: () => Promise<unknown>, outcome: Locator) {
    return this.time(work, () => act().then(() => shows(outcome)));
  }

  /** Clicks an inline action of a row. */
  action(row: Locator, name: string, outcome: Locator, work = name) {
    return this.step(work, () => this.editor.act(row, name), outcome);
  }

  /** Presses Enter in the open quick pick or input box. */
  enter(work: string, outcome: Locator) {
    return this.step(work, () => this.editor.page.keyboard.press('Enter'), outcome);
  }

  /** Types into the open quick pick until its first item has this text. */
  async narrow(typed: string, text = typed) {
    await this.editor.input.fill(typed);
    await shows(this.editor.page.locator('.quick-input-list .monaco-list-row.focused', { hasText: text }));
  }

  async command(title: string, outcome: Locator, work = title) {
    await this.editor.quickOpen();
    await this.narrow(`>Logos: ${title}`, title);
    await this.enter(work, outcome);
  }

  /** Runs a command that asks for a session, with no editor open. */
  async onSession(title: string, session: string, outcome: Locator, work = title) {
    await new Panel(this.editor).closeAll();
    await this.editor.command(`Logos: ${title}`);
    await shows(item(this.editor, /idle/));
    await this.narrow(session);
    await this.enter(work, outcome);
  }
}

const OPTIONS = {
  viewport: { width: 1400, height: 1200 },
  settings: { 'workbench.editorLargeFileConfirmation': 1024 },
};

export const inEditors =
  (views: View[]): Growth =>
  async (print) => {
    execSync('npm run package', { stdio: 'ignore' });
    const uninstall = install();
    await inTwoSandboxes({ runtime: join(process.env.LOGOS_INSTALLED, 'dist') }, async (boxes) => {
      const editors: Editor[] = [];
      for (const box of boxes) {
        editors.push(await Editor.open(box, OPTIONS));
        await editors.at(-1).openSidebar();
      }
      for (const view of views) print(await compare(view, editors));
    }).finally(uninstall);
  };
