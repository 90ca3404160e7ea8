import { expect, test } from 'vitest';
import { listSessions } from '../../tools/lib/sessions/list';
import { ledgerLines } from '../support/echo';
import { heldCommand } from '../support/gates';
import { call } from '../support/scripted-model';
import { useSandbox } from '../support/use-sandbox';

/** A parent with two children, each of which runs a command, writes its own file and reports. */
async function family(yes = true) {
  const box = await useSandbox();
  const commands = { left: heldCommand(box, 'left'), right: heldCommand(box, 'right') };
  box.model.script = ({ messages }, round) => {
    const name = messages[1].content;
    const tasks = Object.keys(commands).map((task) => ({ task, paths: [`${task}.txt`] }));
    const script = commands[name]
      ? [
          { calls: [commands[name].call] },
          call('write_file', { path: `${name}.txt`, content: name }),
          { text: `Report from ${name}` },
        ]
      : [call('delegate', { tasks })];
    return script[round] ?? { text: 'Done.' };
  };
  const id = await box.start('Split it', { yes });
  const release = () => Object.values(commands).map((command) => command.release());
  const finishes = async () => {
    await box.reaches(id, 'idle');
    expect(ledgerLines(box).sort()).toEqual(['left', 'right']);
    expect([box.read('left.txt'), box.read('right.txt')]).toEqual(['left', 'right']);
    expect(JSON.stringify(box.model.requests.at(-1)).match(/Report from \w+/g)).toEqual([
      'Report from left',
      'Report from right',
    ]);
    expect((await listSessions(box.workspace)).map(({ parent }) => parent).sort()).toEqual([id, id, undefined]);
  };
  if (yes) await Promise.all(Object.values(commands).map((command) => command.began()));
  return { box, id, children: [`${id}-c1-1`, `${id}-c1-2`], release, finishes };
}

test.each([
  ['the parent', true, false],
  ['a child', false, true],
  ['both', true, true],
])('after a kill of %s, Resume reaches the same children and each reports once', async (_, parent, child) => {
  const { box, id, children, release, finishes } = await family();
  if (child) await box.kill(`session:${children[0]}`);
  if (parent) await box.kill(`session:${id}`);
  else expect((await box.reaches(id, 'waiting')).reason).toContain(`${children[0]} has stalled`);
  release();
  expect((await box.logos('resume', id)).code).toBe(0);
  await finishes();
});

test('Stop reaches the whole family from a stalled parent, and so does the Resume after it', async () => {
  const { box, id, children, finishes } = await family();
  await box.kill(`session:${id}`);
  await box.logos('stop', id);
  for (const session of [id, ...children]) expect((await box.status(session)).state).toBe('stopped');
  await box.steer(id, { type: 'resume' });
  await finishes();
});

test("children's approvals are in the same list, and can be answered through the parent", async () => {
  const { box, id, children, release, finishes } = await family(false);
  await expect
    .poll(async () =>
      (await listSessions(box.workspace))
        .filter(({ question }) => question)
        .map((session) => session.id)
        .sort(),
    )
    .toEqual(children);
  expect((await box.reaches(id, 'waiting')).needsPerson).toBe(true);
  release();
  await box.answer(children[0], true);
  expect((await box.logos('approve', id)).code).toBe(0);
  await finishes();
});
