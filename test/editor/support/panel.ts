/** The transcript panel of a window, driven as a person drives it. */
import type { Workbench } from './workbench';

export class Panel {
  constructor(private readonly window: Workbench) {}

  get view() {
    return this.window.webview;
  }

  get box() {
    return this.view.getByRole('textbox', { name: 'Message' });
  }

  button(name: string | RegExp) {
    return this.view.getByRole('button', { name, exact: true });
  }

  rows(text?: string | RegExp) {
    return this.view.getByRole('article').filter({ hasText: text });
  }

  state(word: string) {
    return this.view.locator('header', { hasText: word });
  }

  async closeAll() {
    await this.window.command('View: Close All Editors');
    await this.window.page.locator('.tab').first().waitFor({ state: 'detached' });
  }

  /** Opens a new session as the only editor. */
  async begin() {
    await this.closeAll();
    await this.window.command('Logos: New Session');
    await this.view.getByText('What should Logos do?').waitFor();
  }

  /** Opens a session by its title, as the only editor. */
  async open(title: string) {
    await this.closeAll();
    await this.window.command('Logos: Open Session');
    await this.window.page.getByPlaceholder('Open a session').fill(title);
    await this.window.pick(title);
    await this.rows().first().waitFor();
  }

  async send(text: string) {
    await this.box.fill(text);
    await this.box.press('Enter');
  }

  /** Chooses from the menu of a row. */
  async menu(text: string, name: string) {
    const row = this.rows(text).first();
    // The keyboard's focus keeps the actions shown if the row moves, which a resting pointer would not.
    await row.press('Shift');
    await row.getByRole('button', { name: 'More Actions' }).click();
    await this.window.page.getByRole('menuitem', { name }).hover();
    await this.window.page.keyboard.press('Enter');
  }
}
