import { execFileSync } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test } from 'vitest';
import { sessionIds } from '../../tools/lib/sessions/folder';
import { eventually } from '../support/sandbox';
import { useEditor } from './support/editor';
import { Panel } from './support/panel';

const HOSTILE = '```\n[click](command:workbench.action.quit) <img src="x">';

const editor = await useEditor({
  files: { 'a.txt': 'alpha\n', 'b.txt': `${HOSTILE}\n` },
  script: [
    {
      calls: [
        ['read_file', { path: 'a.txt' }],
        ['read_file', { path: 'b.txt' }],
      ],
    },
    { text: 'Both are read.' },
  ],
});
const { box, page } = editor;

const serverRuns = () =>
  execFileSync('ps', ['-axww', '-o', 'args'], { encoding: 'utf8' })
    .split('\n')
    .some((line) => line.includes(box.folder) && line.includes('language-server.js'));
const lens = (name: string) => page.locator('.codelens-decoration a:visible', { hasText: name });
const isOnLine = (line: number) => page.locator('.statusbar-item', { hasText: `Ln ${line},` }).waitFor();

async function openTranscript(title: string) {
  await editor.command('View: Close All Editors');
  await editor.command('Logos: Open Raw Transcript');
  await editor.pick(title);
  await lens('Open Session').waitFor();
}

async function goTo(line: number, column = 2) {
  await editor.quickOpen(`:${line}:${column}`);
  await editor.input.press('Enter');
  await isOnLine(line);
}

async function hover() {
  await editor.command('Show or Focus Hover');
  return page.locator('.monaco-editor .monaco-hover:visible');
}

await box.run('Start the bus');
await editor.openFile('a.txt');
const ranBeforeAnyTranscript = serverRuns();
afterEach(() => box.configure());

test('the server starts only when a transcript opens, and the transcript is read-only however it was opened', async () => {
  const id = await box.run('Read both files');
  expect(ranBeforeAnyTranscript).toBe(false);
  await editor.command('View: Close All Editors');
  await editor.openFile(box.paths(id).transcript);
  await lens('Open Session (idle)').waitFor();
  expect(serverRuns()).toBe(true);
  await page.keyboard.type('x');
  await page
    .getByText(/Editor is read-only/)
    .first()
    .waitFor();
  expect(await page.locator('.tab.dirty').count()).toBe(0);
});

test('a call leads to its own result and back, and a hover shows hostile text as text', async () => {
  const id = await box.run('Go and return');
  const [reply] = box.entries(id, 'reply');
  const result = box.entries(id, 'result').find(({ call }) => call === 'c2');
  await openTranscript('Go and return');

  await goTo(reply.seq, JSON.stringify(reply).indexOf('b.txt'));
  await page.keyboard.press('F12');
  await isOnLine(result.seq);
  const card = await hover();
  await card.getByText('Result of c2').waitFor();
  await card.getByText(/command:workbench\.action\.quit/).waitFor();
  expect(await card.locator('a, img').count()).toBe(0);
  await editor.screenshot('language hover');
  await page.keyboard.press('Escape');
  await page.keyboard.press('F12');
  await isOnLine(reply.seq);
});

test('a row of the panel opens the transcript at its own line', async () => {
  const id = await box.run('Find my line');
  const panel = new Panel(editor);
  await panel.open('Find my line');
  await panel.menu('Both are read.', 'Open the Raw Line');
  await isOnLine(box.entries(id, 'reply').at(-1).seq);
});

