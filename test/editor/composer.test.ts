/** Nothing typed is lost or sent unmeant, and every way into the message box leads there. */
import { afterEach, expect, test } from 'vitest';
import { listSessions } from '../../tools/lib/sessions/list';
import { eventually } from '../support/sandbox';
import { call } from '../support/scripted-model';
import { useEditor } from './support/editor';
import { Panel } from './support/panel';
import { byPrompt, heldCommand } from './support/tasks';

const editor = await useEditor({
  // The other files leave their screenshots in a dark, wide window.
  settings: { 'workbench.colorTheme': 'Light Modern' },
  viewport: { width: 1000, height: 800 },
  files: {
    '.env': 'KEY=hunter2\n',
    'src/cart.js': 'the cart\n',
    'notes.txt': 'a note\n',
    'a.css': 'a { color red; }\n',
  },
});
const { box, page } = editor;
const panel = new Panel(editor);
afterEach(() => editor.command('Notifications: Clear All Notifications'));

const sessionTitled = async (start: string) =>
  (await eventually(async () => (await listSessions(box.workspace)).find(({ title }) => title.startsWith(start)))).id;
const lastRequest = () => JSON.stringify(box.model.requests.at(-1).messages);

test('a message takes the files that its text mentions when it is sent, and no other', async () => {
  box.model.script = [{ text: 'Seen.' }];
  await panel.begin();
  await panel.box.pressSequentially('@.en');
  await panel.view.getByRole('option', { name: '.env' }).click();
  await panel.button('Remove .env').waitFor();
  const pastesText = await panel.box.evaluate((target) => {
    const clipboardData = new DataTransfer();
    clipboardData.setData('text/plain', 'A caption');
    clipboardData.items.add(new File(['picture'], 'shot.png', { type: 'image/png' }));
    return target.dispatchEvent(new ClipboardEvent('paste', { clipboardData, cancelable: true }));
  });
  expect(pastesText).toBe(true);
  await panel.button('Remove shot.png').click();
  await panel.box.fill('Explain @cart.js, for @note');
  await panel.view.getByRole('option', { name: 'notes.txt' }).waitFor();
  await panel.button('Remove src/cart.js').waitFor();
  await editor.screenshot('mentions');
  await panel.box.press('Enter');
  await panel.rows('Seen.').waitFor();
  const [input] = box.entries(await sessionTitled('Explain'), 'input');
  expect(input).toMatchObject({ text: 'Explain @cart.js, for @note', attachments: [{ label: 'src/cart.js' }] });
  expect(lastRequest()).not.toContain('hunter2');
});

test('a queued message can be removed, Stop returns another to the box, and the model sees neither', async () => {
  const slow = heldCommand('slow');
  box.model.script = [slow.reply, { text: 'Went on.' }];
  await box.start('Queue up', { yes: true });
  await slow.started(box);
  await panel.open('Queue up');
  await panel.send('A mistake');
  await panel.button('Remove Queued Message').click();
  await panel.rows('Took back a queued message').waitFor();
  await panel.send('Second thoughts');
  await panel.button('Edit Queued Message').waitFor();
  await editor.screenshot('queued');
  await panel.button('Stop').click();
  await expect.poll(() => panel.box.inputValue()).toBe('Second thoughts');
  await panel.rows('slow.runs').locator('.failure', { hasText: 'Stopped' }).waitFor();
  await panel.send('Go on');
  await panel.rows('Went on.').waitFor();
  expect(lastRequest()).not.toMatch(/A mistake|Second thoughts/);
});

test("a new session's draft and a half-typed denial outlive a reload, and the main box answers a question", async () => {
  box.model.script = [
    call('shell', { command: 'rm notes.txt' }),
    call('shell', { command: 'rm a.css' }),
    call('ask_user', { question: 'What then?' }),
  ];
  await panel.begin();
  await panel.box.fill('Not sent yet');
  const id = await box.start('Deny me');
  await panel.open('Deny me');
  await panel.button('Deny…').click();
  await panel.view.getByLabel(/Why, or what/).fill('Keep th');
  await editor.reload();
  await expect.poll(() => panel.view.getByLabel(/Why, or what/).inputValue()).toBe('Keep th');
  await panel.button('Deny').click();
  await panel.rows('rm a.css').getByText('Allow Once').waitFor();
  await box.steer(id, { type: 'settings', mode: 'plan' });
  await panel.button('Allow Once').click();
  await panel
    .rows('rm a.css')
    .locator('.standing', { hasText: /^Not run$/ })
    .waitFor();
  await panel.view.getByPlaceholder('Answer the question').waitFor();
  await panel.send('Leave it be');
  await box.reaches(id, 'idle');
  expect(box.model.results().at(-1)).toBe('Leave it be');
  await panel.begin();
  await expect.poll(() => panel.box.inputValue()).toBe('Not sent yet');
  await panel.box.fill('');
});

