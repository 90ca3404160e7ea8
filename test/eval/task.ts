/** A coding task, and how it is judged. */
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

type Files = Record<string, string>;

export interface Task {
  name: string;
  prompt: string;
  /** The project that the agent is given. */
  files: Files;
  /** The files that a correct answer writes, to prove that the test can pass. */
  solution: Files;
  /** The hidden test: the body of an ES module that runs in the project, and throws if the task is not solved. */
  test: string;
}

const PRELUDE = `import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
const read = (path) => readFileSync(path, 'utf8');
const load = (path) => import(process.cwd() + '/' + path);
const run = (...args) => execFileSync(process.execPath, args, { encoding: 'utf8' });
`;

/** Printed after the last assertion, because code under test could exit with status 0 before it. */
export const PASSED = 'The hidden test passed.';

/** The arguments with which Node runs the hidden test. It is never written to a file. */
export const testArguments = ({ test }: Task): string[] => [
  '--input-type=module',
  '--eval',
  `${PRELUDE}${test}\nconsole.log('${PASSED}');`,
];

export const projectOf = ({ files }: Task): Files => ({ 'package.json': '{ "type": "module" }\n', ...files });

export function writeFiles(folder: string, files: Files): void {
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
}
