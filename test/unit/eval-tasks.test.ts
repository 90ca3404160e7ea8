import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { PASSED, projectOf, testArguments, writeFiles } from '../eval/task';
import { TASKS } from '../eval/tasks';

// The hidden tests run on Linux only, and import by absolute path.
test.skipIf(process.platform === 'win32').each(TASKS)('the hidden test of $name fails until it is solved', (task) => {
  const cwd = mkdtempSync(join(tmpdir(), 'logos-task-'));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  const judge = () => spawnSync(process.execPath, testArguments(task), { cwd, encoding: 'utf8' });
  writeFiles(cwd, projectOf(task));
  expect(judge().stdout).not.toContain(PASSED);
  writeFiles(cwd, task.solution);
  expect(judge()).toMatchObject({ stderr: '', stdout: `${PASSED}\n` });
});
