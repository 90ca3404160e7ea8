/** One window of the editor, driven as a person drives it. */
import { join } from 'node:path';
import type { Locator, Page } from 'playwright-core';

type Text = string | RegExp;

const THEMES = { dark: 'Dark Modern', light: 'Light Modern', contrast: 'Dark High Contrast' };
const THEME_CLASSES = { dark: 'vs-dark', light: 'vs', contrast: 'hc-black' };

export class Workbench {
  constructor(readonly page: Page) {}

  async ready() {
    await this.page.locator('.activitybar a.action-label[aria-label^="Logos"]').waitFor();
  }

  /** By the editor's own command, which first saves the layout. */
  async reload() {
    await Promise.all([this.page.waitForEvent('domcontentloaded'), this.command('Developer: Reload Window')]);
    await this.ready();
  }

  /** Runs a command by its title in the palette, such as "Logos: New Session". */
  async command(title: string) {
    await this.quickOpen(`>${title}`);
    await this.pick(title);
  }

  /** A key that is pressed while the focus moves into a webview is lost, so F1 goes straight to the workbench. */
  async quickOpen(text = '>') {
    await this.page.locator('.monaco-workbench').dispatchEvent('keydown', { key: 'F1', code: 'F1', keyCode: 112 });
    await this.input.fill(text);
  }

  /** The text box of the open quick pick or input box. */
  get input() {
    return this.page.locator('.quick-input-box input');
  }

  /** Chooses an item of the open quick pick. */
  async pick(text: Text) {
    await this.page.locator('.quick-input-list .monaco-list-row', { hasText: text }).first().click();
  }

  /** Answers the input box whose title or prompt has this text. */
  async answer(prompt: Text, text: string) {
    await this.page.locator('.quick-input-widget', { hasText: prompt }).waitFor();
    await this.input.fill(text);
    await this.input.press('Enter');
  }

  async openFile(name: string) {
    await this.quickOpen(name);
    await this.pick(name.split('/').at(-1));
    await this.page.locator('.tab.active', { hasText: name.split('/').at(-1) }).waitFor();
  }

  /** Shows the Logos sidebar, which starts the bus. */
  async openSidebar() {
    const item = this.page.locator('.activitybar .action-item', { has: this.page.locator('[aria-label^="Logos"]') });
    if ((await item.getAttribute('aria-selected')) !== 'true') await item.click();
    await this.view('Sessions').waitFor();
  }

  /** A view of the sidebar, by its name. */
  view(name: string) {
    return this.page.locator('.pane', { has: this.page.locator('.pane-header h3.title', { hasText: name }) });
  }

  rows(view: string, text?: Text) {
    return this.view(view).getByRole('treeitem').filter({ hasText: text });
  }

  row(view: string, text: Text) {
    return this.rows(view, text).first();
  }

  /** Clicks an inline action of a row, or an action in the title of a view. */
  async act(target: Locator, name: string) {
    // Actions show only under the pointer, so a row that moved after a hover would hide them for good.
    const shown = await this.page.addStyleTag({ content: '.pane .actions { display: block !important }' });
    await target.getByRole('button', { name, exact: true }).click();
    await shown.evaluate((style: Element) => style.remove());
  }

  /** The text of a row's tooltip. Any redraw of the row closes it, so poll this. */
  async tooltip(row: Locator) {
    await row.click();
    await this.page.keyboard.press('ControlOrMeta+K');
    await this.page.keyboard.press('ControlOrMeta+I');
    return this.page.locator('.context-view .monaco-hover').innerText({ timeout: 2000 });
  }

  /** Chooses from the context menu of a row. */
  async menu(row: Locator, name: Text) {
    await row.click({ button: 'right' });
    await this.page.getByRole('menuitem', { name }).hover();
    await this.page.keyboard.press('Enter');
  }

  /** The inside of the webview that is showing. */
  get webview() {
    return this.page.locator('iframe.webview.ready:visible').last().contentFrame().frameLocator('#active-frame');
  }

  get dialog() {
    return this.page.locator('.monaco-dialog-box');
  }

  /** Clicks a button of the open dialog or of a notification. */
  async press(within: Locator, name: Text) {
    await within.getByRole('button', { name, exact: true }).first().click();
  }

  /** The text that the active editor has in sight. */
  async documentText() {
    const text = await this.page.locator('.editor-instance .view-lines').allInnerTexts();
    return text.join('\n').replaceAll('\u00a0', ' ');
  }

  get statusBar() {
    return this.page.locator('.statusbar');
  }

  notification(text: Text) {
    return this.page.locator('.notification-list-item', { hasText: text });
  }

  async theme(kind: keyof typeof THEMES) {
    await this.command('Preferences: Color Theme');
    await this.page.getByPlaceholder(/Select Color Theme/).fill(THEMES[kind]);
    await this.pick(THEMES[kind]);
    await this.page.locator(`.monaco-workbench.${THEME_CLASSES[kind]}`).waitFor();
  }

  /** Saves test-results/NAME.png. */
  screenshot(name: string) {
    return this.page.screenshot({ path: join('test-results', `${name.replace(/\W+/g, '-')}.png`) });
  }
}
