/** A short run of the power cuts. `npm run chaos -- powerCuts` tries every one. */
import { describe, expect, test } from 'vitest';
import { missingSyncs, powerCuts } from '../chaos/power-cuts';
import { trial } from '../chaos/scenario';

describe.runIf(process.platform === 'linux')('a power cut', () => {
  test('leaves a session that resumes with nothing repeated or lost, and can be undone', async () => {
    expect(await powerCuts({ seed: 1, size: () => 3 })).toEqual([
      { what: expect.any(String), ours: expect.stringContaining('0 faults'), ok: true },
    ]);
  });

  test('shows that a build lacks a sync', async () => {
    expect(await missingSyncs(trial(1, 0))).toMatchObject([
      { ours: expect.stringContaining('a command was repeated') },
    ]);
  });
});
