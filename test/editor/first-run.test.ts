import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { stopBus } from '../../tools/lib/client/bus';
import { countTestRuns, sampleFolder } from '../../tools/lib/tour/project';
import { workspaceAt } from '../../tools/lib/workspace/workspace';
import { EMPTY, useEditor } from './support/editor';
import { onPath } from './support/programs';

// A machine with a shell, and neither Node nor a model.
const bin = mkdtempSync(join(tmpdir(), 'logos-bin-'));
for (const name of ['sh', 'bash', 'env']) symlinkSync(onPath(name), join(bin, name));
afterAll(() => rmSync(bin, { recursive: true }));

const editor = await useEditor({
  trust: true,
  // VSCODE_CLI keeps the editor from asking a login shell for a fuller PATH.
  env: { PATH: bin, HOME: bin, SHELL: join(bin, 'bash'), VSCODE_CLI: '1' },
  prepare(box) {
    rmSync(join(box.home, 'config.json'));
    box.onDispose(() => {
      mkdirSync(sampleFolder(box.home), { recursive: true });
      return stopBus(workspaceAt(sampleFolder(box.home), box.home).stateDir);
    });
    return EMPTY;
  },
});
const { box, page } = editor;
const sample = sampleFolder(box.home);

test('with no folder, Node or model, a newcomer takes the crash tour through a reload, and gets the logos command', async () => {
  await editor.openSidebar();
  await editor.press(editor.view('Sessions'), 'Take the Crash Tour');
  await editor.press(editor.notification('once you trust this folder'), 'Manage Workspace Trust');
  expect(existsSync(workspaceAt(sample, box.home).stateDir)).toBe(false);
  await editor.press(page.locator('.workspace-trust-editor'), /^Trust\b/);

  const row = editor.row('Sessions', /Fix the failing test.*stalled/);
  await editor.notification('Now click Resume').waitFor();
  await editor.row('Receipts', /read_file.*rival/).waitFor();
  await editor.command('Logos: Take the Crash Tour');
  await editor.reload();
  await editor.notification('Now click Resume').waitFor();
  await editor.screenshot('tour');
  await editor.act(row, 'Resume');
  await editor.webview.getByText('all four tests pass').first().waitFor();
  expect(countTestRuns(sample)).toBe(2);
  await editor.press(editor.notification('runs.log counts 2'), 'Show Timeline');
  await editor.webview.getByRole('img', { name: /died/ }).waitFor();
  await editor.screenshot('tour timeline');

  await editor.command("Logos: Add 'logos' to the Terminal's PATH");
  await editor.press(editor.notification('have the logos command'), 'New Terminal');
  await page.locator('.terminal-wrapper.active .xterm').click();
  await page.keyboard.type('command -v node || logos sessions --json > seen.txt\n');
  await expect
    .poll(() => JSON.parse(readFileSync(join(sample, 'seen.txt'), 'utf8')))
    .toMatchObject([{ state: 'idle' }]);
});

test('the walkthrough has five steps, and ticks off the one that is taken', async () => {
  await editor.command('Welcome: Open Walkthrough...');
  await page.getByPlaceholder('Select a walkthrough').fill('Logos');
  await editor.pick('Get Started with Logos');
  await expect.poll(() => page.locator('.getting-started-step').count()).toBe(5);
  const step = page.locator('.getting-started-step', { hasText: 'Bring your tools' });
  await step.click();
  await step.getByText('put logos on the PATH').click();
  await step.locator('.complete').waitFor();
  await editor.screenshot('walkthrough');
});
