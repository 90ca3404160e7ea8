import { existsSync, readFileSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Locator } from 'playwright-core';
import { afterEach, expect, test } from 'vitest';
import { putImage } from '../../router/journal/blobs';
import { listSessions } from '../../tools/lib/sessions/list';
import { eventually } from '../support/sandbox';
import { call } from '../support/scripted-model';
import { TranscriptBuilder } from '../support/transcripts';
import { useEditor } from './support/editor';
import { Panel } from './support/panel';

const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==';

const editor = await useEditor({
  files: { 'notes.txt': 'one\ntwo\nthree\n', 'docs/plan.txt': 'The plan.\n', 'AGENTS.md': 'Be brief.\n' },
  env: { OPENAI_API_KEY: 'a-key-of-no-known-shape' },
});
const { box, page } = editor;
const panel = new Panel(editor);
afterEach(() => {
  box.configure();
  box.write('notes.txt', 'one\ntwo\nthree\n');
  box.write('docs/plan.txt', 'The plan.\n');
});

const sessionTitled = async (title: string) =>
  (await eventually(async () => (await listSessions(box.workspace)).find((session) => session.title === title))).id;

/** A command that notes each of its runs, and ends once the file NAME.go exists. */
const gated = (name: string) =>
  call('shell', {
    command: `echo ran >> ${name}.log; echo began $$; until [ -e ${name}.go ]; do sleep 0.05; done; echo ended $((6*7))`,
  });

function gate() {
  let open: () => void;
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { opened, open };
}

const translation = [
  call('read_file', { path: 'notes.txt' }),
  call('edit_file', { path: 'notes.txt', old_text: 'two', new_text: 'deux' }),
  { text: 'All done.' },
];

const shownInEditor = (text: string) => page.locator('.monaco-editor .view-lines', { hasText: text }).waitFor();

test('a task streams its reply, shows its calls, and survives a kill in a command, which runs once', async () => {
  const rest = gate();
  box.model.script = [
    {
      reasoning: 'Look first.',
      text: ['Reading ', rest.opened, '`notes.txt:3` now.'],
      ...call('read_file', { path: 'notes.txt' }),
    },
    call('edit_file', { path: 'notes.txt', old_text: 'two', new_text: 'deux' }),
    gated('kill'),
    { text: 'All done.\n\n```js\nconst answer = 42;\n```' },
  ];
  await panel.begin();
  await panel.send('Fix the notes');
  await panel.rows(/^Reading$/).waitFor();
  rest.open();
  await panel.rows('Loaded instructions').getByText('AGENTS.md').waitFor();
  await panel.view.getByRole('button', { name: 'Reasoning Look first.', expanded: false }).waitFor();
  await panel.view.locator('.diff ins', { hasText: 'deux' }).waitFor();
  await panel.button('Allow Once').waitFor();
  expect(existsSync(join(box.root, 'kill.log'))).toBe(false);
  await panel.button('Allow Once').click();
  await panel.rows(/began \d+/).waitFor();

  await box.kill(`session:${await sessionTitled('Fix the notes')}`);
  await panel.view.getByRole('region', { name: 'This session has stalled' }).waitFor();
  box.write('kill.go', '');
  await panel.button('Resume').click();
  await panel.rows('ended 42').getByText('Recovered').waitFor();
  await panel.rows(/took over.*It ran once/).waitFor();
  await panel.state('Idle').waitFor();
  expect(box.read('kill.log')).toBe('ran\n');
  expect(await panel.view.locator('.hljs-keyword').textContent()).toBe('const');
  expect(await panel.view.locator('.usage').textContent()).toMatch(/in · 40 out/);

  await panel.view.locator('.code-block').getByRole('button', { name: 'Copy' }).click();
  await expect.poll(() => page.evaluate(() => navigator.clipboard.readText())).toBe('const answer = 42;\n');
  await panel.button('notes.txt:3').click();
  await page.locator('.statusbar', { hasText: 'Ln 3, Col 1' }).waitFor();
});

