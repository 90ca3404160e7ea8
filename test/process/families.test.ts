import { appendFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { createSession } from '../../tools/lib/sessions/folder';
import { gate } from '../support/gates';
import { eventually } from '../support/sandbox';
import { call } from '../support/scripted-model';
import { inTerminal } from '../support/terminal';
import { TranscriptBuilder } from '../support/transcripts';
import { useSandbox } from '../support/use-sandbox';

const tasks = ['left', 'right'].map((task) => ({ task, paths: [`${task}.txt`] }));

/** A parent whose process died just after it recorded its delegation. */
async function delegated() {
  const box = await useSandbox({ script: ({ messages }) => ({ text: `Report from ${messages[1].content}` }) });
  const builder = new TranscriptBuilder();
  builder.input('Split it');
  builder.add({ type: 'prompt', system: '', tools: [{ name: 'delegate', description: '', input: {} }], sources: [] });
  builder.request();
  builder.reply('', ['delegate', { tasks }]);
  builder.dispatch('c1');
  builder.save(box.workspace);
  return { box, id: builder.id };
}

test('children that Stop kept from starting are started by Resume', async () => {
  const { box, id } = await delegated();
  await box.logos('stop', id);
  expect(box.entries(id, 'result')[0].text).not.toContain('(done)');
  expect((await box.logos('resume', id)).code).toBe(0);
  expect(JSON.stringify(box.model.requests.at(-1))).toMatch(/Report from left.*Report from right/);
});

test("a damaged child does not cost its parent the other's report", async () => {
  const { box, id } = await delegated();
  appendFileSync(box.paths(createSession(box.workspace, `${id}-c1-1`)).transcript, 'rubbish\n');
  expect((await box.logos('resume', id)).code).toBe(0);
  expect(box.model.results()).toEqual([expect.stringMatching(/Line 2 is damaged.*Report from right/s)]);
});

/** Two children that each ask for approval, the second one first. */
async function asking() {
  const box = await useSandbox();
  const left = gate();
  box.model.script = async ({ messages }, round) => {
    const name = messages[1].content;
    if (name === 'left') await left.opened;
    if (round > 0) return { text: 'Done.' };
    return name === 'Go' ? call('delegate', { tasks }) : call('shell', { command: `node -p "'${name}'"` });
  };
  const id = await box.start();
  await box.reaches(id, 'waiting');
  left.open();
  await box.reaches(`${id}-c1-1`, 'waiting');
  return { box, id };
}

test('the command line names the child whose question it shows', async () => {
  const { box, id } = await asking();
  const { code, stdout, stderr } = await box.logos('resume', id);
  expect(code).toBe(3);
  expect(stdout).toContain('left');
  expect(stderr).toContain(`logos approve ${id}-c1-1\n`);
  expect(stderr).not.toContain('right');
});

test("a terminal is asked each child's question in turn", async () => {
  const { box, id } = await asking();
  const { child, output, done } = inTerminal(box, 'resume', id);
  for (const name of ['left', 'right']) {
    await eventually(() => new RegExp(`${name}'[^?]*Allow`, 's').test(output.stdout), `the question of ${name}`);
    child.stdin.write('y\n');
  }
  child.stdin.end();
  expect((await done).code).toBe(0);
});

test('a damaged child does not hide what its sibling asks', async () => {
  const { box, id } = await delegated();
  box.model.script = [call('shell', { command: 'npm test' })];
  appendFileSync(box.paths(createSession(box.workspace, `${id}-c1-1`)).transcript, 'rubbish\n');
  expect(await box.logos('resume', id)).toMatchObject({
    code: 3,
    stderr: expect.stringContaining(`logos approve ${id}-c1-2`),
  });
});
