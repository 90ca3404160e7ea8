import { expect, test } from 'vitest';
import { listSessions } from '../../tools/lib/sessions/list';
import { midCommand } from '../support/use-sandbox';

test('a stalled session gives a queued message back, takes two Resumes as one, and a rename does not move it', async () => {
  const { box, id, command } = await midCommand();
  await box.steer(id, { type: 'input', text: 'A mistake' });
  await box.kill(`session:${id}`);

  const [first, queued] = box.entries(id, 'input').map(({ seq }) => seq);
  await box.steer(id, { type: 'withdraw', input: queued });
  await expect(box.steer(id, { type: 'withdraw', input: first })).rejects.toThrow('no longer queued');
  expect(box.entries(id, 'takeover')).toEqual([]);

  await Promise.all([1, 2, 3].map(() => box.steer(id, { type: 'resume' })));
  command.release();
  await box.reaches(id, 'idle');
  expect(box.entries(id, 'takeover')).toHaveLength(1);
  expect(JSON.stringify(box.model.requests)).not.toContain('A mistake');

  const [{ updatedAt }] = await listSessions(box.workspace);
  await box.steer(id, { type: 'settings', title: 'Renamed' });
  expect(await listSessions(box.workspace)).toMatchObject([{ title: 'Renamed', updatedAt }]);
});