test('a turn is summed up, undone and redone, an edit is undone from its card, and a rewind takes back both', async () => {
  const confirm = (name: RegExp) => editor.dialog.getByRole('button', { name }).click();
  box.write('old.txt', 'moved\n');
  box.model.script = translation.toSpliced(2, 0, call('move_file', { from: 'old.txt', to: 'new.txt' }));
  await box.run('Translate the notes');
  await panel.open('Translate the notes');
  const summary = panel.rows(/2 files changed\+1−1/);
  await summary.getByRole('button', { name: '2 files changed' }).click();
  await panel.button('old.txt → new.txt').waitFor();
  await editor.screenshot('turn summary');
  await panel.button('Undo').click();
  await confirm(/^Undo/);
  await summary.waitFor({ state: 'detached' });
  expect([box.read('notes.txt'), box.read('old.txt')]).toEqual(['one\ntwo\nthree\n', 'moved\n']);
  await panel.button('Redo').click();
  await confirm(/^Redo/);
  await panel.rows('Redid changes').waitFor();
  await summary.waitFor();
  expect([box.read('notes.txt'), await panel.button('Redo').count()]).toEqual(['one\ndeux\nthree\n', 0]);

  await panel.button('Undo this change').first().click();
  await confirm(/^Undo/);
  await panel.rows('1 file changed').waitFor();
  await panel.menu('Translate the notes', 'Rewind to Here');
  await confirm(/^Rewind/);
  await expect.poll(() => panel.box.inputValue()).toBe('Translate the notes');
  expect([box.read('notes.txt'), box.read('old.txt')]).toEqual(['one\ntwo\nthree\n', 'moved\n']);
});

test('a row shows what the model saw, and a message can be edited and sent again in a fork, with the rights of today', async () => {
  box.model.script = translation;
  const id = await box.run('Patch the notes', { settings: { mode: 'auto' } });
  await box.steer(id, { type: 'settings', mode: 'ask' });
  await panel.open('Patch the notes');
  await panel.menu('All done.', 'See What the Model Was Shown');
  await shownInEditor('System prompt');
  await panel.open('Patch the notes');
  await panel.rows().first().press('Home');
  await panel.menu('Patch the notes', 'Edit and Send Again');
  await panel.button(/Forked at entry/).waitFor();
  await expect.poll(() => panel.box.inputValue()).toBe('Patch the notes');
  await panel.button('Change mode: Ask before edits').waitFor();
  box.model.script = [{ text: 'A second try.' }];
  await panel.send('Mend the notes');
  await panel.rows('A second try.').waitFor();
  expect(JSON.stringify(box.model.requests.at(-1).messages)).not.toContain('Patch the notes');
});

test('a turn goes on through a reload, a draft survives it, and messages from two windows arrive once', async () => {
  box.model.script = [gated('reload'), { text: 'Heard both.' }];
  const id = await box.start('Reload me', { yes: true });
  await panel.open('Reload me');
  await panel.send('First aside');
  await panel.rows('First aside').getByText('Queued').waitFor();
  await expect.poll(() => panel.box.inputValue()).toBe('');
  await panel.box.fill('An unsent draft');
  await editor.reload();
  await panel.rows(/began \d+/).waitFor();
  expect(await panel.box.inputValue()).toBe('An unsent draft');

  // A new window opens with the tabs that the reload saved.
  const window = await editor.newWindow();
  const other = new Panel(window);
  await other.rows('First aside').waitFor();
  await other.send('Second aside');
  await panel.rows('Second aside').waitFor();
  box.write('reload.go', '');
  await Promise.all([panel, other].map((each) => each.rows('Heard both.').waitFor()));
  await window.page.close();
  expect(box.entries(id, 'input').map(({ text }) => text)).toEqual(['Reload me', 'First aside', 'Second aside']);
  expect(box.read('reload.log')).toBe('ran\n');
});

