import { defineConfig } from 'vitest/config';

/** Only a hang takes this long. A busy CPU can take many minutes to read one prompt. */
const HOUR_MS = 3_600_000;

export default defineConfig({
  test: {
    include: ['test/live/*.test.ts'],
    fileParallelism: false,
    reporters: 'verbose',
    testTimeout: HOUR_MS,
    hookTimeout: HOUR_MS,
  },
});
