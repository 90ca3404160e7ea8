import { rmSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { acquireId } from '../../router/supervisor/processes';
import { awaitStartup } from '../../tools/lib/client/startup';
import { useFolder } from '../support/use-folder';

test('a tool that is finishing its calls is told apart from one that did not start', async () => {
  const stateDir = useFolder();
  onTestFinished(await acquireId(stateDir, 'shell'));
  vi.useFakeTimers({ toFake: ['performance'] });
  onTestFinished(() => void vi.useRealTimers());
  const inVain = async (timeoutMs: number) => void vi.advanceTimersByTime(timeoutMs);
  const waitFor = (id: string) => awaitStartup(stateDir, inVain, () => id, vi.fn());
  await expect(waitFor('shell')).rejects.toThrow('The shell process runs, but takes no calls.');
  await expect(waitFor('files')).rejects.toThrow('The files process did not start.');
});

test('a start is given up at once if the state folder is deleted meanwhile', async () => {
  const stateDir = useFolder();
  const deleting = vi.fn(async () => rmSync(stateDir, { recursive: true, force: true }));
  await expect(awaitStartup(stateDir, deleting, () => 'files', vi.fn())).rejects.toMatchObject({ code: 'StateLost' });
  expect(deleting).toHaveBeenCalledOnce();
});