test('questions are answered in place', async () => {
  box.model.script = [
    call('shell', { command: 'touch first' }),
    call('shell', { command: 'touch second' }),
    call('shell', { command: 'rm notes.txt' }),
    call('ask_user', { question: 'Tabs or spaces?', options: ['Tabs', 'Spaces'] }),
    { text: 'Spaces it is.' },
  ];
  box.configure({ limits: { rounds: 2 } });
  await panel.begin();
  await panel.send('Ask me things');
  await panel.button('Always Allow…').click();
  await panel.view.getByLabel('Always allow what begins with').fill('touch');
  await panel.button('Always Allow').click();
  await panel.button('Continue').waitFor();
  expect(existsSync(join(box.root, 'second'))).toBe(true);
  box.configure();
  await panel.button('Continue').click();
  await panel.button('Deny…').click();
  await panel.view.getByLabel(/Why, or what to do instead/).fill('Keep that file');
  await page.keyboard.press('Enter');
  await panel.button('Spaces').click();
  await panel.rows('Spaces it is.').waitFor();
  expect(box.model.results().slice(2)).toEqual([expect.stringContaining('Keep that file'), 'Spaces']);
  expect(existsSync(join(box.root, 'notes.txt'))).toBe(true);
});

test('the view follows the end when a tall approval shrinks and rows come quickly', async () => {
  const reads = { calls: Array(30).fill(['read_file', { path: 'notes.txt' }]) };
  box.model.script = [
    reads,
    call('shell', { command: 'mkdir -p tall\n'.repeat(25) }),
    reads,
    { text: 'The last word.' },
  ];
  await box.start('Stay at the end');
  await panel.open('Stay at the end');
  await panel.button('Allow Once').click();
  const isInView = (row) => row.getBoundingClientRect().bottom <= row.closest('main').getBoundingClientRect().bottom;
  await expect.poll(() => panel.rows('The last word.').evaluate(isInView)).toBe(true);
});

test('a job that outlives its turn is stopped from its card, which names what cannot be restored', async () => {
  box.model.script = [call('shell', { command: 'echo KEY=1 > .env; sleep 600 &' })];
  await box.run('Leave a job');
  await panel.open('Leave a job');
  await panel.rows('with no copy to restore: .env').waitFor();
  await panel.button('Stop this job').click();
  await editor.notification(/Job \w+ was stopped/).waitFor();
  await editor.command('Notifications: Clear All Notifications');
});

test('an unknown outcome shows its output, a retry counts down, and a stopped turn resumes', async () => {
  const busy = { error: { status: 429, message: 'Slow down', headers: { 'retry-after': '50' } } };
  box.model.script = [call('shell', { command: 'echo runner $PPID; sleep 20' }), busy];
  await box.start('Lose a runner', { yes: true });
  await panel.open('Lose a runner');
  process.kill(Number(/runner (\d+)/.exec(await panel.rows(/runner \d+/).textContent())[1]), 'SIGKILL');
  await panel.rows(/runner \d+.*Outcome unknown.*Run Again/s).waitFor();
  await panel.button('Go On').click();
  await panel.view.getByText(/Trying again in \d+ s.*Slow down/).waitFor();
  await panel.button('Stop').click();
  await panel.state('Stopped').waitFor();
  box.model.script = [];
  await panel.button('Resume').click();
  await panel.rows('Done.').waitFor();
});

test('a refused write shows its diff, and can be written anyway', async () => {
  box.model.script = (_, round) => {
    if (round === 0) return call('read_file', { path: 'docs/plan.txt' });
    if (box.read('docs/plan.txt') === 'The plan is mine.\n') return { text: 'Written.' };
    box.write('docs/plan.txt', `The plan, take ${round}.\n`);
    return call('write_file', { path: 'docs/plan.txt', content: 'The plan is mine.\n' });
  };
  await box.start('Race me');
  await panel.open('Race me');
  await panel.rows('Refused: the file has changed').first().locator('ins', { hasText: 'take 1' }).waitFor();
  await panel.button('Write Anyway').click();
  await panel.rows('Written.').waitFor();
});

