import { defineConfig } from 'vitest/config';
import { TIMEOUT_MS } from './support/server';

export default defineConfig({
  test: {
    include: ['test/live/*.test.ts'],
    fileParallelism: false,
    reporters: 'verbose',
    testTimeout: TIMEOUT_MS,
    hookTimeout: TIMEOUT_MS,
  },
});
