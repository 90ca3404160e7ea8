import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { eventually } from '../support/sandbox';
import { call } from '../support/scripted-model';
import { useSandbox } from '../support/use-sandbox';

/** Dummies. The first has no shape of its own, and the second is known only to secretlint. */
const PASSWORD = 'q7Lw2-dummy-9Xz4';
const TOKEN = `glpat-${'d4Mm7'.repeat(4)}`;
const INHERITED = 'a1b2c3dummy4d5e6';
const SETTINGS = `host: db\npassword: ${PASSWORD} # prod\n# ${TOKEN}\nport: 1\n`;

/** It breaks off within the password, and ends with more than a result can hold. */
const SLOW_PRINTER = `
  const fs = require('fs');
  const text = fs.readFileSync('settings.yml', 'utf8');
  const filler = 'filler\\n'.repeat(12000);
  const pieces = [text.slice(0, 26), text.slice(26), filler + text + filler];
  const timer = setInterval(() => {
    if (fs.existsSync('left-' + pieces.length) || pieces.length === 3) process.stdout.write(pieces.shift());
    if (pieces.length === 0) clearInterval(timer);
  }, 20);`;

test('a secret reaches neither the model nor the transcript, and survives the edits beside it', async () => {
  const box = await useSandbox({
    files: { 'settings.yml': SETTINGS, 'print.cjs': SLOW_PRINTER },
    env: { DEPLOY_TOKEN: INHERITED },
  });
  const shown = () => box.model.results()[0].replace(/^\d+\t/gm, '');
  const mask = () => /\[masked:\w+\]/.exec(shown())[0];
  const steps = [
    () => call('read_file', { path: 'settings.yml' }),
    () => call('search', { pattern: 'password|glpat' }),
    () => call('shell', { command: 'node print.cjs' }),
    () => call('read_output', { id: 'c3', offset: 83_000 }),
    () => call('edit_file', { path: 'settings.yml', old_text: `${mask()} # prod`, new_text: `${mask()} # live` }),
    () => call('write_file', { path: 'settings.yml', content: shown().replace('port: 1', 'port: 2') }),
    () =>
      call('apply_patch', {
        input: `*** Begin Patch\n*** Update File: settings.yml\n@@\n-host: db\n+host: db2\n ${shown().split('\n')[1]}\n*** End Patch`,
      }),
    () => call('write_file', { path: 'copy.yml', content: shown() }),
    () => call('shell', { command: `echo "${mask()}" > copy.yml` }),
    () => {
      expect(box.read('settings.yml')).toBe(SETTINGS.replace('port: 1', 'port: 2').replace('db', 'db2'));
      box.write('settings.yml', SETTINGS.replace('host: db', 'host: other'));
      return call('shell', { command: 'node -p process.env.DEPLOY_TOKEN' });
    },
  ];
  box.model.script = (_, round) => steps[round]?.() ?? { text: 'Done.' };
  const id = await box.start('Go', { yes: true });
  const live = () =>
    box
      .entries(id, 'delta')
      .filter(({ channel }) => channel === 'output')
      .map(({ text }) => text)
      .join('');
  await eventually(() => live() === 'host: db\n', 'the first line');
  box.write('left-2', '');
  await eventually(() => live() === shown(), 'the masked lines');
  box.write('left-1', '');
  await box.reaches(id, 'idle');

  const results = box.model.results();
  expect(shown()).toMatch(/^host: db\npassword: \[masked:\w{6}\] # prod\n# \[masked:\w{6}\]\nport: 1\n$/);
  for (const result of results.slice(1, 4)) expect(result).toContain(mask());
  expect(results[4]).toMatch(/^Edited/);
  expect(results[7]).toContain('a secret that is not in copy.yml');
  expect(results[8]).toContain('only stands for a secret');
  expect(results[9]).toMatch(/^\[masked:\w{6}\]\s*$/);
  expect(existsSync(join(box.root, 'copy.yml'))).toBe(false);
  expect(box.entries(id, 'notice').at(-1).text).toContain(mask());
  const everything = JSON.stringify([box.model.requests, box.entries(id)]);
  const pieces = [PASSWORD.slice(0, 5), PASSWORD.slice(-5), TOKEN, INHERITED].join('|');
  expect(everything.match(new RegExp(`(${pieces}).{0,200}`, 'g'))).toBeNull();
});