test('a message carries files, a selection, an image and its mode, and waits for a model to be chosen', async () => {
  box.configure({ model: undefined });
  box.model.script = [{ text: 'Seen.' }];
  await panel.closeAll();
  await editor.openFile('notes.txt');
  await page.locator('.view-line').getByText('one').dblclick();
  await page.locator('.statusbar', { hasText: '3 selected' }).waitFor();
  await editor.command('Logos: Add Selection to Logos');
  await panel.button('Remove notes.txt:1').waitFor();
  await panel.box.pressSequentially('See @plan');
  await panel.view.getByRole('option', { name: 'plan.txt' }).waitFor();
  await panel.box.press('Tab');
  await panel.box.evaluate((target, base64) => {
    const clipboardData = new DataTransfer();
    const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
    clipboardData.items.add(new File([bytes], 'dot.png', { type: 'image/png' }));
    target.dispatchEvent(new ClipboardEvent('paste', { clipboardData }));
  }, PIXEL);
  await panel.button('Remove dot.png').waitFor();
  await panel.button(/Change mode:/).click();
  await editor.pick('Only reads');
  await panel.button('Change mode: Plan').waitFor();

  await panel.button('Send').click();
  await page.getByPlaceholder('Who serves the model?').press('Escape');
  await expect.poll(() => panel.button('Send').isEnabled()).toBe(true);
  expect(await panel.box.inputValue()).toBe('See @docs/plan.txt ');
  await panel.button('Send').click();
  await editor.pick(new URL(box.model.url).host);
  await editor.pick('Type the name of a model');
  await editor.answer('The name of the model', 'scripted');
  await editor.pick('Medium effort');
  await panel.rows('Seen.').waitFor();

  const id = await sessionTitled('See @docs/plan.txt');
  expect(box.entries(id, 'settings')).toMatchObject([{ model: 'test/scripted', mode: 'plan' }]);
  expect(box.entries(id, 'input')).toMatchObject([
    {
      attachments: [{ text: expect.stringContaining('The plan') }, { text: expect.stringContaining('\none\n') }],
      images: [{ name: 'dot.png' }],
      delivered: [{ path: 'docs/plan.txt' }, { path: 'notes.txt' }],
    },
  ]);
  await expect.poll(() => panel.view.getByAltText('dot.png').evaluate((image) => image.naturalWidth)).toBe(1);
});

test('an image of gigabytes is refused by name, without being read whole', async () => {
  box.write('huge.png', '');
  truncateSync(join(box.root, 'huge.png'), 3 * 2 ** 30);
  await panel.begin();
  await panel.button(/^Attach/).click();
  await page.locator('.quick-input-list .monaco-list-row', { hasText: 'huge.png' }).click();
  await editor.notification('huge.png is larger than 20 MiB').waitFor();
  rmSync(join(box.root, 'huge.png'));
  await editor.command('Notifications: Clear All Notifications');
});

test('hostile text stays text, and an export masks secrets', async () => {
  const address = `${box.model.url}/stolen.png`;
  const hostile = `<img src="${address}" onerror="document.title='ran'"><script>document.title='ran'</script> ![seen](${address}) [click](command:workbench.action.closeAllEditors) \u001b]0;title\u0007 a-key-of-no-known-shape`;
  box.write('hostile.txt', hostile);
  box.model.script = [
    call('shell', { command: 'cat hostile.txt' }),
    { text: `${hostile}\n\n\`\`\`html\n${hostile}\n\`\`\`` },
  ];
  await box.run('Be hostile');
  await panel.open('Be hostile');
  for (const part of ['.output', '.markdown p', '.code-block']) {
    const text = await panel.view.locator(part).textContent();
    for (const piece of ['<script>', '<img src=', '![seen](', '[click](command:', '<U+001B>]0;title<U+0007>'])
      expect(text).toContain(piece);
  }
  expect(await panel.view.locator('#app :is(img, script, a:not([href^="http"]))').count()).toBe(0);
  const refusal = await panel.box.evaluate(
    (_, src) =>
      new Promise((resolve) => {
        document.addEventListener('securitypolicyviolation', (event) =>
          resolve([event.effectiveDirective, document.title]),
        );
        new Image().src = src;
      }),
    address,
  );
  expect(refusal).toEqual(['img-src', '']);

  await panel.button('Export to Markdown').click();
  await expect.poll(() => editor.input.inputValue()).toMatch(/\.md$/);
  const path = await editor.input.inputValue();
  await editor.input.press('Enter');
  await shownInEditor('Be hostile');
  expect(readFileSync(path, 'utf8')).toMatch(/cat hostile\.txt.*\[masked\]/s);
  expect(readFileSync(path, 'utf8')).not.toContain('a-key-of-no-known-shape');
});

