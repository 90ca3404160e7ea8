/** The main job, in the real editor and on the live model. */
import { randomInt } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { sessionIds } from '../../tools/lib/sessions/folder';
import install from '../editor/support/install';
import { Editor } from '../editor/support/open-editor';
import { eventually } from '../support/eventually';
import { ollama } from './support/backends';
import { CAPABLE } from './support/model';
import { answerOf, during, startLive } from './support/sessions';

test('the model calls a command, its harness is killed, and Resume finishes the turn with the real output', async () => {
  onTestFinished(install());
  const { box } = await startLive(ollama, CAPABLE, 'tools', {
    runtime: join(process.env.LOGOS_INSTALLED, 'dist'),
    files: { 'check.sh': 'echo run >> runs\nuntil [ -s go ]; do sleep 0.1; done\necho "build: $(cat go)"\n' },
  });
  onTestFinished(() => box.dispose());
  expect(await box.logos('rules', '--add', 'sh check.sh')).toMatchObject({ code: 0 });
  const editor = await Editor.open(box);
  await editor.openSidebar();
  await editor.press(editor.view('Sessions').locator('.welcome-view'), 'New Session');
  await editor.webview
    .getByLabel('Message', { exact: true })
    .fill('Run the shell command `sh check.sh` and tell me what it prints.');
  await editor.page.keyboard.press('Enter');
  await editor.row('Sessions', /Run the shell command.*running/).waitFor();
  const id = await eventually(() => sessionIds(box.workspace)[0]);
  await during(box, id, () => existsSync(join(box.root, 'runs')));

  await box.kill(`session:${id}`);
  const row = editor.row('Sessions', /Run the shell command.*stalled/);
  await row.waitFor();
  // The number is chosen after the kill, so the model can only have it from the command's real output.
  const secret = String(randomInt(1000, 10_000));
  box.write('go', secret);
  await editor.act(row, 'Resume');

  const answer = await answerOf(box, id);
  expect(answer).toContain(secret);
  expect(box.entries(id, 'result')).toMatchObject([{ text: expect.stringContaining(secret), recovered: true }]);
  expect(box.read('runs')).toBe('run\n');
  await editor.webview.getByRole('paragraph').filter({ hasText: secret }).first().waitFor();
  await editor.screenshot('live resume');
});