test('Find brings a word deep in a long reply into view, and opens one that only the full output has', async () => {
  const filler = Array.from({ length: 150 }, (_, line) => `Paragraph ${line}.`);
  const table = '| a | b |\n|---|---|\n| one<br>two | three |\n\n- [x] Counted\n- [ ] Checked';
  box.model.script = [
    call('shell', { command: 'seq 30000' }),
    { text: [...filler.with(20, 'A zebra.'), table].join('\n\n') },
  ];
  await box.run('Search me');
  await panel.open('Search me');
  await panel.view.getByRole('img', { name: 'Done' }).waitFor();
  expect(await panel.view.locator('td br').count()).toBe(1);
  await editor.screenshot('task list');
  await panel.button('Find').click();
  await panel.view.getByLabel('Find in the transcript').fill('zebra');
  const isInView = (word) => word.getBoundingClientRect().top > 0 && word.getBoundingClientRect().bottom < innerHeight;
  await expect.poll(() => panel.view.getByText('A zebra.').first().evaluate(isInView)).toBe(true);
  await panel.view.getByLabel('Find in the transcript').fill('15151');
  await panel.button(/in the full text/).click();
  await page.locator('.statusbar', { hasText: '5 selected' }).waitFor();
  await editor.screenshot('find');
});

test('a parent names the sub-session that has stalled, counts it once, and resumes it', async () => {
  const count = heldCommand('count');
  box.model.script = byPrompt({
    'Hand it over': [call('delegate', { tasks: [{ task: 'Count the notes', paths: ['count.*'] }] })],
    'Count the notes': [count.reply],
  });
  const id = await box.start('Hand it over', { yes: true });
  await count.started(box);
  await panel.open('Hand it over');
  await box.kill(`session:${await sessionTitled('Count the notes')}`);
  const banner = panel.view.getByRole('region', { name: 'A sub-session needs you' });
  await banner.getByRole('button', { name: 'Count the notes' }).waitFor();
  await editor.statusBar.getByText(/Logos: 1 needs you$/).waitFor();
  await editor.screenshot('stalled child');
  count.release(box);
  await editor.command('Notifications: Clear All Notifications');
  await banner.getByRole('button', { name: 'Resume' }).click();
  await box.reaches(id, 'idle');
});

test('in the side bar, a diagnostic and a failed command lead to a plan, which is carried out after a reload', async () => {
  box.model.script = [{ text: 'Add the colon.' }, { text: 'It is added.' }];
  await panel.begin();
  await editor.command('Logos: Move Session to the Side Bar');
  await page.locator('.tab').first().waitFor({ state: 'detached' });
  await panel.view.getByText('What should Logos do?').waitFor();

  await editor.openFile('a.css');
  await page.locator('.squiggly-error').first().waitFor();
  await editor.command('Go to Next Problem (Error, Warning, Info)');
  await editor.command('Quick Fix...');
  await page.locator('.action-widget', { hasText: 'Fix with Logos' }).waitFor();
  await page.keyboard.press('Enter');
  await expect.poll(() => panel.box.inputValue()).toMatch(/^Fix a\.css:1: colon expected/);

  await editor.command('Terminal: Create New Terminal');
  await page.locator('.terminal-command-decoration').first().waitFor();
  await page.locator('.terminal-wrapper.active .xterm').click();
  await page.keyboard.type('ls nowhere\n');
  await page.locator('.terminal-command-decoration.error').waitFor();
  await editor.command('Logos: Add Failed Command to Logos');
  await panel.button(/^Remove ls nowhere \(exit \d\)/).waitFor();
  await panel.button(/Change mode:/).click();
  await editor.pick('Only reads');
  await panel.button('Change mode: Plan').waitFor();
  await panel.button('Send').click();
  await panel.button('Carry It Out').waitFor();
  expect(lastRequest()).toMatch(/color red.*No such file/);
  await editor.screenshot('side bar');
  await editor.command('Terminal: Kill All Terminals');

  await editor.reload();
  await panel.button('Carry It Out').click();
  await panel.rows('It is added.').waitFor();
  await panel.button('Change mode: Default').waitFor();
  await editor.command('Logos: New Session');
  await panel.view.getByText('What should Logos do?').waitFor();
  await editor.command('Logos: Move Session to an Editor Tab');
  await page.locator('.tab.active', { hasText: 'New Session' }).waitFor();
});
