import { appendFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { forkSession } from '../../tools/lib/sessions/fork';
import { loadSession } from '../../tools/lib/sessions/load';
import { isSampleFolder, sampleFolder, tourFolder, writeTourProject } from '../../tools/lib/tour/project';
import { workspaceAt } from '../../tools/lib/workspace/workspace';
import { TranscriptBuilder } from '../support/transcripts';
import { useFolder } from '../support/use-folder';

function original(first: string, then: string) {
  const workspace = workspaceAt(useFolder(), useFolder());
  const built = new TranscriptBuilder('original');
  built.add({ type: 'settings', mode: first, model: 'test/scripted' });
  built.input('Fix the cart');
  built.finish();
  const end = built.state.seq;
  built.add({ type: 'settings', command: 'change', mode: then });
  const transcript = built.save(workspace);
  const forkAt = async (seq: number) =>
    (await loadSession(workspace, await forkSession(workspace, 'original', seq))).state;
  return { end, transcript, forkAt };
}

test.each([
  ['auto', 'ask', 'ask'],
  ['default', 'plan', 'plan'],
  ['ask', 'auto', 'ask'],
])('a fork from %s, whose original is now in %s, is in %s', async (first, then, expected) => {
  const { end, forkAt } = original(first, then);
  expect((await forkAt(end)).settings.mode).toBe(expected);
});

test('a fork from before the first message has the title, the model and the mode of its original', async () => {
  const { settings } = await original('auto', 'ask').forkAt(1);
  expect(settings).toMatchObject({ title: 'Fix the cart (fork)', model: 'test/scripted', mode: 'ask' });
});

test('a mode that was set below a damaged line holds for a fork from above it', async () => {
  const { end, transcript, forkAt } = original('auto', 'auto');
  appendFileSync(transcript, `\0\0\n${JSON.stringify({ seq: 99, type: 'settings', at: 1, mode: 'plan' })}\n`);
  expect((await forkAt(end)).settings.mode).toBe('plan');
});

test('a tour takes a new copy of the sample once the person has edited it', () => {
  const home = useFolder();
  writeTourProject(sampleFolder(home));
  expect(tourFolder(home)).toBe(sampleFolder(home));
  writeFileSync(join(sampleFolder(home), 'cart.cjs'), 'mine');
  expect([tourFolder(home), isSampleFolder(home, tourFolder(home))]).toEqual([`${sampleFolder(home)}-2`, true]);
});