test('the outline and the lenses follow a growing transcript, and a lens forks it', async () => {
  const id = await box.run('Grow');
  await openTranscript('Grow');
  await box.steer(id, { type: 'input', text: 'And once more' });
  await eventually(async () => (await lens('Fork Here').count()) === 2 && box.entries(id, 'end').length === 2);

  await editor.command('Focus on Outline View');
  await editor.row('Outline', /Round 1.*read_file, read_file/).waitFor();
  await editor.row('Outline', /Turn 2.*And once more/).waitFor();
  await editor.screenshot('language outline');

  const known = sessionIds(box.workspace);
  await lens('Fork Here').first().click();
  await editor.page.locator('.tab', { hasText: 'Grow (fork)' }).waitFor();
  const fork = sessionIds(box.workspace).find((other) => !known.includes(other));
  expect(box.entries(fork)[0].forkedFrom).toEqual({ session: id, seq: box.entries(id, 'end')[0].seq });
});

test('a session that stalls gets a lens that resumes it', async () => {
  const { script } = box.model;
  const gate = new EventEmitter();
  box.model.script = [{ text: [once(gate, 'open'), 'Done.'] }];
  await editor.openSidebar();
  const id = await box.start('Stall');
  await eventually(() => box.entries(id, 'request').length > 0);
  await openTranscript('Stall');
  await lens('Open Session (running)').waitFor();
  expect(await lens('Resume').count()).toBe(0);

  await box.kill(`session:${id}`);
  gate.emit('open');
  await lens('Resume').first().click();
  await box.reaches(id, 'idle');
  box.model.script = script;
});

test('the line that breaks an invariant gets the diagnostic that logos verify gives', async () => {
  const id = await box.run('Damage');
  await eventually(() => !box.pid(`session:${id}`));
  await openTranscript('Damage');
  const last = box.entries(id).at(-1).seq;
  const twice = { ...box.entries(id, 'result')[0], seq: last + 1 };
  appendFileSync(box.paths(id).transcript, `${JSON.stringify(twice)}\n`);

  await page.locator('.squiggly-error').waitFor();
  await lens('Fork from the Last Good Entry').waitFor();
  await editor.command('Go to Next Problem (Error, Warning, Info)');
  await isOnLine(last + 1);
  const message = await page.locator('.marker-widget .message div').first().innerText();
  const problem = message.match(/I3: .*already has its result/)[0];
  expect((await box.logos('verify', id)).stderr).toContain(`Line ${last + 1} is damaged: ${problem}`);
  await editor.screenshot('language damage');
});

test('the event stream opens read-only with hovers, and a lost event is marked', async () => {
  await editor.command('View: Close All Editors');
  await editor.command('Logos: Open Event Stream');
  await page.locator('.tab.active', { hasText: 'events.jsonl' }).waitFor();
  await goTo(1);
  await (await hover()).getByText('A new router started').waitFor();
  await page.keyboard.press('Escape');
  await page.keyboard.type('x');
  await page
    .getByText(/Editor is read-only/)
    .first()
    .waitFor();

  const other = join(box.home, 'workspaces', 'other-0123456789ab', 'events.jsonl');
  box.write(other, readFileSync(join(box.stateDir, 'events.jsonl'), 'utf8').split('\n').toSpliced(1, 1).join('\n'));
  await editor.openFile(other);
  await page.locator('.squiggly-error').waitFor();
  await editor.command('Go to Next Problem (Error, Warning, Info)');
  await page.locator('.marker-widget', { hasText: 'I2: event 1.3 does not follow 1.1' }).waitFor();
});

test('the config file is validated and completed, wherever LOGOS_HOME is', async () => {
  writeFileSync(join(box.home, 'config.json'), '{\n  // Mine.\n  "idleMinutes": "soon",\n  \n}\n');
  await editor.command('View: Close All Editors');
  await editor.command('Logos: Open Config');
  await page.locator('.statusbar-item', { hasText: 'JSON with Comments' }).waitFor();
  await goTo(3, 20);
  await page.locator('.squiggly-error').waitFor();
  await (await hover()).getByText('Expected "number"').waitFor();
  await page.keyboard.press('Escape');

  await goTo(4, 3);
  await page.keyboard.press('Control+Space');
  await page.locator('.suggest-widget .monaco-list-row', { hasText: 'autoResume' }).waitFor();
  await editor.screenshot('language config');
});