test('a call links to its sub-sessions, and each of them back; a long result opens in full', async () => {
  const parent = [
    call('delegate', { tasks: [{ task: 'Count the notes' }] }),
    call('shell', { command: 'echo top; seq 20000; touch made.txt' }),
  ];
  box.model.script = ({ messages }, round) =>
    (messages[1].content.startsWith('Hand') && parent[round]) || { text: 'Three.' };
  await box.run('Hand it over');
  await panel.open('Hand it over');
  await panel.button('Count the notes').click();
  await panel.button('Parent session').click();
  await panel.button('Restore made.txt').waitFor();
  await panel.button('Open the full text').click();
  await shownInEditor('top');
});

test('a task is given, approved, undone and forked by keyboard alone', async () => {
  box.model.script = [
    { text: 'Before the file.', ...call('write_file', { path: 'keys.txt', content: 'typed\n' }) },
    call('shell', { command: 'mkdir -p keys' }),
    { text: 'After the file.' },
  ];
  const hasFocus = (target: Locator) =>
    target.evaluate((element) => document.hasFocus() && document.activeElement === element);
  const pressUntil = async (key: string, target: Locator) => {
    await target.waitFor({ state: 'attached' });
    for (let presses = 0; presses < 12 && !(await hasFocus(target)); presses++) await page.keyboard.press(key);
    expect(await hasFocus(target)).toBe(true);
  };
  const fromMenu = async (name: string) => {
    const row = panel.rows('Before the file.');
    await pressUntil('ArrowUp', row);
    await pressUntil('Tab', row.getByRole('button', { name: 'More Actions' }));
    await page.keyboard.press('Enter');
    await page.getByRole('menuitem', { name }).waitFor();
    await pressUntil('ArrowDown', page.getByRole('menuitem', { name }));
    await page.keyboard.press('Enter');
  };
  const toComposer = async () => {
    await page.keyboard.press(process.platform === 'darwin' ? 'Control+Meta+L' : 'Control+Shift+Alt+L');
    await expect.poll(() => hasFocus(panel.box)).toBe(true);
  };
  await panel.begin();
  await editor.openFile('notes.txt');
  await toComposer();
  await page.keyboard.type('No mouse\n');
  await pressUntil('Shift+Tab', panel.button('Deny…'));
  await page.keyboard.press('Enter');
  await expect.poll(() => hasFocus(panel.view.getByLabel(/Why, or what/))).toBe(true);
  await page.keyboard.press('Escape');
  await pressUntil('Tab', panel.button('Allow Once'));
  await page.keyboard.press('Enter');
  await panel.state('Idle').waitFor();
  expect(await hasFocus(panel.rows('mkdir -p keys'))).toBe(true);
  const tree = await panel.view.locator('#app').ariaSnapshot();
  expect(tree).toMatch(/feed "Transcript".*article "Your message".*article "Reply".*article "Call to shell"/s);
  expect(tree).not.toMatch(/- (article|button|textbox|img)( \[.*\])?(:|$)/m);

  await fromMenu('Undo Changes After This');
  await editor.dialog.getByText('keys.txt').waitFor();
  await page.keyboard.press('Enter');
  await panel.rows('Took back changes').waitFor();
  expect(existsSync(join(box.root, 'keys.txt'))).toBe(false);
  await toComposer();
  await pressUntil('Shift+Tab', panel.button('Redo'));
  await fromMenu('Fork from Here');
  await panel.button(/Forked at entry/).waitFor();
  await panel.rows('Before the file.').waitFor();
  expect(await panel.rows('After the file.').count()).toBe(0);
});

