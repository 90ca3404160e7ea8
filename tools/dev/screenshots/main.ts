/** `npm run screenshots` uses the packaged extension in a real editor, and saves the pictures in docs/images. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import install from '../../../test/editor/support/install';
import { Editor } from '../../../test/editor/support/open-editor';
import { eventually, Sandbox } from '../../../test/support/sandbox';
import { files, OTHER_TASKS, script, TASK } from './shop';

async function save(editor: Editor, name: string) {
  const { page } = editor;
  await editor.command('Notifications: Clear All Notifications');
  await page.mouse.move(0, 0);
  await page.screenshot({ path: join('docs', 'images', `${name}.png`), animations: 'disabled' });
}

async function takeScreenshots(box: Sandbox) {
  const demo = { api: 'openai-compatible', baseUrl: box.model.url, contextWindow: 32_000 };
  box.configure({ model: 'demo/scripted', endpoints: { demo } });
  const settings = {
    'editor.minimap.enabled': false,
    'window.commandCenter': false,
    'window.title': 'shop',
    'editor.wordWrap': 'on',
  };
  const editor = await Editor.open(box, { viewport: { width: 1200, height: 870 }, settings });
  const panel = editor.webview;

  await editor.theme('light');
  await editor.openFile('src/cart.js');
  await editor.page.keyboard.press('ControlOrMeta+b');
  await editor.command('Logos: New Session');
  await panel.getByRole('textbox', { name: 'Message' }).fill(TASK);
  await panel.getByRole('button', { name: 'Send' }).click();
  await panel.getByRole('button', { name: 'Allow Once' }).waitFor();
  await save(editor, 'approval');

  await editor.theme('dark');
  await editor.page.locator('.tab', { hasText: 'cart.js' }).click({ button: 'middle' });
  await editor.openSidebar();
  const [{ id }] = JSON.parse((await box.logos('sessions', '--json')).stdout);
  await box.run(OTHER_TASKS[0]);
  await box.reaches(await box.start(OTHER_TASKS[1]), 'waiting');
  await panel.getByRole('button', { name: 'Allow Once' }).click();
  await eventually(() => existsSync(join(box.folder, 'paying')));
  await box.kill(`session:${id}`);
  box.write('../paid', '');
  await panel.getByRole('button', { name: 'Resume' }).click();
  await panel.locator('.state', { hasText: 'Idle' }).waitFor();
  await save(editor, 'resume');
}

async function main() {
  const uninstall = install();
  const box = await Sandbox.create({ runtime: join(process.env.LOGOS_INSTALLED, 'dist'), files, script });
  try {
    await takeScreenshots(box);
  } finally {
    await box.dispose();
    uninstall();
  }
}

main().catch((error) => {
  console.error(error);
  process.exit(1);
});
