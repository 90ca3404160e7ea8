import { expect, test } from 'vitest';
import { addRule, readRules } from '../../tools/lib/approval/rules';
import { useEditor } from './support/editor';

const editor = await useEditor();
const { page, box } = editor;

test('a rule can be taken back from the palette', async () => {
  for (const rule of ['npm test', 'git push']) addRule(box.workspace, { tool: 'shell', rule });
  await editor.command('Logos: Remove Approval Rules');
  await editor.pick('git push');
  await editor.screenshot('rules');
  await page.locator('.quick-input-widget').getByRole('button', { name: 'OK' }).click();
  await expect.poll(() => readRules(box.workspace)).toEqual([{ tool: 'shell', rule: 'npm test' }]);
});