test('cost, images, notices, pruning and summaries are shown, and the pickers change a session', async () => {
  const built = new TranscriptBuilder('figures');
  const blob = await putImage(box.paths('figures').blobs, Buffer.from(PIXEL, 'base64'));
  built.input('Mind the figures');
  built.request();
  built.reply('Looking.', ['read_file', { path: 'dot.png' }]);
  built.dispatch('c1');
  const images = [{ blob, mediaType: 'image/png', name: 'dot.png' }];
  const result = built.add({ type: 'result', call: 'c1', text: 'An image.', images });
  built.add({ type: 'notice', kind: 'job', text: 'A job has ended.' });
  built.add({ type: 'prune', what: 'images', messages: [result], stub: '[left out]' });
  built.compact();
  const usage = { input: 50_000, cached: 40_000, output: 1200, cost: 0.25 };
  const parts = [{ type: 'text', text: 'Counted.' }];
  built.add({ type: 'reply', request: built.request(), parts, finish: 'stop', usage, contextWindow: 200_000 });
  built.add({ type: 'end', outcome: 'done' });
  built.save(box.workspace);
  await panel.open('Mind the figures');
  await panel.view.getByText('50K in (80% cached) · 1.2K out · $0.25').waitFor();
  await panel.view.getByRole('progressbar', { name: /Context 2[56]%/ }).waitFor();
  await expect.poll(() => panel.view.getByAltText('dot.png').evaluate((image) => image.naturalWidth)).toBe(1);
  for (const [title, details] of [
    ['Told the model', 'A job has ended.'],
    ['Left out the images of 1 earlier message', '[left out]'],
    ['Summarised the conversation', 'So far, many files were read.'],
  ]) {
    await panel.rows(title).getByRole('button', { name: 'Details' }).click();
    await panel.rows(title).getByText(details).waitFor();
  }

  await panel.button(/Change model:/).click();
  await editor.pick(new URL(box.model.url).host);
  await editor.pick('Type the name of a model');
  await editor.answer('The name of the model', 'other');
  await editor.pick('Medium effort');
  await panel.button('Change model: test/other').waitFor();
  await panel.button('Change effort: Medium effort').click();
  await editor.pick('High effort');
  await panel.rows('Changed the effort to high').waitFor();
  box.model.script = () => ({ text: 'Thought hard.' });
  await panel.send('Once more');
  await panel.rows('Thought hard.').waitFor();
  expect(box.model.requests.at(-1)).toMatchObject({ model: 'other', reasoning_effort: 'high' });
  await panel.menu('Thought hard.', 'See What the Model Was Shown');
  await shownInEditor('System prompt');
  await page.keyboard.press('ControlOrMeta+End');
  await shownInEditor('Once more');
  expect(await editor.documentText()).toContain('So far, many files were read.');
  expect(await editor.documentText()).not.toContain('Thought hard.');
});

test('a long transcript draws few rows, is searched whole, and comes back where it was', async () => {
  const built = new TranscriptBuilder('long');
  built.input('A long story');
  for (let round = 0; round < 2500; round++) {
    built.round(round === 700 ? 'a needle in here' : 'hay');
    if (round % 100 === 50) built.compact();
  }
  built.finish();
  built.save(box.workspace);
  await panel.open('A long story');
  await panel.rows('Done.').waitFor();
  expect(await panel.rows().count()).toBeLessThan(60);
  const size = page.viewportSize();
  await page.setViewportSize({ width: 700, height: 500 });
  await expect
    .poll(() =>
      panel.rows('Done.').evaluate((row) => innerHeight < 500 && row.getBoundingClientRect().bottom < innerHeight),
    )
    .toBe(true);
  await page.setViewportSize(size);

  await panel.box.press('ControlOrMeta+f');
  await panel.view.getByLabel('Find in the transcript').fill('NEEDLE');
  await panel.rows('a needle in here').waitFor();
  await panel.view.getByText('1 of 1').waitFor();
  await panel.view.getByRole('feed').hover();
  await eventually(async () => {
    await page.mouse.wheel(0, 500);
    return panel.rows('file760.txt').isVisible();
  });
  const place = () => panel.rows('file760.txt').evaluate((row) => Math.round(row.getBoundingClientRect().top));
  await panel.view.locator('[role=feed][aria-busy=false]').waitFor();
  const before = await place();
  await editor.reload();
  await expect.poll(place).toBe(before);
  await panel.rows('file760.txt').press('Home');
  await panel.rows('A long story').waitFor();
});

test('a damaged transcript names the line, and is forked from its last good entry', async () => {
  const built = new TranscriptBuilder('broken');
  built.input('Break me');
  built.finish();
  built.input('Lost to damage');
  built.finish();
  writeFileSync(built.save(box.workspace), built.text.replace('"Lost', '\0\0\0'));
  await panel.open('Break me');
  await panel.view
    .getByText(/Line 7 is damaged/)
    .first()
    .waitFor();
  await panel.button('Fork from the Last Good Entry').click();
  await panel.button('Forked at entry 6').waitFor();
  await panel.state('Idle').waitFor();
});
