/** The sample project of the crash tour: a small module with a bug, and a slow test that finds it. */

import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { cmdLauncher, shLauncher } from '../client/launcher';
import { realPath } from '../workspace/paths';

export const TOUR_MODEL = 'scripted/crash-tour';
export const BUG = {
  wrong: 'return subtotal(items) - percentOff;',
  right: 'return subtotal(items) * (1 - percentOff / 100);',
};
export const TEST_COMMAND = process.platform === 'win32' ? '.\\test.cmd' : 'sh test.sh';

const LEDGER = 'runs.log';

const CART = `function subtotal(items) {
  return items.reduce((sum, { price, count }) => sum + price * count, 0);
}

function total(items, percentOff = 0) {
  ${BUG.wrong}
}

module.exports = { subtotal, total };
`;

const TEST = `const { appendFileSync } = require('node:fs');
const { setTimeout: sleep } = require('node:timers/promises');
const { subtotal, total } = require('./cart.cjs');

// One line for each run, so that you can count them.
appendFileSync('${LEDGER}', new Date().toISOString() + '\\n');

const books = [{ price: 20, count: 2 }, { price: 10, count: 1 }];
const cases = [
  ['an empty cart is free', subtotal([]), 0],
  ['prices add up', subtotal(books), 50],
  ['no discount changes nothing', total(books), 50],
  ['10% off 50 is 45', total(books, 10), 45],
];

(async () => {
  for (const [name, actual, expected] of cases) {
    console.log(actual === expected ? 'ok    ' + name : 'FAIL  ' + name + ', got ' + actual);
    if (actual !== expected) process.exitCode = 1;
    await sleep(500);
  }
})();
`;

/** The test runs on the same runtime as Logos, so that the tour needs no Node of the person's own. */
function testScript(): [string, string] {
  const tests = 'cart.test.cjs';
  return process.platform === 'win32' ? ['test.cmd', cmdLauncher(tests)] : ['test.sh', shLauncher(tests)];
}

/** Where the editor opens the project. It stays in one place, so that it is trusted once. */
export const sampleFolder = (home: string): string => join(home, 'logos-sample');

/** Whether `folder` is the sample, or one of its further copies. */
export const isSampleFolder = (home: string, folder: string): boolean =>
  realPath(folder).replace(/-\d+$/, '') === realPath(sampleFolder(home));

/** The first copy of the sample that holds none of the person's own edits, which a tour would overwrite. */
export function tourFolder(home: string): string {
  const originals = { 'cart.cjs': [CART, CART.replace(BUG.wrong, BUG.right)], 'cart.test.cjs': [TEST] };
  for (let copy = 1; ; copy++) {
    const folder = sampleFolder(home) + (copy > 1 ? `-${copy}` : '');
    const isUnedited = ([name, texts]: [string, string[]]): boolean =>
      !existsSync(join(folder, name)) || texts.includes(readFileSync(join(folder, name), 'utf8'));
    if (Object.entries(originals).every(isUnedited)) return folder;
  }
}

/** Writes the project into `folder`, with its bug back in place if it was there before. */
export function writeTourProject(folder: string): void {
  mkdirSync(folder, { recursive: true });
  const files: [string, string][] = [['cart.cjs', CART], ['cart.test.cjs', TEST], testScript(), [LEDGER, '']];
  for (const [name, content] of files) writeFileSync(join(folder, name), content);
}

/** How often the test has really been started. */
export function countTestRuns(folder: string): number {
  const ledger = join(folder, LEDGER);
  return existsSync(ledger) ? readFileSync(ledger, 'utf8').split('\n').length - 1 : 0;
}
